"""A small record of what a search was fitted on, to tell later whether `labels_` fit some X."""

import zlib
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._validation.lazy import is_lazy

_PROBED_ROWS = 1024
_TOLERANCE = 1e-5  # of the range; allows for float32, and for transform against fit_transform


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """One number for each of some evenly spaced rows; for a Dask collection, its name."""

    marks: NDArray | str | None  # None for input whose rows cannot be read
    n_rows: int | None
    is_weighted: bool = False
    is_scored_as_given: bool = False  # rather than after the winner's preprocessing

    @classmethod
    def of(cls, X: Any, seen: Any = None, sample_weight: Any = None) -> "Fingerprint":
        return cls(*_read_marks(X), sample_weight is not None, seen is X)

    def matches(self, X: Any) -> bool:
        """Whether X holds the same rows in the same order."""
        marks, n_rows = _read_marks(X)
        if marks is None or n_rows != self.n_rows:
            return False
        if not (isinstance(marks, np.ndarray) and isinstance(self.marks, np.ndarray)):
            return isinstance(marks, str) and isinstance(self.marks, str) and marks == self.marks
        with np.errstate(all="ignore"):
            return np.allclose(marks, self.marks, rtol=1e-14, atol=_TOLERANCE * np.ptp(self.marks))


def _read_marks(X: Any) -> tuple[NDArray | str | None, int | None]:
    if is_lazy(X):
        from dask.base import tokenize

        return tokenize(X), None
    try:
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        table = _take(X, np.linspace(0, n_rows - 1, min(n_rows, _PROBED_ROWS)).astype(np.intp))
        direction = np.log(np.arange(table.shape[1]) + np.pi)  # weighs each column differently
        with np.errstate(all="ignore"):
            return np.nan_to_num(table @ direction), n_rows
    except (TypeError, ValueError, LookupError, nw.exceptions.NarwhalsError):
        return None, None  # a user's own steps may take anything at all as X


def _take(X: Any, positions: NDArray) -> Any:
    """Some rows of anything that a Pipeline takes, as a table of numbers."""
    if sparse.issparse(X):
        return sparse.csr_array(X)[positions]
    if isinstance(X, (list, tuple)):
        cells = np.array([X[position] for position in positions], dtype=object)
    elif hasattr(X, "iloc"):
        cells = X.iloc[positions].to_numpy()
    elif hasattr(X, "columns"):
        cells = nw.from_native(X, eager_only=True)[positions].to_numpy()
    else:
        cells = np.asarray(X)[positions]
    cells = cells.reshape(len(positions), -1)
    if cells.dtype.kind not in "biuf":
        cells = np.frompyfunc(_as_number, 1, 1)(cells)
    return np.nan_to_num(cells.astype(np.float64), posinf=0, neginf=0)


def _as_number(cell: Any) -> float:
    if isinstance(cell, (float, int, Real, np.bool_)):
        return float(cell)
    return zlib.crc32(str(cell).encode(errors="replace")) / 2**32
