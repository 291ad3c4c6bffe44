"""The weighted rows that KMeans is run on, in coordinates where its arithmetic is sound."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..._data.blocks import is_dense, take_rows, to_dense

# Sparse rows this narrow or this full are faster dense, and can then be centred.
_FEW_COLUMNS = 32
_WELL_FILLED = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows with positive weights, moved close to zero and scaled to about 1.

    The rows are in an order that depends only on their values, so reordering the input or
    trading repeated rows for integer weights gives the same sample.
    """

    X: Any
    weights: NDArray
    origin: NDArray
    scale: float
    columns: NDArray | slice

    @classmethod
    def of(cls, X: Any, weights: NDArray, dtype: DTypeLike) -> "Sample":
        """A prepared copy of `X`, which is a float array or CSR array."""
        if not weights.all():
            X, weights = X[weights > 0], weights[weights > 0]
        origin = np.zeros(X.shape[1])
        columns, X = (slice(None), X) if is_dense(X) else _drop_empty_columns(X)
        X, weights = _merge_duplicates(X, weights)
        X = X.astype(dtype, copy=False)
        # Subtracting a row, unlike a mean, is exact nearby and is not swayed by an outlier.
        middle = to_dense(X[[len(weights) // 2]])[0]
        if is_dense(X):
            X -= middle
        else:
            middle *= is_full_column(X)
            X.data -= middle[X.indices]
        origin[columns] = middle
        values = X if is_dense(X) else X.data
        scale = binary_scale(values)
        values /= scale
        return cls(X, weights / weights.sum(), origin, scale, columns)

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once per worker only if it knows it to be large.
        return (self.X if is_dense(self.X) else self.X.data).nbytes + self.weights.nbytes

    def __len__(self) -> int:
        return len(self.weights)

    def embed(self, centres: NDArray) -> NDArray:
        """Centres of the input in the coordinates of the sample."""
        return (centres - self.origin)[:, self.columns] / self.scale

    def restore(self, centres: NDArray) -> NDArray:
        """Centres in the coordinates of the input, as float64."""
        restored = np.tile(self.origin, (len(centres), 1))
        restored[:, self.columns] += centres * np.float64(self.scale)
        return restored


def binary_scale(values: NDArray) -> float:
    """A power of two near the largest magnitude: dividing by it rounds nothing."""
    largest = max(values.max(initial=0), -values.min(initial=0))
    return float(np.ldexp(0.5, np.frexp(largest)[1]))


def is_full_column(X: Any) -> NDArray:
    """Which columns of a CSR array every row stores. Only those can have a large offset."""
    return np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]


def _drop_empty_columns(X: Any) -> tuple[NDArray, Any]:
    """The positions of the columns in use, and those columns."""
    used = np.zeros(X.shape[1], dtype=bool)
    used[X.indices] = True
    used[0] |= not X.nnz  # KMeans needs a column, even one of zeros
    columns = np.flatnonzero(used)
    indices = (np.cumsum(used, dtype=np.int32) - 1)[X.indices]  # KMeans takes only 32 bits
    X = sparse.csr_array((X.data, indices, X.indptr.astype(np.int32)), (X.shape[0], len(columns)))
    if len(columns) <= _FEW_COLUMNS or X.nnz >= _WELL_FILLED * X.shape[0] * len(columns):
        return columns, X.toarray()
    return columns, X


def _merge_duplicates(X: Any, weights: NDArray) -> tuple[Any, NDArray]:
    """Sort the rows along a generic direction, which makes equal rows neighbours; merge those."""
    direction = np.sin(np.arange(1.0, X.shape[1] + 1))
    # Unlike BLAS, einsum rounds a row's sum the same way wherever the row stands.
    position = np.einsum("ij,j->i", X, direction) if is_dense(X) else X @ direction
    order = np.argsort(position)
    ties = np.flatnonzero(np.diff(position[order]) == 0) + 1
    is_first = np.ones(len(order), dtype=bool)
    is_first[ties] = (take_rows(X, order[ties]) != take_rows(X, order[ties - 1])).sum(axis=1) > 0
    firsts = np.flatnonzero(is_first)
    return take_rows(X, order[firsts]), np.add.reduceat(weights[order], firsts)
