"""A sample reduced to a few hundred small cells in a few dimensions, where starts are cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from ..._data.blocks import BLOCK_CELLS, spans, squared_norms, to_dense
from ..._threads import map_in_threads, single_threaded_blas
from .sample import Sample
from .sampling import draw

# The centres of k clusters span k - 1 dimensions, close to the leading principal components.
_MAX_DIMENSIONS = 32
_POWER_ITERATIONS = 2
_CELLS_PER_ROOT_ROW = 4  # and per column, up to four
_MIN_CELLS, _MAX_CELLS = 300, 1024
_SEEDING_ROUNDS = 6
_ROWS_PER_THREAD_TASK = 8192
_MIN_ISLANDS, _USUAL_GROUPS, _MAX_GROUPS = 10, 32, 64
_ISLAND_DROP = 1.5  # in squared length
_NEARLY_ZERO = 1e-300


@dataclass(frozen=True, eq=False)
class Summary:
    """Small cells of neighbouring rows, and a few coarse groups of those cells."""

    means: Any  # of the cells, in the sample's coordinates
    points: NDArray  # the same along the leading principal components
    weights: NDArray
    group_points: NDArray
    group_weights: NDArray
    mean_square: float  # of the rows' distances from zero
    variance: float  # the same from their mean
    dtype: DTypeLike  # in which distances are compared

    @property
    def within_groups(self) -> float:
        """The inertia that is left with one cluster per group."""
        offsets = self.group_points - np.average(self.group_points, 0, self.group_weights)
        return self.variance - float(np.einsum("g,gd,gd", self.group_weights, offsets, offsets))

    def centres(self, labels: NDArray, k: int) -> NDArray:
        """The centres, in the sample's coordinates, of a partition of the cells."""
        shares = (labels == np.arange(k)[:, None]) * self.weights
        return (shares / shares.sum(axis=1, keepdims=True)).astype(self.means.dtype) @ self.means


def summarise(sample: Sample, dtype: DTypeLike, rng: np.random.Generator) -> Summary:
    """Group the sample's rows into cells, comparing distances in `dtype`."""
    X, weights = sample.X, sample.weights
    with single_threaded_blas():
        points = _project(X, weights, rng)
        mean_square, mean = float(weights @ squared_norms(X)), weights.astype(X.dtype) @ X
        variance = max(mean_square - float(mean @ mean), _NEARLY_ZERO)
    # In few dimensions, fewer cells follow the borders between clusters as closely.
    wanted = _CELLS_PER_ROOT_ROW * min(X.shape[1], 4) * len(sample) ** 0.5
    n_cells = int(np.clip(wanted, _MIN_CELLS, _MAX_CELLS))
    if len(sample) > n_cells:
        cells = _assign_cells(points.astype(dtype, copy=False), weights, n_cells, rng)
        points = _merge(points, weights, cells)[0]
        X, weights = _merge(X, weights, cells)
    points = points.astype(np.float64)
    groups = _merge(points, weights, _coarse_groups(points))
    return Summary(X, points, weights, *groups, mean_square, variance, dtype)


def _merge(X: Any, weights: NDArray, groups: NDArray) -> tuple[Any, NDArray]:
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


def _coarse_groups(points: NDArray) -> NDArray:
    """Label the cells by the nearest stop of a walk that always goes to the farthest cell.

    Where the data lies in islands, the steps become much shorter once each has been reached.
    The walk ends there, so that a transfer moves a whole island, which no step of Lloyd's can.
    """
    distances, steps = [], []
    nearest, farthest = np.full(len(points), np.inf), 0
    for _ in range(min(_MAX_GROUPS, len(points))):
        distances.append(cdist(points[farthest : farthest + 1], points, "sqeuclidean")[0])
        farthest = int(np.minimum(nearest, distances[-1], out=nearest).argmax())
        steps.append(nearest[farthest])
    stops_at_drops = np.flatnonzero(np.multiply(steps[1:], _ISLAND_DROP) < steps[:-1]) + 2
    n_islands = stops_at_drops.max(initial=0)
    return np.argmin(distances[: n_islands if n_islands >= _MIN_ISLANDS else _USUAL_GROUPS], axis=0)
