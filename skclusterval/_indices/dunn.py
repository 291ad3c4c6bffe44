"""Dunn's index and its generalisations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .._data.options import check_choice
from .._data.types import ColumnLike, MetricLike, MetricParams, RandomStateLike, TableLike
from .._partition import mean_squares, to_centroids
from .._partition.batch import Needs
from .._partition.partition import Partition
from .evaluate import score
from .registry import index_of, register


def dunn_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    separation: str = "single",
    diameter: str = "complete",
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """Dunn's index: the smallest separation over the largest diameter. Higher is better.

    Each variant also has a name: ``"gdi"``, then the positions of its separation and its diameter
    in the lists below. For example, ``"gdi32"`` is average separation over average diameter.
    A sample misses extreme pairs, so ``sample_size`` overestimates the classic index.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.
    separation : {"single", "complete", "average", "centroid", "to_centroid"}, default="single"
        Between two clusters: the closest pair, the farthest pair, the mean over pairs, the
        distance between centroids, or the mean distance of their rows to the other's centroid.
    diameter : {"complete", "average", "centroid"}, default="complete"
        Of one cluster: the farthest pair, the mean over distinct pairs, or twice the mean
        distance to the centroid.

    References
    ----------
    Dunn (1974), "Well-separated clusters and optimal fuzzy partitions", Journal of Cybernetics
    4(1), 95-104. Bezdek and Pal (1998), "Some new indexes of cluster validity", IEEE
    Transactions on Systems, Man, and Cybernetics B 28(3), 301-315.

    Examples
    --------
    >>> dunn_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    3.0
    """
    check_choice("separation", separation, _SEPARATIONS)
    check_choice("diameter", diameter, _DIAMETERS)
    index = replace(_VARIANTS[separation, diameter], name="dunn")
    return score(
        index, X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
    )


def _separation_to_centroid(partition: Partition) -> float:
    sums = partition.shared(to_centroids.distances_to_centroids)
    means = (sums + sums.T) / np.add.outer(partition.sizes, partition.sizes)
    np.fill_diagonal(means, np.inf)
    return means.min()


def _average_diameter(partition: Partition) -> float:
    companions = partition.mean_by_cluster(partition.companions)
    sums = partition.mean_by_cluster(partition.pair_sums.own)
    return (sums / companions)[companions > 0].max(initial=0)


def _linear_averages(partition: Partition) -> float:
    """Average separation over average diameter."""
    spreads = partition.shared(mean_squares.variances)
    companions = partition.shared(mean_squares.mean_companions)
    diameter = (2 * spreads * (partition.sizes / companions))[companions > 0].max(initial=0)
    return np.divide(mean_squares.smallest_mean_between(partition.centroids, spreads), diameter)


_Term = tuple[Callable[[Partition], float], Needs]
_SEPARATIONS: dict[str, _Term] = {
    "single": (lambda partition: partition.smallest_gap, Needs.EXTREMES),
    "complete": (lambda partition: partition.smallest_linkages[0], Needs.OTHER_PAIRS),
    "average": (lambda partition: partition.smallest_linkages[1], Needs.OTHER_PAIRS),
    "centroid": (lambda partition: partition.rivals().nearest.min(), Needs.CENTROIDS),
    "to_centroid": (_separation_to_centroid, Needs.CENTROIDS),
}
_DIAMETERS: dict[str, _Term] = {
    "complete": (lambda partition: partition.largest_diameter, Needs.EXTREMES),
    "average": (_average_diameter, Needs.SUMS),
    "centroid": (lambda partition: 2 * partition.scatter().max(), Needs.CENTROIDS),
}


@index_of(
    dunn_score,
    needs=Needs.EXTREMES,
    greater_is_better=True,
    value_range="0 to inf",
    cost="n to n²",
    use="Clusters with clear gaps; one stray row can sink it",
)
def _dunn(partition: Partition, separation: str = "single", diameter: str = "complete") -> float:
    return np.divide(_SEPARATIONS[separation][0](partition), _DIAMETERS[diameter][0](partition))


_VARIANTS = {
    (separation, diameter): register(
        replace(
            _dunn,
            name=f"gdi{s}{d}",
            formula=partial(_dunn.formula, separation=separation, diameter=diameter),
            needs=_SEPARATIONS[separation][1] | _DIAMETERS[diameter][1],
            variant_options={"separation": separation, "diameter": diameter},
            linear_formula=_linear_averages if separation == diameter == "average" else None,
        )
    )
    for s, separation in enumerate(_SEPARATIONS, start=1)
    for d, diameter in enumerate(_DIAMETERS, start=1)
}
