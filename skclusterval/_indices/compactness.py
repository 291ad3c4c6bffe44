"""Indices built on the variances within clusters."""

import numpy as np

from .._data.types import ColumnLike, TableLike
from .._partition import moments, to_centroids
from .._partition.batch import Batch
from .._partition.partition import Partition
from .evaluate import score
from .registry import index_of


def wcss_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The within-cluster sum of squares, k-means' inertia. Lower is better.

    It falls with every further cluster, so a search takes the knee of its curve.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Thorndike (1953), "Who belongs in the family?", Psychometrika 18(4), 267-276.

    Examples
    --------
    >>> wcss_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    1.0
    """
    return score(_wcss, X, labels, sample_weight, noise, metric)


@index_of(
    wcss_score,
    greater_is_better=False,
    value_range="0 to inf",
    cost="n",
    use="The elbow method",
    min_clusters=1,
    has_knee=True,
)
def _wcss(partition: Partition) -> float:
    return partition.within_sum_of_squares * partition.unit * partition.unit


def ball_hall_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The Ball-Hall index. Lower is better.

    The mean over clusters of the mean squared distance to the centroid. It tends to fall with
    every further cluster, so a search takes the knee of its curve.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Ball and Hall (1965), "ISODATA, a novel method of data analysis and pattern classification",
    Stanford Research Institute.

    Examples
    --------
    >>> ball_hall_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.25
    """
    return score(_ball_hall, X, labels, sample_weight, noise, metric)


@index_of(
    ball_hall_score,
    greater_is_better=False,
    value_range="0 to inf",
    cost="n",
    use="The elbow method, with small clusters counting equally",
    min_clusters=1,
    has_knee=True,
)
def _ball_hall(partition: Partition) -> float:
    return (partition.sum_of_squares / partition.sizes).mean() * partition.unit * partition.unit


def banfeld_raftery_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The Banfeld-Raftery index. Lower is better.

    The sum over clusters of size times the log of the mean squared distance to the centroid.
    It is minus infinity if a cluster has no spread, as a single row has none; in a search,
    rule those out with ``min_cluster_size``.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Banfield and Raftery (1993), "Model-based Gaussian and non-Gaussian clustering", Biometrics
    49(3), 803-821.

    Examples
    --------
    >>> banfeld_raftery_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    -5.545...
    """
    return score(_banfeld_raftery, X, labels, sample_weight, noise, metric)


@index_of(
    banfeld_raftery_score,
    greater_is_better=False,
    value_range="-inf to inf",
    cost="n",
    use="Round clusters of unequal spread, at one k",
    min_clusters=1,
)
def _banfeld_raftery(partition: Partition) -> float:
    log_variances = np.log(partition.sum_of_squares / partition.sizes) + 2 * np.log(partition.unit)
    return (partition.sizes * log_variances).sum()


def s_dbw_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The S_Dbw index. Lower is better.

    The sum of two terms. The first is the clusters' variance relative to that of the data. The
    second is a mean over pairs of clusters: the density midway between their centroids, divided by
    that at the denser centroid. A density counts both clusters' rows within one radius. If all
    three densities are zero, as is common with many columns, the pair adds 0.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Halkidi and Vazirgiannis (2001), "Clustering validity assessment: finding the optimal
    partitioning of a data set", IEEE ICDM, 187-194.

    Examples
    --------
    >>> s_dbw_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.0588...
    """
    return score(_s_dbw, X, labels, sample_weight, noise, metric)


@index_of(
    s_dbw_score,
    greater_is_better=False,
    value_range="0 to inf",
    cost="n k",
    use="Few columns; looks for empty space between clusters",
)
def _s_dbw(partition: Partition) -> float:
    k = partition.n_clusters
    total_variance = partition.whole.shared(moments.variance_norms)[0]
    scattering = partition.shared(moments.variance_norms).mean() / total_variance

    at_centroids, at_midpoints = partition.shared(
        to_centroids.densities, _density_radii(partition.batch)
    )
    at_centroid = at_centroids + at_centroids.diagonal()
    midway = at_midpoints + at_midpoints.T
    np.fill_diagonal(midway, 0)
    ratios = np.where(midway > 0, midway / np.maximum(at_centroid, at_centroid.T), 0)
    return scattering + ratios.sum() / (k * (k - 1))


def _density_radii(batch: Batch) -> tuple[float, ...]:
    return tuple(np.sqrt(each.sum()) / len(each) for each in batch.compute(moments.variance_norms))
