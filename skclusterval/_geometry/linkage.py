"""Distances between whole clusters, one cluster at a time, so that no k x k matrix is held."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import spans
from .._threads import run_in_threads, stop_if_interrupted
from .pairs import Pairs


def walk_across_clusters[Summary](
    pairs: Pairs,
    groups: Sequence[NDArray],
    summarize: Callable[[NDArray, NDArray, NDArray], Summary],
    consume: Callable[[int, slice, list[Summary]], None],
) -> None:
    """Visit each pair of rows from different groups once.

    `summarize(ranking_tile, sources, targets)` is given a block of one group as its targets.
    `consume(group, later, summaries)` then gets the summaries for all rows of later groups, in
    order; `later` is their span among the concatenated groups.
    """
    order = np.concatenate(groups)
    ends = np.cumsum([len(group) for group in groups])
    tasks = [
        (number, group[span])
        for number, group in enumerate(groups[:-1])
        for span in spans(len(group), pairs.tile_rows)
    ]

    def visit(task: tuple[int, NDArray]) -> tuple[int, slice, list[Summary]]:
        number, targets = task
        later = slice(ends[number], len(order))
        sources, ranking = order[later], pairs.ranking_to(targets)
        summaries = []
        for strip in pairs.strips(len(sources), len(targets)):
            stop_if_interrupted()
            summaries.append(summarize(ranking(sources[strip]), sources[strip], targets))
        return number, later, summaries

    run_in_threads(visit, tasks, lambda result: consume(*result))


def smallest_linkages(
    pairs: Pairs, groups: Sequence[NDArray], weights: NDArray
) -> tuple[float, float]:
    """Over pairs of clusters, the smallest farthest-pair and mean distances."""
    starts = np.cumsum([0, *map(len, groups)])
    shares = np.zeros(len(weights))  # of each row in its cluster
    for group in groups:
        shares[group] = weights[group] / weights[group].sum()
    smallest = np.full(2, np.inf)
    current, linkages = -1, np.zeros((2, 0))

    def summarize(ranking: NDArray, sources: NDArray, targets: NDArray) -> NDArray:
        tile = pairs.to_distance(ranking)
        return np.stack([tile.max(axis=1), tile @ shares[targets] * shares[sources]])

    def close_cluster() -> None:
        np.minimum(smallest, linkages.min(axis=1, initial=np.inf), out=smallest)

    def consume(number: int, later: slice, summaries: list[NDArray]) -> None:
        nonlocal current, linkages
        if number != current:
            close_cluster()
            current, linkages = number, np.zeros((2, len(groups) - number - 1))
        farthest, sums = np.concatenate(summaries, axis=1)
        firsts = starts[number + 1 : -1] - later.start
        linkages[0] = np.maximum(linkages[0], np.maximum.reduceat(farthest, firsts))
        linkages[1] += np.add.reduceat(sums, firsts)

    walk_across_clusters(pairs, groups, summarize, consume)
    close_cluster()
    return smallest[0], smallest[1]
