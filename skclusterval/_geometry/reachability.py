"""DBCV's core distances, and the inner parts of its clusters' trees, in bounded memory.

All lengths here are rankings (see `Pairs.ranking_to`), which maxima and minima preserve.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._threads import map_in_threads
from .copies import find_copies
from .linkage import walk_across_clusters
from .pairs import Pairs
from .spanning_tree import spanning_tree, tie_ranks


class Skeleton(NamedTuple):
    """The inner part of a cluster's spanning tree."""

    positions: NDArray
    cores: NDArray
    longest_edge: float


def find_skeleton(pairs: Pairs, members: NDArray, weights: NDArray, n_features: int) -> Skeleton:
    """The tree's rows other than leaves, and its longest edge between two of them.

    If the tree has no such rows, all its rows are used. The same goes for edges.
    """
    members, cores = _distinct_rows_by_density(pairs, members, weights, n_features)
    if len(members) == 1:
        return Skeleton(members, cores, 0.0)
    ranking = pairs.ranking_to(members)
    strip_rows = pairs.strips(len(members), len(members))[0].stop
    ends, lengths = spanning_tree(lambda rows: ranking(members[rows]), cores, strip_rows)
    is_inner = np.bincount(ends.ravel()) > 1
    inner_lengths = lengths[is_inner[ends].all(axis=1)]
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
    order = np.lexsort((find_copies(pairs.rows, members).sets, tie_ranks(cores)))
    return members[order], cores[order]
