"""A partition of the sample for each k, for Lloyd's iteration to finish.

For a large k, merging beats the best of ten restarts. For a small k ten restarts nearly always
find the optimum, so matching them takes many trials. Those run on a few hundred small cells of
the sample, in a few dimensions.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ..._data.blocks import cluster_sums, to_dense
from .hartigan import searched_partitions
from .lloyd import spread_seeds
from .sample import WeightedRows
from .ward import merged_partitions

_MAX_SMALL_K = 32
# The centres of k clusters span k - 1 dimensions, close to the leading principal components.
_MAX_DIMENSIONS = 32
_MIN_CELLS, _USUAL_CELLS, _CELLS_PER_CLUSTER = 300, 1024, 64


def find_starts(
    sample: WeightedRows, ks: Sequence[int], rng: Generator, quick: bool
) -> dict[int, NDArray]:
    """The labels for each of the rising `ks`, which are below the number of rows."""
    starts = {1: np.zeros(len(sample), np.uint8)} if 1 in ks else {}
    if small := [k for k in ks if 1 < k <= _MAX_SMALL_K]:
        n_cells = _MIN_CELLS if quick else _count_cells(sample, small[-1])
        cells, cell_of_row = _group_in_cells(sample, n_cells, rng)
        if small[-1] < len(cells):  # rows that differ only by rounding share a cell
            partition = partial(merged_partitions, quick=True) if quick else searched_partitions
            found = partition(cells, small, rng)
            starts |= {k: found[k][cell_of_row] for k in small}
    if others := [k for k in ks if k not in starts]:
        starts |= merged_partitions(sample, others, rng, quick)
    return starts


def _count_cells(sample: WeightedRows, max_k: int) -> int:
    """In few columns, fewer cells follow the borders between clusters as closely."""
    n_rows, n_columns = sample.X.shape
    for_borders = min(4 * min(n_columns, 4) * n_rows**0.5, _USUAL_CELLS)
    return int(max(_MIN_CELLS, for_borders, min(_CELLS_PER_CLUSTER * max_k, n_rows / 8)))


def _group_in_cells(
    sample: WeightedRows, n_cells: int, rng: Generator
) -> tuple[WeightedRows, NDArray]:
    """At most so many cells of neighbouring rows, as their means, and each row's cell."""
    points = WeightedRows(_project(sample, rng), sample.weights, sample.dtype)
    if len(points) <= n_cells:
        return points, np.arange(len(points))
    labels = spread_seeds(points, n_cells, rng)[1]
    labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    sizes = np.bincount(labels, points.weights)
    sums = cluster_sums(points.X, labels, points.weights, len(sizes))[:-1]
    return WeightedRows(sums / sizes[:, None], sizes, sample.dtype), labels


def _project(sample: WeightedRows, rng: Generator) -> NDArray:
    """The rows along their leading principal components."""
    X = sample.rounded
    if X.shape[1] <= _MAX_DIMENSIONS:
        return to_dense(X)
    weighted = sparse.diags_array(np.sqrt(sample.weights, dtype=X.dtype)) @ X
    seed = rng.integers(2**31)
    *_, axes = randomized_svd(
        weighted, _MAX_DIMENSIONS, n_oversamples=0, n_iter=1, random_state=seed
    )
    return X @ axes.T
