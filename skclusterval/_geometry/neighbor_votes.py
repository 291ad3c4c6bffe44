"""Votes of nearest neighbours, with weights as repeated rows and with ties shared."""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, spans
from .._threads import map_in_threads
from .neighbors import NeighborSearch
from .pairs import Pairs, check_all_pairs_limit
from .spanning_tree import TIE


def own_cluster_shares(
    pairs: Pairs, all_codes: list[NDArray], weights: NDArray, twins: NDArray, n_neighbors: int
) -> NDArray:
    """Per labelling and row, the share of its neighbours that lie in its cluster.

    Rows of zero weight are nobody's neighbour. `twins` is the weight of each row's own copies.
    Rows tied for the last places share them, so the order of the rows does not matter.
    """
    pool = np.flatnonzero(weights)
    search = NeighborSearch(pairs, pool)
    if not search.uses_tree:
        check_all_pairs_limit(len(pool))
    shares = np.zeros((len(all_codes), len(weights)))

    def settle(sources: NDArray, count: int) -> NDArray:
        """Fill in the shares that `count` nearest rows decide, and return the other rows."""
        values, found = search.nearest(sources, count)
        mass = np.where(found == sources[:, None], twins[found], weights[found])
        running = mass.cumsum(axis=1)
        places = np.minimum(n_neighbors, running[:, -1:])
        radius = np.take_along_axis(values, (running >= places).argmax(axis=1)[:, None], axis=1)
        inside = mass * (values < radius * (1 - TIE))
        tied = mass * (values <= radius * (1 + TIE)) - inside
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
