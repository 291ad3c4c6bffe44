"""What a column holds, whatever its dtype says: text can be numbers, and numbers can be codes.

The encoder, Gower's distance, reports and drift all read columns here. How a column was read is
kept as plain data, since a later batch may be too small to show it.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from .codes import code_bounds, holds_codes, is_among_others, is_missing_code
from .columns import Kind, TableColumn, as_category, by_level, level_counts
from .matrix import listed
from .spellings import (
    CURRENCY,
    Parsed,
    level_key,
    may_start_with_year,
    parse_date,
    parse_number,
    parse_time,
    tidy,
)

FEW_LEVELS = 20
_N_PROBES = 400  # cells that are enough to tell what a column of text holds
_READABLE = 0.8  # the share of cells that must be numbers or dates, for the column to be so
_STRAY_SHARE = 0.02  # a word in more of the cells, among few numbers, is a level, like "3+"
_MAX_UNITS = 5  # with more, they are words that follow a number, as in an address
_MIN_CELLS = 5  # fewer odd cells do not show that a whole column has changed
_MAX_LISTED = 10

# How programs spell a gap. Cells like these need no warning.
_EMPTY = {"", "nan", "NaN", "NaT", "null", "NULL", "n/a", "N/A", "#N/A", "<NA>"}
_EMPTY_NUMBER = {*map(str.lower, _EMPTY), "na", "none"}  # among categories, these can be levels
_MARKER = re.compile(r"[-.?*_]+|n\. ?a\.?|\\n|#[a-z/0]+[!?]|#+")  # as people and spreadsheets do
_NO_VALUE = re.compile(rf"{_MARKER.pattern}|unknown|missing|refused|not? [a-z ]+|n\.?[/ ]?d\.?")
_PARSERS = {
    "quantity": parse_number,
    "flag": parse_number,
    "date": parse_date,
    "duration": parse_time,
}
_ADVICE = {
    "quantity": 'its decimal mark may be "." or ",". Convert it to numbers first, as with '
    'pandas.read_csv(..., thousands=",") or (..., thousands=".", decimal=","), or with '
    'pandas.to_numeric(column, errors="coerce")',
    "date": "the day or the month may come first. Convert it to dates first, as with "
    'pandas.to_datetime(column, format="%d/%m/%Y")',
}


class Reading(TypedDict):
    """How a column is read. None stands for what no cell has shown yet."""

    kind: Kind
    notation: int | None  # which of a `Parsed` cell's two values is meant
    unit: str | None
    missing: list[str]  # cells that count as missing, and of which the user has been told
    bounds: list[float] | None  # beyond these, a code such as -999 is missing


class ReadColumn(NamedTuple):
    column: TableColumn
    reading: Reading
    notes: list[str]  # for `warn_of`


def reading_as(kind: Kind) -> Reading:
    """The reading for a kind that the user chose. It takes no number or level for a gap."""
    return Reading(kind=kind, notation=None, unit=None, missing=[], bounds=[-np.inf, np.inf])


def interpret(column: TableColumn, reading: Reading | None = None) -> ReadColumn:
    """The column as its owner means it: by an earlier reading, or else by what its cells show."""
    if reading is not None:
        is_category = reading["kind"] in ("category", "ordered")
        return _read_levels(column, reading) if is_category else _read_values(column, reading)
    kind = _guess_kind(column)
    if kind in _PARSERS:
        read = _read_values(column, {**reading_as(kind), "bounds": None})
        if kind != "quantity" or not holds_codes(column.name, read.column.values):
            return read
    elif kind != "category":
        return ReadColumn(column, reading_as(kind), [])
    markers = _markers_among(column.levels)
    read = _read_levels(column, {**reading_as("category"), "missing": markers})
    return read._replace(notes=_missing_notes(column, [m for m in markers if m != "NA"]))


def interpret_pair(
    then: TableColumn, now: TableColumn, fitted: object = None
) -> tuple[TableColumn, TableColumn]:
    """A column of two tables, read alike. Where that fails, both are compared as categories.

    `fitted` is a model's `Reading` of the column, if it has one.
    """
    try:
        first = interpret(then, cast(Reading, fitted) if isinstance(fitted, dict) else None)
        second = interpret(now, first.reading)
    except ValueError:
        first, second = (interpret(each, reading_as("category")) for each in (then, now))
    warn_of(first.notes + second.notes)
    return first.column, second.column


def unseen_notes(name: str, codes: NDArray, n_known: int, usual_share: float = 0.0) -> list[str]:
    """A note if most cells, beyond a usual share, have none of the first `n_known` codes."""
    n_unseen, n_cells = np.sum(codes >= n_known), np.sum(codes >= 0)
    if n_unseen < _MIN_CELLS or n_unseen <= n_cells * (1 + usual_share) / 2:
        return []
    return [
        f"Column {name!r}: {n_unseen / n_cells:.0%} of the cells hold unseen levels, which were "
        "absent or rare in fit. Check that it is spelled as it was then."
    ]


def warn_of(notes: Sequence[str]) -> None:
    """One warning for all that was dropped or blanked in a table."""
    if n_more := len(notes[_MAX_LISTED:]):
        notes = [*notes[:_MAX_LISTED], f"And {n_more:,} more."]
    if notes:
        warnings.warn("\n".join(notes), UserWarning, stacklevel=3)


def _guess_kind(column: TableColumn) -> Kind:
    if column.kind not in ("text", "category"):
        return column.kind
    probes = _probes(column)
    texts = [tidy(level) for level in probes]
    if len(column.levels) == 1 or not probes or _are_padded_codes(texts):
        return "category"
    if column.kind == "category":  # declared so, which counts unless it was only to save memory
        is_spelled = isinstance(column.levels[0], str) and not all(map(str.isdigit, texts))
        if len(probes) <= FEW_LEVELS or not is_spelled:
            return "category"
    for kind in ("flag", "quantity", "date", "duration"):
        if _reads_as(kind, probes):
            return kind
    return "category"


def _reads_as(kind: Kind, probes: Counter[object]) -> bool:
    parsed, counts = [*map(_PARSERS[kind], probes)], np.array([*probes.values()])
    is_read = ~np.isnan([np.fmin(cell.first, cell.second) for cell in parsed])
    words = {tidy(level).lower() for level in compress(probes, is_read)}
    if kind == "flag" and not words <= {"true", "false"}:
        return False
    units = {cell.unit for cell in compress(parsed, is_read)}
    share = float(np.average(is_read, weights=counts))
    if is_read.sum() > FEW_LEVELS:
        return max(share, float(is_read.mean())) >= _READABLE and len(units) <= _MAX_UNITS
    # Few values may well be levels, so it takes less to make them a category.
    odd = counts[~is_read]
    if kind in ("flag", "quantity") and (odd > max(1, _STRAY_SHARE * counts.sum())).any():
        return False
    has_one_unit = len(units if any(map(str.isalpha, units)) else units - {""}) <= 1
    return has_one_unit and (share >= _READABLE or bool(odd.sum() == 1 < is_read.sum()))


def _probes(column: TableColumn) -> Counter[object]:
    """The levels of some cells that say something, drawn evenly whatever the rows' order."""
    ends = level_counts(column).cumsum()
    n_cells = ends[-1] if len(ends) else 0
    cells = np.linspace(0, n_cells, min(n_cells, _N_PROBES), endpoint=False)
    levels = [column.levels[at] for at in np.searchsorted(ends, cells, side="right")]
    probes = Counter(levels)
    for level in set(levels):
        if (text := tidy(level).lower()) in _EMPTY_NUMBER or _NO_VALUE.fullmatch(text):
            del probes[level]
    return probes


