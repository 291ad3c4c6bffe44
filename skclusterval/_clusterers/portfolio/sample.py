"""The distinct rows of X, or a sample of them, in an order that depends only on their values."""

import numpy as np
from numpy.typing import NDArray

from ..._data.rows import Rows
from ..._data.types import Weights
from ..._geometry.copies import find_copies


def draw_distinct(rows: Rows, weights: Weights, size: int) -> tuple[NDArray, NDArray]:
    """The positions of at most `size` distinct rows, and the weight that each stands for.

    Shuffling the rows, or replacing integer weights by copies, gives the same rows and weights.
    """
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights)
    present = np.flatnonzero(weights)
    positions, sets = find_copies(rows, present)
    kept, totals = draw_by_priority(np.bincount(sets, weights[present]), size)
    return positions[kept], totals


def draw_by_priority(weights: NDArray, size: int) -> tuple[NDArray, NDArray]:
    """At most `size` positions, with new weights. Every heavy row is kept; light ones even out."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priorities = weights / (1 - np.random.default_rng(0).random(len(weights)))
    order = np.argpartition(-priorities, size)
    kept = np.sort(order[:size])
    return kept, np.maximum(weights[kept], priorities[order[size]])
