"""The criterion: weigh the evidence for each candidate, and choose."""

import numpy as np
from numpy.typing import NDArray

from ..._clusterers.portfolio.landscape import Landscape, check_in_memory
from ..._data.dataset import Dataset
from ..._data.labels import Labeling
from ..._data.rows import Rows
from ..._geometry.neighbors import NeighborSearch
from ..._indices.measure import check_inputs_suit, measure
from ..._indices.registry import get_index
from ..._threads import single_threaded_blas
from ..base import Criterion, Measurement
from ..trial import Trial
from .evidence import Evidence
from .panel import Panel
from .rule import has_support

_MIN_ROWS, _MIN_DISTINCT_ROWS = 40, 20  # with fewer, neighbourhoods are as large as clusters


class Consensus(Criterion):
    """Judge candidates of any algorithm and shape, by how well they match the likely clusters.

    The candidates are joined by the clusterings of `ClusterSearch`'s portfolio. Six kinds of
    evidence give each a probability of being right, and a candidate's score is its expected
    adjusted Rand index with the right one: at most 1, and greater is better. In ``results_``:

    ``consensus_agreement``
        How closely the other algorithms find the same clusters, from 0 to 1.
    ``consensus_modularity``
        The share of nearest-neighbour links that stay within clusters, beyond chance.
    ``consensus_balance``
        1 for clusters of equal size, and less where some are splinters.
    ``consensus_isolation``
        1 if no link leaves any cluster, and near 0 once a few in a thousand do.
    ``consensus_valleys``
        Each cluster that a dip in density parts from all others adds its share of the labels'
        entropy, and each other cluster takes its share away.
    ``consensus_gaussian``
        Near 1 where one Gaussian per cluster fits as well as any mixture does.

    Where the rows have few intrinsic dimensions valleys and Gaussians weigh most, and otherwise
    agreement, modularity and balance.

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
        landscape = trial.data.compute(Landscape)
        sampled = [labels_on(landscape, labeling) for labeling in trial.labelings]
        judged = np.flatnonzero([labels.any() for labels in sampled])
        problems = {
            position: _too_few_clusters(labeling)
            for position, labeling in enumerate(trial.labelings)
            if not sampled[position].any()
        }
        scores = np.full(len(sampled), np.nan)
        columns = {name: scores.copy() for name in Evidence._fields}
        if len(judged):
            labelings = [sampled[position] for position in judged]
            with single_threaded_blas():
                panel = Panel(trial.data, labelings, trial.seed)
            for column, values in zip(columns.values(), panel.evidence):
                column[judged] = values
            if landscape.counts.sum() < _MIN_ROWS or len(landscape) < _MIN_DISTINCT_ROWS:
                scores[judged] = _silhouettes(landscape, labelings)
            else:
                scores[judged] = panel.expected_rand_indices()
        scores -= abs(scores) * [labeling.penalty for labeling in trial.labelings]
        dimension = landscape.dimension if len(judged) else np.nan
        return Measurement(scores, problems, columns, details=np.full(len(scores), dimension))

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        evidence, dimension = Evidence(**measurement.evidence), measurement.details[0]
        if has_support(evidence, dimension, self.choose(k, measurement)):
            return None
        return (
            "No candidate has real support: the algorithms agree no more than they would on data "
            "without clusters, and no dip in density parts the rows. The winner may be an "
            "arbitrary division."
        )


def labels_on(landscape: Landscape, labeling: Labeling) -> NDArray:
    """Labels 0..k-1 for the sampled rows, where noise takes that of the nearest clustered row."""
    codes = labeling.codes.take(landscape.positions)
    is_noise = codes == labeling.n_clusters
    if is_noise.any() and not is_noise.all():
        noise = np.flatnonzero(is_noise)
        # Most have a clustered row among their known neighbours.
        around = landscape.neighbours.positions[noise]
        nearest = around[np.arange(len(noise)), is_noise[around].argmin(axis=1)]
        if (is_remote := is_noise[nearest]).any():
            search = NeighborSearch(landscape.pairs, np.flatnonzero(~is_noise))
            nearest[is_remote] = search.nearest(noise[is_remote])[1][:, 0]
        codes[noise] = codes[nearest]
    return np.unique(codes, return_inverse=True)[1].astype(np.int16)


def _too_few_clusters(labeling: Labeling) -> str:
    if labeling.n_clusters < 2:
        return "consensus needs at least 2 clusters, but labels has 1."
    return "consensus needs at least 2 clusters among the distinct rows that it samples."


def _silhouettes(landscape: Landscape, labelings: list[NDArray]) -> NDArray:
    sample = Dataset(landscape.rows.subset(landscape.positions), landscape.counts)
    (scores,) = measure([get_index("silhouette")], sample, sample.encode(labelings, "ignore"))
    return np.nan_to_num([score.value for score in scores])  # single rows count as 0