def _are_padded_codes(texts: list[str]) -> bool:
    """Whether they are digits with zeros in front, as postcodes are and quantities are not."""
    digits = [text for text in texts if text.isdigit()]
    return any(len(text) > 3 and text[0] == "0" for text in digits)


def _markers_among(levels: Iterable[object]) -> list[str]:
    """The levels that stand for a gap. "-" does not beside "+", nor "NA" beside "EU"."""
    texts = {*map(tidy, levels)}
    markers = {text for text in texts if _MARKER.fullmatch(text.lower())}
    others = {text for text in texts - markers if text.lower() not in _EMPTY_NUMBER}
    if not all(any(map(str.isalnum, text)) for text in others):
        return []
    if not all(text.isupper() and 1 < len(text) < 6 for text in others):
        markers |= texts & {"NA"}
    return sorted(markers)


def _read_levels(column: TableColumn, reading: Reading) -> ReadColumn:
    """Each level under its most common spelling, in an order that no spelling changes."""
    if column.kind == reading["kind"] == "ordered":
        return ReadColumn(column, reading, [])
    column = as_category(column)
    gaps = {*_EMPTY, *reading["missing"]}
    keys = ["" if tidy(level) in gaps else level_key(level) for level in column.levels]
    spelling_of = {
        keys[at]: column.levels[at] for at in level_counts(column).argsort(kind="stable")
    }
    kept = sorted(spelling_of.keys() - {""}, key=lambda key: (isinstance(key, str), key))
    position_of = {key: position for position, key in enumerate(kept)}
    codes = by_level([position_of.get(key, np.nan) for key in keys], column.values)
    spellings = map(spelling_of.get, kept)
    levels = tuple(level.strip() if isinstance(level, str) else level for level in spellings)
    return ReadColumn(TableColumn(column.name, "category", codes, levels), reading, [])


