"""Core distances and mutual-reachability spanning trees, in bounded memory.

All lengths here are rankings (see `Pairs.ranking_to`), which maxima and minima preserve.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from .._threads import map_in_threads
from .linkage import walk_across_clusters
from .pairs import Pairs, TileMaker

_TIE = 1e-9  # lengths this close, relative to their size, differ only by rounding


class Skeleton(NamedTuple):
    """The inner part of a cluster's spanning tree."""

    positions: NDArray
    cores: NDArray
    longest_edge: float


def find_skeleton(pairs: Pairs, members: NDArray, weights: NDArray, n_features: int) -> Skeleton:
    """The tree's rows other than leaves, and its longest edge between two of them.

    A tree without such rows, or without such edges, counts in full.
    """
    members, cores = _distinct_rows_by_density(pairs, members, weights, n_features)
    if len(members) == 1:
        return Skeleton(members, cores, 0.0)
    ends, lengths = _spanning_tree(pairs, members, cores)
    is_inner = np.bincount(ends.ravel()) > 1
    inner_lengths = lengths[is_inner[ends].all(axis=0)]
    kept = is_inner if is_inner.any() else ~is_inner
    longest = (inner_lengths if len(inner_lengths) else lengths).max()
    return Skeleton(members[kept], cores[kept], longest)


def skeleton_separations(pairs: Pairs, skeletons: list[Skeleton]) -> NDArray:
    """From each skeleton, the smallest mutual reachability to any other."""
    groups = [skeleton.positions for skeleton in skeletons]
    cores = np.zeros(len(pairs.rows))
    cores[np.concatenate(groups)] = np.concatenate([skeleton.cores for skeleton in skeletons])
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    separations = np.full(len(groups), np.inf)

    def summarize(tile: NDArray, sources: NDArray, targets: NDArray) -> NDArray:
        return np.maximum(np.maximum(tile, cores[targets], out=tile).min(axis=1), cores[sources])

    def consume(number: int, later: slice, summaries: list[NDArray]) -> None:
        reach = np.concatenate(summaries)
        separations[number] = min(separations[number], reach.min())
        np.minimum.at(separations, owners[later], reach)

    walk_across_clusters(pairs, groups, summarize, consume)
    return separations


def _distinct_rows_by_density(
    pairs: Pairs, members: NDArray, weights: NDArray, n_features: int
) -> tuple[NDArray, NDArray]:
    """One row of each set of duplicates, with its core distance, in an order fixed by geometry."""
    ranking, member_weights = pairs.ranking_to(members), weights[members]
    exponent = n_features / pairs.ranking_power

    def measure(strip: slice) -> tuple[NDArray, NDArray]:
        tile = ranking(members[strip])
        i, j = np.divmod(np.flatnonzero(tile == 0), tile.shape[1])
        tile[i, j] = np.inf
        is_first = np.bincount(i, j < i + strip.start, len(tile)) == 0
        apart = member_weights.sum() - np.bincount(i, member_weights[j], len(tile))
        nearest = tile.min(axis=1, keepdims=True)
        if np.isinf(nearest).any():
            return is_first, np.zeros(len(tile))
        # Powers of ratios up to 1 cannot overflow, however many features there are.
        closeness = np.divide(nearest, tile, out=tile)
        if exponent != 1:
            np.power(closeness, exponent, out=closeness)
        return is_first, nearest[:, 0] * (closeness @ member_weights / apart) ** (-1 / exponent)

    strips = map_in_threads(measure, pairs.strips(len(members), len(members)))
    is_first, cores = map(np.concatenate, zip(*strips))
    members, cores = members[is_first], cores[is_first]
    order = np.lexsort((pairs.fingerprints(members), _tie_ranks(cores)))
    return members[order], cores[order]


def _tie_ranks(lengths: NDArray) -> NDArray:
    """Ranks that are equal where lengths differ only by rounding."""
    order = np.argsort(lengths)
    ordered = lengths[order]
    ranks = np.zeros(len(lengths), np.intp)
    ranks[order[1:]] = np.cumsum(ordered[1:] > ordered[:-1] * (1 + _TIE))
    return ranks


def _spanning_tree(pairs: Pairs, members: NDArray, cores: NDArray) -> tuple[NDArray, NDArray]:
    """Boruvka's algorithm: every component takes its shortest way out, until one is left.

    Edges are ordered by mutual reachability, then by plain distance, then by their rows' order.
    """
    n = len(members)
    ranking = pairs.ranking_to(members)
    component = np.arange(n)
    partner, lengths = np.arange(n), np.zeros((2, n))  # each row's shortest known way out
    tree_ends, tree_lengths = [], []
    while n_components := component.max():
        # A way out that is still open is still the shortest. One that has closed bounds the next.
        is_open = component[partner] != component
        bound = np.full(n_components + 1, np.inf)
        np.minimum.at(bound, component[is_open], lengths[0, is_open])
        is_searched = component != np.bincount(component).argmax()  # the largest can wait
        stale = np.flatnonzero(
            is_searched & ~is_open & (lengths[0] <= bound[component] * (1 + _TIE))
        )
        if len(stale):
            exits = _shortest_exits(pairs, ranking, members, cores, component, stale)
            partner[stale], lengths[0, stale], lengths[1, stale] = exits

        rows = np.flatnonzero(is_searched & (component[partner] != component))
        ends = np.sort([rows, partner[rows]], axis=0)
        rows = rows[np.lexsort((*ends[::-1], *map(_tie_ranks, lengths[::-1, rows])))]
        rows = rows[np.sort(np.unique(component[rows], return_index=True)[1])]
        # Two components may choose the same edge, which then counts once.
        joined = DisjointSet(range(n_components + 1))
        links = zip(component[rows].tolist(), component[partner[rows]].tolist())
        rows = rows[[joined.merge(*link) for link in links]]
        tree_ends.append([rows, partner[rows]])
        tree_lengths.append(lengths[0, rows])
        component = np.unique([joined[each] for each in joined], return_inverse=True)[1][component]
    return np.concatenate(tree_ends, axis=1), np.concatenate(tree_lengths)


def _shortest_exits(
    pairs: Pairs,
    ranking: TileMaker,
    members: NDArray,
    cores: NDArray,
    component: NDArray,
    rows: NDArray,
) -> list[NDArray]:
    """For some rows, the best partner in another component, its reachability and its distance."""

    def search(strip: slice) -> tuple[NDArray, NDArray, NDArray]:
        own = rows[strip]
        tile = ranking(members[own])
        np.putmask(tile, component[own, None] == component, np.inf)
        reach = np.maximum(tile, cores)
        shortest = np.maximum(reach.min(axis=1), cores[own])
        np.putmask(tile, reach > shortest[:, None] * (1 + _TIE), np.inf)
        nearest = tile.min(axis=1)
        return (tile <= nearest[:, None] * (1 + _TIE)).argmax(axis=1), shortest, nearest

    strips = map_in_threads(search, pairs.strips(len(rows), len(members)))
    return [np.concatenate(column) for column in zip(*strips)]
