"""Fill the steps of counts, flags and categories, which would pass for gaps between clusters."""

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, column_scatter, to_dense
from .._data.rows import Rows
from .tables import FEW_LEVELS, MAX_DENSE_COLUMNS

COORDINATE_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski")
_ROWS_PER_LEVEL = 5
_TELLING_SHARE = 0.25  # of a column's variance lies between the clusters, if they follow its steps


def with_steps_filled(
    rows: Rows, codes: NDArray, weights: NDArray, rng: np.random.Generator
) -> Rows | None:
    """The rows with noise on the few-valued columns that the clusters follow, if there are any.

    Noise of half a step is the least that gives two neighbouring values one peak. All columns are
    then scaled by their spread within clusters, so that the noise drowns no gap in another.
    """
    values = _coordinates(rows)
    if values is None:
        return None
    total = column_scatter(values, weights)
    is_filled = False
    for at in np.flatnonzero(_within(values, codes, weights) < (1 - _TELLING_SHARE) * total):
        levels, level_of = np.unique(values[:, at], return_inverse=True)
        if has_few_levels(len(levels), len(values)):
            steps = np.diff(levels)
            to_nearest = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
            values[:, at] += rng.normal(0, to_nearest[level_of] / 2)
            is_filled = True
    spreads = np.sqrt(_within(values, codes, weights))
    return Rows(values / np.where(spreads > 0, spreads, np.inf)) if is_filled else None


def has_few_levels(n_levels: int, n_rows: int) -> bool:
    return 1 < n_levels <= min(FEW_LEVELS, n_rows / _ROWS_PER_LEVEL)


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
    return (codes[:, None] == levels[np.argsort(-counts, kind="stable")[:FEW_LEVELS]]) * 1.0


def _within(values: NDArray, codes: NDArray, weights: NDArray) -> NDArray:
    """Per column, the sum of squares about the clusters' means."""
    sizes = np.bincount(codes, weights)
    means = cluster_sums(values, codes, weights, len(sizes))[:-1] / sizes[:, None]
    return weights @ np.square(values - means[codes])
