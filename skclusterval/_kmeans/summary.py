"""A sample reduced to a few hundred small cells in a few dimensions, where starts are cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from .._geometry.blocks import spans, to_dense
from .sample import Sample
from .sampling import draw

# The centres of k clusters span k - 1 dimensions, close to the leading principal components.
MAX_DIMENSIONS = 32
_POWER_ITERATIONS = 3
_SEEDING_ROUNDS = 6
_MAX_ISLANDS = 64
_ISLAND_DROP = 1.5
_TILE_CELLS = 2**16


@dataclass(frozen=True)
class Summary:
    """Cells of neighbouring rows.

    Attributes
    ----------
    points : ndarray of shape (n_cells, n_dimensions)
        The cells' means along the leading principal components.
    weights : ndarray of shape (n_cells,)
        The weight of each cell's rows.
    means : ndarray or sparse matrix of shape (n_cells, n_features)
        The cells' means in the sample's coordinates.
    """

    points: NDArray
    weights: NDArray
    means: Any

    def centres(self, labels: NDArray, k: int) -> NDArray:
        """Return the centres, in the sample's coordinates, of a partition of the cells."""
        shares = (labels == np.arange(k)[:, None]) * self.weights
        return shares / shares.sum(axis=1, keepdims=True) @ self.means


def summarise(sample: Sample, n_cells: int, dtype: type, rng: np.random.Generator) -> Summary:
    """Group the sample's rows into at most about `n_cells` cells."""
    points = _project(sample.X, sample.weights, rng)
    if len(sample) <= n_cells:
        return Summary(points.astype(np.float64), sample.weights, sample.X)
    cells = _assign_cells(points.astype(dtype, copy=False), sample.weights, n_cells, rng)
    means, weights = merge_cells(sample.X, sample.weights, cells)
    if points is sample.X:
        return Summary(means.astype(np.float64), weights, means)
    return Summary(merge_cells(points, sample.weights, cells)[0].astype(np.float64), weights, means)


def merge_cells(X: Any, weights: NDArray, groups: NDArray) -> tuple[Any, NDArray]:
    """Return the mean and the weight of each group that has rows."""
    totals = np.bincount(groups, weights)
    shares = (weights / totals[groups]).astype(X.dtype)
    gapless = (np.cumsum(totals > 0) - 1)[groups]
    averaging = sparse.csc_array((shares, gapless, np.arange(len(groups) + 1)))
    return averaging @ X, totals[totals > 0]


def find_islands(summary: Summary) -> NDArray:
    """Label the groups of cells that lie well apart; all get 0 if there are no such groups.

    Each step of a farthest-first walk reaches a new island until none is left, and then the
    steps become much shorter.
    """
    points = summary.points
    distances, steps = [], []
    nearest, farthest = np.full(len(points), np.inf), 0
    for _ in range(min(_MAX_ISLANDS, len(points))):
        distances.append(cdist(points[farthest, None], points, "sqeuclidean")[0])
        farthest = np.minimum(nearest, distances[-1], out=nearest).argmax()
        steps.append(nearest[farthest])
    drops = np.flatnonzero(np.multiply(steps[1:], _ISLAND_DROP) < steps[:-1])
    return np.argmin(distances[: drops[-1] + 2 if len(drops) else 1], axis=0)


def _project(X: Any, weights: NDArray, rng: np.random.Generator) -> NDArray:
    """Return the rows along their leading principal components, found by subspace iteration."""
    if X.shape[1] <= MAX_DIMENSIONS:
        return to_dense(X)
    shares = (weights / weights.sum()).astype(X.dtype)
    axes = rng.uniform(-1, 1, (X.shape[1], MAX_DIMENSIONS)).astype(X.dtype)
    for _ in range(_POWER_ITERATIONS):
        points = X @ axes
        points -= shares @ points  # centres sparse rows too
        axes = linalg.qr(X.T @ (points * shares[:, None]), mode="economic", check_finite=False)[0]
    return X @ axes


def _assign_cells(
    points: NDArray, weights: NDArray, n_cells: int, rng: np.random.Generator
) -> NDArray:
    """Label each point by its nearest seed.

    Seeds are drawn in rounds, in proportion to the squared distance from earlier seeds, so that
    small far groups get cells of their own.
    """
    norms = np.einsum("ij,ij->i", points, points)
    padded = np.column_stack([points, np.ones_like(norms)])
    cells = np.zeros(len(points), dtype=np.intp)
    distances = np.full(len(points), np.inf)
    odds, n_seeds = weights, 0
    for _ in range(_SEEDING_ROUNDS):
        drawn = np.unique(draw(odds, n_cells // _SEEDING_ROUNDS, rng))
        seeds = np.vstack([-2 * points[drawn].T, norms[drawn]])
        tiles = spans(len(points), _TILE_CELLS // len(drawn))
        nearest = np.concatenate([(padded[tile] @ seeds).argmin(axis=1) for tile in tiles])
        offsets = points - points[drawn].take(nearest, axis=0)
        new_distances = np.einsum("ij,ij->i", offsets, offsets)
        cells = np.where(new_distances < distances, nearest + n_seeds, cells)
        distances = np.minimum(distances, new_distances)
        odds, n_seeds = weights * distances, n_seeds + len(drawn)
    return cells
