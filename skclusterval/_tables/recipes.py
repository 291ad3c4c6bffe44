"""What the encoder does with one source column: how it is read, and then encoded or dropped."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.codes import is_identifier, is_named_as_id
from .._data.columns import Kind, TableColumn, level_counts, recode
from .._data.matrix import listed
from .._data.reading import FEW_LEVELS, ReadColumn, interpret, reading_as, unseen_notes
from .._data.spellings import parse_time, tidy
from .categories import encode_category, fit_category, is_common, output_suffixes
from .quantities import encode_quantity, fit_quantity

KINDS = ("quantity", "category", "ordered", "date", "dropped")
_PUBLIC_KINDS = {"flag": "category", "duration": "quantity"}
_STEPS = {"date": "as a time", "ordered": "ranked in its order", "flag": "as 0 or 1"}
_DAY = 86_400
_CONSTANT, _EMPTY, _ID = "constant", "every cell is missing", "an ID"
_MIN_ID_ROWS = 20  # fewer consecutive numbers may be years or doses
_MEASURE = re.compile(r"(?<![a-z])(age|day|month|rank|time|week|year)s?$", re.IGNORECASE)
_ID_TEXT = re.compile(r"[\w#+/=-]+|\w+ #?\d+|\S+@\S+|https?://\S+", re.ASCII)

# How a column is read, its kind, and its encoding. It is plain data, since it is pickled.
Recipe = dict[str, Any]


class FittedColumn(NamedTuple):
    record: dict[str, Any]  # for `columns_`
    recipe: Recipe | None  # None if the column is dropped
    values: NDArray  # as `read_values` gives them
    notes: list[str]


def fit_column(raw: TableColumn, kind: str | None, weight: float | None) -> FittedColumn:
    """Decide how to encode one column. `kind` and `weight` are the user's settings, or None."""
    if kind == "dropped" and weight:
        raise ValueError(f"Column {raw.name!r} has a weight, but kinds drops it. Choose one.")
    if kind == "dropped" or weight == 0:
        return _dropped(raw, "weight 0" if weight == 0 else "named so in kinds", [])
    is_wanted = kind is not None or weight is not None
    column, reading, notes = interpret(raw) if kind is None else _read_as(raw, kind)
    reason = _reason_to_drop(column, is_wanted)
    if reason and weight and not kind and (raw.kind, column.kind) == ("quantity", "category"):
        return fit_column(raw, "quantity", weight)  # its name made it look like an ID
    if reason and is_wanted:
        raise ValueError(
            f"Column {raw.name!r} is named in {'kinds' if kind else 'weights'}, but cannot be used "
            f"({reason}). Convert it first, or give it the weight 0."
        )
    if reason:
        if reason not in (_ID, _EMPTY, _CONSTANT) or (reason == _CONSTANT and _varies_in_case(raw)):
            example = (
                f", such as {tidy(raw.levels[len(raw.levels) // 2])[:60]!r}" if raw.levels else ""
            )
            notes.append(
                f"Column {raw.name!r} was dropped ({reason}{example}). Convert it or name its "
                f"kind in kinds, or confirm with kinds={{{raw.name!r}: 'dropped'}}."
            )
        return _dropped(raw, reason, notes)

    recipe: Recipe = {"kind": column.kind, "reading": reading}
    if column.kind == "category":
        encoding = fit_category(column)
        values = recode(column, encoding["levels"])
        share_rare = np.sum(values >= len(encoding["levels"])) / level_counts(column).sum()
        recipe.update(encoding=encoding, suffixes=output_suffixes(encoding), rare=float(share_rare))
    else:
        values = column.values
        recipe.update(encoding=fit_quantity(values), suffixes=[""], order=column.levels)
    record = {"kind": kind or _public_kind(raw, column), "reason": _describe(raw, recipe)}
    return FittedColumn(record, recipe, values, notes)


def read_values(raw: TableColumn, recipe: Recipe) -> tuple[NDArray, list[str]]:
    """A column's numbers, ranks or codes, and notes. Its dtype may differ from the fitted one."""
    reading = recipe["reading"]
    column, _, notes = interpret(raw, reading) if reading else (raw, None, [])
    if recipe["kind"] not in ("category", "ordered"):
        return column.values, notes
    levels = recipe["order"] if recipe["kind"] == "ordered" else recipe["encoding"]["levels"]
    codes = recode(column, levels) if reading else recode(column, levels, key=str)
    notes = notes + unseen_notes(raw.name, codes, len(levels), recipe.get("rare", 0))
    if recipe["kind"] == "ordered":  # a new level has no place in the order
        codes[codes >= len(levels)] = np.nan
    return codes, notes


