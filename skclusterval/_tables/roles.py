"""What a column is, whatever its dtype says, and whether it can tell segments apart."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._data.columns import TableColumn, as_category, parse_text
from .categories import is_common, level_counts

_CODE_WORDS = {"id", "zip", "zipcode", "postcode", "phone"}
_FEW_LEVELS = 20  # text with no more is a category, even if it reads as numbers
_MAX_DIGIT_CODES = 100  # the same, for text that is nothing but digits
_MIN_ID_ROWS = 20
_MIN_CODE_DIGITS = 5


def interpret(column: TableColumn, is_wanted: bool) -> TableColumn:
    """The column as its owner means it: numbers can be codes, and text can be numbers or dates."""
    if _is_named_as_code(column.name) and not is_wanted:
        is_numbered = column.kind == "quantity" and _is_whole(column.values)
        return as_category(column) if is_numbered else column
    parsed = parse_text(column)
    return column if parsed.kind == "quantity" and _are_codes(column.levels, is_wanted) else parsed


def reason_to_drop(column: TableColumn, is_wanted: bool) -> str | None:
    """Why the column is of no use, if so. One that the user asked for needs only to be usable."""
    if column.kind == "nested":
        return "its cells hold lists or records"
    known = column.values[np.isfinite(column.values)]
    if not len(known):
        return "every cell is missing"
    if known.min() == known.max():
        return "constant"
    if column.kind == "category":
        counts = level_counts(column)
        share_common = counts[is_common(counts)].sum() / len(known)
        if is_wanted and share_common:
            return None
        if np.count_nonzero(counts) > max(len(known) / 2, _FEW_LEVELS):
            return "an ID or free text: most values are distinct"
        if share_common < 0.5:
            return "an ID, free text or too many categories: most values are rare"
    if column.kind == "quantity" and not is_wanted and _is_serial_number(known):
        return "an ID: whole numbers that lie close together, yet do not repeat"
    return None


def _is_named_as_code(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    words = [word.lower() for word in words if word.lower() not in ("code", "number")]
    return bool(words) and words[-1] in _CODE_WORDS


def _are_codes(levels: Sequence[object], is_wanted: bool) -> bool:
    """Whether levels that read as numbers were made categories on purpose."""
    if len(levels) <= _FEW_LEVELS or not any(isinstance(level, str) for level in levels):
        return True
    if not all(str(level).isdigit() for level in levels):
        return False
    lengths = {len(str(level)) for level in levels}
    is_padded = len(lengths) == 1 and max(lengths) >= _MIN_CODE_DIGITS  # as postcodes and accounts
    return len(levels) <= _MAX_DIGIT_CODES or (is_padded and not is_wanted)


def _is_whole(values: NDArray) -> bool:
    return np.array_equal(values, values.round(), equal_nan=True)


def _is_serial_number(known: NDArray) -> bool:
    """Whether whole numbers rise in equal steps, or repeat far less than measurements would."""
    if len(known) < _MIN_ID_ROWS or not _is_whole(known):
        return False
    gaps = np.diff(np.sort(known))
    if gaps.min() == gaps.max():
        return True
    repeats_by_chance = len(known) / (3 * np.median(gaps[gaps > 0]))
    return bool(np.count_nonzero(gaps == 0) + 1 <= repeats_by_chance / 7)
