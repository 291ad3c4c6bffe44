"""Mixed tables as matrices of floats, for the distances that compare them column by column.

Numbers and dates keep their values, categories become codes, and missing cells become NaN. How
each column was read is kept as plain data, so that new rows can be read and measured alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from .columns import TableColumn, as_category, check_table, read_columns, recode
from .matrix import column_names, listed, reject_blurred_columns
from .metrics import Metric
from .options import check_choice
from .reading import FEW_LEVELS, Reading, interpret, reading_as, unseen_notes, warn_of
from .spellings import level_key
from .types import TableLike, Weights

_GOWER_OPTIONS = ("weights", "asymmetric", "categorical")


class ColumnScale(TypedDict):
    """How one column is read and compared."""

    name: str | None
    kind: Literal["quantity", "ordered", "category", "asymmetric"]
    levels: list[object]  # of an ordered column or a category; a code is a position among them
    weight: float
    low: float
    span: float  # the range of the fitted rows; 0 where values are only equal or not
    reading: NotRequired[Reading]  # absent for Hamming's distance, which takes cells literally


def encode_table(X: TableLike, metric: Metric) -> tuple[NDArray, Metric]:
    """Return the matrix and the metric with its scales. Scales from an earlier fit are reused."""
    X = check_table(X)
    reject_blurred_columns(X)
    columns, names = list(read_columns(X)), column_names(X)
    if nested := [column.name for column in columns if column.kind == "nested"]:
        raise ValueError(f"X has columns of lists or records: {listed(nested)}. Drop them.")
    is_gower = metric.name == "gower"
    if scales := metric.params.get("columns"):
        columns, notes = _read_as_fitted(_in_fitted_order(columns, names, scales), scales)
    elif is_gower:
        columns, scales, notes = _read_for_gower(columns, names, metric.params)
    else:
        scales, notes = [_new_scale(column, bool(names)) for column in columns], []
    warn_of(notes)
    scales = [*map(_with_new_categories, scales, columns)]
    matrix = np.column_stack([*map(_encode_column, columns, scales)])
    if not metric.reads_codes:
        scales = with_ranges(scales, matrix)
    return matrix, Metric(metric.name, {**({} if is_gower else metric.params), "columns": scales})


def with_ranges(
    scales: Sequence[ColumnScale], matrix: NDArray, weights: Weights = None
) -> list[ColumnScale]:
    """The scales, with each column's range taken from the rows of positive weight."""
    ranged = [scale.copy() for scale in scales]
    for scale, values in zip(ranged, matrix.T):
        if scale["kind"] != "category":
            known = values[np.isfinite(values) & (weights is None or weights > 0)]
            low, high = (known.min(), known.max()) if len(known) else (0, 0)
            scale["low"], scale["span"] = float(low), float(high - low)
    return ranged


def _new_scale(column: TableColumn, has_name: bool) -> ColumnScale:
    name = column.name if has_name else None
    scale = ColumnScale(name=name, kind="quantity", levels=[], weight=1.0, low=0, span=0)
    if column.kind == "ordered":
        scale["kind"], scale["levels"] = "ordered", list(column.levels)
    elif _has_codes(column):
        scale["kind"] = "category"
    return scale


def _read_for_gower(
    raw: list[TableColumn], names: list[str] | None, options: Mapping[str, Any]
) -> tuple[list[TableColumn], list[ColumnScale], list[str]]:
    for option in options:
        check_choice("option of Gower's distance", option, _GOWER_OPTIONS)
    asymmetric = _find_columns(options.get("asymmetric"), raw)
    categorical = _find_columns(options.get("categorical"), raw)
    columns, scales, notes = [], [], []
    for position, weight in enumerate(_column_weights(options.get("weights"), raw)):
        is_category = position in categorical or (not weight and raw[position].kind == "text")
        read = interpret(raw[position], reading_as("category") if is_category else None)
        column, scale = read.column, _new_scale(read.column, bool(names))
        scale["weight"], scale["reading"] = weight, read.reading
        if position in asymmetric:
            if _has_codes(column) or not set(as_category(column).levels) <= {0, 1}:
                raise ValueError(
                    f"The asymmetric column {column.name!r} must hold True and False, or 1 and 0. "
                    'Convert it first, as with column == "yes".'
                )
            scale["kind"] = "asymmetric"
        columns.append(column)
        scales.append(scale)
        notes += read.notes
    return columns, scales, notes


def _read_as_fitted(
    raw: list[TableColumn], scales: Sequence[ColumnScale]
) -> tuple[list[TableColumn], list[str]]:
    columns, notes = [], []
    for column, scale in zip(raw, scales):
        if "reading" in scale:
            column, _, own_notes = interpret(column, scale["reading"])
            notes += own_notes
            if scale["weight"] and 0 < (n_levels := len(scale["levels"])) <= FEW_LEVELS:
                notes += unseen_notes(column.name, _recode(column, scale), n_levels)
        columns.append(column)
    return columns, notes


def _find_columns(keys: Iterable[str | int] | str | None, columns: list[TableColumn]) -> list[int]:
    """The positions of columns that are given by name, or else by position."""
    names, positions = [column.name for column in columns], []
    for key in [] if keys is None else [keys] if isinstance(keys, str) else keys:
        if str(key) not in names and str(key).isdigit() and int(key) < len(names):
            key = names[int(key)]
        check_choice("column", str(key), names)
        positions.append(names.index(str(key)))
    return positions


def _column_weights(given: Any, columns: list[TableColumn]) -> list[float]:
    weights = np.ones(len(columns))
    if hasattr(given, "keys"):  # a dict or a pandas Series
        weights[_find_columns(given.keys(), columns)] = [*dict(given).values()]
    elif given is not None:
        weights = np.asarray(given, dtype=np.float64)
    if weights.shape != (len(columns),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError(
            f"Gower's weights must be a dict by column name, or one number for each of the "
            f"{len(columns)} columns. None may be negative, and some must be positive."
        )
    return weights.tolist()


def _in_fitted_order(
    columns: list[TableColumn], names: list[str] | None, scales: Sequence[ColumnScale]
) -> list[TableColumn]:
    fitted = [scale["name"] for scale in scales if scale["name"] is not None]
    if names and fitted and names != fitted:
        if sorted(names) != sorted(set(fitted)):
            raise ValueError(f"Expected the columns {fitted}, but got {names}.")
        return [columns[names.index(name)] for name in fitted]
    if len(columns) != len(scales):
        raise ValueError(f"Expected {len(scales)} columns, but got {len(columns)}.")
    return columns


def _has_codes(column: TableColumn) -> bool:
    return column.kind in ("text", "category", "ordered")


def _with_new_categories(scale: ColumnScale, column: TableColumn) -> ColumnScale:
    """The scale, with a new code for each category that was not seen in the fit."""
    if scale["kind"] != "category":
        return scale
    column, known = as_category(column), scale["levels"]
    codes = _recode(column._replace(values=np.arange(len(column.levels))), scale)
    return {**scale, "levels": [*known, *compress(column.levels, codes >= len(known))]}


def _encode_column(column: TableColumn, scale: ColumnScale) -> NDArray:
    if scale["kind"] in ("category", "ordered"):
        codes = _recode(column, scale)
        # A new level of an ordered column has no place in the order, and counts as missing.
        return np.where(codes < len(scale["levels"]), codes, np.nan)
    if _has_codes(column):
        return interpret(column, {**reading_as("quantity"), "notation": 0}).column.values
    return column.values


def _recode(column: TableColumn, scale: ColumnScale) -> NDArray:
    return recode(column, scale["levels"], level_key if "reading" in scale else str)
