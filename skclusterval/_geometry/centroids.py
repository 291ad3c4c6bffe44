"""Centroids, and the distances from rows to their own centroid."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data.blocks import (
    BLOCK_CELLS,
    DENSE_TABLE_CELLS,
    cluster_sums,
    divide_rows,
    entry_rows,
    is_dense,
    membership,
    norms,
    pack,
    squared_norms,
    stack_rows,
    sum_of_squares,
    sum_stored,
    take_rows,
    with_short_indices,
)
from .._data.labels import Labeling
from .._data.rows import Merge, Rows
from .._data.types import RowBlock, Weights
from .euclidean import Points, SquaredDistancesTo

# A plain mean resolves lengths down to this share of its distance from zero, to ten digits.
# Sparse rows lose twice as many digits, since their distances come from differences of squares.
_DENSE_RESOLUTION, _SPARSE_RESOLUTION = 5e-5, 1e-2


@dataclass(frozen=True, eq=False)
class Centroids:
    """The clusters' means, and one more point that stands in for the rows left out.

    With `anchors`, one row of each cluster, `means` is measured from those rows. That costs
    time, but keeps every digit of a cluster that is tiny next to its distance from zero.
    """

    means: RowBlock
    anchors: RowBlock | None = None

    @cached_property
    def points(self) -> Points:
        if self.anchors is None:
            return Points(self.means[:-1])
        return Points(self.anchors[:-1], self.means[:-1])

    @cached_property
    def resolution(self) -> NDArray:
        """Per cluster, the shortest length that is measured right from its mean."""
        share = _DENSE_RESOLUTION if is_dense(self.means) else _SPARSE_RESOLUTION
        return norms(self.points.base) * (share if self.anchors is None else 0)

    def squared_distances(self, block: RowBlock, codes: NDArray) -> NDArray:
        """The squared distance from each row to its own mean. Means may be dense for any rows."""
        block = _from_anchors(block, self.anchors, codes)
        if is_dense(block):
            residuals = self.means.take(codes, axis=0)
            return squared_norms(np.subtract(block, residuals, out=residuals), residuals)
        table, mean_norms = self._lookup
        means = table[codes[entry_rows(block)], block.indices] if block.nnz else block.data
        # Where a row stores nothing, it differs from the centroid by the centroid itself.
        squares = np.square(means)
        if len(full := _full_columns(block)):  # an offset there would swamp the other columns
            has_gaps = np.ones(block.shape[1])
            has_gaps[full] = 0
            mean_norms = self.means**2 @ has_gaps
            squares *= has_gaps[block.indices]
        own_norms = mean_norms[codes]
        unstored = own_norms - sum_stored(block, squares)
        unstored[unstored < 1e-14 * own_norms] = 0
        return sum_stored(block, np.square(block.data - means)) + unstored

    @cached_property
    def squared_distances_to_all(self) -> SquaredDistancesTo:
        return SquaredDistancesTo(self.points)

    def column_squares(self, block: RowBlock, codes: NDArray, weights: NDArray | None) -> RowBlock:
        """One block's sums of squares per cluster and column, for `column_variances`."""
        block = _from_anchors(block, self.anchors, codes)
        if is_dense(block):
            block = block - self.means.take(codes, axis=0)
        add_up = cluster_sums if is_dense(block) else _sparse_sums
        return add_up(block**2, codes, weights, self.means.shape[0] - 1)[:-1]

    def column_variances(self, column_squares: RowBlock, sizes: NDArray) -> RowBlock:
        variances = divide_rows(column_squares, sizes)
        return variances if is_dense(self.means) else variances - self.means[:-1] ** 2

    @cached_property
    def _lookup(self) -> tuple[RowBlock, NDArray]:
        if is_dense(self.means):
            return self.means, squared_norms(self.means)
        means = self.means if self.means.has_sorted_indices else self.means.sorted_indices()
        # A dense table is quicker to look up, but a search holds one for every labelling.
        fits = means.shape[0] * means.shape[1] <= 4 * max(means.nnz, BLOCK_CELLS)
        return means.toarray() if fits else means, squared_norms(means)


