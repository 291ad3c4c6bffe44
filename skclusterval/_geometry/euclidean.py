"""Euclidean distances at the speed of a matrix product and the accuracy of a subtraction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import (
    BLOCK_CELLS,
    cells_per_row,
    column_scatter,
    is_dense,
    norms,
    spans,
    squared_norms,
    take_rows,
)
from .._data.types import RowBlock

# |a|^2 + |b|^2 - 2ab keeps ten digits while the result is at least this share of |a|^2.
_TRUSTED_SHARE = 1e-5
COMMON_SHARE = 0.02  # a sparse product costs about 50 times as much per term as a dense one


@dataclass(frozen=True, eq=False)
class Points:
    """Points `base + offset`. Two parts hold a centroid more precisely than one float can."""

    base: RowBlock
    offset: RowBlock = None

    def __len__(self) -> int:
        return self.base.shape[0]

    def __getitem__(self, index: slice | NDArray) -> Points:
        offset = None if self.offset is None else take_rows(self.offset, index)
        return Points(take_rows(self.base, index), offset)

    def __sub__(self, other: Points) -> RowBlock:
        difference = self.base - other.base
        if self.offset is not None:
            difference = difference + self.offset
        return difference if other.offset is None else difference - other.offset

    def rounded(self) -> RowBlock:
        return self.base if self.offset is None else self.base + self.offset

    def scatter(self, weights: NDArray) -> float:
        """The weighted sum of squares about the weighted mean."""
        # Measuring from one point keeps the digits. The heaviest is nearest to the mean, but the
        # lightest keeps sparse centroids sparse.
        reference = weights.argmax() if is_dense(self.base) else weights.argmin()
        return column_scatter(self - self[np.full(len(self), reference)], weights).sum()


def paired_distances(
    first: Points, i: NDArray, second: Points, j: NDArray, order: float = 2
) -> NDArray:
    """The distance from `first[i]` to `second[j]`, pair by pair, by plain subtraction."""
    width = sum(cells_per_row(p) for p in (first.base, second.base, second.offset) if p is not None)
    distances = np.empty(len(i))
    for span in spans(len(i), 4 * BLOCK_CELLS // width + 1):
        distances[span] = norms(first[i[span]] - second[j[span]], order)
    return distances


class SquaredDistancesTo:
    """Squared distances to fixed targets, from one block of points after another.

    All points move so that a target is the origin, which keeps norms small. The few results
    that cancellation may still have spoiled are computed again by subtraction.
    """

    def __init__(self, targets: Points) -> None:
        self.targets = targets
        self._is_dense = is_dense(targets.base)
        self._origin = self._choose_origin()
        moved = self._moved = self._move(targets)
        self._norms = squared_norms(moved)
        self._trusted_from = _TRUSTED_SHARE * self._norms
        self._all_trusted_from = self._trusted_from.max()
        if self._is_dense:
            # Two more columns let one product add the norms too.
            self._factor = np.column_stack([-2 * moved, self._norms, np.ones(len(moved))]).T
        else:
            # Columns that many targets fill, as common words do, multiply faster dense.
            factor = (-2 * moved).T.tocsr()
            filled = np.diff(factor.indptr)
            is_common = filled > COMMON_SHARE * len(targets) + 2
            self._common = np.flatnonzero(is_common)
            self._common_factor = factor[self._common].toarray()
            factor.data[np.repeat(is_common, filled)] = 0
            factor.eliminate_zeros()
            self._factor = factor

    def __call__(self, points: Points) -> NDArray:
        """One row per point, one column per target."""
        moved = self._moved if points is self.targets else self._move(points)
        if self._is_dense and points is self.targets and moved.shape[1] > 48:
            tile = self._add_norms(-2 * (moved @ moved.T), moved)  # BLAS does half the work
        elif self._is_dense:
            padded = np.empty((len(moved), moved.shape[1] + 2))
            padded[:, :-2], padded[:, -2], padded[:, -1] = moved, 1, squared_norms(moved)
            tile = padded @ self._factor
        else:
            tile = self._add_norms(self._sparse_product(moved), moved)
        if not tile.min() >= self._all_trusted_from:
            i, j = np.divmod(np.flatnonzero(tile < self._trusted_from), tile.shape[1])
            tile[i, j] = np.square(paired_distances(points, i, self.targets, j))
        return tile

    def _sparse_product(self, moved: sparse.csr_array) -> NDArray:
        if not len(self._common):
            return (moved @ self._factor).toarray()
        tile = moved[:, self._common] @ self._common_factor
        if self._factor.size:
            tile += (moved @ self._factor).toarray()
        return tile

    def _add_norms(self, tile: NDArray, moved: RowBlock) -> NDArray:
        tile += squared_norms(moved)[:, None]
        tile += self._norms
        return tile

    def _choose_origin(self) -> RowBlock:
        base, middle = self.targets.base, len(self.targets) // 2
        origin = base[middle : middle + 1]
        if self._is_dense:
            return origin
        # Shift only the columns that nearly all rows store. Any other would make the rows dense.
        filled = np.bincount(base.indices, minlength=base.shape[1])[origin.indices]
        origin = origin.copy()
        origin.data[filled <= 0.9 * base.shape[0]] = 0
        origin.eliminate_zeros()
        return origin if 0 < origin.nnz <= 64 else None

    def _move(self, points: Points) -> RowBlock:
        if self._origin is None:
            return points.rounded()
        if self._is_dense:
            return points - Points(self._origin)
        return points - Points(sparse.csr_array(np.ones((len(points), 1))) @ self._origin)


def distance_strips(points: Points, order: float = 2) -> Iterator[tuple[slice, NDArray]]:
    """The matrix of Minkowski distances among some points, a few rows at a time."""
    n_points = len(points)
    is_tiny = n_points**2 * cells_per_row(points.base) <= BLOCK_CELLS // 4
    squared = SquaredDistancesTo(points) if order == 2 and not is_tiny else None
    for span in spans(n_points, BLOCK_CELLS // n_points + 8):
        if squared:
            strip = np.sqrt(squared(points[span]))
        else:
            i, j = np.divmod(np.arange(span.start * n_points, span.stop * n_points), n_points)
            strip = paired_distances(points, i, points, j, order).reshape(-1, n_points)
        yield span, strip
