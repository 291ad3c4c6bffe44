"""Dask collections become Dask arrays with known chunks. Dask is imported only when needed.

After a merge, `set_index` or the like, a partition's rows may be ordered differently in each
computation. Arrays that are paired row by row must share one shuffle, within one computation.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray
lazy import dask
lazy import dask.array as da
lazy import pandas as pd
lazy from dask.array.utils import meta_from_array
lazy from dask.base import tokenize
lazy from dask.core import get_dependencies
lazy from dask.dataframe.utils import make_meta
lazy from dask.utils import key_split

from .types import Column, ColumnLike, DaskArray, TableLike


def is_lazy(data: object) -> bool:
    """Whether `data` is a Dask array, frame or series."""
    return hasattr(data, "__dask_graph__")


def is_lazy_frame(data: object) -> bool:
    """Whether `data` is a Dask frame or series."""
    return is_lazy(data) and hasattr(data, "map_partitions")


def computed(values: ColumnLike) -> NDArray:
    """The values as a NumPy array. As in all our passes, Dask's graph is not optimised.

    Task fusion would map one key to different tasks in two passes, and the scheduler warns of that.
    """
    return np.asarray(values.compute(optimize_graph=False) if is_lazy(values) else values)


def as_lazy_array(data: TableLike, dtype: DTypeLike | None = None) -> DaskArray:
    """A Dask array whose chunk sizes are known, and whose chunks hold whole rows.

    Masked cells become missing values. `dtype` is what the columns of a frame are read as.
    """
    if is_lazy_frame(data):
        return _frame_to_array(data, dtype)
    meta = meta_from_array(data)
    if hasattr(meta, "nnz"):
        raise ValueError("Dask chunks must be dense. Pass sparse rows in memory, as X.compute().")
    if np.ma.isMaskedArray(meta) and meta.dtype.kind != "f":  # all chunks need the same dtype
        data = data.astype(np.float64 if meta.dtype.kind in "biu" else object)
    data = data.map_blocks(unmasked, meta=np.empty((0,) * data.ndim, data.dtype))
    if np.isnan(data.shape).any():
        data = data.compute_chunk_sizes()
    return data.rechunk({1: -1}) if data.ndim == 2 else data


def unmasked(values: ColumnLike) -> NDArray:
    """A plain array, with NaN or None for the cells that were masked."""
    if not (np.ma.isMaskedArray(values) and np.ma.is_masked(values)):
        return np.asarray(values)
    missing: Any = np.nan if values.dtype.kind in "biuf" else None
    return np.where(values.mask, missing, values.data)


def like_input(
    label_chunk: Callable[[TableLike], NDArray],
    X: TableLike,
    dtype: DTypeLike = np.int32,
    check_header: Callable[[TableLike], object] = id,
) -> ColumnLike:
    """`label_chunk(X)`. For Dask it is lazy: a series for a frame, and an array for an array.

    A series stays a part of the frame's own computation, so `frame.assign(cluster=labels)` is
    right even after a shuffle. `check_header` can refuse Dask's columns before anything is read.
    """

    def label(chunk: TableLike) -> NDArray:
        return np.asarray(label_chunk(chunk) if len(chunk) else [], dtype)

    if not is_lazy(X):
        return label_chunk(X)
    check_header(header(X))
    if not is_lazy_frame(X):
        return X.rechunk({1: -1}).map_blocks(
            lambda chunk: label(unmasked(chunk)), drop_axis=1, meta=np.empty(0, dtype)
        )
    return X.map_partitions(partial(_as_series, label), meta=(None, dtype))


def _as_series(label: Callable[[TableLike], NDArray], part: TableLike) -> pd.Series:
    # Dask could not pickle this as a closure, which would hold the lazy import.
    return pd.Series(label(part), part.index)


def fitted_labels(labels: Column, label_chunk: Callable[..., NDArray], X: TableLike) -> ColumnLike:
    """The fitted labels. For a Dask frame, a lazy series that can be assigned to it."""
    return like_input(label_chunk, X) if is_lazy_frame(X) else labels


def as_array(values: ColumnLike) -> Column:
    """A NumPy array, unless the values are in Dask."""
    return values if is_lazy(values) else np.asarray(values)


def back_in_dask(values: NDArray) -> DaskArray:
    return da.from_array(values)


def workers_for(X: TableLike, n_jobs: int | None) -> int | None:
    """1 for Dask input, whose scheduler already runs each fit in parallel. Otherwise `n_jobs`."""
    return 1 if is_lazy(X) else n_jobs


def shuffles(data: TableLike) -> set[str]:
    """The names of the steps that give a collection's rows in an order that may vary."""
    if not is_lazy(data):
        return set()
    # Such a step waits at a barrier for pieces that arrive in any order. An array's rechunking
    # may wait at one too, but it puts each piece in its place.
    graph = dict(data.__dask_graph__())
    barriers = {key for key in graph if key_split(key) in ("barrier", "shuffle-barrier")}
    waiting = (key for key in graph if barriers and barriers & get_dependencies(graph, key))
    return {key[0] for key in waiting if not key_split(key).startswith("rechunk")}


