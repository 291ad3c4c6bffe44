"""Columns that would decide the distances though they should not, such as running numbers."""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from .dataset import Dataset
from .lazy import is_lazy, is_lazy_frame
from .matrix import column_names
from .types import TableLike

_N_PROBES = 1000  # rows that are enough to rule out most columns, and to compare variances
_MIN_ROWS = 8
_COPY = 0.999  # the correlation of a column with what a scaler or PCA made of it
# Whole numbers drawn at random repeat half as often as they follow each other. So this many
# successors without a repeat come about once in 20,000 times.
_MIN_SUCCESSORS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|index))$|[a-z]I[Dd]$")


def running_number_columns(data: Dataset, X: TableLike = None) -> list[str]:
    """The named columns that number the rows, and vary enough to decide the clusters.

    X is the frame that a Pipeline's steps made the data of. Of a Dask frame, only the first
    partition is read, and only if it has integer columns.
    """
    if is_lazy_frame(data.table) and any(dtype.kind in "iu" for dtype in data.table.dtypes):
        head = data.table.partitions[0].compute()
        data = Dataset.of(head, None, data.metric) if len(head) else data
    if (scored := _probes(data)) is None:
        return []
    source = _as_given(X, data)
    if not (names := source.rows.names) or (given := _probes(source)) is None:
        return []
    n_distinct = 1 + (np.diff(np.sort(given, axis=0), axis=0) != 0).sum(axis=0)
    suspects = np.flatnonzero((given == given.round()).all(axis=0) & (n_distinct > len(given) / 2))
    with np.errstate(all="ignore"):
        variances = np.nan_to_num(scored.var(axis=0))
        is_copy = abs(_standardized(given[:, suspects]).T @ _standardized(scored)) > _COPY
    reaches = (is_copy * variances).max(axis=1)
    found, largest_other = [], variances[~is_copy.any(axis=0)].max(initial=0)
    for reach, column in sorted(zip(reaches, suspects), reverse=True):
        if reach <= largest_other / 2:
            break
        if _ID_NAME.search(names[column]) or _is_running(source.rows.matrix[:, column]):
            found.append(column)
        else:
            largest_other = max(largest_other, reach)
    return [names[column] for column in sorted(found)]


def has_one_wide_column(data: Dataset) -> bool:
    """Whether one of several columns has nearly all the variance."""
    if (probes := _probes(data)) is None or probes.shape[1] < 3:
        return False
    with np.errstate(all="ignore"):
        variances = probes.var(axis=0)
        return bool(variances.max() > 0.9 * variances.sum())


def _probes(data: Dataset) -> NDArray | None:
    """Evenly spaced rows, or None if these are not at hand or no column's scale counts."""
    rows = data.rows
    if rows.is_lazy or rows.is_sparse or len(rows) < _MIN_ROWS or not rows.has_coordinates:
        return None
    if rows.metric.depends_on_rows or rows.metric.name == "hamming":
        return None
    return rows.matrix[:: len(rows) // _N_PROBES + 1].astype(np.float64)


def _as_given(X: TableLike, data: Dataset) -> Dataset:
    """X, if it is a frame of numbers with the rows of the data. Otherwise the data."""
    if X is not data.table and column_names(X) and not is_lazy(X) and len(X) == len(data):
        with suppress(TypeError, ValueError):
            return Dataset.of(X)
    return data


def _standardized(columns: NDArray) -> NDArray:
    centred = columns - columns.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0)


def _is_running(values: NDArray) -> bool:
    """Whether whole numbers were counted off, whatever was dropped or shuffled since."""
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
    gaps = np.diff(ordered)
    n_successors, n_repeats = np.sum(gaps == gaps[gaps > 0].min()), np.sum(gaps == 0)
    if n_successors >= min(_MIN_SUCCESSORS, len(gaps)) + 10 * n_repeats:
        return True
    # With wide gaps, they still rise evenly from row to row. A sorted quantity has tails.
    if len(values) < 100 or not (values[1:] > values[:-1]).all():
        return False
    shares = (ordered - ordered[0]) / (ordered[-1] - ordered[0])
    return abs(shares - np.linspace(0, 1, len(shares))).max() < 0.08
