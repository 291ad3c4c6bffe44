"""Passes over the chunks of a Dask array, on the user's scheduler."""

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import dask
lazy import dask.array as da

from .blocks import spans
from .types import (
    Column,
    DaskArray,
    Matrix,
)

_MERGED_AT_ONCE = 16


def reduce_chunks(
    reduce_chunk: Callable[..., Any],
    merge: Callable[[Any, Any], Any],
    matrix: Matrix,
    columns: Sequence[Any],
) -> Any:
    """Merge `reduce_chunk(chunk, *column_parts)` over all chunks, in order, on the workers."""
    return merge_chunks(reduce_chunk, merge, [matrix, *columns]).compute()


def merge_chunks(
    reduce_chunk: Callable[..., Any], merge: Callable[[Any, Any], Any], arrays: Sequence[Column]
) -> Any:
    """Like `reduce_chunks`, but returns a delayed task. The arrays must be chunked alike."""
    chunks = [_chunks(array, arrays[0]) for array in arrays]
    task, merge_task = dask.delayed(reduce_chunk), dask.delayed(functools.reduce)
    parts = [task(*arguments) for size, *arguments in zip(arrays[0].chunks[0], *chunks) if size]
    while len(parts) > 1:
        parts = [merge_task(merge, parts[group]) for group in spans(len(parts), _MERGED_AT_ONCE)]
    return parts[0]


def map_chunks(
    map_chunk: Callable[..., NDArray], matrix: Matrix, columns: Sequence[Any], like: NDArray
) -> Any:
    """A lazy array of `map_chunk(chunk, *column_parts)`, with one entry per row."""
    inputs = [matrix, "ij"]
    for column in columns:
        inputs += [column, None if column is None else "i"]
    return da.blockwise(
        map_chunk,
        "ik"[: like.ndim],
        *inputs,
        new_axes=dict(zip("k", like.shape[1:])),
        concatenate=True,
        meta=np.empty((0,) * like.ndim, like.dtype),
    )


def gather(
    arrays: Sequence[Column], positions: NDArray, summarise: Callable[[NDArray], Any] | None = None
) -> tuple[list[Any], list[Any]]:
    """In one pass, take some rows of each array and optionally summarise the first's chunks."""
    matrix, order = arrays[0], np.argsort(positions)
    starts = np.cumsum((0, *matrix.chunks[0]))
    wanted = np.split(positions[order], np.searchsorted(positions[order], starts[1:-1]))

    def pieces(array: Column) -> list[Any]:
        return [
            dask.delayed(np.take)(chunk, inside - start, axis=0)
            for chunk, start, inside in zip(_chunks(array, matrix), starts, wanted)
            if len(inside)
        ]

    def join(array: Column, parts: list[NDArray]) -> NDArray:
        empty = np.empty((0, *array.shape[1:]), array.dtype)
        return np.concatenate([empty, *parts])[np.argsort(order)]

    filled = compress(_chunks(matrix, matrix), matrix.chunks[0])
    tasks = [[] if array is None else pieces(array) for array in arrays]
    tasks.append([*map(dask.delayed(summarise), filled)] if summarise else [])
    *gathered, summaries = dask.delayed(tasks).compute()
    return [None if a is None else join(a, p) for a, p in zip(arrays, gathered)], summaries


def row_numbers(matrix: Matrix) -> Any:
    """A lazy column of 0, 1, 2, ..., chunked like `matrix`."""
    return da.arange(matrix.shape[0], chunks=matrix.chunks[:1])[:, None]


def _chunks(array: DaskArray, matrix: Matrix) -> Sequence[Any]:
    if array is None:
        return [None] * matrix.numblocks[0]
    # Unoptimised graphs keep their keys, so lazy labels and X share one read of each chunk.
    return array.to_delayed(optimize_graph=False).ravel()
