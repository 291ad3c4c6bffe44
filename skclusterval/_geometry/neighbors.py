"""Nearest neighbours, with weights as repeated rows and with ties shared."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._data.blocks import BLOCK_CELLS, spans, to_dense
from .._threads import map_in_threads
from .pairs import Pairs, check_all_pairs_limit

_TREE_COLUMNS = 10
_TIE = 1e-9  # distances this close, relative to their size, differ only by rounding

Search = Callable[[NDArray, int], tuple[NDArray, NDArray]]


def neighbor_search(pairs: Pairs, pool: NDArray) -> Search:
    """`search(sources, count)`: the nearest rows of `pool`, as rankings and positions, in order."""
    rows = pairs.rows
    if pairs.uses_products and rows.shape[1] <= _TREE_COLUMNS:
        tree = KDTree(to_dense(rows.take(pool)), balanced_tree=False)

        def search_tree(sources: NDArray, count: int) -> tuple[NDArray, NDArray]:
            distances, found = tree.query(to_dense(rows.take(sources)), count)
            return np.square(distances), pool[found]

        return search_tree

    check_all_pairs_limit(len(pool))
    ranking = pairs.ranking_to(pool)

    def search_strip(sources: NDArray, count: int) -> tuple[NDArray, NDArray]:
        tile = ranking(sources)
        found = np.argpartition(tile, count - 1, axis=1)[:, :count]
        values = np.take_along_axis(tile, found, axis=1)
        order = np.argsort(values, axis=1)
        return np.take_along_axis(values, order, 1), pool[np.take_along_axis(found, order, 1)]

    def search_all(sources: NDArray, count: int) -> tuple[NDArray, NDArray]:
        strips = [search_strip(sources[s], count) for s in pairs.strips(len(sources), len(pool))]
        values, found = zip(*strips)
        return np.concatenate(values), np.concatenate(found)

    return search_all


def own_cluster_shares(
    pairs: Pairs, all_codes: list[NDArray], weights: NDArray, twins: NDArray, n_neighbors: int
) -> NDArray:
    """Per labelling and row, the share of its neighbours that lie in its cluster.

    Rows of zero weight are nobody's neighbour. `twins` is the weight of each row's own copies.
    Rows tied for the last places share them, so the order of the rows does not matter.
    """
    pool = np.flatnonzero(weights)
    search = neighbor_search(pairs, pool)
    shares = np.zeros((len(all_codes), len(weights)))

    def settle(sources: NDArray, count: int) -> NDArray:
        """Fill in the shares that `count` nearest rows decide, and return the other rows."""
        values, found = search(sources, count)
        mass = np.where(found == sources[:, None], twins[found], weights[found])
        running = mass.cumsum(axis=1)
        places = np.minimum(n_neighbors, running[:, -1:])
        radius = np.take_along_axis(values, (running >= places).argmax(axis=1)[:, None], axis=1)
        inside = mass * (values < radius * (1 - _TIE))
        tied = mass * (values <= radius * (1 + _TIE)) - inside
        free = places - inside.sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            votes = (inside + tied * free / tied.sum(axis=1, keepdims=True)) / places
        for share, codes in zip(shares, all_codes):
            share[sources] = (votes * (codes[found] == codes[sources, None])).sum(axis=1)
        return sources[(running[:, -1] < n_neighbors) | (tied[:, -1] > 0)]

    unsettled, count = pool, n_neighbors + 2
    while len(unsettled):
        count = min(count, len(pool))
        step = min(2048, BLOCK_CELLS // count + 8)
        chunks = [(unsettled[span], count) for span in spans(len(unsettled), step)]
        unsettled = np.concatenate(map_in_threads(lambda chunk: settle(*chunk), chunks))
        if count == len(pool):
            break
        count *= 4
    return shares
