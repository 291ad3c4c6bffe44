"""Which columns cannot tell segments apart."""

import re

import numpy as np

from .._data.codes import is_identifier, is_named_as_id
from .._data.columns import TableColumn, level_counts
from .._data.reading import FEW_LEVELS
from .categories import is_common

CONSTANT, EMPTY, ID = "constant", "every cell is missing", "an ID"
_MIN_ID_ROWS = 20  # fewer numbers in a row may be years or doses
_MEASURE = re.compile(r"(?<![a-z])(age|day|month|rank|time|week|year)s?$", re.IGNORECASE)
_ID_TEXT = re.compile(r"[\w#+/=-]+|\w+ #?\d+|\S+@\S+|https?://\S+", re.ASCII)


def reason_to_drop(column: TableColumn, is_wanted: bool) -> str | None:
    """Why the column is of no use, if so. One that the user asked for needs only to be usable."""
    if column.kind == "nested":
        return "its cells hold lists or records"
    known = column.values[np.isfinite(column.values)]
    if not len(known):
        return EMPTY
    if known.min() == known.max():
        return CONSTANT if len(known) > 0.9 * len(column.values) else "one value, or else a gap"
    if column.kind == "category":
        return _reason_to_drop_category(column, is_wanted)
    may_be_id = column.kind == "quantity" and not is_wanted and len(known) >= _MIN_ID_ROWS
    if not (may_be_id and is_identifier(column.name, known)):
        return None
    return "it only counts off the rows" if _MEASURE.search(column.name) else ID


def _reason_to_drop_category(column: TableColumn, is_wanted: bool) -> str | None:
    counts = level_counts(column)
    share_common = counts[is_common(counts)].sum() / counts.sum()
    n_levels = np.count_nonzero(counts)
    is_varied = n_levels > max(counts.sum() / 2, FEW_LEVELS)
    if (is_wanted and share_common) or (share_common >= 0.5 and not is_varied):
        return None
    is_unique = n_levels >= 0.95 * counts.sum()
    examples = map(str, column.levels[:: n_levels // 100 + 1])
    if is_varied and is_named_as_id(column.name):
        return ID
    if is_unique and np.mean([bool(_ID_TEXT.fullmatch(text)) for text in examples]) > 0.9:
        return ID
    if is_varied:
        return "free text or names: most values are distinct"
    return "too many categories: most values are rare"
