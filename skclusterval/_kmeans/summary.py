"""A sample reduced to a few hundred small cells in a few dimensions, where starts are cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import linalg, sparse

from .._geometry.blocks import BLOCK_CELLS, spans, squared_norms, to_dense
from .._geometry.threads import map_in_threads
from .sample import Sample
from .sampling import draw
from .threads import single_threaded_blas

# The centres of k clusters span k - 1 dimensions, close to the leading principal components.
_MAX_DIMENSIONS = 32
_POWER_ITERATIONS = 2
_CELLS_PER_ROOT_ROW = 16
_MIN_CELLS, _MAX_CELLS = 300, 1024
_SEEDING_ROUNDS = 6
_ROWS_PER_THREAD_TASK = 8192


@dataclass(frozen=True, eq=False)
class Summary:
    """Cells of neighbouring rows.

    Attributes
    ----------
    points : ndarray of shape (n_cells, n_dimensions)
        The cells' means along the leading principal components.
    weights : ndarray of shape (n_cells,)
        The weight of each cell's rows.
    means : ndarray or sparse array of shape (n_cells, n_features)
        The cells' means in the sample's coordinates.
    """

    points: NDArray
    weights: NDArray
    means: Any

    def centres(self, labels: NDArray, k: int) -> NDArray:
        """The centres, in the sample's coordinates, of a partition of the cells."""
        shares = (labels == np.arange(k)[:, None]) * self.weights
        return (shares / shares.sum(axis=1, keepdims=True)).astype(self.means.dtype) @ self.means


def summarise(sample: Sample, dtype: DTypeLike, rng: np.random.Generator) -> Summary:
    """Group the sample's rows into cells, comparing distances in `dtype`."""
    with single_threaded_blas():
        points = _project(sample.X, sample.weights, rng)
    n_cells = int(np.clip(_CELLS_PER_ROOT_ROW * len(sample) ** 0.5, _MIN_CELLS, _MAX_CELLS))
    if len(sample) <= n_cells:
        return Summary(points.astype(np.float64), sample.weights, sample.X)
    cells = _assign_cells(points.astype(dtype, copy=False), sample.weights, n_cells, rng)
    means, weights = merge_groups(sample.X, sample.weights, cells)
    points = means if points is sample.X else merge_groups(points, sample.weights, cells)[0]
    return Summary(points.astype(np.float64), weights, means)


def merge_groups(X: Any, weights: NDArray, groups: NDArray) -> tuple[Any, NDArray]:
    """The mean and the weight of each group that has rows."""
    totals = np.bincount(groups, weights)
    shares = (weights / totals[groups]).astype(X.dtype)
    gapless = (np.cumsum(totals > 0) - 1)[groups]
    averaging = sparse.csc_array((shares, gapless, np.arange(len(groups) + 1)))
    return averaging @ X, totals[totals > 0]


def _project(X: Any, weights: NDArray, rng: np.random.Generator) -> NDArray:
    """The rows along their leading principal components, found by subspace iteration."""
    if X.shape[1] <= _MAX_DIMENSIONS:
        return to_dense(X)
    weights = weights.astype(X.dtype)
    axes = rng.uniform(-1, 1, (X.shape[1], _MAX_DIMENSIONS)).astype(X.dtype)
    for _ in range(_POWER_ITERATIONS):
        points = X @ axes
        points -= weights @ points  # centres sparse rows too
        points *= weights[:, None]
        axes = linalg.qr(X.T @ points, mode="economic", check_finite=False)[0]
    return X @ axes


def _assign_cells(
    points: NDArray, weights: NDArray, n_cells: int, rng: np.random.Generator
) -> NDArray:
    """Label each point by its nearest seed.

    Seeds are drawn in rounds, in proportion to the squared distance from earlier seeds, so that
    small far groups get cells of their own.
    """
    padded = np.column_stack([points, np.ones(len(points), points.dtype)])
    cells = np.zeros(len(points), dtype=np.intp)
    distances = np.full(len(points), np.inf, points.dtype)

    def join_nearer_seeds(part: slice) -> None:
        factor = np.vstack([-2 * seeds.T, squared_norms(seeds)], dtype=points.dtype)
        tiles = spans(part.stop, BLOCK_CELLS // len(seeds), part.start)
        nearest = np.concatenate([(padded[tile] @ factor).argmin(axis=1) for tile in tiles])
        offsets = points[part] - seeds.take(nearest, axis=0)
        new_distances = np.einsum("ij,ij->i", offsets, offsets)
        cells[part] = np.where(new_distances < distances[part], nearest + n_seeds, cells[part])
        np.minimum(distances[part], new_distances, out=distances[part])

    odds, n_seeds = weights, 0
    for _ in range(_SEEDING_ROUNDS):
        seeds = points[np.unique(draw(odds, n_cells // _SEEDING_ROUNDS, rng))]
        map_in_threads(join_nearer_seeds, spans(len(points), _ROWS_PER_THREAD_TASK))
        odds, n_seeds = weights * distances, n_seeds + len(seeds)
    return cells
