"""Running numbers and IDs among a frame's columns, which distances would take for quantities."""

import re

import numpy as np
from numpy.typing import NDArray

from .dataset import Dataset
from .lazy import is_lazy_frame

_N_PROBES = 1000  # rows that are enough to rule out most columns, and to compare variances
_MIN_ROWS = 8
# Whole numbers drawn at random repeat half as often as they follow each other. So this many
# successors without a repeat come about once in 20,000 times.
_MIN_SUCCESSORS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|index))$|[a-z]I[Dd]$")


def running_number_columns(data: Dataset) -> list[str]:
    """The named columns that number the rows, and vary enough to decide the clusters.

    Of a Dask frame, only the first partition is read, and only if it has integer columns.
    """
    if is_lazy_frame(data.table) and any(dtype.kind in "iu" for dtype in data.table.dtypes):
        head = data.table.partitions[0].compute()
        data = Dataset.of(head, None, data.metric) if len(head) else data
    rows, names = data.rows, data.rows.names
    if not names or rows.is_lazy or rows.is_sparse or len(rows) < _MIN_ROWS:
        return []
    if not rows.has_coordinates or rows.metric.depends_on_rows or rows.metric.name == "hamming":
        return []  # no column's scale counts
    probes = rows.matrix[:: len(rows) // _N_PROBES + 1].astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        variances = np.nan_to_num(probes.var(axis=0))
    is_whole = (probes == probes.round()).all(axis=0) & (variances > 0)
    found, largest_other = [], 0.0
    for column in np.argsort(-variances):
        if variances[column] < largest_other / 2:
            break
        is_suspect = is_whole[column] and len(np.unique(probes[:, column])) > len(probes) / 2
        if is_suspect and (_ID_NAME.search(names[column]) or _is_running(rows.matrix[:, column])):
            found.append(column)
        else:
            largest_other = max(largest_other, variances[column])
    return [names[column] for column in sorted(found)]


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
