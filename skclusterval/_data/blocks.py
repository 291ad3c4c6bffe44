"""Arithmetic on one block of rows, dense or sparse."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .types import RowBlock

BLOCK_CELLS = 2**16  # a block and its temporaries stay in the processor's cache
DENSE_TABLE_CELLS = 2**22  # up to here, a table of clusters by sparse columns is held dense


def spans(stop: int, step: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `step` that cover start..stop."""
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def pack(sizes: Sequence[int], total: Callable[[Sequence[int]], int], limit: int) -> list[slice]:
    """Group consecutive sizes so that each total is within the limit. A larger size stays alone."""
    packs: list[slice] = []
    for stop in range(1, len(sizes) + 1):
        fits = packs and total(sizes[packs[-1].start : stop]) <= limit
        packs.append(slice(packs.pop().start if fits else stop - 1, stop))
    return packs


@contextmanager
def unbuffered() -> Iterator[None]:
    """Shrink NumPy's buffer. Rows shorter than it are copied to broadcast, at half the speed."""
    with np.errstate():  # which restores the buffer's size too
        np.setbufsize(512)
        yield


def is_dense(block: RowBlock) -> bool:
    return isinstance(block, np.ndarray)


def to_dense(block: RowBlock) -> NDArray:
    return block if is_dense(block) else block.toarray()


def held_like(block: RowBlock, values: RowBlock) -> Any:
    """The values, dense or sparse as the block is."""
    return to_dense(values) if is_dense(block) else sparse.csr_array(values)


def stored_values(block: RowBlock) -> NDArray:
    return block if is_dense(block) else block.data


def without_empty_columns(block: RowBlock) -> tuple[Any, NDArray | None]:
    """Drop empty sparse columns, and return the positions kept. A dense block is unchanged."""
    if not sparse.issparse(block):
        return block, None
    is_used = np.zeros(block.shape[1], dtype=bool)
    is_used[block.indices] = is_used[0] = True
    columns = np.flatnonzero(is_used)
    indices = (np.cumsum(is_used, dtype=block.indices.dtype) - 1)[block.indices]
    shape = block.shape[0], len(columns)
    return sparse.csr_array((block.data, indices, block.indptr), shape), columns


def take_rows(block: RowBlock, index: slice | NDArray) -> Any:
    """The rows at a slice or at an array of positions."""
    if is_dense(block) and not isinstance(index, slice) and block.flags.c_contiguous:
        return block.take(index, axis=0)
    return block[index]


def stack_rows(blocks: list[Any]) -> Any:
    if is_dense(blocks[0]):
        return np.concatenate(blocks)
    return sparse.vstack(blocks, format="csr")


def with_short_indices(block: RowBlock) -> Any:
    """scikit-learn's compiled code takes only 32-bit sparse indices. Other input is unchanged."""
    if not sparse.issparse(block) or (block := block.tocsr()).indices.dtype == np.int32:
        return block
    indices, indptr = block.indices.astype(np.int32), block.indptr.astype(np.int32)
    return sparse.csr_array((block.data, indices, indptr), block.shape)


def cells_per_row(block: RowBlock) -> int:
    """The mean number of values that a row stores."""
    if sparse.issparse(block):
        return block.nnz // max(block.shape[0], 1) + 1
    return math.prod(block.shape[1:])


def sum_stored(block: sparse.csr_array, values: NDArray) -> NDArray:
    """Per row, the sum of `values`, which holds one number per stored entry."""
    sums = np.zeros(block.shape[0])
    filled = np.diff(block.indptr) > 0
    sums[filled] = np.add.reduceat(values, block.indptr[:-1][filled])
    return sums


def entry_rows(block: sparse.csr_array) -> NDArray:
    """The row of each stored entry."""
    return np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))


def squared_norms(block: RowBlock, scratch: NDArray | None = None) -> NDArray:
    """Each row's squared norm. `scratch` is an array of the same shape that may be overwritten."""
    if not is_dense(block):
        return sum_stored(block, np.square(block.data))
    # `vecdot` has a high overhead per row, so it is slow on many short rows.
    if block.shape[1] > (24 if scratch is None else 48) or block.size < 1024:
        return np.vecdot(block, block)
    return np.square(block, out=scratch) @ np.ones(block.shape[1], block.dtype)


def sum_of_squares(block: RowBlock) -> float:
    """The sum of all squared values. It is not finite if one is NaN, infinite or too large."""
    values = stored_values(block).ravel()
    # BLAS splits a longer product among its threads, which is slow and changes the rounding.
    if len(values) <= 8192:
        return np.vdot(values, values)
    n_whole = len(values) // 128 * 128
    pieces, tail = values[:n_whole].reshape(-1, 128), values[n_whole:]
    with np.errstate(over="ignore", invalid="ignore"):
        return np.vecdot(pieces, pieces).sum() + np.vdot(tail, tail)


