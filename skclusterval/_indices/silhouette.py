"""The silhouette, per row and on average, and the simplified silhouette."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._data.options import check_choice
from .._data.types import ColumnLike, MetricLike, MetricParams, RandomStateLike, TableLike
from .._geometry.pairs import MAX_ALL_PAIRS_ROWS
from .._partition import mean_squares, to_centroids
from .._partition.batch import Batch, Needs
from .._partition.partition import Partition
from .evaluate import check_inputs, score
from .measure import check_inputs_suit
from .registry import index_of, register


def silhouette_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    average: str = "samples",
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """The mean silhouette. Higher is better.

    A row's silhouette is (b - a) / max(a, b), where a is its mean distance to the other rows of
    its cluster and b that to the rows of the nearest other cluster. A row alone in its cluster
    scores 0.

    Under the "cosine" and "sqeuclidean" metrics it takes linear time, and always uses all rows.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.
    average : {"samples", "clusters"}, default="samples"
        Whether every row or every cluster counts equally.

    References
    ----------
    Rousseeuw (1987), "Silhouettes: a graphical aid to the interpretation and validation of
    cluster analysis", Journal of Computational and Applied Mathematics 20, 53-65.

    Examples
    --------
    >>> silhouette_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.746031746...
    """
    check_choice("average", average, ("samples", "clusters"))
    index = _silhouette if average == "samples" else _CLUSTER_MEAN
    return score(
        index, X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
    )


def silhouette_samples(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
) -> NDArray[np.float64]:
    """The silhouette of each row, as `silhouette_score` defines it.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params
        As in `evaluate`.

    Returns
    -------
    ndarray of shape (n_samples,)
        Noise rows and rows of zero weight have no silhouette, and get NaN. The other rows'
        values carry no noise penalty. Dask rows, which need the "cosine" or "sqeuclidean"
        metric, give a Dask array.

    Examples
    --------
    >>> silhouette_samples([[0], [1], [4], [5], [40]], [0, 0, 1, 1, -1]).round(2)
    array([0.78, 0.71, 0.71, 0.78,  nan])
    """
    inputs = check_inputs([_silhouette], X, [labels], sample_weight, noise, metric, metric_params)
    check_inputs_suit([_silhouette], inputs[0].rows, sampling=None)
    batch = Batch(*inputs, _silhouette.for_metric(inputs[0].metric).needs)
    if batch.needs == Needs.MEANS:
        return mean_squares.row_silhouettes(batch)
    partition = Partition(batch)
    return np.where(partition.row_weights > 0, partition.silhouettes, np.nan)


def _linear_sums(partition: Partition) -> NDArray:
    return partition.shared(mean_squares.silhouette_sums)


@index_of(
    silhouette_score,
    needs=Needs.SUMS,
    greater_is_better=True,
    value_range="-1 to 1",
    cost="n²",
    use="Compact clusters in any metric; the best single guide to k",
    max_rows=MAX_ALL_PAIRS_ROWS,
    linear_formula=lambda partition: _linear_sums(partition).sum() / partition.size,
)
def _silhouette(partition: Partition) -> float:
    return partition.sum_by_cluster(partition.silhouettes).sum() / partition.size


def _cluster_mean(partition: Partition) -> float:
    return (partition.sum_by_cluster(partition.silhouettes) / partition.sizes).mean()


_CLUSTER_MEAN = register(
    replace(
        _silhouette,
        name="silhouette_cluster_mean",
        formula=_cluster_mean,
        linear_formula=lambda partition: (_linear_sums(partition) / partition.sizes).mean(),
        variant_options={"average": "clusters"},
    )
)


def simplified_silhouette_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: str = "euclidean",
) -> float:
    """The silhouette with distances to centroids in place of mean distances. Higher is better.

    It takes linear time. A row alone in its cluster scores 0.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric
        As in `evaluate`.

    References
    ----------
    Hruschka, de Castro and Campello (2004), "Evolutionary algorithms for clustering
    gene-expression data", IEEE ICDM, 403-406.

    Examples
    --------
    >>> simplified_silhouette_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.873...
    """
    return score(_simplified_silhouette, X, labels, sample_weight, noise, metric)


@index_of(
    simplified_silhouette_score,
    greater_is_better=True,
    value_range="-1 to 1",
    cost="n k",
    use="In place of the silhouette on large data",
)
def _simplified_silhouette(partition: Partition) -> float:
    width_sums, _ = partition.shared(to_centroids.nearest_centroid_sums)
    return width_sums[~partition.is_singleton].sum() / partition.size
