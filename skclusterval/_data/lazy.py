"""Dask collections become Dask arrays with known chunks. Dask is imported only when they arrive."""

import pickle
from typing import Any

import numpy as np

from .._threads import quiet
from .types import (
    TableLike,
)


def is_lazy(data: object) -> bool:
    """Whether `data` is a Dask array, frame or series."""
    return hasattr(data, "__dask_graph__")


def as_lazy_array(data: Any) -> Any:
    """A Dask array whose chunk sizes are known, and whose chunks hold whole rows."""
    if hasattr(data, "to_dask_array"):
        # Strings and categoricals become objects, as in NumPy, and that needs no warning.
        with quiet():
            data = data.to_dask_array()
    from dask.array.utils import meta_from_array

    if hasattr(meta_from_array(data), "nnz"):
        raise ValueError("Dask chunks must be dense. Pass sparse rows in memory, as X.compute().")
    if np.isnan(data.shape).any():
        # compute_chunk_sizes works in place, and the user's array must stay as it is.
        data = data.copy().compute_chunk_sizes()
    return data.rechunk({1: -1}) if data.ndim == 2 else data


def header(X: TableLike) -> Any:
    """X, or for a Dask frame an empty pandas frame with the same columns."""
    if not (is_lazy(X) and hasattr(X, "columns")):
        return X
    from dask.dataframe.utils import make_meta

    return make_meta(X)


def align_column(column: Any, X: TableLike) -> Any:
    """One value per row, held as X is: in memory, or lazy and chunked alike."""
    if not is_lazy(X):
        return column.compute() if is_lazy(column) else column
    import dask.array as da

    if is_lazy(column):
        return column.rechunk(X.chunks[:1])
    return da.from_array(column, chunks=X.chunks[:1], name=False)


def check_length(what: str, column: Any, X: TableLike) -> None:
    """Raise unless `column` holds one value for each row of X."""
    if column.ndim != 1:
        raise ValueError(f"{what} must be 1D, one value per row, but has shape {column.shape}.")
    if column.shape[0] != X.shape[0]:
        raise ValueError(
            f"Inconsistent lengths: X has {X.shape[0]} rows, but {what} has {column.shape[0]}."
        )


class PicklableGraph:
    """Unpickles as the object that it holds, whose Dask graph plain pickle could not write."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return pickle.loads, (cloudpickle.dumps(self.value),)
