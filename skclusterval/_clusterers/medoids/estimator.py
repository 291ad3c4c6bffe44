"""The k-medoids estimator, and its fits for many k, which share their distances."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.blocks import spans
from ..._data.dataset import Dataset
from ..._data.labels import smallest_integer_type
from ..._data.lazy import require_in_memory
from ..._data.metrics import Metric
from ..._data.options import check_count, draw_seed
from ..._data.rows import Rows
from ..._data.types import (
    ColumnLike,
    MetricLike,
    MetricParams,
    RandomStateLike,
    RowBlock,
    TableLike,
)
from ..._data.weights import check_weights, weight_unit
from ..._geometry.copies import find_copies
from ..._geometry.pairs import Pairs, distances_to
from ..._pool import Pool
from ..._saving import Saved
from ..._threads import single_threaded_blas
from ..candidate import Candidate
from .search import MAX_K, choose_medoids

_STRIP_CELLS = 2**22


class KMedoids(Saved, ClusterMixin, BaseEstimator):
    """k-medoids clustering: choose k rows so that the sum of distances to the nearest is small.

    It works with any metric and needs no distance matrix. With more than 5,000 distinct rows, or
    2,000 for a callable metric, the medoids come from a sample. The fitted model stores the medoid
    rows, and the category levels of a mixed table, because `predict` needs them.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids; at most 1,000.
    metric : str or callable, default="euclidean"
        Any metric that the indices take, such as "gower" or "precomputed".
    metric_params : dict, optional
        The metric's options. For "gower", those of `gower_distances`.
    random_state : int, RandomState or None
        Seeds the sample and the starts. Pass an int for reproducible results.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position in X of each cluster's medoid. With fewer distinct rows than clusters, some
        are repeated, and their clusters are empty.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, which is that of its nearest medoid.
    inertia_ : float
        The weighted sum of the distances from the rows to their medoids.
    cluster_centers_ : ndarray or sparse array of shape (n_clusters, n_features)
        The medoids' rows. Only for numeric rows, not for mixed tables or a distance matrix.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        The column names, if X was a data frame.

    Examples
    --------
    >>> table = [[20, "app"], [22, "app"], [27, "app"], [60, "shop"], [64, "shop"], [66, "shop"]]
    >>> model = KMedoids(2, metric="gower", random_state=0).fit(table)
    >>> model.medoid_indices_, model.predict([[50, "shop"]])
    (array([1, 4]), array([1], dtype=int32))
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state

    def fit(self, X: TableLike, y: None = None, sample_weight: ColumnLike = None) -> Self:
        """Choose the medoids.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, or for "precomputed" the square matrix of their distances.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            How many times each row counts. A row of weight 0 is labelled but cannot be a medoid.

        Returns
        -------
        self
        """
        check_count("n_clusters", self.n_clusters, minimum=1)
        data = Dataset.of(X, sample_weight, self.metric, self.metric_params)
        if reason := _reason_to_refuse(self.n_clusters, len(data)):
            raise ValueError(reason)
        rows, found = _fit_medoids(data, [self.n_clusters], draw_seed(self.random_state))
        self._keep(data, rows, found[self.n_clusters])
        self.inertia_ *= weight_unit(sample_weight)
        return self

    def predict(self, X: TableLike) -> NDArray:
        """Assign each row to the cluster of its nearest medoid.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            New rows; Gower's distance measures them with the fitted ranges. For "precomputed",
            their distances to the fitted rows, of shape (n_samples, n_fitted_rows).

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._nearest(X)[0]

    def score(self, X: TableLike, y: None = None, sample_weight: ColumnLike = None) -> float:
        """Minus the weighted sum of the distances from the rows to their nearest medoids.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            As for `predict`.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            How many times each row counts.

        Returns
        -------
        float
        """
        distances = self._nearest(X)[1]
        weights = check_weights(sample_weight, distances)
        total = distances.sum() if weights is None else distances @ weights
        return -float(total) * weight_unit(sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.pairwise = inputs.positive_only = self.metric == "precomputed"
        inputs.allow_nan = self.metric in ("gower", "nan_euclidean")
        inputs.string = self.metric in ("gower", "hamming")
        inputs.sparse = self.metric not in ("gower", "precomputed")
        return tags

    def _nearest(self, X: TableLike) -> tuple[NDArray, NDArray]:
        """Each row's nearest medoid, and its distance to it."""
        check_is_fitted(self)
        require_in_memory(X, "k-medoids", "Pass X.compute(), or a part at a time")
        if self._points is None:
            distances = check_array(X)
            if distances.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {distances.shape[1]} features, but KMedoids is expecting "
                    f"{self.n_features_in_} features as input: with a precomputed metric, the "
                    "distances from each new row to every fitted row."
                )
            return self._assign(Rows(distances))
        if self._points.ndim == 2:  # series may have any length
            self._check_columns(X, reset=False)
        return self._assign(Dataset.of(X, None, *self._fitted_metric).rows.checked())

    def _assign(self, rows: Rows) -> tuple[NDArray, NDArray]:
        labels, nearest = np.empty(len(rows), np.int32), np.empty(len(rows))
        for strip in spans(len(rows), _STRIP_CELLS // len(self.medoid_indices_)):
            if self._points is None:
                distances = rows.matrix[strip, self.medoid_indices_]
            else:
                distances = distances_to(replace(rows, matrix=rows.matrix[strip]), self._points)
            labels[strip], nearest[strip] = distances.argmin(axis=1), distances.min(axis=1)
        return labels, nearest

    def _check_columns(self, X: TableLike, reset: bool) -> None:
        shape = X.shape if hasattr(X, "shape") else np.shape(np.asarray(X, dtype=object))
        if len(shape) > 1:  # a callable metric's rows, such as series, need have no columns
            validate_data(self, X, reset=reset, skip_check_array=True)

    def _keep(self, data: Dataset, rows: Rows, medoids: NDArray) -> Self:
        self._check_columns(rows.matrix if data.table is None else data.table, reset=True)
        self.medoid_indices_ = medoids
        self._points = None if rows.metric.is_precomputed else rows.matrix[medoids]
        self._fitted_metric = rows.metric.name, dict(rows.metric.params)
        self.labels_, distances = self._assign(rows)
        self.inertia_ = float((distances * (1 if data.weights is None else data.weights)).sum())
        self._has_coordinates = data.rows.has_coordinates
        return self

    @property
    def cluster_centers_(self) -> RowBlock:
        if not self._has_coordinates:
            raise AttributeError("These medoids have no coordinates. Use medoid_indices_.")
        return self._points


@dataclass(frozen=True)
class KMedoidsSweep:
    """ClusterCountSearch's default candidates for a callable metric or rows without coordinates."""

    k_values: Sequence[int]
    metric_params: MetricParams = None  # as the user gave them, for a clone of the winner

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        began = time.perf_counter()
        pool.announce(len(self.k_values))
        errors = {k: _reason_to_refuse(k, len(data)) for k in self.k_values}
        rows, found = _fit_medoids(data, sorted(k for k in errors if not errors[k]), seed)
        seconds = time.perf_counter() - began

        def record(k: int) -> Candidate:
            blank = partial(Candidate, {"n_clusters": k}, "KMedoids", k)
            if errors[k]:
                return blank(error=errors[k])
            model = KMedoids(
                k, metric=data.metric.name, metric_params=self.metric_params, random_state=seed
            )._keep(data, rows, found[k])
            labels = model.labels_.astype(smallest_integer_type(k))
            return blank(labels, partial(copy, model), seconds / len(found))

        pool.count(len(self.k_values))
        return [*map(record, self.k_values)]


def _reason_to_refuse(k: int, n_rows: int) -> str | None:
    """The reason why k medoids cannot be fitted, or None."""
    if k > n_rows:
        return f"n_samples={n_rows} should be >= n_clusters={k}."
    if k > MAX_K:
        return f"k-medoids finds at most {MAX_K:,} clusters. For more, use TableEncoder and KMeans."
    return None


def _fit_medoids(data: Dataset, ks: Sequence[int], seed: int) -> tuple[Rows, dict[int, NDArray]]:
    """The rows, with the variances that their metric took from them, and each k's medoids."""
    require_in_memory(data.rows.matrix, "k-medoids", "Pass X.compute(), or that of a sample")
    rows = data.rows.checked()
    weights = data.all_weights
    pairs, positions = Pairs(rows, weights), np.flatnonzero(weights)
    weights = weights[positions]
    if not (rows.metric.is_precomputed or rows.holds_cells):  # else copies are slow to find
        positions, sets = find_copies(rows, positions)
        weights = np.bincount(sets, weights)
    with single_threaded_blas():
        found = choose_medoids(pairs, positions, weights, ks, seed)
    metric = Metric(rows.metric.name, {**rows.metric.params, **pairs.params})
    return replace(rows, metric=metric), found