def _read_values(column: TableColumn, reading: Reading) -> ReadColumn:
    """Numbers, dates or durations, without the cells that are none, or that are codes for a gap."""
    kind, reading = reading["kind"], reading.copy()
    values, unread = column.values, list[str]()
    if column.kind != kind and {column.kind, kind} != {"flag", "quantity"}:
        values, unread = _parse(column, reading)
    bounds = reading["bounds"] = reading["bounds"] or code_bounds(values, kind)
    codes = list[str]()
    for code in np.unique(values[is_missing_code(values, kind, bounds)]):
        spelled = _spell_code(code, kind)
        if spelled in reading["missing"] or not is_among_others(code, values, kind, bounds):
            values, codes = np.where(values == code, np.nan, values), [*codes, spelled]
    unread, codes = ([c for c in cells if c not in reading["missing"]] for cells in (unread, codes))
    notes = _missing_notes(column, unread)
    if codes:
        notes.append(
            f"Column {column.name!r}: {' or '.join(codes)} lies far from the other values, so it "
            "counts as a code for a missing cell. If it is a true value, TableEncoder keeps it "
            f"with kinds={{{column.name!r}: {kind!r}}}."
        )
    reading["missing"] = reading["missing"] + unread + codes
    levels = (False, True) if kind == "flag" else ()
    return ReadColumn(TableColumn(column.name, kind, values, levels), reading, notes)


