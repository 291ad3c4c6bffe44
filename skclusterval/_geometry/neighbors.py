"""The nearest rows, to other rows of X or to new ones, in any metric."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from .._data.blocks import cells_per_row, spans, to_dense
from .._data.rows import Rows
from .._data.types import RowBlock
from .._threads import map_in_threads
from .euclidean import COMMON_SHARE, Points, SquaredDistancesTo
from .pairs import Pairs, check_all_pairs_limit, distances_to
from .spanning_tree import TIE

_TREE_COLUMNS = 10  # with more columns, a k-d tree visits most rows anyway
_PART_ROWS = 4_096  # of the pool, per tile
_PREPARED_CELLS = 2**24  # a larger pool is not copied, but read again for each strip of queries

Neighbors = tuple[NDArray, NDArray]  # (queries, count), nearest first: rankings and positions


class NeighborSearch:
    """Finds the nearest rows of a pool. `pairs.to_distance` turns its rankings into distances.

    Parameters
    ----------
    pool : ndarray, optional
        The positions of the rows that can be found; by default all.
    ordered_ties : bool
        Break ties in distance, up to rounding, by the order of the pool. Grids have such ties.
        This compares all pairs.
    """

    def __init__(
        self, pairs: Pairs, pool: NDArray | None = None, ordered_ties: bool = False
    ) -> None:
        self.pairs, self.rows, self.ordered_ties = pairs, pairs.rows, ordered_ties
        self.pool = np.arange(len(self.rows)) if pool is None else pool
        is_narrow = pairs.uses_products and self.rows.shape[1] <= _TREE_COLUMNS
        self.uses_tree = is_narrow and not ordered_ties
        self._parts = spans(len(self.pool), _PART_ROWS)
        self._prepared: dict[int, SquaredDistancesTo] = {}

    def nearest(self, sources: NDArray, count: int = 1) -> Neighbors:
        """The neighbours of the rows of X at `sources`. A row of the pool may find itself."""
        if self.pairs.uses_products:
            return self._search(len(sources), count, lambda span: self.rows.take(sources[span]))
        return self._scan(
            len(sources), count, lambda span, part: self._ranking_to(part)(sources[span])
        )

    def nearest_others(self, sources: NDArray, count: int = 1) -> Neighbors:
        """Like `nearest`, but no row finds itself."""
        values, found = self.nearest(sources, count + 1)
        is_dropped = found == sources[:, None]
        is_dropped[:, -1] |= ~is_dropped.any(axis=1)
        return values[~is_dropped].reshape(-1, count), found[~is_dropped].reshape(-1, count)

    def nearest_to_new(self, block: RowBlock, count: int = 1) -> Neighbors:
        """The neighbours of rows as `Rows.take` gives them, or of precomputed distances to X."""
        if self.rows.metric.is_precomputed:
            return self._scan(len(block), count, lambda span, part: block[span, self.pool[part]])

        def take(span: slice) -> RowBlock:
            return sparse.csr_array(block[span]) if self.rows.is_sparse else to_dense(block[span])

        if self.pairs.uses_products:
            return self._search(block.shape[0], count, take)
        # Variances that a metric takes from the rows must not change with the new ones.
        metric = replace(self.rows.metric, params=self.pairs.params)

        def compare(span: slice, part: slice) -> NDArray:
            return distances_to(Rows(take(span), metric), self.rows.take(self.pool[part]))

        return self._scan(block.shape[0], count, compare)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(to_dense(self.rows.take(self.pool)), balanced_tree=False)

    def _ranking_to(self, part: slice) -> Callable[[NDArray], NDArray]:
        return self.pairs.ranking_to(self.pool[part])

    def _squared_to(self, part: slice) -> SquaredDistancesTo:
        squared = self._prepared.get(part.start)
        if squared is None:
            squared = SquaredDistancesTo(Points(self.rows.take(self.pool[part])))
            width = min(self.rows.shape[1], cells_per_row(self.rows.matrix) / COMMON_SHARE)
            if len(self.pool) * width <= _PREPARED_CELLS:
                self._prepared[part.start] = squared
        return squared

    def _search(self, n_queries: int, count: int, take: Callable[[slice], RowBlock]) -> Neighbors:
        """Search by squared Euclidean distance."""
        if not self.uses_tree:
            return self._scan(
                n_queries, count, lambda span, part: self._squared_to(part)(Points(take(span)))
            )
        tree = self._tree

        def query(span: slice) -> Neighbors:
            distances, found = tree.query(to_dense(take(span)), np.arange(1, count + 1))
            return np.square(distances), self.pool[found]

        return _in_strips(query, spans(n_queries, _PART_ROWS))

    def _scan(
        self, n_queries: int, count: int, make_tile: Callable[[slice, slice], NDArray]
    ) -> Neighbors:
        """Compare each strip of queries with one part of the pool after another."""
        check_all_pairs_limit(len(self.pool), n_pairs=n_queries * len(self.pool))

        def ordering(values: NDArray, slots: NDArray) -> NDArray:
            return values * (1 + TIE * slots) if self.ordered_ties else values

        def scan(span: slice) -> Neighbors:
            all_values, all_slots = [], []
            for part in self._parts:
                tile = make_tile(span, part)
                best = _smallest(ordering(tile, np.arange(part.start, part.stop)), count)
                all_values.append(np.take_along_axis(tile, best, axis=1))
                all_slots.append(best + part.start)
            values, slots = np.hstack(all_values), np.hstack(all_slots)
            order = np.lexsort((slots, ordering(values, slots)))[:, :count]
            slots = np.take_along_axis(slots, order, axis=1)
            return np.take_along_axis(values, order, axis=1), self.pool[slots]

        side = self.pairs.tile_rows
        height = min(max(min(side, 128), side**2 // len(self.pool)), _PART_ROWS)
        return _in_strips(scan, spans(n_queries, height))


def _smallest(tile: NDArray, count: int) -> NDArray:
    """The columns of each line's `count` smallest values, in any order."""
    if count == 1:
        return tile.argmin(axis=1)[:, None]
    return np.argpartition(tile, min(count, tile.shape[1]) - 1, axis=1)[:, :count].copy()


def _in_strips(search: Callable[[slice], Neighbors], strips: list[slice]) -> Neighbors:
    values, found = zip(*map_in_threads(search, strips))
    return np.concatenate(values), np.concatenate(found)
