"""Centre and scale rows to about unit size, so that float32 is precise enough for them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import is_dense, stored_values, to_dense, without_empty_columns
from .._data.types import RowBlock

# Sparse rows this narrow or this full are faster dense.
_FEW_COLUMNS = 32
_WELL_FILLED = 0.5


@dataclass(frozen=True, eq=False)
class LocalCoordinates:
    """The map from the input's coordinates to the local ones, and back."""

    origin: NDArray
    scale: float
    n_columns: int
    used_columns: NDArray | None  # None for dense input

    def embed(self, points: RowBlock) -> NDArray:
        if self.used_columns is not None:
            points = points[:, self.used_columns].toarray()
        return (points - self.origin) / self.scale

    def restore(self, points: RowBlock) -> RowBlock:
        """Map points back to the input's coordinates, as float64. Sparse if the input is."""
        points = to_dense(points) * np.float64(self.scale) + self.origin
        if self.used_columns is None:
            return points
        stored = sparse.csr_array(points)
        entries = stored.data, self.used_columns[stored.indices], stored.indptr
        return sparse.csr_array(entries, (len(points), self.n_columns))


def localize(X: RowBlock) -> tuple[RowBlock, LocalCoordinates]:
    """The rows in local coordinates, without the columns that store nothing. X is overwritten."""
    n_rows, n_columns = X.shape
    X, columns = without_empty_columns(X)
    if X.shape[1] <= _FEW_COLUMNS or X.size >= _WELL_FILLED * n_rows * X.shape[1]:
        X = to_dense(X)
    # A median, unlike a mean, is subtracted exactly nearby and is not swayed by an outlier.
    few = np.sort(to_dense(X[:: n_rows // 8 + 1]), axis=0)
    origin = few[len(few) // 2].copy()
    if is_dense(X):
        X -= origin
    else:  # only a column that every row stores can have a large offset
        origin *= np.bincount(X.indices, minlength=X.shape[1]) == n_rows
        X.data -= origin[X.indices]
    values = stored_values(X)
    largest = max(values.max(initial=0), -values.min(initial=0))
    scale = float(np.ldexp(0.5, np.frexp(largest)[1]))  # a power of two divides exactly
    values /= scale
    return X, LocalCoordinates(origin, scale, n_columns, columns)


def median_row(X: RowBlock) -> NDArray | None:
    """The column medians, as an origin. None for sparse rows, which centring would make dense."""
    return np.sort(X, axis=0)[len(X) // 2].astype(np.float64) if is_dense(X) else None
