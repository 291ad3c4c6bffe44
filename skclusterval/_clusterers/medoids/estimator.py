"""The k-medoids estimator."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.dataset import Dataset
from ..._data.lazy import is_lazy
from ..._data.options import check_count, draw_seed
from ..._data.types import (
    ColumnLike,
    MetricLike,
    MetricParams,
    RandomStateLike,
    RowBlock,
    TableLike,
)
from ..._data.weights import check_weights, weight_unit
from ..._saving import Saved
from .fits import MedoidFit, fit_medoids, nearest_medoids, reason_to_refuse


class KMedoids(Saved, ClusterMixin, BaseEstimator):
    """Cluster around k of the rows, chosen so that the sum of distances to them is small.

    It works in any metric and needs no distance matrix. Above 5,000 distinct rows the medoids
    come from a sample. The fitted model keeps the medoids' rows, and for a mixed table the
    levels of its categories, since `predict` needs them.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids; at most 1,000.
    metric : str or callable, default="euclidean"
        Any metric that the indices take, such as "gower" or "precomputed".
    metric_params : dict, optional
        The metric's options. For "gower", those of `gower_distances`.
    random_state : int, RandomState or None
        Fixes the result.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The position in X of each cluster's medoid. With fewer distinct rows than clusters, some
        are repeated, and their clusters are empty.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid.
    inertia_ : float
        The weighted sum of the distances from the rows to their medoids.
    cluster_centers_ : ndarray or sparse array of shape (n_clusters, n_features)
        The medoids' rows. Only for numeric rows, not for mixed tables or a distance matrix.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X was a data frame.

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
            How many times each row counts. A row of weight 0 gets a label, and is no medoid.

        Returns
        -------
        self
        """
        check_count("n_clusters", self.n_clusters, minimum=1)
        data = Dataset.of(X, sample_weight, self.metric, self.metric_params)
        if reason := reason_to_refuse(self.n_clusters, len(data)):
            raise ValueError(reason)
        fits = fit_medoids(data, [self.n_clusters], draw_seed(self.random_state))
        self._keep(data, fits[self.n_clusters])
        self.inertia_ *= weight_unit(sample_weight)
        return self

    def predict(self, X: TableLike) -> NDArray:
        """The position of each row's nearest medoid.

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
        if is_lazy(X):
            raise ValueError("k-medoids needs X in memory. Pass X.compute(), or a part at a time.")
        if self._points is None:
            distances = check_array(X)
            if distances.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {distances.shape[1]} features, but KMedoids is expecting "
                    f"{self.n_features_in_} features as input: with a precomputed metric, the "
                    "distances from each new row to every fitted row."
                )
            distances = distances[:, self.medoid_indices_]
            return distances.argmin(axis=1).astype(np.int32), distances.min(axis=1)
        if self._points.ndim == 2:  # series may have any length
            self._check_columns(X, reset=False)
        rows = Dataset.of(X, None, *self._fitted_metric).rows
        return nearest_medoids(rows.checked(), self._points)

    def _check_columns(self, X: TableLike, reset: bool) -> None:
        shape = X.shape if hasattr(X, "shape") else np.shape(np.asarray(X, dtype=object))
        if len(shape) > 1:  # a callable metric's rows, such as series, need have no columns
            validate_data(self, X, reset=reset, skip_check_array=True)

    def _keep(self, data: Dataset, fit: MedoidFit) -> Self:
        self._check_columns(data.rows.matrix if data.table is None else data.table, reset=True)
        self.medoid_indices_, self.inertia_ = fit.medoids, fit.loss
        self.labels_ = fit.labels.astype(np.int32)
        self._points, self._fitted_metric = fit.points, (fit.metric.name, dict(fit.metric.params))
        self._has_coordinates = data.rows.has_coordinates
        return self

    @property
    def cluster_centers_(self) -> RowBlock:
        if not self._has_coordinates:
            raise AttributeError("These medoids have no coordinates. Use medoid_indices_.")
        return self._points
