"""Copied rows, which are no new evidence: references repeat them, resamples keep them whole."""

import numpy as np
from numpy.typing import NDArray

from .._data.rows import Rows

_ROWS_PER_CLUSTER = 4


def find_copies(X: NDArray) -> tuple[NDArray, NDArray]:
    """The positions of the original rows, and which of those each row is.

    Rows of counts or ratings also coincide by chance; they are copies only if two columns each
    tell all rows apart.
    """
    n_values = np.array([len(np.unique(column)) for column in X.T])
    if n_values.max() < len(X) and (n_values == n_values.max()).sum() > 1:
        column = X[:, n_values.argmax()]
        _, originals, copies = np.unique(column, return_index=True, return_inverse=True)
        if np.array_equal(X[originals[copies]], X):
            return originals, copies
    return np.arange(len(X)), np.arange(len(X))


def resampling_units(rows: Rows, max_k: int) -> NDArray:
    """A number per row, shared by its copies unless too few originals are left to resample."""
    if not (rows.is_sparse or rows.metric.is_precomputed):
        originals, copies = find_copies(rows.matrix)
        if len(originals) >= _ROWS_PER_CLUSTER * max_k:
            return copies
    return np.arange(len(rows))


def draw_units(units: NDArray, fraction: float, rng: np.random.Generator) -> NDArray:
    """Per row, whether its unit is in a random draw of some, but not all, of the units."""
    n_units = units.max() + 1
    return (rng.permutation(n_units) < np.clip(round(fraction * n_units), 1, n_units - 1))[units]