def encode(values: NDArray, recipe: Recipe) -> NDArray:
    """A column's block of the output, before its gaps are filled and it is weighted."""
    encoder = encode_category if recipe["kind"] == "category" else encode_quantity
    return encoder(values, recipe["encoding"])


def from_format_2(recipe: Recipe) -> Recipe:
    """Upgrade a recipe of format 2, which takes levels literally and "." as the decimal mark."""
    if recipe["kind"] in ("category", "ordered"):
        return recipe | {"reading": None}
    reading = reading_as(recipe["kind"])
    reading["missing"] = ["-", "?", "unknown", "Unknown", "UNKNOWN"]
    reading["notation"] = None if recipe["kind"] == "date" else 0
    return recipe | {"reading": reading}


def _reason_to_drop(column: TableColumn, is_wanted: bool) -> str | None:
    """Why to drop the column, or None. One that the user named is dropped only if unusable."""
    if column.kind == "nested":
        return "its cells hold lists or records"
    known = column.values[np.isfinite(column.values)]
    if not len(known):
        return _EMPTY
    if known.min() == known.max():
        return _CONSTANT if len(known) > 0.9 * len(column.values) else "one value, or else a gap"
    if column.kind == "category":
        return _reason_to_drop_category(column, is_wanted)
    may_be_id = column.kind == "quantity" and not is_wanted and len(known) >= _MIN_ID_ROWS
    if not (may_be_id and is_identifier(column.name, known)):
        return None
    return "it only counts off the rows" if _MEASURE.search(column.name) else _ID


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
        return _ID
    if is_unique and np.mean([bool(_ID_TEXT.fullmatch(text)) for text in examples]) > 0.9:
        return _ID
    if is_varied:
        return "free text or names: most values are distinct"
    return "too many categories: most values are rare"


def _dropped(raw: TableColumn, reason: str, notes: list[str]) -> FittedColumn:
    record = {"kind": "dropped", "reason": reason, "weight": 0.0, "outputs": []}
    return FittedColumn(record, None, raw.values[:0], notes)


def _varies_in_case(raw: TableColumn) -> bool:
    """Whether levels were merged that may differ on purpose, as the genotypes AA, Aa and aa do."""
    return len({*map(tidy, raw.levels)} - {""}) > 1 and raw.kind != "flag"


def _read_as(raw: TableColumn, kind: Any) -> ReadColumn:
    if raw.kind == "nested":
        return interpret(raw)
    if kind == "ordered":
        return _in_order(raw)
    middle = raw.levels[len(raw.levels) // 2] if raw.levels else None
    own: Kind = kind
    if kind in ("quantity", "date") and (raw.kind == "duration" or parse_time(middle).first >= 0):
        own = "duration"
    elif (kind, raw.kind) in (("quantity", "date"), ("category", "flag")):
        own = raw.kind
    return interpret(raw, reading_as(own))


def _in_order(raw: TableColumn) -> ReadColumn:
    """Order the levels as the dtype does, or else by the first number in each, as in "18-24"."""
    column, reading, notes = interpret(raw, reading_as("ordered"))
    if column.kind == "ordered":
        return ReadColumn(column, reading, notes)
    rank_of = {}
    for level in column.levels:
        if not (number := re.search(r"(^-)?\d+(,\d{3})*(\.\d+)?", text := tidy(level))):
            raise ValueError(
                f"Column {raw.name!r} is to be ordered, but {listed([level])} shows no order. Give "
                "it one, as with pandas.Categorical(column, ['low', 'high'], ordered=True)."
            )
        is_below = text.lower().startswith(("<", "under", "less", "below", "up to"))
        size = float(number[0].replace(",", ""))
        rank_of[level] = size, not is_below, text.startswith(">")
    levels = tuple(sorted(rank_of, key=rank_of.__getitem__))
    return ReadColumn(
        TableColumn(raw.name, "ordered", recode(column, levels), levels), reading, notes
    )


def _public_kind(raw: TableColumn, column: TableColumn) -> str:
    is_time_of_day = column.kind == "duration" != raw.kind and np.nanmax(column.values) < _DAY
    return "date" if is_time_of_day else _PUBLIC_KINDS.get(column.kind, column.kind)


def _describe(raw: TableColumn, recipe: Recipe) -> str:
    kind, encoding, missing = recipe["kind"], recipe["encoding"], recipe["reading"]["missing"]
    steps = ["read from text"] if raw.kind == "text" and kind != "category" else []
    steps += [f"{listed(missing)} taken as missing"] if missing else []
    if kind == "category":
        steps += ["numbers taken as codes"] if raw.kind == "quantity" else []
        return ", ".join([*steps, f"one-hot, with {len(encoding['levels'])} common levels"])
    steps += [_STEPS[kind]] if kind in _STEPS else []
    steps += ["long tail shortened"] if encoding["bend"] else []
    return ", ".join([*steps, "scaled"])
