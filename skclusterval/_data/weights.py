"""Sample weights."""

from typing import Any

import numpy as np

from .lazy import align_column, as_lazy_array, check_length, computed, is_lazy, unmasked
from .types import ColumnLike, TableLike

# A row's distance to its centroid shrinks as its weight grows, and the square must not underflow.
_MAX_RATIO = 1e100


def weight_unit(sample_weight: ColumnLike) -> float:
    """The factor by which `check_weights` divides valid in-memory weights."""
    if sample_weight is None or is_lazy(sample_weight):
        return 1.0
    weights = np.asarray(sample_weight, dtype=np.float64)
    return min(1.0, float(weights[weights > 0].mean()))


def check_weights(sample_weight: ColumnLike, X: TableLike) -> Any:
    """Weights as float64 row counts, in Dask if X is. None if every row counts once.

    A weight says how many times a row occurs. Positive weights that average less than 1
    can only be proportions, so they are scaled to average 1. This gives terms such as
    "n - k" their meaning.
    """
    if sample_weight is None:
        return None
    if is_lazy(sample_weight):
        weights = as_lazy_array(sample_weight, np.float64)
    else:
        weights = unmasked(sample_weight)
    check_length("sample_weight", weights, X)
    try:
        weights = align_column(weights.astype(np.float64), X)
    except (TypeError, ValueError) as error:
        raise ValueError("sample_weight must hold numbers, with none missing.") from error

    present = weights > 0
    summary = [
        weights.min(),
        np.where(present, weights, np.inf).min(),
        weights.max(),
        np.where(present, weights, 0).sum(),
        present.sum(),
    ]
    lowest, lightest, heaviest, total, n_present = computed(np.stack(summary))
    if not (lowest >= 0 and np.isfinite(total)):
        raise ValueError("sample_weight must not hold negative, NaN or infinite values.")
    if n_present == 0:
        raise ValueError("sample_weight is zero for all rows. Some weight must be positive.")
    # Tiny weights, such as a mixture's responsibilities, are harmless if other rows carry weight.
    if heaviest / _MAX_RATIO > lightest and (heaviest > _MAX_RATIO or heaviest == total):
        raise ValueError(
            f"sample_weight is too uneven to compute with: it runs from {lightest:.3g} to "
            f"{heaviest:.3g}. Keep the positive weights within a factor of {_MAX_RATIO:g}."
        )
    if lightest == heaviest <= 1:
        return None if lowest > 0 else present.astype(np.float64)
    return weights if total >= n_present else weights / (total / n_present)
