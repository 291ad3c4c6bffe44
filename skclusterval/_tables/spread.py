"""How much variance each source column gets, which is how much it counts in a distance."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Between the levels of a category, at most. The halves of a bell curve lie 1.6 apart, and the
# levels of an even flag with variance 1 lie 2 apart.
LEVEL_DISTANCE = 1.7
_UNRELATED_WEIGHT = 0.5
_RELATED = 0.1  # the share of a column's variance that the others explain, for its full weight
_RIDGE = 0.1  # one-hot columns sum to one, so their covariance cannot be inverted as it is
_MAX_CELLS = 2**22
_MIN_ROWS = 2_000
_MAX_WIDTH = 2_000  # the covariance grows with its square, and one column in so many matters little


def target_variance(counts: NDArray) -> float:
    """1, or less where so few rows differ that a variance of 1 would make outliers of them."""
    share_of_unequal_pairs = 1 - np.square(counts / counts.sum()).sum()
    return min(1.0, LEVEL_DISTANCE**2 * share_of_unequal_pairs / 2)


def rows_to_compare(n_rows: int, width: int) -> NDArray:
    """Positions of enough rows to tell which columns are related."""
    return sample_positions(n_rows, max(_MAX_CELLS // width, _MIN_ROWS))


def sample_positions(n_rows: int, size: int) -> NDArray:
    """At most `size` rising positions: the same each time, and blind to any period in the rows."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def relevance(blocks: Sequence[NDArray]) -> NDArray:
    """A weight for each block of centred columns, lower where the others say nothing about it.

    Segments show in several columns at once. A column that stands alone would cut each of
    them in pieces.
    """
    encoded = np.hstack(blocks)
    n_rows, width = encoded.shape
    if width > _MAX_WIDTH:
        return np.ones(len(blocks))
    covariance = encoded.T @ encoded / n_rows
    precision = np.linalg.inv(covariance + _RIDGE * np.eye(width))
    edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
    explained = []
    for own in map(slice, edges, edges[1:]):
        # A block of the precision is the inverse of what a regression on the others leaves.
        left = np.trace(np.linalg.inv(precision[own, own])) - _RIDGE * (own.stop - own.start)
        total = np.trace(covariance[own, own])
        explained.append(1 - left / total if total else 0.0)
    by_chance = (width - np.diff(edges)) / n_rows
    related = np.clip((explained - by_chance) / _RELATED, 0, 1)
    return _UNRELATED_WEIGHT + (1 - _UNRELATED_WEIGHT) * related
