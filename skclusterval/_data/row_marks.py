"""Recognise the training rows of a search that was saved in format 1."""

import zlib
from math import prod
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .lazy import is_lazy
from .types import TableLike


@np.errstate(all="ignore")
def has_marks(stored: dict[str, Any], X: TableLike) -> bool:
    """Whether X matches the stored marks: one number for each of up to 1,024 evenly spaced rows."""
    if is_lazy(X):
        return False
    n_rows, *row_shape = X.shape if hasattr(X, "shape") else [len(X)]
    n_probes = min(n_rows, 1024, 2**20 // max(prod(row_shape), 1) + 32)
    if (n_rows, n_probes) != (stored["n_rows"], len(stored["marks"])):
        return False
    table = _probe(X, np.linspace(0, n_rows - 1, n_probes).astype(np.intp))
    direction = np.log(np.arange(table.shape[1]) + np.pi)
    marks = (table if sparse.issparse(table) else table - table[0]) @ direction
    steps = abs(np.diff(stored["marks"]))
    tolerance = 1e-3 * np.median(steps[steps > 0]) if steps.any() else 0
    return np.allclose(np.nan_to_num(marks - marks[0]), stored["marks"], 1e-14, tolerance)


def _probe(X: TableLike, positions: NDArray) -> Any:
    if sparse.issparse(X):
        return sparse.csr_array(X)[positions]
    if isinstance(X, (list, tuple)):
        cells = np.array([X[position] for position in positions], dtype=object)
    elif hasattr(X, "iloc"):
        cells = X.iloc[positions].to_numpy()
    elif hasattr(X, "columns"):
        columns = nw.from_native(X, eager_only=True)[positions].iter_columns()
        return np.column_stack([_as_numbers(column.to_numpy()) for column in columns])
    else:
        cells = np.asarray(X)[positions]
    return _as_numbers(cells.reshape(len(positions), -1))


def _as_numbers(cells: NDArray) -> NDArray:
    def as_number(cell: Any) -> float:
        if isinstance(cell, (float, int, Real, np.bool_)):
            return float(cell)
        return zlib.crc32(str(cell).encode(errors="replace")) / 2**32

    if cells.dtype.kind not in "biuf":
        cells = np.frompyfunc(as_number, 1, 1)(cells)
    return np.nan_to_num(cells.astype(np.float64), posinf=0, neginf=0)
