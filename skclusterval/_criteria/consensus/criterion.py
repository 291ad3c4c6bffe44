"""The criterion: weigh the evidence for each candidate, and choose."""

import numpy as np
from numpy.typing import NDArray

from ..._clusterers.portfolio import PortfolioCandidate
from ..._clusterers.portfolio.algorithms import SMALL_K, PortfolioFit
from ..._clusterers.portfolio.graph import SampleGraph, check_in_memory
from ..._data.dataset import Dataset
from ..._data.labels import Labeling
from ..._data.rows import Rows
from ..._geometry.neighbors import NeighborSearch
from ..._geometry.pairs import Pairs
from ..._indices.measure import check_inputs_suit, measure
from ..._indices.registry import get_index
from ..._threads import single_threaded_blas
from ..base import Criterion, Measurement, Trial
from .rule import Comparison, has_support

_MIN_ROWS, _MIN_DISTINCT_ROWS = 40, 20  # with fewer, neighbourhoods are as large as clusters
_COLUMNS = (
    "probability", "peak", "agreement", "modularity", "balance", "isolation", "valleys",
    "gaussian", "silhouette", "gap", "information", "discreteness",
)  # fmt: skip


class Consensus(Criterion):
    """Judge candidates of any algorithm and shape, by how well they match the likely clusters.

    The candidates are pooled with the clusterings of `ClusterSearch`'s portfolio. A small linear
    model, trained on labelled data, estimates the probability that each one is the right one. A
    candidate's score is its expected adjusted Rand index with the right clustering. It is at most
    1, and greater is better. ``results_`` also shows the evidence:

    ``consensus_probability``
        The probability that this is the right clustering. Identical labellings each show it whole.
    ``consensus_peak``
        1 if no similar clustering is more probable. Each peak is a distinct level of grouping.
    ``consensus_agreement``
        How closely the other algorithms find the same clusters, from 0 to 1.
    ``consensus_modularity``
        The share of nearest-neighbour links that stay within clusters, beyond chance.
    ``consensus_balance``
        1 for clusters of equal size. Lower if some are tiny, unless the clusters are isolated.
    ``consensus_isolation``
        1 if no link leaves any cluster, and near 0 once a few in a thousand do.
    ``consensus_valleys``
        Whether dips in density separate the clusters. A cluster that is separated from all others
        adds its share of the labels' entropy. Any other cluster subtracts its share.
    ``consensus_gaussian``
        Near 1 where one Gaussian per cluster fits as well as any mixture does.
    ``consensus_silhouette``
        The silhouette, with root mean square distances.
    ``consensus_gap``
        The share of the variance that the clusters explain, minus what they would in one Gaussian.
    ``consensus_information``
        The mutual information of the labels with each column, summed, minus the labels' entropy.
    ``consensus_discreteness``
        How much the clusters depend on columns with few values, beyond their share of the variance.

    The model's weights depend on the data. Valleys and Gaussians count most for shapes in few
    dimensions, agreement and balance for embeddings, and the columns' evidence for tables.

    If X has fewer than 40 rows or 20 distinct ones, the score is the silhouette. Noise rows are
    judged as part of the nearest cluster, and ``noise="penalize"`` lowers the score by their share.
    The rule reads a sample of at most 5,000 distinct rows, in any metric.

    Examples
    --------
    >>> from sklearn.cluster import AgglomerativeClustering
    >>> from sklearn.datasets import make_circles
    >>> from skclusterval import ClusterSearch
    >>> X, _ = make_circles(400, factor=0.4, noise=0.04, random_state=0)
    >>> grid = {"linkage": ["ward", "single"], "n_clusters": [2, 3, 4]}
    >>> ClusterSearch(AgglomerativeClustering(), grid, scoring=Consensus()).fit(X).best_params_
    {'linkage': 'single', 'n_clusters': 2}
    """

    name = "consensus"
    warns_of_doubt = False

    def check(self, rows: Rows) -> None:
        check_in_memory(rows)
        check_inputs_suit([get_index("silhouette")], rows, sampling=None)

    def measure(self, trial: Trial) -> Measurement:
        first = trial.candidates[0]
        fit = first.fit if isinstance(first, PortfolioCandidate) else None
        fit = fit if fit and fit.graph.data is trial.data else None
        graph = fit.graph if fit else SampleGraph(trial.data)
        sampled = [*map(SampleLabeller(graph), trial.labelings)]
        judged = np.flatnonzero([labels.any() for labels in sampled])
        problems = {
            position: too_few_clusters(labeling)
            for position, labeling in enumerate(trial.labelings)
            if not sampled[position].any()
        }
        scores = np.full(len(sampled), np.nan)
        columns = {name: scores.copy() for name in _COLUMNS}
        if not len(judged):
            return Measurement(scores, problems, columns)

        labelings = [sampled[position] for position in judged]
        with single_threaded_blas():
            if not (fit and fit.has_default_ks):
                largest = max(SMALL_K, *(2 * (int(labels.max()) + 1) for labels in labelings))
                fit = PortfolioFit(graph, trial.seed, largest=largest)
            comparison = Comparison(fit, labelings)
            is_tiny = has_too_few_rows(graph)
            scores[judged] = (
                silhouettes(graph, labelings) if is_tiny else comparison.expected_rand_indices()
            )
        evidence = comparison.evidence | {"probability": comparison.probabilities}
        evidence["peak"] = comparison.peaks()
        for name, column in columns.items():
            column[judged] = evidence[name][comparison.places]
        scores -= abs(scores) * [labeling.penalty for labeling in trial.labelings]
        return Measurement(scores, problems, columns, details=np.full(len(scores), graph.dimension))

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        evidence, dimension = dict(measurement.evidence), measurement.details[0]
        if has_support(evidence, dimension, self.pick(k, measurement)):
            return None
        return (
            "No candidate has real support: the algorithms agree no more than they would on data "
            "without clusters, and no dip in density parts the rows. The winner may be an "
            "arbitrary division."
        )


