"""Copied rows, which are no new evidence: references repeat them, resamples keep them whole."""

import numpy as np
from numpy.typing import NDArray

from .._data.rows import Rows
from .copies import find_copies

_ROWS_PER_CLUSTER = 4


def copied_rows(X: NDArray, min_originals: int) -> tuple[NDArray, NDArray]:
    """The positions of the original rows, and which of those each row is.

    Rows of counts or ratings also coincide by chance, so equal rows are copies only if two columns
    each tell all originals apart. Too few originals are values in their own right, like ratings.
    """
    originals, sets = find_copies(Rows(X))
    if min_originals <= len(originals) < len(X):
        is_key = (len(np.unique(column)) == len(originals) for column in X[originals].T)
        if sum(is_key) > 1:
            return originals, sets
    return np.arange(len(X)), np.arange(len(X))


def resampling_units(rows: Rows, max_k: int) -> NDArray:
    """A number per row, shared by its copies unless too few originals are left to resample."""
    if rows.is_sparse or not rows.has_coordinates:
        return np.arange(len(rows))
    return copied_rows(rows.matrix, _ROWS_PER_CLUSTER * max_k)[1]


def draw_units(units: NDArray, fraction: float, rng: np.random.Generator) -> NDArray:
    """Per row, whether its unit is in a random draw of some, but not all, of the units."""
    n_units = units.max() + 1
    return (rng.permutation(n_units) < np.clip(round(fraction * n_units), 1, n_units - 1))[units]
