"""The columns of a mixed table, as they are stored in pandas, polars, pyarrow, arrays or lists.

The `reading` module interprets the cells. Saved hashes of tables depend on these raw values.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from numbers import Number
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from .lazy import is_lazy
from .matrix import column_names, listed, with_plain_arrow_types
from .spellings import level_key, to_seconds
from .types import TableLike

Kind = Literal["quantity", "flag", "text", "category", "ordered", "date", "duration", "nested"]


class TableColumn(NamedTuple):
    """One column as float64 values, with NaN where a cell is missing."""

    name: str
    kind: Kind
    values: NDArray  # seconds for dates and durations; positions in `levels` where there are any
    levels: tuple[object, ...] = ()  # of a flag or a category; in their order, if it is ordered


def check_table(X: TableLike) -> TableLike:
    """X as a frame or a 2D array, in memory and not empty. Its cells keep their types."""
    if sparse.issparse(X):
        raise TypeError("X is sparse, but a table must be dense. Pass X.toarray().")
    if is_lazy(X) or hasattr(type(X), "collect"):
        raise TypeError("A mixed table must be in memory. Pass X.compute(), or X.collect().")
    if hasattr(X, "columns"):
        if 0 in X.shape:
            raise ValueError(f"X is empty: its shape is {X.shape}.")
        if not hasattr(X, "set_axis"):  # only pandas can read columns whose names repeat
            require_distinct(column_names(X) or ())
        return with_plain_arrow_types(X)
    if np.ma.isMaskedArray(X):
        X = X.tolist()  # masked cells become None
    cells = np.asarray(X) if hasattr(X, "__array__") else np.array(X, dtype=object)
    return check_array(cells, dtype=None, ensure_all_finite=False)


def require_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"X has several columns of the same name: {listed(repeated)}. Rename or drop them."
        )


def read_columns(
    X: TableLike, rows: NDArray | None = None, columns: Iterable[int] | None = None
) -> Iterator[TableColumn]:
    """Each column of an in-memory table. Those without a name are x0, x1 and so on.

    `rows` and `columns` are the positions to read, where not all are wanted.
    """
    X = check_table(X)
    positions = range(X.shape[1]) if columns is None else columns
    if names := column_names(X):
        if hasattr(X, "set_axis"):  # pandas allows repeated names, and narwhals does not
            X = X.set_axis([*map(str, range(len(names)))], axis=1)
        frame = nw.from_native(X, eager_only=True)
        for position in positions:
            series = frame.get_column(frame.columns[position])
            yield _read_series(names[position], series if rows is None else series[rows])
    else:
        for position in positions:
            yield _read_cells(f"x{position}", X[slice(None) if rows is None else rows, position])


def as_category(column: TableColumn) -> TableColumn:
    """The column, with each distinct value as a level if it has no levels yet."""
    if column.levels:
        return column
    is_known, codes = ~np.isnan(column.values), column.values.copy()
    distinct, codes[is_known] = np.unique(column.values[is_known], return_inverse=True)
    levels = tuple(int(value) if value.is_integer() else value for value in distinct.tolist())
    return TableColumn(column.name, "category", codes, levels)


def level_counts(column: TableColumn) -> NDArray:
    """The number of rows at each level."""
    codes = column.values[~np.isnan(column.values)].astype(np.intp)
    return np.bincount(codes, minlength=len(column.levels))


def recode(
    column: TableColumn, levels: Sequence[object], key: Callable[[object], object] = level_key
) -> NDArray:
    """Each cell's position in `levels`, or NaN if it is missing. New levels get the next numbers.

    A level without an exact match takes one with the same `key`. This is needed because a file
    reader may infer different types for each batch.
    """
    column = as_category(column)
    position_of = {level: at for at, level in enumerate(levels)}
    if not all(level in position_of for level in column.levels):
        position_of = {key(level): at for at, level in enumerate(levels)} | position_of
    positions = [
        position_of[level] if level in position_of else position_of.get(key(level), new)
        for new, level in enumerate(column.levels, len(levels))
    ]
    return by_level(positions, column.values)


def by_level(values: Sequence[float] | NDArray, codes: NDArray) -> NDArray:
    """For each cell, the value that stands for its level, or NaN if the cell is missing."""
    return np.append(values, np.nan)[np.fmin(codes, len(values)).astype(np.intp)]


def _read_series(name: str, series: nw.Series) -> TableColumn:
    dtype, values = series.dtype, np.full(len(series), np.nan)
    if dtype.is_nested():
        return TableColumn(name, "nested", values)
    is_known = ~series.is_null().to_numpy()
    known = series if is_known.all() else series.drop_nulls()
    if dtype in (nw.Date, nw.Datetime):
        values[is_known] = known.dt.timestamp("us").to_numpy() / 1e6
        return TableColumn(name, "date", values)
    if levels := _ordered_levels(series):
        values[is_known] = _positions(known.to_list(), levels)
        return TableColumn(name, "ordered", values, levels)
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type
        known = known.cast(nw.Float64)
    if dtype in (nw.Categorical, nw.Enum):
        column = _read_text(name, known.to_numpy())._replace(kind="category")
    else:
        column = (_read_text if dtype == nw.String else _read_cells)(name, known.to_numpy())
    values[is_known] = column.values
    return column._replace(values=values)


def _ordered_levels(series: nw.Series) -> tuple[object, ...]:
    """The levels of an ordered type, else none. narwhals sees an ordered pandas one as an Enum."""
    if isinstance(series.dtype, nw.Enum):
        return tuple(series.dtype.categories)
    native, is_arrow = series.to_native(), series.implementation.is_pyarrow()
    arrow_type = native.type if is_arrow else getattr(native.dtype, "pyarrow_dtype", None)
    if getattr(arrow_type, "ordered", False):
        return tuple(series.to_arrow().dictionary.to_pylist())
    return ()


def _read_cells(name: str, cells: NDArray) -> TableColumn:
    if cells.dtype == bool:
        return TableColumn(name, "flag", cells.astype(np.float64), (False, True))
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} must hold real numbers.")
    if cells.dtype.kind == "M":
        return TableColumn(name, "date", (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if cells.dtype.kind == "m":
        return TableColumn(name, "duration", cells / np.timedelta64(1, "s"))
    if cells.dtype == object:
        return _read_objects(name, cells)
    if cells.dtype.kind in "SUT":
        return _read_text(name, cells)
    return TableColumn(name, "quantity", cells.astype(np.float64))


def _read_objects(name: str, cells: NDArray) -> TableColumn:
    """Read Python objects as the kind that they all share, or as text if there is none."""
    try:
        column = _read_text(name, cells)
    except TypeError:  # lists, dicts and arrays cannot be hashed
        return TableColumn(name, "nested", np.full(len(cells), np.nan))
    readers: list[tuple[Kind, Any, Any]] = [
        ("flag", bool | np.bool, float),
        ("duration", timedelta | np.timedelta64, lambda span: span / np.timedelta64(1, "s")),
        ("quantity", Number, float),
        ("date", date | np.datetime64, lambda day: _parse_date(str(day))),
    ]
    for kind, types, read in readers:
        if all(isinstance(level, types) for level in column.levels):
            values = by_level([*map(read, column.levels)], column.values)
            return TableColumn(name, kind, values, (False, True) if kind == "flag" else ())
    return column


def _read_text(name: str, cells: NDArray) -> TableColumn:
    objects = cells.tolist()
    levels = tuple(sorted(filter(_is_known, set(objects)), key=str))
    return TableColumn(name, "text", _positions(objects, levels), levels)


def _is_known(cell: object) -> bool:
    equals_itself = cell == cell  # NaN and NaT do not, and pandas' NA gives NA
    return cell is not None and (equals_itself is True or equals_itself is np.True_)


def _positions(cells: list[object], levels: tuple[object, ...]) -> NDArray:
    position_of = {level: position for position, level in enumerate(levels)}
    return np.array([*map(position_of.get, cells)], dtype=np.float64)  # None becomes NaN


def _parse_date(text: str) -> float:
    return to_seconds(datetime.fromisoformat(text))
