"""A cluster's medoid: its row with the smallest sum of distances to the others."""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import spans
from .._threads import map_in_threads, stop_if_interrupted
from .copies import find_copies, spread_evenly
from .neighbors import NeighborSearch
from .pairs import Pairs
from .spanning_tree import TIE

# All pairs within clusters are compared for up to this many distinct rows, in about a second.
MAX_EXACT_ROWS = 10_000
# With more rows, clusters this small are still solved exactly, since a search would save little.
MAX_EXACT_CLUSTER_ROWS = 500
# A search round ranks the candidates by their distances to r rows and keeps 8 / r of the cluster.
_FIRST_REFERENCES, _GROWTH, _KEPT = 32, 4, 8
_MIN_FINALISTS = _N_REGIONS = 16
_SECOND_CHANCES = 2
_TIE_REFERENCES = 1_000  # the rows that stand for all, where tied medoids are compared


def find_medoids(
    pairs: Pairs, groups: list[NDArray], weights: NDArray, own_sums: NDArray | None = None
) -> NDArray:
    """The position of each group's medoid. `own_sums` are the rows' sums, if they are known.

    If sums tie, as in a cluster of two, the row nearest to the rows of all groups wins.
    The order of the rows does not matter, unless a distance matrix has a perfect symmetry.
    """
    if own_sums is not None:
        best = [_smallest(group, own_sums[group]) for group in groups]
    else:
        merged = [_merge_copies(pairs, group, weights) for group in groups]
        is_exact = sum(len(rows) for rows, _ in merged) <= MAX_EXACT_ROWS
        best = [_best_rows(pairs, *group, is_exact) for group in merged]
    if max(map(len, best)) == 1:
        return np.concatenate(best)

    everyone = np.concatenate(groups)
    if pairs.rows.metric.is_precomputed:
        references = everyone, weights[everyone]
    else:
        references = spread_evenly(*_merge_copies(pairs, everyone, weights), _TIE_REFERENCES)
    tied, sums = np.concatenate([rows for rows in best if len(rows) > 1]), np.zeros(len(weights))
    sums[tied] = _sums(pairs, tied, *references)
    return np.array([_smallest(rows, sums[rows])[0] for rows in best])


def distances_to_medoid(pairs: Pairs, members: NDArray, medoid: int) -> NDArray:
    to_medoid = pairs.to(np.array([medoid]))
    return np.concatenate([to_medoid(members[s])[:, 0] for s in pairs.strips(len(members), 1)])


def _merge_copies(pairs: Pairs, rows: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """The distinct rows, in the order of their values, and their weights."""
    originals, sets = find_copies(pairs.rows, rows)
    return originals, np.bincount(sets, weights[rows])


def _best_rows(pairs: Pairs, rows: NDArray, weights: NDArray, is_exact: bool) -> NDArray:
    if len(rows) == 1:
        return rows
    if is_exact or len(rows) <= MAX_EXACT_CLUSTER_ROWS:
        return _smallest(rows, _sums_within(pairs, rows, weights))
    return _smallest(*_search(pairs, rows, weights))


def _search(pairs: Pairs, rows: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """The likeliest medoids, with their exact sums."""
    finalists = _shortlist(pairs, rows, weights)
    sums = _sums(pairs, finalists, rows, weights)
    # A small sample ranks categorical rows poorly, so also try the rows near the best so far.
    for _ in range(_SECOND_CHANCES):
        best = finalists[np.argsort(sums, kind="stable")[:_MIN_FINALISTS]]
        others = rows[~np.isin(rows, finalists)]
        apart = _sums(pairs, others, best, np.ones(len(best)))
        added = others[np.argsort(apart, kind="stable")[: 2 * _MIN_FINALISTS]]
        finalists = np.append(finalists, added)
        sums = np.append(sums, _sums(pairs, added, rows, weights))
        if sums[-len(added) :].min() > sums.min():
            break
    return finalists, sums


def _shortlist(pairs: Pairs, rows: NDArray, weights: NDArray) -> NDArray:
    """Narrow the candidates down in rounds. Each judges fewer on more rows, at about equal cost.

    A cluster may have several modes, whose best rows are almost equally good. So it is cut into
    regions: the samples are stratified by them, and each region keeps some candidates.
    """
    seeds, _ = spread_evenly(rows, weights, _N_REGIONS)
    regions = NeighborSearch(pairs, seeds, ordered_ties=True).nearest(rows)[1][:, 0]
    regions = (regions[:, None] == seeds).argmax(axis=1)  # numbered by value, not by position
    order = np.argsort(regions, kind="stable")
    rows, weights, regions = rows[order], weights[order], regions[order]
    candidates, n_references = rows, _FIRST_REFERENCES
    while n_references < len(rows) / 2 and len(candidates) > _MIN_FINALISTS + _N_REGIONS:
        sums = _sums(pairs, candidates, *spread_evenly(rows, weights, n_references))
        n_kept = max(_KEPT * len(rows) // n_references, _MIN_FINALISTS)
        order = np.lexsort((sums, regions))
        ranks_in_region = np.arange(len(order)) - regions.searchsorted(regions)
        kept = np.union1d(
            np.argsort(sums, kind="stable")[:n_kept],
            order[ranks_in_region < n_kept / (2 * _N_REGIONS)],
        )
        candidates, regions, n_references = candidates[kept], regions[kept], n_references * _GROWTH
    return candidates


def _smallest(rows: NDArray, sums: NDArray) -> NDArray:
    return rows[sums <= sums.min() * (1 + TIE)]


def _sums(pairs: Pairs, sources: NDArray, targets: NDArray, weights: NDArray) -> NDArray:
    """Per source, the weighted sum of its distances to the targets."""
    total, rising = np.zeros(len(sources)), np.argsort(sources)  # rows are read faster in order
    by_position = np.argsort(targets)
    sources, targets, weights = sources[rising], targets[by_position], weights[by_position]
    if len(sources) < len(targets):  # prepare the few, and stream the many
        for block in spans(len(sources), pairs.tile_rows):
            total[rising[block]] = sum(_sums_by_strip(pairs, targets, sources[block], weights, 0))
    else:
        for block in spans(len(targets), pairs.tile_rows):
            parts = _sums_by_strip(pairs, sources, targets[block], weights[block], 1)
            total[rising] += np.concatenate(parts)
    return total


def _sums_by_strip(
    pairs: Pairs, many: NDArray, few: NDArray, weights: NDArray, axis: int
) -> list[NDArray]:
    """Weighted sums along an axis of the tiles, which have a line for each of `many`."""
    distances = pairs.to(few)

    def visit(strip: slice) -> NDArray:
        tile = distances(many[strip])
        return tile @ weights if axis else weights[strip] @ tile

    return map_in_threads(visit, pairs.strips(len(many), len(few)))


def _sums_within(pairs: Pairs, rows: NDArray, weights: NDArray) -> NDArray:
    """`_sums` of rows to themselves, with each pair computed once."""
    blocks = spans(len(rows), pairs.tile_rows)

    def visit(first: int) -> NDArray:
        own, sums = blocks[first], np.zeros(len(rows))
        distances = pairs.to(rows[own])
        for other in blocks[first:]:
            stop_if_interrupted()
            tile = distances(rows[other])
            sums[other] += tile @ weights[own]
            if other != own:
                sums[own] += weights[other] @ tile
        return sums

    return np.sum(map_in_threads(visit, range(len(blocks))), axis=0)
