"""Other coordinates for the verdict's rows, in which false gaps close and narrow ones show."""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, column_scatter, to_dense
from .._data.rows import Rows
from .._data.variables import FEW_LEVELS, MAX_DENSE_COLUMNS

COORDINATE_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski")
_AGREEMENT = 0.2  # a correlation that unrelated flags rarely reach in a hundred rows
_ROWS_PER_LEVEL, _ROWS_PER_COLUMN = 5, 20
_FLATTEST = 0.01  # of the widest spread; a direction without any must not be stretched for ever
_TELLING_SHARE = 0.2  # of a column's variance lies between the clusters, if they follow its steps


def with_steps_filled(
    rows: Rows, codes: NDArray, weights: NDArray, rng: np.random.Generator
) -> Rows | None:
    """The rows with noise on the few-valued columns that the clusters follow, if there are any.

    The steps of counts, flags and categories would pass for gaps. Noise of half a step is the
    least that gives two neighbouring values one peak. All columns are then scaled by their spread
    within clusters, so that the noise drowns no gap in another.
    """
    values = _coordinates(rows)
    if values is None:
        return None
    total = column_scatter(values, weights)
    is_filled = False
    is_telling = _within(values, codes, weights) < (1 - _TELLING_SHARE) * total
    for at in np.flatnonzero(is_telling & ~_go_together(values, weights)):
        levels, level_of = np.unique(values[:, at], return_inverse=True)
        if has_few_levels(len(levels), len(values)):
            steps = np.diff(levels)
            to_nearest = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
            values[:, at] += rng.normal(0, to_nearest[level_of] / 2)
            is_filled = True
    spreads = np.sqrt(_within(values, codes, weights))
    return Rows(values / np.where(spreads > 0, spreads, np.inf)) if is_filled else None


def sphered(rows: Rows, codes: NDArray, weights: NDArray) -> Rows | None:
    """The rows, stretched until the clusters are round on average: long ones may lie side by side.

    None if there are too few rows per column to learn that shape.
    """
    values = _coordinates(rows)
    if values is None or not 0 < _ROWS_PER_COLUMN * values.shape[1] <= len(values):
        return None
    residuals = _residuals(values, codes, weights)
    variances, axes = np.linalg.eigh(residuals.T * weights @ residuals)
    spreads = np.sqrt(variances.clip(min=_FLATTEST**2 * variances.max()))
    return Rows(values @ axes / spreads) if spreads.all() else None


def has_few_levels(n_levels: int, n_rows: int) -> bool:
    return 1 < n_levels <= min(FEW_LEVELS, n_rows / _ROWS_PER_LEVEL)


def _go_together(values: NDArray, weights: NDArray) -> NDArray:
    """Per column, whether it is a flag that agrees with two others: those mark a kind of row."""
    low, high = values.min(axis=0), values.max(axis=0)
    is_flag = (low < high) & ((values == low) | (values == high)).all(axis=0)
    flags = values[:, is_flag] == high[is_flag]
    centred = (flags - np.average(flags, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    centred /= np.linalg.norm(centred, axis=0)
    is_flag[is_flag] = (centred.T @ centred >= _AGREEMENT).sum(axis=0) > 2
    return is_flag


def _coordinates(rows: Rows) -> NDArray | None:
    metric = rows.metric
    if metric.reads_codes:
        blocks = [
            _one_hot(column) if scale["kind"] == "category" or metric.name == "hamming" else column
            for column, scale in zip(rows.matrix.T, metric.params["columns"])
            if scale["weight"]
        ]
        known = np.ma.masked_invalid(np.column_stack(blocks))
        return np.ma.filled(known - known.mean(axis=0), 0)
    is_narrow = rows.has_coordinates and rows.shape[1] <= MAX_DENSE_COLUMNS
    if not (is_narrow and metric.name in (*COORDINATE_METRICS, "hamming")):
        return None
    values = to_dense(rows.take(slice(None)))
    return values - values[0]


def _one_hot(codes: NDArray) -> NDArray:
    levels, counts = np.unique(codes, return_counts=True)
    common = np.argsort(-counts, kind="stable")[: FEW_LEVELS if len(levels) > 2 else 1]
    return (codes[:, None] == levels[common]) * 1.0


def _within(values: NDArray, codes: NDArray, weights: NDArray) -> NDArray:
    """Per column, the sum of squares about the clusters' means."""
    return weights @ np.square(_residuals(values, codes, weights))


def _residuals(values: NDArray, codes: NDArray, weights: NDArray) -> NDArray:
    sizes = np.bincount(codes, weights)
    return values - (cluster_sums(values, codes, weights, len(sizes))[:-1] / sizes[:, None])[codes]
