"""Check user input, compute indices, and warn of undefined values."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.metrics import check_metric
from .._data.types import ColumnLike, MetricLike, MetricParams, RandomStateLike, TableLike
from .measure import Sampling, check_metric_suits, find_obstacle, measure
from .registry import DEFAULT_INDICES, Index, get_index


def evaluate(
    X: TableLike,
    labels: ColumnLike,
    indices: str | Iterable[str] | None = None,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> dict[str, float]:
    """Compute several indices of one labelling. Work that they have in common is done once.

    Every ``<name>_score`` function takes its data and options as described here.

    Parameters
    ----------
    X : array, data frame, sparse matrix or Dask collection of shape (n_samples, n_features)
        The rows, or their distance matrix with ``metric="precomputed"``.
    labels : array-like of shape (n_samples,)
        Each row's cluster, of any type. Negative numbers mark noise.
    indices : str or list of str, optional
        Names from `get_index_names`. By default Davies-Bouldin, Calinski-Harabasz, the
        silhouette and Dunn.
    sample_weight : array-like of shape (n_samples,), optional
        How many times each row occurs. Weights that average less than 1 are proportions, and
        are scaled to average 1.
    noise : {"penalize", "ignore", "cluster"}, default="penalize"
        "penalize" leaves noise rows out and worsens the score by their share, "ignore" only
        leaves them out, and "cluster" treats each negative label as a cluster.
    metric : str or callable, default="euclidean"
        Pairwise indices take any metric of `sklearn.metrics.pairwise_distances`, "gower" for a
        mixed table, or "precomputed". Centroid indices take "euclidean" or "cosine". For "cosine",
        they scale rows to length 1 and measure Euclidean distances. Davies-Bouldin takes the other
        metrics too, and then measures from medoids.
    metric_params : dict, optional
        Keyword arguments of the metric, such as ``{"p": 3}`` for "minkowski".
    sample_size : int, optional
        Estimate pairwise indices from about this many rows, drawn within each cluster and
        reweighted. Indices that take linear time always use all rows.
    random_state : int, RandomState or None
        Controls which rows `sample_size` draws. Pass an int for reproducible results.

    Returns
    -------
    dict
        Each index's value as published, never negated. An undefined value is NaN, with a warning.

    Examples
    --------
    >>> evaluate([[0], [1], [4], [5]], [0, 0, 1, 1])
    {'davies_bouldin': 0.25, 'calinski_harabasz': 32.0, 'silhouette': 0.746..., 'dunn': 3.0}
    """
    chosen, sampling = _get_indices(indices), Sampling.of(sample_size, random_state)
    values = _score(chosen, X, [labels], sample_weight, noise, metric, metric_params, sampling)
    return {index.name: row[0] for index, row in zip(chosen, values)}


def evaluate_many(
    X: TableLike,
    labelings: Iterable[ColumnLike],
    indices: str | Iterable[str] | None = None,
    *,
    sample_weight: ColumnLike = None,
    noise: str = "penalize",
    metric: MetricLike = "euclidean",
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> dict[str, NDArray[np.float64]]:
    """Indices of several labellings of the same rows. Each distance is computed once for all.

    The other parameters are those of `evaluate`.

    Parameters
    ----------
    labelings : list of array-like, or array of shape (n_labelings, n_samples)
        The labellings. Each column of a data frame, or each value of a dict, is one labelling.

    Returns
    -------
    dict
        For each index, an array with one value per labelling.

    Examples
    --------
    >>> evaluate_many([[0], [1], [4], [5]], [[0, 0, 1, 1], [0, 1, 1, 1]], "dunn")
    {'dunn': array([3.  , 0.25])}
    """
    chosen, sampling = _get_indices(indices), Sampling.of(sample_size, random_state)
    columns = list_labelings(labelings)
    values = _score(chosen, X, columns, sample_weight, noise, metric, metric_params, sampling)
    return {index.name: np.array(row) for index, row in zip(chosen, values)}


def score(
    index: Index,
    X: TableLike,
    labels: ColumnLike,
    sample_weight: ColumnLike,
    noise: str,
    metric: MetricLike,
    metric_params: MetricParams = None,
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
) -> float:
    """The body of every ``<name>_score`` function."""
    sampling = Sampling.of(sample_size, random_state)
    return _score([index], X, [labels], sample_weight, noise, metric, metric_params, sampling)[0][0]


def check_inputs(
    indices: Sequence[Index],
    X: TableLike,
    labelings: Sequence[ColumnLike],
    sample_weight: ColumnLike,
    noise: str,
    metric: MetricLike,
    metric_params: MetricParams,
) -> tuple[Dataset, list[Labeling]]:
    """The checked data and labellings. Raises for a labelling that no index can judge."""
    checked_metric = check_metric(metric, metric_params)
    check_metric_suits(indices, checked_metric)
    data = Dataset.of(X, sample_weight, checked_metric)
    encoded = data.encode(labelings, noise)
    for position, labeling in enumerate(encoded):
        obstacles = [find_obstacle(index, labeling) for index in indices]
        if all(obstacles):
            where = f"In labelings[{position}]: " if len(encoded) > 1 else ""
            raise ValueError(f"{where}{obstacles[0]}")
    return data.without_left_out(encoded), encoded


def _score(
    indices: Sequence[Index],
    X: TableLike,
    labelings: Sequence[ColumnLike],
    sample_weight: ColumnLike,
    noise: str,
    metric: MetricLike,
    metric_params: MetricParams,
    sampling: Sampling | None,
) -> list[list[float]]:
    inputs = check_inputs(indices, X, labelings, sample_weight, noise, metric, metric_params)
    scores = measure(indices, *inputs, sampling)
    for row in scores:
        for problem in {each.problem for each in row if each.problem}:
            warnings.warn(problem, UndefinedMetricWarning, stacklevel=4)
    return [[each.value for each in row] for row in scores]


def _get_indices(names: str | Iterable[str] | None) -> list[Index]:
    names = DEFAULT_INDICES if names is None else [names] if isinstance(names, str) else names
    indices = [get_index(name) for name in names]
    if not indices:
        raise ValueError("indices is empty. Name at least one from get_index_names().")
    return indices


def list_labelings(labelings: TableLike) -> list[ColumnLike]:
    """The labellings in a list, a 2D array, a data frame or a dict."""
    if hasattr(labelings, "columns"):
        return [labelings[name] for name in getattr(labelings, "column_names", labelings.columns)]
    columns = list(labelings.values() if isinstance(labelings, Mapping) else labelings)
    if not columns or np.isscalar(columns[0]):
        raise ValueError("labelings must list one or more labellings. For just one, use evaluate.")
    return columns
