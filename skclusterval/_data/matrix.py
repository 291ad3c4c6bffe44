"""X becomes a NumPy array, a CSR array or a Dask array, without a copy where possible."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import (
    _safe_indexing,  # public, despite its name
    check_array,
)

from .lazy import as_lazy_array, header, is_lazy, is_lazy_frame
from .types import (
    Column,
    ColumnLike,
    Matrix,
    TableLike,
    Weights,
)

_NUMERIC_KINDS = "biuf"
_ENCODE_FIRST = (
    "Encode them with TableEncoder, as in ClusterCountSearch(preprocessor=TableEncoder()), "
    'or pass metric="gower", which takes a mixed table as it is.'
)
_MAX_LISTED = 10


def check_matrix(X: TableLike) -> Matrix:
    """X as a 2D numeric matrix. Values are checked later, by the first pass over them."""
    if type(X) is not np.ndarray or X.dtype.kind not in _NUMERIC_KINDS:
        X = _convert(X)
    if X.ndim > 2:
        raise ValueError(
            f"X must be 2D, one row per sample, but has shape {X.shape}. For series or images, "
            "pass a function of two samples as the metric, such as tslearn.metrics.dtw, or "
            "flatten each sample with X.reshape(len(X), -1)."
        )
    if X.ndim != 2:
        raise ValueError(
            f"X must be 2D, one row per sample, but has shape {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is a single feature. Indices take (X, labels), in that order."
        )
    check_not_empty(X.shape)
    return X


def check_not_empty(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        missing = "feature(s)" if shape[0] else "sample(s)"
        raise ValueError(f"X has 0 {missing} (shape={shape}) while a minimum of 1 is required.")


def reject_query(X: TableLike) -> None:
    """Raise for a frame that is yet to be computed, such as a polars LazyFrame."""
    if hasattr(type(X), "collect"):  # pandas has columns as attributes
        raise TypeError(f"X is a {type(X).__name__}. Pass the data frame from X.collect().")


def reject_sparse(X: TableLike, user: str, way_out: str) -> None:
    if sparse.issparse(X):
        raise TypeError(f"{user} takes no sparse X. {way_out}.")


def own_cells(X: TableLike) -> NDArray | None:
    """X as an array of the user's own cells, unless it is a plain table of numbers.

    That is a table with text, categories or dates, a stack of series, or a list of any objects.
    """
    reject_query(X)
    if is_lazy(X) or sparse.issparse(X):
        return None
    if column_names(X) is not None:
        frame = _as_frame(X)
        return np.array(frame.rows(), dtype=object) if _text_columns(frame) else None
    if isinstance(X, (list, tuple)) and len({np.shape(row) for row in X}) > 1:
        return np.fromiter(X, object, len(X))  # series of unequal lengths
    cells = np.asarray(X)
    if cells.dtype.kind in _NUMERIC_KINDS + "c":
        return cells if cells.ndim > 2 else None
    # NumPy spells numbers as text once a list holds one string.
    cells = np.array(X, dtype=object) if isinstance(X, (list, tuple)) else cells
    return cells if cells.ndim and (cells.ndim != 2 or _holds_text(cells)) else None


def listed(names: Iterable[object]) -> str:
    """Column names or positions for a message, cut short if there are many."""
    quoted = [*map(repr, names)]
    n_more = len(quoted) - _MAX_LISTED
    return ", ".join(quoted[:_MAX_LISTED]) + (f" and {n_more:,} more" if n_more > 0 else "")


def count_rows(X: TableLike) -> int:
    """The number of rows of anything that an estimator takes, a list of documents included."""
    if is_lazy(X):
        return len(X if is_lazy_frame(X) else as_lazy_array(X))
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X if hasattr(X, "__len__") else np.asarray(X))


def column_names(X: TableLike) -> list[str] | None:
    """The column names of a data frame, or None for other input."""
    if not hasattr(X, "columns"):
        return None
    # The `columns` of a pyarrow Table are its values.
    return [*map(str, X.column_names if hasattr(type(X), "column_names") else X.columns)]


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


def reject_blurred_columns(table: TableLike) -> None:
    """Apply `reject_blurred_integers` to an in-memory array, or to each column of a frame."""
    if isinstance(table, np.ndarray):
        return reject_blurred_integers(table)
    for series in _as_frame(table).iter_columns():
        if series.dtype in (nw.Int64, nw.UInt64) and len(known := series.drop_nulls()):
            reject_blurred_integers(known.to_numpy())


def _convert(X: TableLike) -> Any:
    reject_query(X)
    if is_lazy_frame(X) and X.ndim == 2:
        return _convert_frame(X)
    if hasattr(X, "columns"):
        X = _convert_frame(X)

    if is_lazy(X):
        X = as_lazy_array(X, np.float64)
    elif sparse.issparse(X):
        X = _as_canonical_csr(X)
    elif np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        raise ValueError("X has masked (missing) values. Impute them or drop their rows.")
    else:
        X = np.asarray(X)
        if X.dtype == object and X.ndim == 2 and not _holds_text(X):
            X = _to_floats(X)

    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if X.dtype.kind not in _NUMERIC_KINDS:
        held = "text" if X.dtype.kind in "OSUT" else X.dtype
        raise ValueError(f"X must be numeric, but holds {held} values. {_ENCODE_FIRST}")
    return X


def _convert_frame(frame: TableLike) -> Any:
    dtypes = set(getattr(frame, "dtypes", ()))
    if len(dtypes) == 1 and all(isinstance(t, np.dtype) and t.kind in "iuf" for t in dtypes):
        return as_lazy_array(frame, *dtypes) if is_lazy(frame) else frame  # it is one array already
    columns, names = _as_frame(header(frame)), column_names(frame) or []
    # Left to NumPy, dates and digit strings such as postcodes would pass as quantities.
    if offenders := [names[position] for position in _text_columns(columns)]:
        raise ValueError(
            f"X has columns that are not numeric: {listed(offenders)}. {_ENCODE_FIRST}"
        )
    if is_lazy(frame):
        return as_lazy_array(frame, np.float64)
    reject_blurred_columns(frame)
    return _to_floats(columns.to_native())


def _as_frame(X: TableLike) -> nw.DataFrame:
    if hasattr(X, "set_axis"):  # pandas allows repeated names, and narwhals does not
        X = X.set_axis([*map(str, range(X.shape[1]))], axis=1)
    return nw.from_native(with_plain_arrow_types(X), eager_only=True)


def _text_columns(frame: nw.DataFrame) -> list[int]:
    """The positions of the columns that hold text, categories, dates or the like."""
    return [
        position
        for position, (name, dtype) in enumerate(frame.schema.items())
        if not (dtype.is_numeric() or dtype == nw.Boolean)
        and (dtype not in (nw.Object, nw.Unknown) or _holds_text(frame[name].to_numpy()))
    ]


def _holds_text(cells: NDArray) -> bool:
    if cells.dtype != object:
        return cells.dtype.kind not in _NUMERIC_KINDS
    return any(issubclass(kind, (str, bytes, date)) for kind in set(map(type, cells.flat)))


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


def take_table(X: TableLike, positions: NDArray, is_square: bool = False) -> TableLike:
    """Some rows of a table or a column, in the same container type. None stays None."""
    if X is None:
        return None
    if is_square:  # a distance matrix loses the columns of the other rows too
        return np.asarray(X)[np.ix_(positions, positions)]
    return _safe_indexing(X.tocsr() if sparse.issparse(X) else with_plain_arrow_types(X), positions)


def keep_rows(
    is_kept: Column, X: TableLike, columns: list[ColumnLike], weights: Weights, is_square: bool
) -> list[Any]:
    """Filter the rows of X, `columns` and `weights`. Dask rows get zero weight instead."""
    if is_lazy(X):
        return [X, *columns, is_kept * (1.0 if weights is None else weights)]
    kept = np.flatnonzero(is_kept if weights is None else is_kept & (weights > 0))
    weights = None if weights is None or (weights[kept] == 1).all() else weights[kept]
    return [take_table(X, kept, is_square), *(take_table(c, kept) for c in columns), weights]


def rows_with_weight(weights: ColumnLike) -> NDArray | None:
    """The positions of the rows with weight. None if that is all, or the weights are in Dask."""
    if weights is None or is_lazy(weights) or np.asarray(weights).all():
        return None
    return np.flatnonzero(weights)


def with_plain_arrow_types(X: TableLike) -> TableLike:
    """A record batch as a table, and string views as strings. Anything else is left as it is."""
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(X, arrow.Table | arrow.RecordBatch):
        plain = {"string_view": arrow.large_string(), "binary_view": arrow.large_binary()}
        if isinstance(X, arrow.RecordBatch) or plain.keys() & map(str, X.schema.types):
            columns = [each.cast(plain.get(str(each.type), each.type)) for each in X.columns]
            return arrow.table(columns, X.column_names)
    elif nw.dependencies.is_pandas_dataframe(X) and "string_view[pyarrow]" in map(str, X.dtypes):
        X = X.copy(deep=False)
        for at, dtype in enumerate(X.dtypes):
            if str(dtype) == "string_view[pyarrow]":
                X.isetitem(at, arrow.array(X.iloc[:, at]).to_pylist())
    return X
