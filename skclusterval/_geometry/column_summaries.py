"""Weighted means and medians of columns by group. Rows in no group must have no weight."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import cluster_sums, column_scatter, group_rows, is_dense, to_dense
from .._data.types import RowBlock

_ONE_DEVIATION = (0.16, 0.84)  # a normal distribution's quantiles, to either side of its mean


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def group_means(
    matrix: RowBlock, codes: NDArray, weights: NDArray, n_groups: int
) -> tuple[NDArray, NDArray]:
    """Of the known cells, per group and over all; and the columns' standard deviations."""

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
    """Per group and over all; and standard deviations that a long tail does not inflate."""
    columns = np.ascontiguousarray(matrix.T)
    groups = group_rows(codes, n_groups)
    medians = [
        next(_quantiles(columns.take(rows, axis=1), weights[rows], [0.5])) for rows in groups
    ]
    whole, low, high = _quantiles(columns, weights, [0.5, *_ONE_DEVIATION])
    return np.array([*medians, whole]), (high - low) / 2


def _quantiles(columns: NDArray, weights: NDArray, shares: Sequence[float]) -> Iterator[NDArray]:
    """Of each line's known values, as if each were repeated by its weight."""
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
