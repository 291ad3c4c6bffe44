"""Score a single clustering against the portfolio, for tuners that score one fit at a time."""

from collections import deque
from typing import Any

import joblib
from numpy.typing import NDArray

from ..._clusterers.portfolio.algorithms import PortfolioFit
from ..._clusterers.portfolio.graph import SampleGraph
from ..._data.dataset import Dataset
from ..._data.labels import Labeling
from ..._data.types import ColumnLike, MetricLike, MetricParams, TableLike
from ..._geometry.far_rows import find_far_rows
from ..._threads import single_threaded_blas
from .criterion import Consensus, SampleLabeller, has_too_few_rows, silhouettes, too_few_clusters
from .rule import Comparison

# A tuner sends its workers a new copy of the scorer for each fit, so the cache is per process.
# It has room for the test and training rows of ten folds. An entry takes up to 5 MB.
_remembered: deque[tuple[Any, SampleLabeller, Comparison]] = deque(maxlen=24)


def consensus_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
) -> float:
    """The expected adjusted Rand index with the right one of the portfolio's clusterings."""
    data = Dataset.of(X, sample_weight, metric, metric_params)
    Consensus().check(data.rows)
    (labeling,) = data.encode([labels], "penalize")
    data = data.without_left_out([labeling])
    key = metric, joblib.hash((data.rows.matrix, data.weights, dict(data.metric.params)))
    found = next((entry[1:] for entry in list(_remembered) if entry[0] == key), None)
    if found is None:
        # As in a search, far rows would hide the clusters of the others.
        far = find_far_rows(data, None).scattered
        graph = SampleGraph(data.without(far) if len(far) else data)
        if has_too_few_rows(graph):
            score = silhouettes(graph, [_sampled(SampleLabeller(graph), labeling)])[0]
            return float(score - abs(score) * labeling.penalty)
        with single_threaded_blas():
            found = SampleLabeller(graph), Comparison(PortfolioFit(graph, seed=0))
        _remembered.append((key, *found))
    labeller, comparison = found
    score = comparison.expected_rand_index(_sampled(labeller, labeling))
    return float(score - abs(score) * labeling.penalty)


def _sampled(labeller: SampleLabeller, labeling: Labeling) -> NDArray:
    if not (labels := labeller(labeling)).any():
        raise ValueError(too_few_clusters(labeling))
    return labels
