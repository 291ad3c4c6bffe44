"""The columns of a mixed table, read alike from pandas, polars, pyarrow, arrays and lists."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from .matrix import column_names
from .types import TableLike

Kind = Literal["quantity", "flag", "category", "ordered", "date", "duration", "nested"]


class TableColumn(NamedTuple):
    """One column as float64 values, with NaN where a cell is missing."""

    name: str
    kind: Kind
    values: NDArray  # seconds for dates and durations; positions in `levels` where there are any
    levels: tuple[object, ...] = ()  # of a flag or a category; in their order, if it is ordered


def read_columns(X: TableLike) -> Iterator[TableColumn]:
    """Each column of an in-memory table. Those without a name are x0, x1 and so on."""
    if names := column_names(X):
        if hasattr(X, "set_axis"):  # pandas allows repeated names, and narwhals does not
            X = X.set_axis([*map(str, range(len(names)))], axis=1)
        for name, series in zip(names, nw.from_native(X, eager_only=True).iter_columns()):
            yield _read_series(name, series)
        return
    cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if cells.ndim != 2:
        raise ValueError(f"A table must be 2D, one row per sample, but has shape {cells.shape}.")
    for position, column in enumerate(cells.T):
        yield _read_cells(f"x{position}", column)


def _read_series(name: str, series: nw.Series) -> TableColumn:
    dtype, values = series.dtype, np.full(len(series), np.nan)
    if dtype.is_nested():
        return TableColumn(name, "nested", values)
    is_known, known = ~series.is_null().to_numpy(), series.drop_nulls()
    if dtype in (nw.Date, nw.Datetime):
        values[is_known] = known.dt.timestamp("us").to_numpy() / 1e6
        return TableColumn(name, "date", values)
    if dtype == nw.Duration:
        values[is_known] = known.to_numpy() / np.timedelta64(1, "s")
        return TableColumn(name, "duration", values)
    if nw.is_ordered_categorical(series):
        levels = tuple(series.cat.get_categories().to_list())
        values[is_known] = _positions(known.to_list(), levels)
        return TableColumn(name, "ordered", values, levels)
    cells = known.to_numpy()
    is_text = dtype in (nw.String, nw.Categorical, nw.Enum)
    column = _read_categories(name, cells) if is_text else _read_cells(name, cells)
    values[is_known] = column.values
    return column._replace(values=values)


def _read_cells(name: str, cells: NDArray) -> TableColumn:
    if cells.dtype == bool:
        return TableColumn(name, "flag", cells.astype(np.float64), (False, True))
    try:
        return TableColumn(name, "quantity", cells.astype(np.float64))
    except (TypeError, ValueError):
        return _read_categories(name, cells)


def _read_categories(name: str, cells: NDArray) -> TableColumn:
    listed = cells.tolist()
    known = (cell for cell in set(listed) if cell is not None and (cell == cell) is True)
    levels = tuple(sorted(known, key=str))
    return TableColumn(name, "category", _positions(listed, levels), levels)


def _positions(cells: list[object], levels: tuple[object, ...]) -> NDArray:
    position_of = {level: position for position, level in enumerate(levels)}
    return np.array([*map(position_of.get, cells)], dtype=np.float64)  # None becomes NaN
