"""Weighted means and medians of columns by group. Missing values are skipped."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, column_scatter, group_rows, is_dense, to_dense
from .._data.labels import Labeling
from .._data.lazy import align_column
from .._data.rows import Rows
from .._data.types import RowBlock, Weights

_ONE_DEVIATION = (0.16, 0.84)  # a normal distribution's quantiles, to either side of its mean
_REFERENCE_ROWS = 65


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def group_means(
    matrix: RowBlock, codes: NDArray, weights: NDArray, n_groups: int
) -> tuple[NDArray, NDArray]:
    """Column means, per group and then overall, and the columns' standard deviations."""

    def add_up(terms: NDArray) -> NDArray:
        sums = to_dense(cluster_sums(terms, codes, weights, n_groups))[:n_groups]
        return np.vstack([sums, sums.sum(axis=0)])

    if not is_dense(matrix):
        sizes = add_up(np.ones((len(codes), 1)))
        return add_up(matrix) / sizes, np.sqrt(column_scatter(matrix, weights) / sizes[-1])
    matrix = np.ascontiguousarray(matrix)  # each sum would copy it otherwise
    is_known = ~np.isnan(matrix)
    sizes = add_up(is_known.astype(np.float64))
    means = add_up(np.where(is_known, matrix, 0)) / sizes
    return means, np.sqrt(weights @ np.where(is_known, matrix - means[-1], 0) ** 2 / sizes[-1])


def group_medians(
    matrix: NDArray, codes: NDArray, weights: NDArray, n_groups: int
) -> tuple[NDArray, NDArray]:
    """Column medians, per group and then overall, and robust standard deviations."""
    columns = np.ascontiguousarray(matrix.T)
    groups = group_rows(codes, n_groups)
    medians = [
        next(_quantiles(columns.take(rows, axis=1), weights[rows], [0.5])) for rows in groups
    ]
    whole, low, high = _quantiles(columns, weights, [0.5, *_ONE_DEVIATION])
    return np.array([*medians, whole]), (high - low) / 2


def _quantiles(columns: NDArray, weights: NDArray, shares: Sequence[float]) -> Iterator[NDArray]:
    """Weighted quantiles of each line of `columns`, without NaN. Weights count as repeats."""
    lines = np.arange(len(columns))
    if is_even := (weights == weights[0]).all():
        ordered = np.sort(columns)
        totals = columns.shape[1] - np.count_nonzero(np.isnan(ordered), axis=1)
    else:
        order = np.argsort(columns)
        ordered = np.take_along_axis(columns, order, axis=1)
        reached = np.cumsum(weights[order] * ~np.isnan(ordered), axis=1)
        totals = reached[:, -1]

    def value_at(weight: NDArray) -> NDArray:
        if is_even:
            return ordered[lines, np.ceil(weight).astype(np.intp) - 1]
        return ordered[lines, (reached >= weight[:, None]).argmax(axis=1)]

    for share in shares:
        # Where the share falls between two values, their mean is taken.
        lower, upper = (value_at(totals * (share + slack)) for slack in (-1e-12, 1e-12))
        yield np.where(totals > 0, lower / 2 + upper / 2, np.nan)


class Contrast(NamedTuple):
    """One cluster against the other clustered rows, per column."""

    inside: NDArray
    outside: NDArray
    effect: NDArray  # their difference in standard deviations of the column; 0 if unknown


def contrast_columns(rows: Rows, labeling: Labeling, weights: Weights) -> Iterator[Contrast]:
    """Yield one cluster's contrast at a time, so that wide sparse rows need no dense table."""
    k = labeling.n_clusters
    reference = 0.0 if rows.is_sparse else _typical_values(rows)

    def kernel(block: RowBlock, codes: NDArray, weights: Weights) -> list[RowBlock]:
        missing = np.zeros((k, 1))
        if is_dense(block):
            block = block - reference
            if (is_missing := ~np.isfinite(block)).any():
                block[is_missing] = 0
                missing = cluster_sums(is_missing.astype(np.float64), codes, weights, k)[:-1]
        clustered = (codes < k) * (1.0 if weights is None else weights)
        return [cluster_sums(block, codes, weights, k)[:-1], missing, clustered @ block**2]

    columns = [c if c is None else align_column(c, rows.matrix) for c in (labeling.codes, weights)]
    sums, missing, squares = rows.reduce(kernel, *columns, min_rows=8 * k)
    known = labeling.sizes[:, None] - missing
    known[known < 1e-9 * labeling.sizes[:, None]] = 0  # all that rounding left of the weights
    total, all_known = sums.sum(axis=0), known.sum(axis=0)
    origin = 0 if rows.origin is None else rows.origin

    with np.errstate(divide="ignore", invalid="ignore"):
        variance = squares / all_known - np.square(total / all_known)
        deviation = np.sqrt(np.where(variance > 1e-12 * squares / all_known, variance, np.nan))
    for cluster in range(k):
        own = to_dense(sums[cluster : cluster + 1])[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            inside, outside = own / known[cluster], (total - own) / (all_known - known[cluster])
            effect = (inside - outside) / deviation
        yield Contrast(
            (inside + reference) * rows.unit + origin,
            (outside + reference) * rows.unit + origin,
            np.where(np.isfinite(effect), effect, 0),
        )


def _typical_values(rows: Rows) -> NDArray:
    """A typical value of each column. Subtracting it keeps sums precise under a large offset."""
    first = np.ma.masked_invalid(rows.take(slice(_REFERENCE_ROWS)))
    return np.ma.filled(np.ma.median(first, axis=0), 0)
