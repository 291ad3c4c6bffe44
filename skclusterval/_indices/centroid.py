"""Indices that weigh the spread about centroids against the distances between them."""

import numpy as np

from .._data.metrics import check_metric
from .._data.options import check_order
from .._data.types import ColumnLike, MetricLike, MetricParams, TableLike
from .._partition import to_centroids
from .._partition.partition import Partition
from .evaluate import score
from .registry import index_of


def davies_bouldin_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    p: float = 2,
    q: float = 1,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
) -> float:
    """The Davies-Bouldin index. Lower is better.

    For two clusters, the sum of their scatters is divided by the distance between their centroids.
    A cluster's worst rival is the one with the largest such ratio. The index is the mean of these
    largest ratios. It is infinite if two clusters share a centroid.

    Only the Euclidean and cosine metrics have centroids. Under any other, and for precomputed
    distances, a cluster's centre is its medoid: the row with the smallest sum of distances to the
    others. Medoids are exact for up to 10,000 distinct rows and for precomputed distances. With
    more rows, a deterministic search approximates them. For Dask input, it uses 50,000 rows.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params
        As in `evaluate`.
    p : float, default=2
        The order of the Minkowski distance between centroids. It must be 2 with medoids.
    q : float, default=1
        The order of the mean that gives a cluster's scatter from the distances to its
        centre: 1 is their mean, 2 their root mean square.

    References
    ----------
    Davies and Bouldin (1979), "A cluster separation measure", IEEE TPAMI 1(2), 224-227.

    Examples
    --------
    >>> davies_bouldin_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.25
    """
    check_order("p", p)
    check_order("q", q)
    index = _davies_bouldin if (p, q) == (2, 1) else _davies_bouldin.with_options(p=p, q=q)
    if p != 2 and not check_metric(metric, metric_params).has_centroids:
        raise ValueError(
            f"p={p} is for centroids, and with metric={metric!r} Davies-Bouldin measures from "
            "medoids, which that metric sets apart. Leave p out."
        )
    return score(index, X, labels, sample_weight, noise, metric, metric_params)


@index_of(
    davies_bouldin_score,
    greater_is_better=False,
    value_range="0 to inf",
    cost="n",
    use="Round clusters; quick, and names each cluster's worst rival",
    takes_medoids=True,
)
def _davies_bouldin(partition: Partition, p: float = 2, q: float = 1) -> float:
    return partition.rivals(p, q).worst_ratio.sum() / partition.n_clusters


def calinski_harabasz_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The Calinski-Harabasz index. Higher is better.

    The variance between clusters over the variance within them, (B / (k - 1)) / (W / (n - k)).
    It is infinite if every row lies on its centroid.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Calinski and Harabasz (1974), "A dendrite method for cluster analysis", Communications in
    Statistics 3(1), 1-27.

    Examples
    --------
    >>> calinski_harabasz_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    32.0
    """
    return score(_calinski_harabasz, X, labels, sample_weight, noise, metric)


@index_of(
    calinski_harabasz_score,
    greater_is_better=True,
    value_range="0 to inf",
    cost="n",
    use="Round clusters of similar spread, as k-means assumes",
)
def _calinski_harabasz(partition: Partition) -> float:
    k = partition.n_clusters
    between = partition.between_sum_of_squares / (k - 1)
    return between / (partition.within_sum_of_squares / (partition.size - k))


def wemmert_gancarski_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The Wemmert-Gancarski index. Higher is better.

    Each row's distance to its centroid is divided by that to the nearest other centroid. A cluster
    scores 1 minus its mean ratio, but at least 0. The index is their mean, weighted by size.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Desgraupes (2017), "Clustering indices", the vignette of the R package clusterCrit.

    Examples
    --------
    >>> wemmert_gancarski_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.873...
    """
    return score(_wemmert_gancarski, X, labels, sample_weight, noise, metric)


@index_of(
    wemmert_gancarski_score,
    greater_is_better=True,
    value_range="0 to 1",
    cost="n k",
    use="Round clusters of unequal size; judges every row",
)
def _wemmert_gancarski(partition: Partition) -> float:
    _, ratio_sums = partition.shared(to_centroids.nearest_centroid_sums)
    return partition.mean_over_rows(np.maximum(0, 1 - ratio_sums / partition.sizes))


def pbm_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The PBM index. Higher is better.

    The square of (E_1 / E_k) D / k. E_1 sums the rows' distances to the overall mean, and E_k those
    to their own centroid. D is the largest distance between centroids.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Pakhira, Bandyopadhyay and Maulik (2004), "Validity index for crisp and fuzzy clusters",
    Pattern Recognition 37(3), 487-501.

    Examples
    --------
    >>> pbm_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    64.0
    """
    return score(_pbm, X, labels, sample_weight, noise, metric)


@index_of(
    pbm_score,
    greater_is_better=True,
    value_range="0 to inf",
    cost="n",
    use="Round clusters; leans towards few",
)
def _pbm(partition: Partition) -> float:
    gain = partition.whole.scatter()[0] / partition.mean_over_rows(partition.scatter())
    return (gain * partition.rivals().farthest * partition.unit / partition.n_clusters) ** 2


def xie_beni_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The Xie-Beni index, which for hard labels is also Ray and Turi's. Lower is better.

    The mean squared distance of the rows to their centroid, divided by the smallest squared
    distance between two centroids.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Xie and Beni (1991), "A validity measure for fuzzy clustering", IEEE TPAMI 13(8), 841-847.

    Examples
    --------
    >>> xie_beni_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.015625
    """
    return score(_xie_beni, X, labels, sample_weight, noise, metric)


@index_of(
    xie_beni_score,
    greater_is_better=False,
    value_range="0 to inf",
    cost="n",
    use="Punishes the one closest pair of clusters",
)
def _xie_beni(partition: Partition) -> float:
    return partition.within_sum_of_squares / partition.size / partition.rivals().nearest.min() ** 2