def largest_magnitudes(block: RowBlock) -> NDArray:
    return to_dense(abs(block).max(axis=1)).ravel()


def norms(block: RowBlock, order: float = 2) -> NDArray:
    """The Minkowski norm of each row."""
    if order == 2:
        return np.sqrt(squared_norms(block))
    largest = largest_magnitudes(block)
    if order == np.inf:
        return largest
    # Powers of values up to 1 cannot overflow.
    return largest * (abs(divide_rows(block, largest)) ** order).sum(axis=1) ** (1 / order)


def divide_rows(block: RowBlock, divisors: NDArray) -> Any:
    """Each row over its divisor. A row whose divisor is zero stays as it is."""
    divisors = divisors + (divisors == 0)
    if is_dense(block):
        return block / divisors[:, None]
    values = block.data / np.repeat(divisors, np.diff(block.indptr))
    return sparse.csr_array((values, block.indices, block.indptr), shape=block.shape)


def cluster_sums(values: RowBlock, codes: NDArray, weights: NDArray | None, n_clusters: int) -> Any:
    """Per cluster, the weighted sum of a column or of a block's rows.

    One more sum follows, for the rows that are left out. Sums of sparse rows are dense, unless
    that would take much memory.
    """
    if values.ndim == 1:
        return np.bincount(codes, values if weights is None else values * weights, n_clusters + 1)
    if is_dense(values) and values.size <= 4096:
        # Building a sparse matrix would take longer than these sums.
        cells = np.arange((n_clusters + 1) * values.shape[1]).reshape(n_clusters + 1, -1)
        terms = values if weights is None else values * weights[:, None]
        sums = np.bincount(cells.take(codes, axis=0).ravel(), terms.ravel(), cells.size)
        return sums.reshape(cells.shape)
    shape = n_clusters + 1, values.shape[1]
    if not is_dense(values) and shape[0] * shape[1] <= DENSE_TABLE_CELLS:
        rows = entry_rows(values)
        cells = codes.astype(np.intp)[rows] * shape[1] + values.indices
        terms = values.data if weights is None else values.data * weights[rows]
        return (
            np.bincount(cells, terms, shape[0] * shape[1]).astype(float, copy=False).reshape(shape)
        )
    members = membership(codes, weights, n_clusters + 1)
    return members @ values if is_dense(values) else members.tocsr() @ values


def membership(codes: NDArray, weights: NDArray | None, n_codes: int) -> sparse.csc_array:
    """A sparse matrix of shape (n_codes, n_rows) that holds each row's weight at its code."""
    values = np.ones(len(codes)) if weights is None else weights
    return sparse.csc_array((values, codes, np.arange(len(codes) + 1)), (n_codes, len(codes)))


def column_scatter(block: RowBlock, weights: NDArray) -> NDArray:
    """Per column, the weighted sum of squares about the weighted mean."""
    total = weights.sum()
    mean = weights @ block / total
    if is_dense(block):
        return weights @ np.square(moved := block - mean, out=moved)
    return np.maximum(weights @ block**2 - total * np.square(mean), 0)


def cluster_means(block: RowBlock, codes: NDArray, weights: NDArray) -> RowBlock:
    """The weighted mean of each cluster. Every row is in one, and every cluster has weight."""
    sizes = np.bincount(codes, weights)
    return divide_rows(cluster_sums(block, codes, weights, len(sizes))[:-1], sizes)


def sample_positions(n_rows: int, size: int) -> NDArray:
    """At most `size` sorted positions. They are seeded, and random in case the rows are cyclic."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def centre_columns(columns: NDArray) -> NDArray:
    """Each column less the mean of its finite cells. The other cells become 0."""
    known = np.ma.masked_invalid(columns)
    return np.ma.filled(known - known.mean(axis=0), 0)


def standardize(columns: NDArray, weights: NDArray | None = None) -> NDArray:
    """Each column with a weighted mean of 0 and a variance of 1. A constant column becomes 0."""
    moved = np.subtract(columns, columns[0], dtype=np.float64)  # so a large offset costs no digits
    moved /= np.where(moved.any(axis=0), np.ptp(moved, axis=0), 1)  # and no square overflows
    moved -= np.average(moved, axis=0, weights=weights)
    deviations = np.sqrt(np.average(np.square(moved), axis=0, weights=weights))
    return moved / np.where(deviations > 0, deviations, 1)


def group_rows(codes: NDArray, n_clusters: int) -> list[NDArray]:
    """The positions of each cluster's rows."""
    order = np.argsort(codes.astype(np.min_scalar_type(n_clusters)), kind="stable")
    return np.split(order, np.bincount(codes, minlength=n_clusters).cumsum())[:n_clusters]
