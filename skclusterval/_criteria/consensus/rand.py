"""The adjusted Rand index between each of many labellings and each of many others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..._clusterers.portfolio.sample import draw_by_priority
from ..._data.blocks import spans
from ..._threads import map_in_threads

_COMPARED_ROWS = 1_500  # a million pairs, which fix an index to about 0.01
_CELLS = 2**17  # of the cross tables that are counted at once, so that they stay in the cache


def rand_indices(
    firsts: Sequence[NDArray], seconds: Sequence[NDArray], weights: NDArray
) -> NDArray:
    """One line for each of `firsts`. Labels are 0..k-1, and the weights average 1."""
    rows, weights = draw_by_priority(weights, _COMPARED_ROWS)
    weights = weights / weights.mean()
    with_itself = weights @ weights.clip(max=1)  # of a heavy row, only the copies form pairs
    all_pairs = len(rows) ** 2 - with_itself

    def share_together(labels: NDArray) -> float:
        return (np.square(np.bincount(labels[rows], weights)).sum() - with_itself) / all_pairs

    # The clusters of all second labellings are numbered through, to count many tables in one go.
    starts = np.cumsum([0, *(int(labels.max()) + 1 for labels in seconds)])
    clusters = np.array([labels[rows] for labels in seconds], np.intp) + starts[:-1, None]
    repeated_weights = np.tile(weights, len(seconds)) if np.ptp(weights) else None

    def shares_together_in_both(labels: NDArray) -> NDArray:
        k, own, squares = int(labels.max()) + 1, labels[rows].astype(np.intp), []
        for span in spans(len(seconds), _CELLS // max(len(rows), k * k) + 1):
            edges = k * (starts[span.start : span.stop + 1] - starts[span.start])
            cells = (k * clusters[span] + (own - k * starts[span.start])).ravel()
            tiled = None if repeated_weights is None else repeated_weights[: len(cells)]
            tables = np.bincount(cells, tiled, edges[-1])
            squares.append(np.add.reduceat(np.square(tables, out=tables), edges[:-1]))
        return (np.concatenate(squares) - with_itself) / all_pairs

    both = np.array(map_in_threads(shares_together_in_both, firsts))
    first, second = (np.array([*map(share_together, each)]) for each in (firsts, seconds))
    by_chance = np.outer(first, second)
    at_best = np.add.outer(first, second) / 2 - by_chance
    return np.divide(both - by_chance, at_best, out=np.ones_like(both), where=at_best > 1e-12)
