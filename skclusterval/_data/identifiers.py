"""Detect columns that dominate the distances by accident, such as row numbers."""

from collections.abc import Callable
from contextlib import suppress
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from .blocks import centre_columns, standardize
from .codes import is_even, is_identifier, is_named_as_id, is_whole
from .columns import TableColumn, read_columns
from .dataset import Dataset
from .lazy import is_lazy, is_lazy_frame
from .matrix import column_names
from .reading import interpret
from .types import TableLike

_N_PROBES = 1000  # rows that are enough to rule out most columns, and to compare variances
_MIN_ROWS = 8
_MIN_UNNAMED_ROWS = 30
_COPY = 0.97  # the correlation of a column with what a scaler or PCA made of it
_SMOOTH = 0.02  # the share of its variance by which a curve changes from one point to the next


def running_number_columns(data: Dataset, X: TableLike = None) -> list[str]:
    """The columns that number the rows, and vary enough to decide the clusters.

    X is the raw input that the data was made of. Columns without a name are x0, x1 and so on. Of
    a Dask frame, only the first partition is read, and only if it has integer columns.
    """
    if is_lazy_frame(data.table) and any(dtype.kind in "iu" for dtype in data.table.dtypes):
        head = data.table.partitions[0].compute()
        data = Dataset.of(head, None, data.metric) if len(head) else data
    if (scored := _probes(data)) is None:
        return []
    if X is not data.table and column_names(X) and not is_lazy(X) and len(X) == len(data):
        given = np.column_stack([*map(_as_numbers, read_columns(X, _probed(len(X))))])
        names = column_names(X)
        found = _find(given, names, lambda at: _quantities(next(read_columns(X, columns=[at]))))
    else:
        given, names = scored, data.rows.names
        found = _find(given, names, lambda at: data.rows.matrix[:, at])
    if not found:
        return []
    with np.errstate(all="ignore"):
        variances = np.nan_to_num(scored.var(axis=0))
    likeness = abs(_standardized(given).T @ _standardized(scored)) / len(scored)
    # A scored column may be the copy of a date that rises with a dropped customer number.
    rivals = np.delete(likeness, found, axis=0).max(axis=0, initial=0)
    is_copy = likeness[found] > np.maximum(_COPY, rivals + 1e-12)
    largest_other = variances[~is_copy.any(axis=0)].max(initial=0)
    is_wide = (is_copy * variances).max(axis=1) > largest_other / 2
    return [names[at] if names else f"x{at}" for at in compress(found, is_wide)]


def has_one_wide_column(data: Dataset) -> bool:
    """Whether one of several columns has nearly all the variance."""
    if (probes := _probes(data)) is None or probes.shape[1] < 3:
        return False
    with np.errstate(all="ignore"):
        variances = probes.var(axis=0)
        return bool(variances.max() > 0.9 * variances.sum())


def _probes(data: Dataset) -> NDArray | None:
    """Evenly spaced rows. None if they are not dense and in memory, or scales do not matter."""
    rows = data.rows
    if rows.is_lazy or rows.is_sparse or len(rows) < _MIN_ROWS or not rows.has_coordinates:
        return None
    if rows.metric.depends_on_rows or rows.metric.name == "hamming":
        return None
    return rows.matrix[_probed(len(rows))].astype(np.float64)


def _probed(n_rows: int) -> NDArray:
    return np.arange(0, n_rows, n_rows // _N_PROBES + 1)


def _standardized(columns: NDArray) -> NDArray:
    """Standardize the columns, after imputing missing values with the mean."""
    return standardize(centre_columns(columns))


def _as_numbers(column: TableColumn) -> NDArray:
    with suppress(ValueError):
        column = interpret(column).column if column.kind == "text" else column
    return column.values


def _quantities(column: TableColumn) -> NDArray:
    return column.values if column.kind == "quantity" else np.empty(0)


def _find(probes: NDArray, names: list[str] | None, read: Callable[[int], NDArray]) -> list[int]:
    """The positions of running numbers, also of scaled ones. `read` gives a whole column."""
    ordered = np.sort(probes.T.copy()).T
    is_varied = (ordered[1:] > ordered[:-1]).mean(axis=0) > 0.5
    is_scaled = _is_scaled(ordered)
    sure, doubtful = list[int](), list[int]()
    for at in np.flatnonzero(is_varied).tolist():
        name, own = names[at] if names else "", ordered[:, at]
        if is_whole(own[np.isfinite(own)]):
            count, is_sure = read(at), bool(names)
        elif is_scaled[at] and is_even(own, 0.05 + 1 / np.sqrt(len(own))):
            count, is_sure = _as_count(read(at), own), is_named_as_id(name)
        else:
            continue
        if _is_running(name, count):
            (sure if is_sure else doubtful).append(at)
    if doubtful and len(probes) >= _MIN_UNNAMED_ROWS and not _is_grid(probes, doubtful):
        sure += doubtful
    return sorted(sure)


def _is_running(name: str, values: NDArray) -> bool:
    # With wide gaps, running numbers still rise evenly from row to row.
    is_rising = len(values) >= 100 and (values[1:] > values[:-1]).all() and is_even(values, 0.08)
    return is_rising or is_identifier(name, values)


@np.errstate(all="ignore")
def _is_scaled(probes: NDArray) -> NDArray:
    """Which sorted columns look like a scaler's output. At least two must look the same way."""
    lower, median, upper = probes[len(probes) * np.arange(1, 4) // 4]
    marks = np.array(
        [
            abs(probes.mean(axis=0)) + abs(probes.std(axis=0) - 1),
            abs(median) + abs(upper - lower - 1),
            abs(probes[-1] - 1),
        ]
    )
    has_mark = marks < np.array([[0.15], [0.15], [1e-6 if len(probes) < _N_PROBES / 2 else 0.15]])
    return has_mark[has_mark.sum(axis=1) > 1].any(axis=0)


def _as_count(values: NDArray, ordered_probes: NDArray) -> NDArray:
    """Undo the scaling of the lowest few hundred values. Empty if they are not in whole steps."""
    n_probes = len(ordered_probes)
    highest = ordered_probes[min(n_probes - 1, 2 + 500 * n_probes // max(len(values), 1))]
    distinct, ranks = np.unique(values[values <= highest].astype(np.float64), return_inverse=True)
    if len(gaps := np.diff(distinct)) < _MIN_ROWS:
        return np.empty(0)
    steps = gaps / gaps[gaps < 1.5 * gaps.min()].mean()
    is_stepwise = np.mean(abs(steps - steps.round()) < 0.2) >= 0.95
    return np.append(0, steps.round().cumsum())[ranks] if is_stepwise else np.empty(0)


def _is_grid(probes: NDArray, running: list[int]) -> bool:
    """Whether running columns are coordinates: they are the majority, or a curve follows them."""
    others = np.delete(probes, running, axis=1)
    if others.shape[1] < len(running):
        return True
    others = _standardized(others[np.argsort(probes[:, running[0]])])
    roughness = np.square(np.diff(others, axis=0)).mean(axis=0) / 2
    return bool(((roughness > 0) & (roughness < _SMOOTH)).any())
