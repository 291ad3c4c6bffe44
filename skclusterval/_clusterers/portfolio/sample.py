"""The distinct rows of X, or a sample of them, in an order that depends only on their values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import is_dense, sum_stored
from ..._data.rows import Rows

MAX_ROWS = 4_000  # their distance matrix takes 128 MB


def draw_distinct(rows: Rows, weights: Any) -> tuple[NDArray, NDArray]:
    """The positions of at most `MAX_ROWS` distinct rows, and the weight that each stands for.

    Shuffling the rows, or replacing integer weights by copies, gives the same rows and weights.
    """
    keys = _sort_keys(rows)
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights)
    present = np.flatnonzero(weights)
    _, firsts, copy_of = np.unique(keys[present], return_index=True, return_inverse=True)
    positions, totals = present[firsts], np.bincount(copy_of, weights[present])
    if len(positions) <= MAX_ROWS:
        return positions, totals
    # Priority sampling keeps every heavy row, and evens out the weights of the light ones.
    priorities = totals / (1 - np.random.default_rng(0).random(len(totals)))
    order = np.argpartition(-priorities, MAX_ROWS)
    kept = np.sort(order[:MAX_ROWS])
    return positions[kept], np.maximum(totals[kept], priorities[order[MAX_ROWS]])


def _sort_keys(rows: Rows) -> NDArray:
    """A number per row, equal only for copies."""
    if rows.metric.is_precomputed:
        # Sums alone would not tell apart the rows of a symmetric layout.
        first_copies = np.array([row.argmin() for row in rows.matrix])
        sums = rows.matrix.sum(axis=1, dtype=np.float64)
        return sums.argsort(kind="stable").argsort()[first_copies]

    direction = np.random.default_rng(0).normal(size=rows.shape[1])
    origin = 0 if rows.is_sparse else np.nan_to_num(rows.take(slice(1)))

    def project(block: Any) -> NDArray:
        if not is_dense(block):
            return sum_stored(block, block.data * direction[block.indices])
        # A matrix product may round copies differently, by where they lie in the block.
        return np.nansum((block - origin) * direction, axis=1)

    return np.asarray(rows.map_rows(project, like=np.empty(0)))
