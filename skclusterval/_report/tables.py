"""The user's own columns as numbers: quantities as they are, and a 0/1 column per category."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.compose import ColumnTransformer

from .._data.labels import check_labelings
from .._data.lazy import is_lazy
from .._data.matrix import check_matrix, column_names
from .._data.types import (
    Matrix,
    TableLike,
)
from .._estimators.pipelines import steps_of
from .._estimators.trace import Trace

_MAX_CATEGORIES = 1_000  # per column, the most frequent


class Table(NamedTuple):
    """Numeric columns, or the categories of one column."""

    matrix: Matrix
    names: Sequence[str] | None  # None stands for x0, x1, ...
    categories: Sequence[str] | None = None


def read_tables(
    X: TableLike,
    names: Sequence[str] | None = None,
    unused: Collection[int] = (),
    encoded: Collection[int] = (),
) -> list[Table]:
    """Columns at `unused` positions are left out, and those at `encoded` ones hold categories."""
    names = names or column_names(X)
    if is_lazy(X) or sparse.issparse(X):
        return [Table(check_matrix(X), names)]
    if not (unused or encoded):
        try:
            return [Table(check_matrix(X), names)]
        except (TypeError, ValueError):
            pass  # some columns are not numeric

    tables, quantities, quantity_names = [], [], []
    for position, column in enumerate(_columns(X)):
        name = names[position] if names else f"x{position}"
        if position in unused or column is None:
            continue
        if column.dtype.kind == "f" and position not in encoded:
            quantities.append(column)
            quantity_names.append(name)
        elif (table := _one_hot(column, name)).names:
            tables.append(table)
    return [Table(np.stack(quantities).T, quantity_names), *tables] if quantities else tables


def original_tables(fitted: Trace) -> list[Table]:
    """The first table on the way to the clusterer: X itself or, for documents, their words."""
    for stage, X in enumerate(fitted.stages):
        following = fitted.transformers[stage : stage + 1]
        if not following and fitted.metric.is_precomputed:
            break
        if _is_table(X):
            roles = _column_roles(following[0].estimator) if following else ((), ())
            if tables := read_tables(X, fitted.names_at(stage), *roles):
                return tables
    return []


def _is_table(X: TableLike) -> bool:
    if is_lazy(X) and hasattr(X, "columns"):
        return all(dtype.kind in "biuf" for dtype in X.dtypes)
    return len(X.shape) == 2 if hasattr(X, "shape") else np.ndim(X[0]) == 1


def _column_roles(step: Any) -> tuple[set[int], set[int]]:
    """The positions of the columns that a step drops, and of those it encodes as categories."""
    everything = np.arange(getattr(step, "n_features_in_", 0))
    if not isinstance(step, ColumnTransformer):
        return set(), set(everything.tolist()) if _encodes(step) else set()
    position_of: Any = {name: i for i, name in enumerate(getattr(step, "feature_names_in_", ()))}

    def locate(key: Any) -> set[int]:
        if isinstance(key, slice):
            start, stop = (position_of.get(end, end) for end in (key.start, key.stop))
            key = everything[start : stop + 1 if isinstance(key.stop, str) else stop : key.step]
        keys = [position_of.get(each, each) for each in np.atleast_1d(key).tolist()]
        return set(everything[keys].tolist())

    named, used, encoded = set[int](), set[int](), set[int]()
    for name, transformer, key in step.transformers_:
        positions = set(everything.tolist()) - named if name == "remainder" else locate(key)
        named |= positions
        used |= set() if transformer == "drop" else positions
        encoded |= positions if _encodes(transformer) else set()
    return set(everything.tolist()) - used, encoded


def _encodes(transformer: Any) -> bool:
    return any(hasattr(step, "categories_") for _, step in steps_of(transformer, thaw=True))


def _columns(X: TableLike) -> list[NDArray | None]:
    """Floats for quantities, objects for categories, and None for dates and nested values."""
    if hasattr(X, "columns"):
        if hasattr(X, "set_axis"):  # pandas allows repeated names, and narwhals does not
            X = X.set_axis(range(X.shape[1]), axis=1)
        return [_frame_column(series) for series in nw.from_native(X).iter_columns()]
    cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if cells.ndim != 2:
        raise ValueError(f"features must be 2D, one row per sample, but has shape {cells.shape}.")
    return [_floats_if_numbers(column) for column in cells.T]


def _frame_column(series: Any) -> NDArray | None:
    if series.dtype.is_temporal() or series.dtype.is_nested():
        return None
    is_known = ~series.is_null().to_numpy()
    is_numeric = series.dtype.is_numeric()
    column = np.full(len(series), np.nan if is_numeric else None)
    column[is_known] = series.drop_nulls().to_numpy()
    return _floats_if_numbers(column) if series.dtype == nw.Object else column


def _floats_if_numbers(column: NDArray) -> NDArray:
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return column.astype(object)


def _one_hot(column: NDArray, name: str) -> Table:
    def spell(cell: Any) -> str:
        if isinstance(cell, float):
            return "missing" if cell != cell else f"{cell:.15g}"
        return "missing" if cell is None else str(cell)

    (found,) = check_labelings([[*map(spell, column.tolist())]], column, None, noise="cluster")
    frequent = np.argsort(-found.counts, kind="stable")[:_MAX_CATEGORIES]
    kept = frequent[found.counts[frequent] > 1]  # a value that occurs once is an identifier
    n_rows = len(column)
    indicators = sparse.csr_array((np.ones(n_rows), found.codes, np.arange(n_rows + 1)))
    return Table(indicators[:, kept], [name] * len(kept), found.names[kept].tolist())
