"""Score some of the rows with a function that knows nothing of strays."""

from collections.abc import Callable

import numpy as np

from .._data.lazy import is_lazy
from .._data.matrix import take_table
from .._data.types import Column, ColumnLike, TableLike, Weights
from .._indices.measure import worsen


def score_without(
    is_stray: Column,
    stray_fraction: float,
    score: Callable[..., float],
    X: TableLike,
    columns: list[ColumnLike],
    weights: Weights,
    is_square: bool,
) -> float:
    """`score(X, *columns, weights)` of the other rows, worsened by the strays' share."""
    is_kept = ~is_stray if weights is None else ~is_stray & (weights > 0)
    if is_lazy(X):
        weights = is_kept * (1.0 if weights is None else weights)
    else:
        kept = np.flatnonzero(is_kept)
        X = take_table(X, kept, is_square)
        *columns, weights = (take_table(column, kept) for column in [*columns, weights])
        if weights is not None and (weights == 1).all():
            weights = None  # these weights did nothing but set the strays aside
    return worsen(score(X, *columns, weights), 1 - stray_fraction, greater_is_better=True)
