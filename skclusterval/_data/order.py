"""Checks of row order. Dask may reorder rows, and a column may be ordered differently from X."""

from typing import Any

import numpy as np
lazy import dask

from .lazy import is_lazy, is_lazy_frame, shuffles
from .types import TableLike


def has_index(data: TableLike) -> bool:
    """Whether `data` is a frame or series of pandas or Dask."""
    return hasattr(data, "iloc") or is_lazy_frame(data)


def has_fixed_order(X: TableLike) -> bool:
    """Whether a position means the same row each time that X is read."""
    return not shuffles(X)


def settle_order(X: TableLike, y: Any, params: dict[str, Any]) -> tuple[Any, ...]:
    """Persist shuffled Dask input, so that X, y and `params` keep one row order."""
    if has_fixed_order(X):
        return X, y, params
    if not is_lazy_frame(X):
        return dask.persist(X, y, params)
    # If persisted separately, each column would be shuffled differently.
    columns = {f" {name}": each for name, each in {**params, "y": y}.items() if is_lazy_frame(each)}
    joined = X.assign(**columns).persist()
    settled = {name[1:]: joined[name] for name in columns}
    return joined[list(X.columns)], settled.pop("y", y), params | settled


def check_same_order(X: TableLike, other: TableLike, name: str, x_name: str = "X") -> None:
    """Raise if pairing the rows of `other` with those of X by position is likely to be wrong."""
    if other is None:
        return
    if shuffles(X) != shuffles(other):
        raise ValueError(
            f"{x_name} and {name} cannot be paired: after a shuffle such as merge, set_index or "
            "sort_values, Dask gives rows in another order at each computation. Pass both as "
            "columns of the same Dask frame, without to_dask_array or compute. Or fix the order "
            "first, with frame = frame.persist() or by writing it to Parquet, and derive both "
            "from that."
        )
    if not (has_index(X) and has_index(other)) or (is_lazy(X) and is_lazy(other)):
        return
    # dask.dataframe.from_pandas sorts the rows, so a Dask index must be looked at too.
    ours, theirs = (each.index.compute() if is_lazy(each) else each.index for each in (X, other))
    if _is_reordered(ours, theirs):
        by_index = f"{name}.loc[{x_name}.index{'.compute()' * is_lazy(X)}]"
        if not ours.is_unique:
            by_index = "both from one frame, since the index has repeated values"
        raise ValueError(
            f"{x_name} and {name} have the same index values in another order. To match rows by "
            f"index, pass {by_index}. To match them by position, pass {name}.to_numpy()."
        )


def check_same_orders(X: TableLike, /, **columns: TableLike) -> None:
    """Check the columns that have an index, before a Pipeline's first step drops that of X."""
    for name, column in columns.items():
        if has_index(column) or (name == "sample_weight" and not has_fixed_order(X)):
            check_same_order(X, column, name)


def _is_reordered(first: Any, second: Any) -> bool:
    if len(first) != len(second) or first.nlevels != second.nlevels or first.equals(second):
        return False
    # Compare integer codes, since index values of mixed types cannot be sorted.
    ours, theirs = np.split(first.append(second).factorize()[0], 2)
    return not np.array_equal(ours, theirs) and np.array_equal(np.sort(ours), np.sort(theirs))
