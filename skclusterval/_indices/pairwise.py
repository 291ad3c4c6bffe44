"""Indices that compare the distances within clusters with those between them."""

from bisect import bisect_left

import numpy as np

from .._data.types import ColumnLike, MetricLike, MetricParams, RandomStateLike, TableLike
from .._geometry.pairs import MAX_ALL_PAIRS_ROWS
from .._geometry.ranks import MAX_HELD_ROWS, SortedDistances
from .._partition.batch import Needs
from .._partition.partition import PairTotals, Partition
from .evaluate import score
from .registry import index_of


def mcclain_rao_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """The McClain-Rao index. Lower is better.

    The mean distance within clusters, divided by the mean distance between them.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.

    References
    ----------
    McClain and Rao (1975), "CLUSTISZ: a program to test for the quality of clustering of a set of
    objects", Journal of Marketing Research 12(4), 456-460.

    Examples
    --------
    >>> mcclain_rao_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.25
    """
    return score(
        _mcclain_rao,
        X,
        labels,
        sample_weight,
        noise,
        metric,
        metric_params,
        sample_size,
        random_state,
    )


@index_of(
    mcclain_rao_score,
    needs=Needs.SUMS,
    greater_is_better=False,
    value_range="0 to inf",
    cost="n²",
    use="Comparing methods at one k; falls as k grows",
    linear_formula=lambda partition: _ratio_of_means(partition.mean_square_totals),
    max_rows=MAX_ALL_PAIRS_ROWS,
)
def _mcclain_rao(partition: Partition) -> float:
    return _ratio_of_means(partition.pair_totals)


def _ratio_of_means(totals: PairTotals) -> float:
    return (totals.within / totals.n_within) / (totals.between / totals.n_between)


def point_biserial_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """The point-biserial index. Higher is better.

    The correlation, over all pairs of rows, between their distance and being in different clusters.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.

    References
    ----------
    Milligan (1981), "A Monte Carlo study of thirty internal criterion measures for cluster
    analysis", Psychometrika 46(2), 187-199.

    Examples
    --------
    >>> point_biserial_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.925...
    """
    return score(
        _point_biserial,
        X,
        labels,
        sample_weight,
        noise,
        metric,
        metric_params,
        sample_size,
        random_state,
    )


@index_of(
    point_biserial_score,
    needs=Needs.SUMS | Needs.SQUARES,
    greater_is_better=True,
    value_range="-1 to 1",
    cost="n²",
    use="How well the labels summarise the distances",
    max_rows=MAX_ALL_PAIRS_ROWS,
)
def _point_biserial(partition: Partition) -> float:
    n_within, n_between, within, between = partition.pair_totals
    n_pairs = n_within + n_between
    mean_square = partition.pair_sums.squares / n_pairs
    variance = mean_square - ((within + between) / n_pairs) ** 2
    if variance <= 1e-14 * mean_square:  # all distances are equal, but for rounding
        return np.nan
    contrast = between / n_between - within / n_within
    return contrast * np.sqrt(n_within / n_pairs) * np.sqrt(n_between / n_pairs / variance)


def c_index_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """The C-index. Lower is better.

    The sum of the distances within clusters, rescaled so that 0 is the smallest and 1 the largest
    sum of that many distances. All distances are held in memory, so it takes at most 20,000 rows.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.

    References
    ----------
    Hubert and Levin (1976), "A general statistical framework for assessing categorical
    clustering in free recall", Psychological Bulletin 83(6), 1072-1080.

    Examples
    --------
    >>> c_index_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.0
    """
    return score(
        _c_index, X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
    )


@index_of(
    c_index_score,
    needs=Needs.OTHER_PAIRS,
    greater_is_better=False,
    value_range="0 to 1",
    cost="n² log n, holds n²",
    use="Whether clusters hold the shortest distances",
    max_rows=MAX_HELD_ROWS,
)
def _c_index(partition: Partition) -> float:
    within, between, _ = partition.sorted_distances
    above_smallest = _gain_from_swaps(within, between)
    return np.divide(above_smallest, above_smallest + _gain_from_swaps(between, within))


def _gain_from_swaps(long: SortedDistances, short: SortedDistances) -> float:
    """How much the sum of `long` falls if it swaps pairs with `short` for as long as that helps."""

    def as_float(bits: int) -> float:
        return float(np.int64(bits).view(np.float64))

    def is_past_last_swap(bits: int) -> bool:
        limit = as_float(bits)
        return bool(short.count_below(limit, "right") >= long.count_above(limit))

    # Positive floats are ordered as their bits are, so this bisects over all of them.
    pivot = as_float(
        bisect_left(range(np.float64(np.inf).view(np.int64)), True, key=is_past_last_swap)
    )
    given = sum((weights * np.maximum(d - pivot, 0)).sum() for d, weights in long.chunks())
    taken = sum((weights * np.maximum(pivot - d, 0)).sum() for d, weights in short.chunks())
    return given + taken


def baker_hubert_gamma_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """Baker and Hubert's gamma. Higher is better.

    Every distance within a cluster is compared with every distance between clusters. Gamma is
    (shorter - longer) / (shorter + longer), which counts how often the first is shorter or longer.
    Ties are ignored. All distances are held in memory, so it takes at most 20,000 rows.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.

    References
    ----------
    Baker and Hubert (1975), "Measuring the power of hierarchical cluster analysis", Journal of
    the American Statistical Association 70(349), 31-38.

    Examples
    --------
    >>> baker_hubert_gamma_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    1.0
    """
    return score(
        _baker_hubert_gamma,
        X,
        labels,
        sample_weight,
        noise,
        metric,
        metric_params,
        sample_size,
        random_state,
    )


@index_of(
    baker_hubert_gamma_score,
    needs=Needs.OTHER_PAIRS,
    greater_is_better=True,
    value_range="-1 to 1",
    cost="n² log n, holds n²",
    use="Dissimilarities of which only the order is trusted",
    max_rows=MAX_HELD_ROWS,
)
def _baker_hubert_gamma(partition: Partition) -> float:
    within, between, tie = partition.sorted_distances
    concordant = discordant = np.float64(0)
    for distances, weights in within.chunks():
        longer = between.count_above(distances * (1 + tie))
        concordant += (weights * longer).sum()
        discordant += (weights * between.count_below(distances * (1 - tie))).sum()
    return (concordant - discordant) / (concordant + discordant)
