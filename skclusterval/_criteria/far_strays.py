"""Far strays: rows of small clusters with too few rows for a cluster anywhere near them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import spans
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.lazy import look_up
from .._data.types import Column, RowBlock, Weights
from .._geometry.euclidean import Points, SquaredDistancesTo
from .._geometry.pairs import Pairs
from .._partition.batch import Batch
from .._partition.partition import Partition

# In root mean square distances of the other rows from their mean. With many columns, ordinary
# rows lie 1.4 of these apart.
_FAR = 2
_TARGETS_AT_ONCE = 64
_SOURCES_AT_ONCE = 4_096


def find_far_rows(
    data: Dataset, labelings: Sequence[Labeling], small: Sequence[NDArray], min_size: float
) -> Column | None:
    """Per row, whether it is far and lies in a cluster that `small` marks. None if no row does."""
    groups, n_groups = 0, 0  # 0 for the other rows, and a number for each small cluster
    for labeling, is_small in zip(labelings, small):
        is_small = np.append(is_small, False)
        numbers = look_up(is_small * (n_groups + is_small.cumsum()), labeling.codes)
        groups, n_groups = np.maximum(groups, numbers), n_groups + int(is_small.sum())
    if not n_groups or (data.rows.is_lazy and not data.metric.has_centroids):
        return None
    (grouping,) = data.encode([groups], "cluster")
    if grouping.names[0] != 0:
        return None
    weigh = _weight_near_centroids if data.metric.has_centroids else _weight_near_first_rows
    is_far = np.append(weigh(data, grouping) < min_size, False)
    return look_up(is_far, grouping.codes) if is_far.any() else None


def _weight_near_centroids(data: Dataset, grouping: Labeling) -> NDArray:
    """Per group, the weight within reach of its centroid; infinite if that is near the others'."""
    partition = Partition(Batch(data, [grouping]))
    centroids = partition.centroids
    reach = _FAR**2 * partition.sum_of_squares[0] / grouping.sizes[0]
    outlying = np.flatnonzero(SquaredDistancesTo(centroids[:1])(centroids)[:, 0] > reach)
    parts = [
        SquaredDistancesTo(centroids[outlying[s]]) for s in spans(len(outlying), _TARGETS_AT_ONCE)
    ]

    def count(block: RowBlock, weights: Weights) -> list[NDArray]:
        weights = np.ones(block.shape[0]) if weights is None else weights
        return [weights @ (squared(Points(block)) <= reach) for squared in parts]

    near = np.full(grouping.n_clusters, np.inf)
    if len(outlying):
        near[outlying] = np.concatenate(data.rows.reduce(count, data.weights))
    return near


def _weight_near_first_rows(data: Dataset, grouping: Labeling) -> NDArray:
    """The same from distances alone. A group's first row stands for its centroid."""
    weights = np.ones(len(data)) if data.weights is None else data.weights
    pairs, others = Pairs(data.rows, weights), np.flatnonzero(grouping.codes == 0)
    probes = others[:: len(others) // _TARGETS_AT_ONCE + 1]
    # Rows lie twice as far from each other as from their mean, in mean squares.
    reach = _FAR * np.sqrt(np.mean(pairs.to(probes)(probes) ** 2.0) / 2)
    firsts = np.unique(grouping.codes, return_index=True)[1][1 : grouping.n_clusters]
    near, sources = [np.array([np.inf])], np.flatnonzero(weights)
    for targets in spans(len(firsts), _TARGETS_AT_ONCE):
        to_firsts = pairs.to(firsts[targets])
        blocks = (sources[span] for span in spans(len(sources), _SOURCES_AT_ONCE))
        near.append(np.sum([weights[each] @ (to_firsts(each) <= reach) for each in blocks], axis=0))
    return np.concatenate(near)