def _frame_to_array(frame: TableLike, dtype: DTypeLike | None) -> DaskArray:
    # Simplifying skips unused columns, but would shuffle X and its labels separately.
    if shuffles(frame):
        index = frame.index
    else:
        frame = frame.simplify()
        index = frame.index.simplify()
    lengths = dask.compute(*map(dask.delayed(len), index.to_delayed(optimize_graph=False)))
    if dtype is None:  # a pandas extension dtype may convert differently in each partition
        is_plain = frame.ndim == 1 and isinstance(frame.dtype, np.dtype)
        dtype = frame.dtype if is_plain else object
    graph, keys, columns = (
        dict(frame.__dask_graph__()),
        frame.__dask_keys__(),
        [(len(frame.columns),)] if frame.ndim == 2 else [],
    )
    name = f"rows-{tokenize(keys, dtype)}"
    for number, key in enumerate(keys):
        graph[name, number, *(0 for _ in columns)] = (partial(_to_numpy, dtype=dtype), key)
    return da.Array(graph, name, (lengths, *columns), dtype)


def _to_numpy(part: TableLike, dtype: DTypeLike) -> NDArray:
    return np.asarray(part.astype(dtype))


def header(X: TableLike) -> Any:
    """X, or for a Dask frame an empty pandas frame with the same columns."""
    if not (is_lazy(X) and hasattr(X, "columns")):
        return X
    return make_meta(X)


def align_column(column: ColumnLike, X: TableLike) -> Any:
    """The column in memory if X is, and otherwise as a Dask array with the chunks of X."""
    if not is_lazy(X):
        return computed(column) if is_lazy(column) else column
    if is_lazy(column):
        return column.rechunk(X.chunks[:1])
    return da.from_array(column, chunks=X.chunks[:1], name=False)


def check_length(what: str, column: ColumnLike, X: TableLike) -> None:
    """Raise unless `column` holds one value for each row of X."""
    if column.ndim != 1:
        raise ValueError(f"{what} must be 1D, one value per row, but has shape {column.shape}.")
    if column.shape[0] != X.shape[0]:
        raise ValueError(
            f"Inconsistent lengths: X has {X.shape[0]} rows, but {what} has {column.shape[0]}."
        )


def kept_lazy(X: TableLike, user: str) -> TableLike:
    """X, or for a Dask collection a copy that raises when `user` converts it to NumPy."""
    if not is_lazy(X):
        return X

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise ValueError(
            f"{user} would pull the whole Dask collection into memory. Use the default estimator "
            "or one from dask-ml, with the indices of skclusterval, or pass X.compute() if it fits."
        )

    guarded = copy.copy(X)
    guarded.__class__ = type(type(X).__name__, (type(X),), {"__array__": refuse, "__slots__": ()})
    return guarded


def look_up(table: NDArray, codes: Column) -> Column:
    """`table[codes]`, lazy where the codes are."""
    return codes.map_blocks(table.take, meta=table[:0]) if is_lazy(codes) else table.take(codes)


def require_in_memory(X: TableLike, user: str, way_out: str = "Pass a sample of the rows") -> None:
    if is_lazy(X):
        raise ValueError(f"{user} needs X in memory, not in Dask. {way_out}.")
