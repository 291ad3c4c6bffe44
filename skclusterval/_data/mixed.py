"""Mixed tables as matrices of floats, for the distances that compare them column by column.

Numbers and dates keep their values, categories become codes, and missing cells become NaN. How
each column was read is kept as plain data, so that new rows can be read and measured alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from .columns import TableColumn, as_category, check_table, read_columns, recode
from .matrix import column_names, listed, reject_blurred_columns
from .metrics import Metric
from .options import check_choice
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


def encode_table(X: TableLike, metric: Metric) -> tuple[NDArray, Metric]:
    """The matrix, and the metric with its scales: those of an earlier fit, or else X's own."""
    X = check_table(X)
    reject_blurred_columns(X)
    columns, names = list(read_columns(X)), column_names(X)
    if nested := [column.name for column in columns if column.kind == "nested"]:
        raise ValueError(f"X has columns of lists or records: {listed(nested)}. Drop them.")
    is_gower = metric.name == "gower"
    if scales := metric.params.get("columns"):
        columns = _in_fitted_order(columns, names, scales)
    else:
        scales = _choose_scales(columns, names, metric.params if is_gower else {})
    scales = [*map(_with_new_categories, scales, columns)]
    matrix = np.column_stack([*map(_encode_column, columns, scales)])
    if not metric.reads_codes:
        scales = with_ranges(scales, matrix)
    return matrix, Metric(metric.name, {**({} if is_gower else metric.params), "columns": scales})


def with_ranges(
    scales: Sequence[ColumnScale], matrix: NDArray, weights: Weights = None
) -> list[ColumnScale]:
    """The scales, with the ranges of those rows of `matrix` that have weight."""
    ranged = [scale.copy() for scale in scales]
    for scale, values in zip(ranged, matrix.T):
        if scale["kind"] != "category":
            known = values[np.isfinite(values) & (weights is None or weights > 0)]
            low, high = (known.min(), known.max()) if len(known) else (0, 0)
            scale["low"], scale["span"] = float(low), float(high - low)
    return ranged


def _choose_scales(
    columns: list[TableColumn], names: list[str] | None, options: Mapping[str, Any]
) -> list[ColumnScale]:
    for option in options:
        check_choice("option of Gower's distance", option, _GOWER_OPTIONS)
    asymmetric = _find_columns(options.get("asymmetric"), columns)
    categorical = _find_columns(options.get("categorical"), columns)
    scales = []
    for position, weight in enumerate(_column_weights(options.get("weights"), columns)):
        column, name = columns[position], names[position] if names else None
        scale = ColumnScale(name=name, kind="quantity", levels=[], weight=weight, low=0, span=0)
        if position in asymmetric:
            if _has_codes(column) or not set(as_category(column).levels) <= {0, 1}:
                raise ValueError(
                    f"The asymmetric column {column.name!r} must hold True and False, or 1 and 0. "
                    'Convert it first, as with column == "yes".'
                )
            scale["kind"] = "asymmetric"
        elif position in categorical or column.kind == "category":
            scale["kind"] = "category"
        elif column.kind == "ordered":
            scale["kind"], scale["levels"] = "ordered", list(column.levels)
        scales.append(scale)
    return scales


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
    return column.kind in ("category", "ordered")


def _with_new_categories(scale: ColumnScale, column: TableColumn) -> ColumnScale:
    """The scale, with a code for each category that its fit has not met."""
    if scale["kind"] != "category":
        return scale
    column, known = as_category(column), scale["levels"]
    codes = recode(column._replace(values=np.arange(len(column.levels))), known)
    return {**scale, "levels": [*known, *compress(column.levels, codes >= len(known))]}


def _encode_column(column: TableColumn, scale: ColumnScale) -> NDArray:
    if scale["kind"] in ("category", "ordered"):
        codes = recode(column, scale["levels"])
        # A new level of an ordered column has no place in the order, and counts as missing.
        return np.where(codes < len(scale["levels"]), codes, np.nan)
    if _has_codes(column) and not np.isnan(column.values).all():
        raise ValueError(f"Expected numbers in column {column.name!r}, but got categories.")
    return column.values
