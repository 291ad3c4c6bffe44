"""One candidate of the portfolio, as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.dataset import Dataset
from ..._data.metrics import Metric
from ..._data.options import check_choice
from ..._data.rows import Rows
from ..._data.types import ColumnLike, MetricLike, MetricParams, TableLike
from ..._geometry.projection import project_back
from ..._indices.silhouette import silhouette_score
from ..._saving import Saved
from .algorithms import ALGORITHMS, SMALL_K, Clustering, Ks, cluster_sample, default_ks, takes
from .landscape import Landscape, check_in_memory
from .models import label_rows


class PortfolioClusterer(Saved, ClusterMixin, BaseEstimator):
    """The `best_estimator_` of ``ClusterSearch()``. A clone fits the same candidate again.

    Parameters
    ----------
    algorithm : str
        "kmeans" labels a row by its nearest centre, and "gaussian_mixture" by its likeliest
        component. "spectral", "leiden", "angular_leiden", "widest_gaps" and "deepest_valleys"
        label it by its nearest sampled row, and so keep up to 5,000 rows of X. So do all
        algorithms under a metric other than the Euclidean and the cosine.
    n_clusters : int
        At least 2; for "gaussian_mixture" and "spectral" at most 20.
    k_values : sequence of int, optional
        The numbers of clusters that are fitted together, since they share their starts. None
        suits the data.
    metric : str or callable
        With "precomputed", `predict` takes the distances from new rows to the fitted ones.
    metric_params : dict, optional
    random_state : int

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Only for KMeans under the Euclidean or the cosine metric. For more than 64 columns they
        lie on the first 64 principal axes.
    """

    def __init__(
        self,
        algorithm: str = "kmeans",
        n_clusters: int = 2,
        *,
        k_values: Sequence[int] | None = None,
        metric: MetricLike = "euclidean",
        metric_params: MetricParams = None,
        random_state: int = 0,
    ) -> None:
        self.algorithm = algorithm
        self.n_clusters = n_clusters
        self.k_values = k_values
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state

    def fit(self, X: TableLike, y: None = None, sample_weight: ColumnLike = None) -> Self:
        """Cluster a sample of the rows, and label all of them."""
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        data = Dataset.of(X, sample_weight, self.metric, self.metric_params)
        validate_data(self, X, skip_check_array=True)
        landscape, k = data.compute(Landscape), self.n_clusters
        if not (isinstance(k, Integral) and 2 <= k <= len(landscape)):
            raise ValueError(
                f"n_clusters must be from 2 to the {len(landscape):,} distinct rows that are "
                f"sampled, not {k!r}."
            )
        if not takes(self.algorithm, k):
            raise ValueError(
                f"{self.algorithm} takes n_clusters from 2 to {SMALL_K}, not {k}. For more, use "
                "kmeans or leiden."
            )
        ks = {k, *(default_ks(data) if self.k_values is None else self.k_values)}
        clusterings = cluster_sample(data, tuple(sorted(ks)), self.random_state, [self.algorithm])
        (clustering,) = (each for each in clusterings if each.k == k)
        (labels,) = label_rows(landscape.rows, landscape.reduction, [clustering.model])
        return self._keep(landscape, clustering, labels)

    def predict(self, X: TableLike) -> NDArray:
        """The cluster of each row."""
        check_is_fitted(self)
        metric = Metric(*self._metric)
        if metric.is_precomputed:
            rows = Rows(check_array(X, input_name="X"), metric)
        else:
            rows = replace(Rows.of(X, metric), unit=self._unit, origin=None)
        validate_data(self, X, reset=False, skip_check_array=True)
        check_in_memory(rows)
        rows.require_finite()
        return label_rows(rows, self._reduction, [self._model])[0].astype(np.int32)

    def score(self, X: TableLike, y: None = None, sample_weight: ColumnLike = None) -> float:
        """The silhouette of the labels that `predict` gives, from at most 20,000 rows."""
        return silhouette_score(
            X,
            self.predict(X),
            sample_weight=sample_weight,
            metric=self.metric,
            metric_params=self.metric_params,
            sample_size=20_000,
            random_state=self.random_state,
        )

    @property
    def cluster_centers_(self) -> NDArray:
        if "centres" not in self._model:
            raise AttributeError(f"{self!r} has no cluster_centers_.")
        centres = self._model["centres"]
        if self._reduction:
            centres = project_back(centres, self._reduction, self.n_features_in_)
        return centres if self._unit == 1 else centres * self._unit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _keep(self, landscape: Landscape, clustering: Clustering, labels: NDArray) -> Self:
        self._unit, self._reduction = landscape.rows.unit, landscape.reduction
        self._model, self.labels_ = clustering.model, labels.astype(np.int32)
        self._metric = landscape.rows.metric.name, dict(landscape.rows.metric.params)
        self.n_features_in_ = landscape.rows.shape[1]
        return self


def fitted_clusterer(
    landscape: Landscape, clustering: Clustering, labels: NDArray, ks: Ks, seed: int
) -> PortfolioClusterer:
    """The estimator that `fit` would give, for a clustering that is already at hand."""
    metric = landscape.rows.metric
    clusterer = PortfolioClusterer(
        clustering.algorithm,
        clustering.k,
        k_values=ks,
        metric=metric.name,
        metric_params=dict(metric.params) or None,
        random_state=seed,
    )
    return clusterer._keep(landscape, clustering, labels)