class SampleLabeller:
    """Labels the sampled rows 0..k-1. A noise row takes the label of the nearest clustered row."""

    def __init__(self, graph: SampleGraph) -> None:
        self._positions = graph.positions
        if len(graph) > 1:
            self._points, self._neighbours = graph.points, graph.neighbours.positions

    def __call__(self, labeling: Labeling) -> NDArray:
        codes = labeling.codes.take(self._positions)
        is_noise = codes == labeling.n_clusters
        if is_noise.any() and not is_noise.all():
            noise = np.flatnonzero(is_noise)
            # Most have a clustered row among their known neighbours.
            around = self._neighbours[noise]
            nearest = around[np.arange(len(noise)), is_noise[around].argmin(axis=1)]
            if (is_remote := is_noise[nearest]).any():
                pairs = Pairs(Rows(self._points), np.ones(len(codes)))
                search = NeighborSearch(pairs, np.flatnonzero(~is_noise))
                nearest[is_remote] = search.nearest(noise[is_remote])[1][:, 0]
            codes[noise] = codes[nearest]
        return np.unique(codes, return_inverse=True)[1].astype(np.int16)


def too_few_clusters(labeling: Labeling) -> str:
    if labeling.n_clusters < 2:
        return "consensus needs at least 2 clusters, but labels has 1."
    return "consensus needs at least 2 clusters among the distinct rows that it samples."


def has_too_few_rows(graph: SampleGraph) -> bool:
    return bool(graph.counts.sum() < _MIN_ROWS or len(graph) < _MIN_DISTINCT_ROWS)


def silhouettes(graph: SampleGraph, labelings: list[NDArray]) -> NDArray:
    sample = Dataset(graph.rows.subset(graph.positions), graph.counts)
    (scores,) = measure([get_index("silhouette")], sample, sample.encode(labelings, "ignore"))
    return np.nan_to_num([score.value for score in scores])  # single rows count as 0
