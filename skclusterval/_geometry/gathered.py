"""One labelling's centroids and spreads, cluster by cluster.

A cluster's rows are copied once and give both. While the copy stays in the processor's cache, that
takes half the time of two passes over all rows.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .._data.blocks import is_dense
from .._data.labels import Labeling, smallest_integer_type
from .._data.rows import Rows
from .._data.types import Weights
from .._threads import map_in_threads
from .centroids import Centroids

_MIN_CLUSTER_CELLS, _THREADED_CELLS, _MAX_CELLS = 2**12, 3 * 2**19, 2**23
_SPARE_CLUSTERS = 12  # each cluster reads all labels, which costs about as much as a column


def is_quick_to_gather(rows: Rows, k: int) -> bool:
    return (
        rows.metric.name == "euclidean"
        and is_dense(rows.matrix)
        and rows.matrix.flags.c_contiguous
        and k * _MIN_CLUSTER_CELLS <= rows.matrix.size <= _MAX_CELLS
        and k <= rows.shape[1] + _SPARE_CLUSTERS
    )


def gather_spreads(rows: Rows, labeling: Labeling, weights: Weights) -> tuple[Centroids, NDArray]:
    """The centroids, and per cluster the sums of squared and of plain distances from them."""
    k, n_columns = labeling.n_clusters, rows.shape[1]
    codes = labeling.codes.astype(smallest_integer_type(k), copy=False)
    means, sums = np.zeros((k + 1, n_columns)), np.empty((k, 2))

    @np.errstate(over="ignore", invalid="ignore")
    def measure(cluster: int) -> None:
        positions = np.flatnonzero(codes == cluster)
        block = rows.take(positions)
        own_weights = np.ones(len(block)) if weights is None else weights[positions]
        means[cluster] = own_weights @ block / labeling.sizes[cluster]
        (distances,) = cdist(means[None, cluster], block)
        weighted = distances if weights is None else distances * own_weights
        sums[cluster] = weighted @ distances, weighted.sum()

    largest_first = np.argsort(-labeling.counts).tolist()
    is_large = len(rows) * (n_columns + 2) > _THREADED_CELLS
    map_in_threads(measure, largest_first, threads_pay=is_large)
    if not sums.sum() + np.vdot(means, means) < np.inf:
        rows.require_finite()
    return Centroids(means), sums
