"""How much each source column counts in a distance, by how it relates to the others.

Clusters show in several columns at once. An unrelated column would only split each of them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

_UNRELATED_WEIGHT = 0.5
_STRAY_WEIGHT = 0.02  # of an unrelated category; with more, its levels would become clusters
_RELATED = 0.1  # a column gets full weight if the others explain this share of its variance
_DEPENDENT = 0.02  # from this dependence on, a category does not count as unrelated
_SIGNIFICANCE = 0.002
_RIDGE = 0.1  # one-hot columns sum to one, so their covariance cannot be inverted as it is
_N_BINS, _BIN_WIDTH = 5, 0.9  # in standard deviations
_FEW_VALUES = 7  # a quantity with at most this many values is treated like a category
_MAX_WIDTH = 2_000  # the work grows with its square, and one column in so many matters little


def relevance(values: Sequence[NDArray], blocks: Sequence[NDArray]) -> NDArray:
    """A weight for each column, from its values and its encoded block. Gaps are NaN in both."""
    if sum(block.shape[1] for block in blocks) > _MAX_WIDTH:
        return np.ones(len(blocks))
    is_discrete = np.array([*map(_is_discrete, values, blocks)])
    explained = _explained_variance(blocks)
    dependence = _dependence([*map(_bins, values, blocks, is_discrete.tolist())])
    related = np.clip(np.maximum(explained, dependence / (_N_BINS - 1)) / _RELATED, 0, 1)
    weights = _UNRELATED_WEIGHT + (1 - _UNRELATED_WEIGHT) * related
    dependent = np.clip(dependence / _DEPENDENT, 0, 1)
    stray = is_discrete * (dependent.max() - dependent)  # if no columns are related, all count
    return weights + stray * (_STRAY_WEIGHT - weights)


def _is_discrete(values: NDArray, block: NDArray) -> bool:
    return block.shape[1] > 1 or len(np.unique(values[~np.isnan(values)])) <= _FEW_VALUES


def _explained_variance(blocks: Sequence[NDArray]) -> NDArray:
    """The share of each centred block's variance that the others explain, beyond chance."""
    encoded = np.nan_to_num(np.hstack(blocks), copy=False)
    n_rows, width = encoded.shape
    covariance = encoded.T @ encoded / n_rows
    precision = np.linalg.inv(covariance + _RIDGE * np.eye(width))
    edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
    explained = []
    for own in map(slice, edges, edges[1:]):
        # A diagonal block of the precision is the inverse of the residual covariance.
        left = np.trace(np.linalg.inv(precision[own, own])) - _RIDGE * (own.stop - own.start)
        total = np.trace(covariance[own, own])
        explained.append(1 - left / total if total else 0.0)
    return explained - (width - np.diff(edges)) / n_rows


def _bins(values: NDArray, block: NDArray, is_discrete: bool) -> NDArray:
    """One-hot bins for each row. A bin is a common level, or an interval of the encoded values.

    A missing cell is in no bin. Equal-width bins split fewer clusters than equal-count bins do.
    """
    if not is_discrete:
        values = np.clip(np.round(block[:, 0] / _BIN_WIDTH), -(_N_BINS // 2), _N_BINS // 2)
    levels, counts = np.unique_counts(values[~np.isnan(values)])
    return values[:, None] == levels[counts > counts.sum() / 400]


def _dependence(bins: Sequence[NDArray]) -> NDArray:
    """Each column's largest chi-squared statistic with another column, per row and above chance.

    Unlike a regression, this detects clusters that lie in a cross or a ring.
    """
    sizes = np.array([each.shape[1] for each in bins])
    if sizes.sum() > _MAX_WIDTH:
        return np.zeros(len(bins))
    flags = np.hstack(bins, dtype=np.float32)
    members = np.repeat(np.eye(len(bins)), sizes, axis=0)  # which column each bin belongs to
    observed = (flags.T @ flags).astype(np.float64)
    margins = observed @ members
    n_shared = np.maximum(members.T @ margins, 1)
    shares = margins / (members @ n_shared)
    expected = np.repeat(margins, sizes, axis=1) * np.repeat(shares, sizes, axis=1).T
    # The floor keeps two rare levels that meet once from passing for a dependence.
    statistic = members.T @ ((observed - expected) ** 2 / np.maximum(expected, 1)) @ members
    freedom = np.maximum(np.outer(sizes - 1, sizes - 1), 1)
    excess = (statistic - chdtri(freedom, _SIGNIFICANCE / len(bins))) / n_shared
    np.fill_diagonal(excess, 0)
    return excess.max(axis=1)