def _parse(column: TableColumn, reading: Reading) -> tuple[NDArray, list[str]]:
    """The values, and the cells that could not be read. `reading` learns notation and unit."""
    kind = reading["kind"]
    is_other_kind = column.kind in ("date", "duration")
    column = as_category(column)
    parsed = [Parsed() if is_other_kind else _PARSERS[kind](level) for level in column.levels]
    both = np.array([[cell.first for cell in parsed], [cell.second for cell in parsed]])
    units = [cell.unit for cell in parsed]
    if any(units):
        reading["unit"] = reading["unit"] or _choose_unit(column, units)
        both[:, [unit not in ("", reading["unit"]) for unit in units]] = np.nan
    reading["notation"] = _choose_notation(column, both, reading)
    chosen, other = (both[1], both[0]) if reading["notation"] else (both[0], both[1])
    values = np.where(np.isnan(chosen), other, chosen)

    counts = level_counts(column)
    texts = {at: tidy(column.levels[at]) for at in np.flatnonzero(np.isnan(values) & (counts > 0))}
    unread = {at: text for at, text in texts.items() if text.lower() not in _EMPTY_NUMBER}
    odd = [at for at, text in unread.items() if not _NO_VALUE.fullmatch(text.lower())]
    odd = [at for at in odd if unread[at] not in reading["missing"]]
    if odd and (is_other_kind or (np.isnan(values).all() and counts[odd].sum() >= _MIN_CELLS)):
        held = "dates or durations" if is_other_kind else f"cells such as {unread[odd[0]]!r}"
        raise ValueError(
            f"Column {column.name!r} was fitted as a {kind}, or is named as one in kinds, but "
            f"holds {held}. Convert it first."
        )
    return by_level(values, column.values), sorted({*unread.values()})


def _choose_unit(column: TableColumn, units: list[str]) -> str | None:
    """The unit of most cells, unless it is a rare word. Cells in another cannot be converted."""
    ranked = Counter(filter(None, units)).most_common()
    unit, n_cells = ranked[0]
    if sum(count for _, count in ranked[1:]) > (1 - _READABLE) * len(units):
        examples = [column.levels[units.index(each)] for each, _ in ranked[:2]]
        raise ValueError(
            f"Column {column.name!r} mixes units, as in {listed(examples)}. Convert it to numbers "
            'in one unit first, or to categories with astype("category").'
        )
    return unit if n_cells > 0.1 * len(units) or unit == "%" or CURRENCY.fullmatch(unit) else None


def _choose_notation(column: TableColumn, both: NDArray, reading: Reading) -> int | None:
    """The notation that the cells show, or else that of the earlier reading."""
    is_new_date = reading["kind"] == "date" and reading["notation"] is None
    if is_new_date and may_start_with_year(probes := _probes(column)):
        raise ValueError(
            f"Column {column.name!r} is ambiguous: in {next(iter(probes))!r}, the year may come "
            'first. Convert it first, as with pandas.to_datetime(column, format="%y/%m/%d").'
        )
    is_read = ~np.isnan(both)
    votes = (is_read & ~is_read[::-1]).sum(axis=1)
    if votes.max() > 10 * votes.min():  # a slip or two does not count
        return int(votes.argmax())
    doubtful = np.flatnonzero(is_read.all(axis=0) & (both[0] != both[1]))
    if not len(doubtful) or (reading["notation"] is not None and not votes.any()):
        return reading["notation"]
    if reading["kind"] == "quantity" and not votes.any():
        # Money has no three decimals, and who writes 950 without decimals writes no 3.200 for 3.2.
        larger = abs(both[:, doubtful]).argmax(axis=0)
        has_zero = (abs(both[:, doubtful]).max(axis=0) % 10 == 0).any()
        is_money = CURRENCY.fullmatch(reading["unit"] or "")
        if not np.ptp(larger) and (is_money or (has_zero and (both[0] == both[1]).any())):
            return int(larger[0])
    raise ValueError(
        f"Column {column.name!r} is ambiguous: in {column.levels[doubtful[0]]!r}, "
        f"{_ADVICE['date' if reading['kind'] == 'date' else 'quantity']}."
    )


def _missing_notes(column: TableColumn, cells: list[str]) -> list[str]:
    shown = listed(cell if len(cell) < 60 else cell[:57] + "..." for cell in cells)
    return [f"Column {column.name!r}: these cells count as missing: {shown}."] if cells else []


def _spell_code(code: float, kind: Kind) -> str:
    return str(np.datetime64(int(code), "s").astype("M8[D]")) if kind == "date" else f"{code:.15g}"
