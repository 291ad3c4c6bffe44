"""One candidate of the portfolio, as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.dataset import Dataset
from ..._data.metrics import Metric, check_metric
from ..._data.options import check_choice
from ..._data.rows import Rows
from ..._data.weights import check_weights
from ..._indices.silhouette import silhouette_score
from .algorithms import ALGORITHMS
from .labellers import Labeller, NearestCentre, NearestRow
from .landscape import Landscape, check_in_memory


def portfolio_rows(X: Any, metric: Metric) -> Rows:
    """The rows of X without an origin, which rows that come later could not share."""
    if metric.is_precomputed:
        raise ValueError("The portfolio needs features, not precomputed distances.")
    return replace(Rows.of(X, metric), origin=None)


class PortfolioClusterer(ClusterMixin, BaseEstimator):
    """The `best_estimator_` of ``ClusterSearch()``. A clone fits the same candidate again.

    Parameters
    ----------
    algorithm : {"kmeans", "gaussian_mixture", "spectral", "widest_gaps", "deepest_valleys"}
        KMeans labels a row by its nearest centre, a mixture by its likeliest component, and the
        others by its nearest sampled row.
    n_clusters : int
        From 2 to 20.
    metric : str or callable
    random_state : int

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Only for KMeans under the Euclidean or the cosine metric.
    """

    def __init__(
        self,
        algorithm: str = "kmeans",
        n_clusters: int = 2,
        *,
        metric: Any = "euclidean",
        random_state: int = 0,
    ) -> None:
        self.algorithm = algorithm
        self.n_clusters = n_clusters
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster a sample of the rows, and label all of them."""
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        rows = portfolio_rows(X, check_metric(self.metric))
        validate_data(self, X, skip_check_array=True)
        landscape = Landscape(
            Dataset(rows, check_weights(sample_weight, rows.matrix)), self.random_state
        )
        if self.n_clusters not in landscape.ks:
            raise ValueError(
                f"n_clusters must be from 2 to 20 and at most the {len(landscape)} distinct "
                f"rows, not {self.n_clusters!r}."
            )
        labeller, models = ALGORITHMS[self.algorithm](landscape, NearestRow.of(landscape))
        model = models[landscape.ks.index(self.n_clusters)]
        return self._adopt(rows, labeller, model, labeller.label(rows, [model])[0])

    def predict(self, X: Any) -> NDArray:
        """The cluster of each row."""
        check_is_fitted(self)
        rows = replace(portfolio_rows(X, check_metric(self.metric)), unit=self._unit)
        validate_data(self, X, reset=False, skip_check_array=True)
        check_in_memory(rows)
        rows.require_finite()
        return self._labeller.label(rows, [self._model])[0].astype(np.int32)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The silhouette of the labels that `predict` gives, from at most 20,000 rows."""
        options: dict[str, Any] = {"sample_size": 20_000, "random_state": self.random_state}
        labels = self.predict(X)
        return silhouette_score(
            X, labels, sample_weight=sample_weight, metric=self.metric, **options
        )

    @property
    def cluster_centers_(self) -> NDArray:
        if not isinstance(self._labeller, NearestCentre):
            raise AttributeError(f"{self!r} has no cluster_centers_.")
        return self._model * self._unit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _adopt(self, rows: Rows, labeller: Labeller, model: Any, labels: NDArray) -> Self:
        self._unit, self._labeller, self._model = rows.unit, labeller, model
        self.n_features_in_, self.labels_ = rows.shape[1], labels.astype(np.int32)
        return self