def find_centroids(
    rows: Rows, labelings: Sequence[Labeling], weights: Weights, anchored: bool = False
) -> tuple[list[Centroids], float]:
    """From one pass: the centroids of every labelling, and the sum of all squared values."""
    counts = [labeling.n_clusters for labeling in labelings]
    anchors = _one_member_each(rows, labelings, weights) if anchored else [None] * len(labelings)
    is_wide = rows.is_sparse and sum(counts) * rows.shape[1] > DENSE_TABLE_CELLS
    add_up = _sparse_sums if is_wide else cluster_sums
    shape = [k + 1 for k in counts]
    packs = pack(shape, math.prod, 0 if anchored or rows.is_sparse else 2**62)

    def sums(block: RowBlock, weights: NDArray | None, *all_codes: NDArray) -> list[RowBlock]:
        totals: list[RowBlock] = [sum_of_squares(block)]
        for p in packs:
            if len(shape[p]) > 1:
                totals += _shared_sums(block, all_codes[p], weights, shape[p])
            else:
                codes, anchor, k = all_codes[p.start], anchors[p.start], counts[p.start]
                totals.append(add_up(_from_anchors(block, anchor, codes), codes, weights, k))
        return totals

    columns = [labeling.codes for labeling in labelings]
    min_rows = 8 * max(max(shape[p]) * len(shape[p]) ** 0.5 for p in packs)
    squares, *totals = rows.reduce(
        sums, weights, *columns, min_rows=int(min_rows), n_visits=len(counts)
    )
    if not squares < np.inf:  # a finite sum proves the rows finite, which saves a pass
        rows.require_finite()
    if rows.is_sparse:
        totals = [with_short_indices(sparse.csr_array(total).sorted_indices()) for total in totals]
    centroids = [
        Centroids(divide_rows(total, np.concatenate([labeling.sizes, [np.inf]])), anchor)
        for total, labeling, anchor in zip(totals, labelings, anchors)
    ]
    return centroids, squares


def _shared_sums(
    block: NDArray, all_codes: Sequence[NDArray], weights: Weights, shape: Sequence[int]
) -> list[NDArray]:
    """`cluster_sums` for several labellings. Rows that share all labels are added up only once."""
    keys = all_codes[0].astype(np.int64)
    for codes, size in zip(all_codes[1:], shape[1:]):
        keys *= size
        keys += codes
    distinct, groups = np.unique(keys, return_inverse=True)
    ends = np.cumsum([0, *shape])
    clusters = np.column_stack(np.unravel_index(distinct, shape)) + ends[:-1]
    entries = np.ones(clusters.size), clusters.ravel(), np.arange(len(distinct) + 1) * len(shape)
    members = sparse.csc_array(entries, (ends[-1], len(distinct)))
    return np.split(members @ cluster_sums(block, groups, weights, len(distinct))[:-1], ends[1:-1])


def reduce_own_distances(
    rows: Rows,
    labelings: Sequence[Labeling],
    weights: Weights,
    centroids: Sequence[Centroids],
    summarize: Callable[[int, NDArray, NDArray, NDArray | None], NDArray],
    merge: Merge = operator.add,
) -> list[NDArray]:
    """Per labelling, merge `summarize(position, squared_distances, codes, weights)` over blocks."""

    def kernel(block: RowBlock, weights: NDArray | None, *all_codes: NDArray) -> list[NDArray]:
        return [
            summarize(position, own.squared_distances(block, codes), codes, weights)
            for position, (own, codes) in enumerate(zip(centroids, all_codes))
        ]

    columns = [labeling.codes for labeling in labelings]
    return rows.reduce(kernel, weights, *columns, merge=merge, n_visits=2 * len(columns))


def _full_columns(block: sparse.csr_array) -> NDArray:
    """The columns that every row stores."""
    if not np.diff(block.indptr).all():
        return block.indices[:0]
    return np.flatnonzero(np.bincount(block.indices) == block.shape[0])


def _from_anchors(block: RowBlock, anchors: RowBlock | None, codes: NDArray) -> RowBlock:
    return block if anchors is None else block - take_rows(anchors, codes)


def _sparse_sums(block: RowBlock, codes: NDArray, weights: NDArray | None, k: int) -> RowBlock:
    """`cluster_sums`, never dense."""
    return membership(codes, weights, k + 1).tocsr() @ block


class _Members(NamedTuple):
    """The heaviest row of each cluster seen so far, sorted by cluster code."""

    codes: NDArray
    rows: RowBlock
    weights: NDArray | None

    @classmethod
    def among(cls, block: RowBlock, codes: NDArray, weights: NDArray | None) -> _Members:
        slots = np.full(int(codes.max()) + 1, -1)
        order = np.arange(len(codes)) if weights is None else np.argsort(weights)
        slots[codes[order]] = order  # of several rows for one slot, the last one stays
        kept = slots[slots >= 0]
        return cls(codes[kept], take_rows(block, kept), None if weights is None else weights[kept])

    def merge(self, other: _Members) -> _Members:
        rows, codes = stack_rows([self.rows, other.rows]), np.append(self.codes, other.codes)
        if self.weights is None or other.weights is None:
            return self.among(rows, codes, None)
        return self.among(rows, codes, np.append(self.weights, other.weights))


def _one_member_each(rows: Rows, labelings: Sequence[Labeling], weights: Weights) -> list[RowBlock]:
    """Per labelling, a row of each cluster, and any row for those left out.

    The rows are taken along with their codes: a second read may bring Dask rows in another order.
    """

    def kernel(block: RowBlock, weights: Weights, *all_codes: NDArray) -> list[_Members]:
        return [_Members.among(block, codes, weights) for codes in all_codes]

    counts = [labeling.n_clusters for labeling in labelings]
    columns = [labeling.codes for labeling in labelings]
    found = rows.reduce(kernel, weights, *columns, merge=_Members.merge, min_rows=8 * max(counts))
    return [take_rows(members.rows, np.arange(k + 1) % k) for members, k in zip(found, counts)]
