"""A partition of the sample for each k, for Lloyd's iteration to finish.

For a large k, merging beats the best of ten restarts. For a small k ten restarts nearly always
find the optimum, so matching them takes many trials. Those run on a few hundred small cells of
the sample, in a few dimensions.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import linalg

from ..._data.blocks import cluster_sums, to_dense
from .hartigan import searched_partitions
from .lloyd import spread_seeds
from .sample import WeightedRows
from .ward import merged_partitions

_MAX_SMALL_K = 32
# The centres of k clusters span k - 1 dimensions, close to the leading principal components.
_MAX_DIMENSIONS = 32
_POWER_ITERATIONS = 2
_MIN_CELLS, _MAX_CELLS, _CELLS_PER_CLUSTER = 300, 1024, 64


def find_starts(
    sample: WeightedRows, ks: Sequence[int], rng: Generator, quick: bool
) -> dict[int, NDArray]:
    """The labels for each of the rising `ks`, which are below the number of rows."""
    small, large = [k for k in ks if 1 < k <= _MAX_SMALL_K], [k for k in ks if k > _MAX_SMALL_K]
    starts = {1: np.zeros(len(sample), np.uint8)} if 1 in ks else {}
    if large:
        starts |= merged_partitions(sample, large, rng, quick)
    if small:
        # In few dimensions, fewer cells follow the borders between clusters as closely.
        wanted = min(4 * min(sample.X.shape[1], 4) * len(sample) ** 0.5, _MAX_CELLS)
        n_cells = (
            _MIN_CELLS if quick else int(max(wanted, _MIN_CELLS, _CELLS_PER_CLUSTER * small[-1]))
        )
        cells, cell_of_row = _group_in_cells(sample, n_cells, rng)
        partition = merged_partitions if quick else searched_partitions
        found = partition(cells, [k for k in small if k < len(cells)] or [1], rng)
        starts |= {k: found[k][cell_of_row] if k in found else cell_of_row % k for k in small}
    return starts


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
    """The rows along their leading principal components, found by subspace iteration."""
    X = sample.rounded
    if X.shape[1] <= _MAX_DIMENSIONS:
        return to_dense(X)
    weights = sample.weights.astype(X.dtype)
    axes = rng.uniform(-1, 1, (X.shape[1], _MAX_DIMENSIONS)).astype(X.dtype)
    for _ in range(_POWER_ITERATIONS):
        points = X @ axes
        points -= weights @ points  # centres sparse rows too
        points *= weights[:, None]
        axes = linalg.qr(X.T @ points, mode="economic", check_finite=False)[0]
    return X @ axes
