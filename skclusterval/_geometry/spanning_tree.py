"""The minimum spanning tree of mutual reachability distances, in bounded memory."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from .._data.blocks import spans
from .._threads import map_in_threads
from .pairs import TileMaker

TIE = 1e-9  # lengths this close, relative to their size, differ only by rounding


def tie_ranks(lengths: NDArray) -> NDArray:
    """Ranks that are equal where lengths differ only by rounding."""
    order = np.argsort(lengths)
    ordered = lengths[order]
    ranks = np.zeros(len(lengths), np.intp)
    ranks[order[1:]] = np.cumsum(ordered[1:] > ordered[:-1] * (1 + TIE))
    return ranks


def spanning_tree(
    distances_from: TileMaker, cores: NDArray, strip_rows: int = 32
) -> tuple[NDArray, NDArray]:
    """The n - 1 edges, as pairs of row numbers, and their lengths, shortest first.

    An edge is as long as the largest of its rows' distance and their two `cores`. Equal ones are
    ordered by plain distance, then by their rows' numbers. `distances_from(rows)` gives a new
    array of the distances from up to `strip_rows` rows to all n, as `matrix.__getitem__` does.

    This is Boruvka's algorithm: each component adds its shortest outgoing edge, until one is left.
    """
    n = len(cores)
    component = np.arange(n)
    partner, lengths = np.arange(n), np.zeros((2, n))  # each row's shortest known way out
    tree_ends, tree_lengths = [np.empty((2, 0), np.intp)], [np.empty((2, 0))]
    while n_components := component.max():
        # A row's best edge stays its best while it leads to another component. Once it does not,
        # its length is a lower bound for that row's next edge.
        is_open = component[partner] != component
        bound = np.full(n_components + 1, np.inf)
        np.minimum.at(bound, component[is_open], lengths[0, is_open])
        # The largest component costs most to search, and the others' edges suffice to join it.
        is_searched = component != np.bincount(component).argmax()
        stale = np.flatnonzero(
            is_searched & ~is_open & (lengths[0] <= bound[component] * (1 + TIE))
        )
        if len(stale):
            exits = _shortest_exits(distances_from, cores, component, stale, strip_rows)
            partner[stale], lengths[0, stale], lengths[1, stale] = exits

        rows = np.flatnonzero(is_searched & (component[partner] != component))
        rows = rows[_edge_order(np.stack([rows, partner[rows]]), lengths[:, rows])]
        rows = rows[np.sort(np.unique(component[rows], return_index=True)[1])]
        # Two components may choose the same edge, which then counts once.
        joined = DisjointSet(range(n_components + 1))
        links = zip(component[rows].tolist(), component[partner[rows]].tolist())
        rows = rows[[joined.merge(*link) for link in links]]
        tree_ends.append(np.stack([rows, partner[rows]]))
        tree_lengths.append(lengths[:, rows])
        component = np.unique([joined[each] for each in joined], return_inverse=True)[1][component]
    ends, lengths = np.hstack(tree_ends), np.hstack(tree_lengths)
    order = _edge_order(ends, lengths)
    return ends.T[order], lengths[0, order]


def _edge_order(ends: NDArray, lengths: NDArray) -> NDArray:
    return np.lexsort((*np.sort(ends, axis=0)[::-1], *map(tie_ranks, lengths[::-1])))


def _shortest_exits(
    distances_from: TileMaker, cores: NDArray, component: NDArray, rows: NDArray, strip_rows: int
) -> list[NDArray]:
    """For some rows, the best partner in another component, its reachability and its distance."""

    def search(strip: slice) -> tuple[NDArray, NDArray, NDArray]:
        own = rows[strip]
        tile = distances_from(own)
        np.putmask(tile, component[own, None] == component, np.inf)
        reach = np.maximum(tile, cores)
        shortest = np.maximum(reach.min(axis=1), cores[own])
        np.putmask(tile, reach > shortest[:, None] * (1 + TIE), np.inf)
        nearest = tile.min(axis=1)
        return (tile <= nearest[:, None] * (1 + TIE)).argmax(axis=1), shortest, nearest

    strips = map_in_threads(search, spans(len(rows), strip_rows))
    return [np.concatenate(column) for column in zip(*strips)]
