"""A category becomes centred one-hot columns, one for each common level."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from .._data.columns import TableColumn, level_counts

# The largest distance between two levels. At variance 1, the means of the two halves of a normal
# distribution lie 1.6 apart, and the levels of a balanced binary column lie 2 apart.
_LEVEL_DISTANCE = 1.7
_COMMON_SHARE = 0.005  # a rarer level cannot mark a segment; this also bounds the output's width


class CategoryEncoding(TypedDict):
    """The coordinates of each level of a category."""

    levels: tuple[object, ...]  # the common ones
    points: NDArray  # a row for each of those, and one for any other level


def target_variance(counts: NDArray) -> float:
    """1, or less where so few rows differ that a variance of 1 would make outliers of them."""
    share_of_unequal_pairs = 1 - np.square(counts / counts.sum()).sum()
    return min(1.0, _LEVEL_DISTANCE**2 * share_of_unequal_pairs / 2)


def is_common(counts: NDArray) -> NDArray:
    """Which levels are frequent enough to get their own coordinates."""
    return counts >= (1 if np.count_nonzero(counts) == 2 else max(2, _COMMON_SHARE * counts.sum()))


def fit_category(column: TableColumn) -> CategoryEncoding:
    """The encoding of a column that has two levels or more, and a common one among them."""
    counts = level_counts(column)
    common = is_common(counts)
    n_common, n_other = common.sum(), counts[~common].sum()
    points = np.eye(n_common + 1, n_common)
    if n_common == 2 and not n_other:  # a binary category needs only one column
        points = np.array([[-1], [1], [0]]) / np.sqrt(2)
    scaler = StandardScaler().fit(points, sample_weight=np.append(counts[common], n_other))
    scale = min(np.sqrt(target_variance(counts) / scaler.var_.sum()), _LEVEL_DISTANCE / np.sqrt(2))
    return CategoryEncoding(
        levels=tuple(column.levels[position] for position in np.flatnonzero(common)),
        points=scale * (points - scaler.mean_),
    )


def encode_category(codes: NDArray, encoding: CategoryEncoding) -> NDArray:
    """Each code's point. Rare levels and new ones share one, and a missing cell is NaN."""
    n_common = len(encoding["levels"])
    points = np.pad(encoding["points"][: n_common + 1], ((0, 1), (0, 0)), constant_values=np.nan)
    return points.take(np.fmin(np.minimum(codes, n_common), n_common + 1).astype(np.intp), axis=0)


def output_suffixes(encoding: CategoryEncoding) -> list[str]:
    """What follows the source column's name in the name of each output."""
    return [f"_{level}" for level in encoding["levels"][-encoding["points"].shape[1] :]]
