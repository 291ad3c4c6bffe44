"""A small record of what a search was fitted on, to tell later whether `labels_` fit some X."""

import zlib
from dataclasses import dataclass
from math import prod
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.lazy import is_lazy
from .._data.types import (
    ColumnLike,
    TableLike,
)

_PROBED_ROWS = 1024
_PROBED_CELLS = 2**20  # wide rows get fewer probes
# Of the typical step from one mark to the next. It allows for float32, and for the rounding by
# which transform differs from fit_transform.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """One number for each of some evenly spaced rows; for a Dask collection, its name."""

    marks: NDArray | str | None  # None for input whose rows cannot be read
    n_rows: int | None
    is_weighted: bool = False

    @classmethod
    def of(cls, X: TableLike, sample_weight: ColumnLike = None) -> "Fingerprint":
        return cls(*_read_marks(X), sample_weight is not None)

    def matches(self, X: TableLike) -> bool:
        """Whether X holds the same rows in the same order."""
        marks, n_rows = _read_marks(X)
        if marks is None or n_rows != self.n_rows:
            return False
        if not (isinstance(marks, np.ndarray) and isinstance(self.marks, np.ndarray)):
            return isinstance(marks, str) and isinstance(self.marks, str) and marks == self.marks
        with np.errstate(all="ignore"):
            steps = abs(np.diff(self.marks))
            typical_step = np.median(steps[steps > 0]) if steps.any() else 0
            return np.allclose(marks, self.marks, rtol=1e-14, atol=_TOLERANCE * typical_step)


def _read_marks(X: TableLike) -> tuple[NDArray | str | None, int | None]:
    if is_lazy(X):
        from dask.base import tokenize

        return tokenize(X), None
    try:
        n_rows, *row_shape = X.shape if hasattr(X, "shape") else [len(X)]
        n_probes = min(n_rows, _PROBED_ROWS, _PROBED_CELLS // max(prod(row_shape), 1) + 32)
        table = _take(X, np.linspace(0, n_rows - 1, n_probes).astype(np.intp))
        direction = np.log(np.arange(table.shape[1]) + np.pi)  # weighs each column differently
        with np.errstate(all="ignore"):
            # Measured from the first row, so that an offset drowns no column.
            marks = (table if sparse.issparse(table) else table - table[0]) @ direction
            return np.nan_to_num(marks - marks[0]), n_rows
    except (TypeError, ValueError, LookupError, nw.exceptions.NarwhalsError):
        return None, None  # a user's own steps may take anything at all as X


def _take(X: TableLike, positions: NDArray) -> Any:
    """Some rows of anything that a Pipeline takes, as a table of numbers."""
    if sparse.issparse(X):
        return sparse.csr_array(X)[positions]
    if isinstance(X, (list, tuple)):
        cells = np.array([X[position] for position in positions], dtype=object)
    elif hasattr(X, "iloc"):
        cells = X.iloc[positions].to_numpy()
    elif hasattr(X, "columns"):
        # Column by column, since dates and numbers have no common type.
        columns = nw.from_native(X, eager_only=True)[positions].iter_columns()
        return np.column_stack([_as_numbers(column.to_numpy()) for column in columns])
    else:
        cells = np.asarray(X)[positions]
    return _as_numbers(cells.reshape(len(positions), -1))


def _as_numbers(cells: NDArray) -> NDArray:
    if cells.dtype.kind not in "biuf":
        cells = np.frompyfunc(_as_number, 1, 1)(cells)
    return np.nan_to_num(cells.astype(np.float64), posinf=0, neginf=0)


def _as_number(cell: Any) -> float:
    if isinstance(cell, (float, int, Real, np.bool_)):
        return float(cell)
    return zlib.crc32(str(cell).encode(errors="replace")) / 2**32
