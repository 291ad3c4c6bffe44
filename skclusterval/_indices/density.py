"""Indices for clusters that are not round."""

import numpy as np

from .._data.options import check_count
from .._data.types import ColumnLike, MetricLike, MetricParams, RandomStateLike, TableLike
from .._geometry.pairs import MAX_ALL_PAIRS_ROWS
from .._partition import pairwise
from .._partition.batch import Needs
from .._partition.partition import Partition
from .._partition.to_centroids import silhouette_widths
from .evaluate import score
from .registry import index_of


def dbcv_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    n_features: int | None = None,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """Density-based clustering validation (DBCV). Higher is better.

    Each cluster gets a minimum spanning tree of mutual reachability distances. The tree's longest
    inner edge is compared with the shortest edge to another cluster. Ties are broken by plain
    distance and then by density, so the order of the rows does not matter. Duplicate rows count as
    one row of greater weight, and a row alone in its cluster scores 0.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.
    n_features : int, optional
        The dimension in the paper's density estimate. By default the number of columns of X;
        required with ``metric="precomputed"``.

    References
    ----------
    Moulavi, Jaskowiak, Campello, Zimek and Sander (2014), "Density-based clustering validation",
    SIAM International Conference on Data Mining, 839-847.

    Examples
    --------
    >>> dbcv_score([[0], [1], [4], [5]], [0, 0, 1, 1])
    0.666...
    """
    if n_features is not None:
        check_count("n_features", n_features, minimum=1)
    index = _dbcv.with_options(n_features=n_features)
    return score(
        index, X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
    )


@index_of(
    dbcv_score,
    needs=Needs.OTHER_PAIRS,
    greater_is_better=True,
    value_range="-1 to 1",
    cost="n²",
    use="Any shape with density gaps; tuning DBSCAN and HDBSCAN",
    max_rows=MAX_ALL_PAIRS_ROWS,
)
def _dbcv(partition: Partition, n_features: int | None = None) -> float:
    rows = partition.batch.rows
    if n_features is None and rows.metric.is_precomputed:
        raise ValueError(
            "dbcv needs the dimension of the data, which precomputed distances do not tell. "
            "Pass n_features to dbcv_score, or to make_cluster_scorer(dbcv_score, ...)."
        )
    sparseness, separation = partition.density_bounds(n_features or rows.shape[1])
    validities = silhouette_widths(sparseness, separation)
    return partition.mean_over_rows(np.where(partition.is_singleton, 0, validities))


def neighbor_agreement_score(
    X: TableLike,
    labels: ColumnLike,
    *,
    n_neighbors: int = 10,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """The mean share of each row's nearest neighbours that lie in its cluster. Higher is better.

    Rows that tie for the last neighbour count in part. With ``sample_size``, a sampled row counts
    as all the rows that it represents, so the neighbourhoods are no finer than the sample.

    Parameters
    ----------
    X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
        As in `evaluate`.
    n_neighbors : int, default=10
        The number of neighbours of each row. If there are fewer other rows, all are used.

    References
    ----------
    After the connectivity of Handl and Knowles (2007), "An evolutionary approach to
    multiobjective clustering", IEEE Transactions on Evolutionary Computation 11(1), 56-76.

    Examples
    --------
    >>> neighbor_agreement_score([[0], [1], [4], [5]], [0, 0, 1, 1], n_neighbors=2)
    0.5
    """
    check_count("n_neighbors", n_neighbors, minimum=1)
    index = _neighbor_agreement.with_options(n_neighbors=n_neighbors)
    return score(
        index, X, labels, sample_weight, noise, metric, metric_params, sample_size, random_state
    )


@index_of(
    neighbor_agreement_score,
    needs=Needs.OTHER_PAIRS,
    greater_is_better=True,
    value_range="0 to 1",
    cost="n log n to n²",
    use="Any shape, at one k: are the cuts clean?",
)
def _neighbor_agreement(partition: Partition, n_neighbors: int = 10) -> float:
    shares = partition.shared(pairwise.neighbor_shares, n_neighbors)
    return partition.sum_by_cluster(shares).sum() / partition.size
