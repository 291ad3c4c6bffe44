"""Nearest-neighbour votes. Weights count as repeated rows, and tied neighbours share a vote."""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, spans
from .._data.rows import Rows
from .._threads import map_in_threads
from .copies import find_copies
from .cross_table import cross_table
from .neighbors import NeighborSearch
from .pairs import Pairs, check_all_pairs_limit
from .spanning_tree import TIE


def own_cluster_shares(
    pairs: Pairs,
    all_codes: list[NDArray],
    weights: NDArray,
    copy_weights: NDArray,
    n_neighbors: int,
) -> NDArray:
    """Per labelling and row, the share of its neighbours that lie in its cluster.

    Rows of zero weight are nobody's neighbour. `copy_weights` is the part of a row's own weight
    that counts as its neighbour. Rows tied for the last places share them, so the order of the
    rows does not matter.
    """
    present = np.flatnonzero(weights)
    # Only distinct rows are searched. Equal lines of a distance matrix are copies as well.
    values = Rows(pairs.rows.matrix) if pairs.rows.metric.is_precomputed else pairs.rows
    originals, sets = find_copies(values, present)
    original_of = np.zeros(len(weights), np.intp)
    original_of[present] = originals[sets]
    pool = np.sort(originals)
    search = NeighborSearch(pairs, pool)
    if not search.uses_tree:
        check_all_pairs_limit(len(pool))
    totals = np.bincount(original_of, weights, len(weights))
    ballots = [_Ballots(codes, original_of, weights) for codes in all_codes]
    shares = np.zeros((len(all_codes), len(weights)))

    def settle(sources: NDArray, count: int) -> NDArray:
        """Fill in the shares from `count` neighbours. Return the rows that need more."""
        searched, slots = np.unique(original_of[sources], return_inverse=True)
        values, found = (each[slots] for each in search.nearest(searched, count))
        is_own = found == original_of[sources, None]

        def without_itself(mass: NDArray) -> NDArray:
            return mass - is_own * weights[sources, None] + is_own * copy_weights[sources, None]

        mass = without_itself(totals[found])
        running = mass.cumsum(axis=1)
        places = np.minimum(n_neighbors, running[:, -1:])
        radius = np.take_along_axis(values, (running >= places).argmax(axis=1)[:, None], axis=1)
        is_inside = values < radius * (1 - TIE)
        is_tied = (values <= radius * (1 + TIE)) & ~is_inside
        free = places - np.vecdot(mass, is_inside)[:, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            say = (is_inside + is_tied * (free / np.vecdot(mass, is_tied)[:, None])) / places
        for share, each in zip(shares, ballots):
            share[sources] = np.vecdot(say, without_itself(each.agreeing(sources, found)))
        return sources[(running[:, -1] < n_neighbors) | is_tied[:, -1]]

    unsettled, count = present[np.argsort(sets)], n_neighbors + 2
    while len(unsettled):
        count = min(count, len(pool))
        step = min(4096, BLOCK_CELLS // count + 8)
        chunks = [(unsettled[span], count) for span in spans(len(unsettled), step)]
        unsettled = np.concatenate(map_in_threads(lambda chunk: settle(*chunk), chunks))
        if count == len(pool):
            break
        count *= 4
    return shares


class _Ballots:
    """How the weight of each original row and its copies divides among one labelling's clusters."""

    def __init__(self, codes: NDArray, original_of: NDArray, weights: NDArray) -> None:
        self.codes = codes
        self.table = cross_table(original_of, codes, weights, (len(codes), int(codes.max()) + 1))
        self.totals, self.is_divided = self.table.sum(axis=1), np.diff(self.table.indptr) > 1

    def agreeing(self, sources: NDArray, found: NDArray) -> NDArray:
        """Per source and original found, the weight that lies in the source's cluster."""
        mass = self.totals[found] * (self.codes[found] == self.codes[sources, None])
        i, j = np.nonzero(self.is_divided[found])
        if len(i):
            mass[i, j] = self.table[found[i, j], self.codes[sources[i]]]
        return mass
