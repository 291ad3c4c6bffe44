"""All pairwise distances, held and sorted, for indices that depend on their order."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import BLOCK_CELLS, spans
from .._data.types import Weights
from .._threads import map_in_threads
from .copies import spread_evenly
from .pairs import Pairs

MAX_HELD_ROWS = 20_000
_STRIP_ROWS = 128


class SortedDistances:
    """Distances in rising order, each standing for some number of pairs."""

    def __init__(self, values: NDArray, weights: Weights) -> None:
        if weights is None:
            values.sort()
        else:
            order = np.argsort(values)
            values, weights = values[order], weights[order]
        self.values, self.weights = values, weights

    def count_below(self, limits: NDArray | float, side: str = "left") -> Any:
        """Count the pairs closer than each limit. With side="right", include those at the limit."""
        positions = self.values.searchsorted(limits, "left" if side == "left" else "right")
        return positions if self.weights is None else self._totals_from_bottom[positions]

    def count_above(self, limits: NDArray | float) -> Any:
        """Count the pairs farther apart than each limit."""
        counts = len(self.values) - self.values.searchsorted(limits, "right")
        return counts if self.weights is None else self._totals_from_top[counts]

    def chunks(self) -> Iterator[tuple[NDArray, NDArray]]:
        """Values and their weights, a few at a time."""
        for span in spans(len(self.values), BLOCK_CELLS):
            values = self.values[span]
            yield values, np.ones(len(values)) if self.weights is None else self.weights[span]

    @cached_property
    def _totals_from_bottom(self) -> NDArray:
        return _running_totals(self.weights)

    @cached_property
    def _totals_from_top(self) -> NDArray:
        """Subtracting from the total would lose the light pairs beside a very heavy one."""
        return _running_totals(np.flip(self.weights))


def _running_totals(weights: NDArray) -> NDArray:
    totals = np.zeros(len(weights) + 1)
    np.cumsum(weights, out=totals[1:])
    return totals


def sort_distances(
    pairs: Pairs, groups: Sequence[NDArray], weights: NDArray | None, copy_pairs: float
) -> tuple[SortedDistances, SortedDistances]:
    """The distances within clusters and between them.

    `copy_pairs` is the weight of the pairs among the copies that a row's weight stands for.
    """
    values, products = _all_distances(pairs, groups, weights, copy_pairs)
    within, between = map_in_threads(lambda i: SortedDistances(values[i], products[i]), (0, 1))
    return within, between


def estimate_distances(
    pairs: Pairs, groups: Sequence[NDArray], weights: NDArray, copy_pairs: float, n_rows: int
) -> tuple[SortedDistances, SortedDistances]:
    """Like `sort_distances`, but the distances between clusters come from about `n_rows` rows."""
    order, counts = np.concatenate(groups), [len(group) for group in groups]
    # Small clusters are measured a few at a time, which wastes pairs but saves calls.
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _STRIP_ROWS)) + 1
    values, products = [np.zeros(1)], [np.full(1, copy_pairs)]
    for start, stop in pairwise([0, *cuts, len(groups)]):
        some_values, some_products = _all_distances(pairs, groups[start:stop], weights, 0)
        values.append(some_values[0])
        products.append(some_products[0])
    within = SortedDistances(np.concatenate(values), np.concatenate(products))

    # Half of the draws go by weight and half are even, so that heavy and light rows both occur.
    odds = weights[order] / weights[order].sum() + 1 / len(order)
    picked, hits = spread_evenly(np.arange(len(order)), odds, max(n_rows, _STRIP_ROWS))
    owners = np.repeat(np.arange(len(groups)), counts)
    stand_ins = np.bincount(order[picked], hits / odds[picked], len(weights)) * weights
    picked_groups = np.split(order[picked], np.flatnonzero(np.diff(owners[picked])) + 1)
    (_, between), (_, between_weights) = _all_distances(pairs, picked_groups, stand_ins, 0)
    sizes = np.bincount(owners, weights[order])
    between_weights *= sizes[1:] @ sizes[:-1].cumsum() / between_weights.sum()
    return within, SortedDistances(between, between_weights)


def _all_distances(
    pairs: Pairs, groups: Sequence[NDArray], weights: NDArray | None, copy_pairs: float
) -> tuple[list[NDArray], list[Weights]]:
    """Within clusters and between them: the distances, and the products of their rows' weights."""
    order = np.concatenate(groups)
    counts = [len(group) for group in groups]
    # After each row come the rest of its cluster, and then the rows of other clusters.
    rest_of_cluster = np.repeat(np.cumsum(counts), counts) - np.arange(1, len(order) + 1)
    other_rows = np.arange(len(order))[::-1] - rest_of_cluster
    starts = [np.cumsum([0, *lengths]) for lengths in (rest_of_cluster, other_rows)]
    has_copies = copy_pairs > 0
    values = [np.zeros(starts[0][-1] + has_copies), np.empty(starts[1][-1])]
    pair_weights = [None if weights is None else np.full(len(v), float(copy_pairs)) for v in values]

    def fill(block: slice) -> None:
        targets, sources = order[block], order[block.start :]
        distances = pairs.to(targets)
        strips = pairs.strips(len(sources), len(targets))
        tile = np.concatenate([distances(sources[strip]) for strip in strips]).T
        for line, row in enumerate(range(block.start, block.stop)):
            split = line + 1 + rest_of_cluster[row]
            for kind, columns in enumerate((slice(line + 1, split), slice(split, None))):
                slot = slice(starts[kind][row], starts[kind][row + 1])
                values[kind][slot] = tile[line, columns]
                if (products := pair_weights[kind]) is not None and weights is not None:
                    products[slot] = weights[order[row]] * weights[sources[columns]]

    map_in_threads(fill, spans(len(order), _STRIP_ROWS))
    return values, pair_weights
