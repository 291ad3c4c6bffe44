"""Weigh the evidence for each candidate, and choose."""

import numpy as np
from numpy.typing import NDArray

from ..._clusterers.portfolio.landscape import Landscape, check_in_memory
from ..._data.dataset import Dataset
from ..._data.labels import Labeling, check_labelings
from ..._data.rows import Rows
from ..._indices.measure import check_inputs_suit, measure
from ..._indices.registry import get_index
from ..base import Criterion, Measurement, best_position
from ..trial import Trial
from .evidence import examine
from .scales import SCALES, choose, weigh

_PARTS = ("valleys", "isolation", "gaussian")
_MIN_ROWS, _MIN_DISTINCT_ROWS = 40, 20  # with fewer, neighbourhoods are as large as clusters
_NOISE_COST = 4.0  # per share of noise; about the whole range of the score


class Consensus(Criterion):
    """Judge candidates of any algorithm and shape by three kinds of evidence.

    The score is the sum of three columns of ``results_``, and greater is better:

    ``consensus_valleys``
        Each cluster that a dip in density parts from all others adds its share of the labels'
        entropy, and each other cluster takes its share away.
    ``consensus_isolation``
        High when few nearest-neighbour links leave any cluster, and no further cut is as cheap.
    ``consensus_gaussian``
        A bonus where one Gaussian per cluster fits about as well as any mixture does. It
        finds clusters that overlap.

    If no score reaches -0.9, or X has fewer than 40 rows or 20 distinct ones, the highest
    ``consensus_silhouette`` wins. Noise rows are judged as part of the nearest cluster, and
    ``noise="penalize"`` lowers the score by four times their share. The rule reads a sample of
    at most 4,000 distinct rows, in any metric.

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
        landscape = trial.data.compute(Landscape, trial.seed)
        sampled = [labels_on(landscape, labeling) for labeling in trial.labelings]
        problems = {
            position: _too_few_clusters(trial.labelings[position])
            for position, labels in enumerate(sampled)
            if not labels.any()
        }
        judged = np.flatnonzero([labels.any() for labels in sampled])
        columns = {name: np.full(len(sampled), np.nan) for name in (*_PARTS, "silhouette")}
        if len(judged):
            labelings = [sampled[position] for position in judged]
            for name, values in weigh(examine(landscape, labelings), SCALES).items():
                columns[name][judged] = values
            columns["silhouette"][judged] = _silhouettes(landscape, labelings)

        noise = np.array([labeling.penalty for labeling in trial.labelings])
        columns["silhouette"] -= noise
        scores = np.sum([columns[name] for name in _PARTS], axis=0) - _NOISE_COST * noise
        is_tiny = landscape.counts.sum() < _MIN_ROWS or len(landscape) < _MIN_DISTINCT_ROWS
        return Measurement(scores, problems, columns, details=np.full(len(scores), is_tiny))

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        silhouettes = measurement.evidence["silhouette"]
        if measurement.details.any():
            return best_position(silhouettes, greater_is_better=True)
        return choose(measurement.scores, silhouettes, SCALES)


def labels_on(landscape: Landscape, labeling: Labeling) -> NDArray:
    """Labels 0..k-1 for the sampled rows, where noise takes that of the nearest clustered row."""
    codes = labeling.codes.take(landscape.positions)
    is_noise = codes == labeling.n_clusters
    if is_noise.any() and not is_noise.all():
        nearest = landscape.distances[np.ix_(is_noise, ~is_noise)].argmin(axis=1)
        codes[is_noise] = codes[~is_noise][nearest]
    return np.unique(codes, return_inverse=True)[1].astype(np.int16)


def _too_few_clusters(labeling: Labeling) -> str:
    if labeling.n_clusters < 2:
        return "consensus needs at least 2 clusters, but labels has 1."
    return "consensus needs at least 2 clusters among the distinct rows that it samples."


def _silhouettes(landscape: Landscape, labelings: list[NDArray]) -> NDArray:
    rows, counts = landscape.rows, landscape.counts
    encoded = check_labelings(labelings, rows.matrix, counts, "ignore")
    (scores,) = measure([get_index("silhouette")], Dataset(rows, counts), encoded)
    return np.nan_to_num([score.value for score in scores])  # single rows count as 0
