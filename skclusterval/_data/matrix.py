"""X becomes a NumPy array, a CSR array or a Dask array, without a copy where possible."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from .lazy import as_lazy_array, header, is_lazy
from .types import (
    TableLike,
)

_NUMERIC_KINDS = "biuf"
_ENCODE_FIRST = "Encode or drop them first, for example with a ColumnTransformer."


def check_matrix(X: TableLike) -> Any:
    """X as a 2D numeric matrix. Values are checked later, by the first pass over them."""
    if type(X) is not np.ndarray or X.dtype.kind not in _NUMERIC_KINDS:
        X = _convert(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must be 2D, one row per sample, but has shape {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is a single feature. Indices take (X, labels), in that order."
        )
    if 0 in X.shape:
        missing = "feature(s)" if X.shape[0] else "sample(s)"
        raise ValueError(f"X has 0 {missing} (shape={X.shape}) while a minimum of 1 is required.")
    return X


def count_rows(X: TableLike) -> int:
    """The number of rows of anything that an estimator takes, a list of documents included."""
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X if hasattr(X, "__len__") else np.asarray(X))


def column_names(X: TableLike) -> list[str] | None:
    """The column names of a data frame, or None for other input."""
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


def has_long_integers(values: NDArray) -> bool:
    """Whether float64 would round them, as it does time stamps in nanoseconds."""
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return False
    return max(int(values.max()), -int(values.min())) > 2**53


def reject_blurred_integers(values: NDArray) -> None:
    """Raise where rounding to float64 would change the differences among integers."""
    if has_long_integers(values):
        widest = (values.max(axis=0) - values.min(axis=0)).astype(np.uint64).max()
        if 0 < widest < 1e9 * np.spacing(float(abs(values).max())):
            raise ValueError(
                "X holds integers that are too long for float64 to tell apart, such as time "
                "stamps in nanoseconds. Subtract each such column's minimum first."
            )


def _convert(X: TableLike) -> Any:
    if hasattr(X, "collect"):
        raise TypeError(f"X is a {type(X).__name__}. Pass the data frame from X.collect().")
    if hasattr(X, "columns"):
        X = _convert_frame(X)

    if is_lazy(X):
        X = as_lazy_array(X)
    elif sparse.issparse(X):
        X = _as_canonical_csr(X)
    elif np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        raise ValueError("X has masked (missing) values. Impute them or drop their rows.")
    else:
        X = np.asarray(X)
        if X.dtype == object and X.ndim == 2:
            X = _to_floats(X)

    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if X.dtype.kind not in _NUMERIC_KINDS:
        raise ValueError(f"X must be numeric, but holds {X.dtype} values. {_ENCODE_FIRST}")
    return X


def _convert_frame(frame: Any) -> Any:
    dtypes = set(getattr(frame, "dtypes", ()))
    if len(dtypes) == 1 and all(isinstance(t, np.dtype) and t.kind in "iuf" for t in dtypes):
        return frame  # it is one NumPy array already
    columns = nw.from_native(header(frame))
    _reject_text_columns(columns.collect_schema())
    if is_lazy(frame):
        return frame.astype("float64")
    for name, dtype in columns.collect_schema().items():
        if dtype in (nw.Int64, nw.UInt64) and len(frame):
            reject_blurred_integers(columns.get_column(name).to_numpy())
    return _to_floats(frame)


def _reject_text_columns(schema: nw.Schema) -> None:
    # Left to NumPy, dates and digit strings such as postcodes would pass as quantities.
    offenders = [
        f"{name!r} ({dtype})"
        for name, dtype in schema.items()
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown))
    ]
    if offenders:
        raise ValueError(
            f"X has columns that are not numeric: {', '.join(offenders[:10])}. {_ENCODE_FIRST}"
        )


def _to_floats(X: TableLike) -> Any:
    return check_array(
        X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False
    )


def _as_canonical_csr(X: TableLike) -> sparse.csr_array:
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
