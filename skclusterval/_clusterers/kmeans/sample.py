"""The weighted rows that centres are fitted on, in coordinates where their arithmetic is sound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..._data.blocks import is_dense, squared_norms, take_rows, to_dense
from ..._data.rows import Rows
from ..._data.types import RowBlock
from ..._geometry.copies import find_copies

# Sparse rows this narrow or this full are faster dense.
_FEW_COLUMNS = 32
_WELL_FILLED = 0.5


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Rows with positive weights. Distances are compared in `dtype`, means are taken from `X`."""

    X: RowBlock
    weights: NDArray
    dtype: DTypeLike

    def __len__(self) -> int:
        return len(self.weights)

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once per worker only if it knows it to be large.
        return (self.X if is_dense(self.X) else self.X.data).nbytes + self.weights.nbytes

    @cached_property
    def rounded(self) -> RowBlock:
        return self.X.astype(self.dtype, copy=False)

    @cached_property
    def squared_norms(self) -> NDArray:
        return squared_norms(self.rounded)


@dataclass(frozen=True, eq=False)
class Sample(WeightedRows):
    """Distinct rows, moved close to zero and scaled to about 1, without their empty columns.

    Their order depends only on their values, so reordering the input, or trading repeated rows
    for integer weights, gives the same sample.
    """

    origin: NDArray
    scale: float
    n_columns: int
    used_columns: NDArray | None  # None for dense input

    @classmethod
    def of(cls, X: RowBlock, weights: NDArray, dtype: DTypeLike) -> "Sample":
        """A prepared copy of the rows of positive weight."""
        present, n_columns = np.flatnonzero(weights), X.shape[1]
        originals, copy_of = find_copies(Rows(X), present)
        X, weights = take_rows(X, originals), np.bincount(copy_of, weights[present])
        columns, X = (None, X) if is_dense(X) else _drop_empty_columns(X)
        X = X.astype(np.result_type(X.dtype, dtype), copy=False)
        # A median, unlike a mean, is subtracted exactly nearby and is not swayed by an outlier.
        few = np.sort(to_dense(X[:: len(weights) // 8 + 1]), axis=0)
        origin = few[len(few) // 2].copy()
        if is_dense(X):
            X -= origin
        else:  # only a column that every row stores can have a large offset
            origin *= np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
            X.data -= origin[X.indices]
        values = X if is_dense(X) else X.data
        largest = max(values.max(initial=0), -values.min(initial=0))
        scale = float(np.ldexp(0.5, np.frexp(largest)[1]))  # a power of two rounds nothing
        values /= scale
        return cls(X, weights / weights.sum(), dtype, origin, scale, n_columns, columns)

    def embed(self, centres: RowBlock) -> NDArray:
        """Centres of the input, in the coordinates of the sample."""
        if self.used_columns is not None:
            centres = centres[:, self.used_columns].toarray()
        return (centres - self.origin) / self.scale

    def restore(self, centres: NDArray) -> RowBlock:
        """Centres in the coordinates of the input, as float64; sparse where the input is."""
        centres = centres * np.float64(self.scale) + self.origin
        if self.used_columns is None:
            return centres
        stored = sparse.csr_array(centres)
        entries = stored.data, self.used_columns[stored.indices], stored.indptr
        return sparse.csr_array(entries, (len(centres), self.n_columns))


def _drop_empty_columns(X: sparse.csr_array) -> tuple[NDArray, RowBlock]:
    """The positions of the columns in use, and those columns."""
    used = np.zeros(X.shape[1], dtype=bool)
    used[X.indices] = used[0] = True
    columns = np.flatnonzero(used)
    indices = (np.cumsum(used, dtype=X.indices.dtype) - 1)[X.indices]
    X = sparse.csr_array((X.data, indices, X.indptr), (X.shape[0], len(columns)))
    if len(columns) <= _FEW_COLUMNS or X.nnz >= _WELL_FILLED * X.shape[0] * len(columns):
        return columns, X.toarray()
    return columns, X
