"""The portfolio as a sweep for the search, and each of its candidates as an estimator."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.blocks import to_dense
from ..._data.dataset import Dataset
from ..._data.metrics import Metric
from ..._data.options import check_choice
from ..._data.rows import Rows
from ..._data.types import ColumnLike, MetricLike, MetricParams, RowBlock, TableLike
from ..._geometry.projection import project_back
from ..._geometry.prototypes import read_like, squared_distances
from ..._indices.silhouette import silhouette_score
from ..._pool import Pool
from ..._saving import Saved, State
from ..candidate import Candidate
from .algorithms import ALGORITHMS, SMALL_K, Clustering, Ks, PortfolioFit, takes
from .graph import SampleGraph
from .models import find_centres, label_rows


class PortfolioClusterer(
    Saved, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """The `best_estimator_` of ``ClusterSearch()``. A clone fits the same candidate again.

    Parameters
    ----------
    algorithm : str, default="kmeans"
        "kmeans" labels a row by its nearest centre, and "gaussian_mixture" by its likeliest
        component. "spectral", "leiden", "angular_leiden", "widest_gaps" and "deepest_valleys"
        label it by its nearest sampled row, so the fitted model stores up to 5,000 rows of X.
        With a metric other than "euclidean" or "cosine", all algorithms label rows that way.
    n_clusters : int, default=2
        At least 2; for "gaussian_mixture" and "spectral" at most 20.
    k_values : sequence of int, optional
        The numbers of clusters that are fitted together. They share their starts, so they can
        affect the result. By default they are chosen from the data.
    metric : str or callable, default="euclidean"
        With "precomputed", `predict` takes the distances from new rows to the fitted ones.
    metric_params : dict, optional
        The metric's options.
    random_state : int, default=0
        The seed of KMeans, which also gives the Gaussian mixtures their starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        With "euclidean" or "cosine", the mean of each cluster's sampled rows. "kmeans" gives its
        own centres instead, which lie on the first 64 principal axes if X has more columns. (If
        such wide rows all have the same length, it gives the means too.) With other metrics, the
        medoids. Only for numeric rows, not for mixed tables or a distance matrix.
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
        graph, k = SampleGraph(data), self.n_clusters
        if not (isinstance(k, Integral) and 2 <= k <= len(graph)):
            raise ValueError(
                f"n_clusters must be from 2 to the {len(graph):,} distinct rows that are "
                f"sampled, not {k!r}."
            )
        if not takes(self.algorithm, k):
            raise ValueError(
                f"{self.algorithm} takes n_clusters from 2 to {SMALL_K}, not {k}. For more, use "
                "kmeans or leiden."
            )
        ks = PortfolioFit(graph, 0, algorithms=()).ks if self.k_values is None else self.k_values
        fit = PortfolioFit(graph, self.random_state, tuple(sorted({k, *ks})), [self.algorithm])
        (clustering,) = (each for each in fit.clusterings if each.k == k)
        (labels,) = label_rows(graph.rows, graph.reduction, [clustering.model])
        return self._keep(graph, clustering, labels)

    def predict(self, X: TableLike) -> NDArray:
        """The cluster of each row."""
        return label_rows(self._rows(X), self._reduction, [self._model])[0].astype(np.int32)

    def transform(self, X: TableLike) -> NDArray:
        """The distance from each row to each cluster's centre or medoid.

        Clusters can have any shape, so `predict` may not choose the one with the nearest centre.
        """
        rows = self._rows(X)
        if "metric" in self._model:  # with the variances that it took from the fitted rows
            metric = rows.metric if rows.metric.has_centroids else Metric(*self._model["metric"])
            rows = replace(rows, metric=metric)
        return np.sqrt(squared_distances(rows, self._fitted_centres())) * self._unit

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
        centres, metric = self._fitted_centres(), Metric(*self._metric)
        if not Rows(centres, metric).has_coordinates:
            raise AttributeError("These rows have no coordinates, so no centres. Use transform.")
        return to_dense(centres)

    @property
    def _n_features_out(self) -> int:
        return self._fitted_centres().shape[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _rows(self, X: TableLike) -> Rows:
        check_is_fitted(self)
        rows = read_like(X, Metric(*self._metric), self._unit)
        validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _fitted_centres(self) -> RowBlock:
        check_is_fitted(self)
        if self._centres is not None:
            return self._centres
        if self._model["kind"] != "centres":
            raise NotFittedError(
                "This clusterer was saved by an earlier release, which kept no centres. transform, "
                "get_feature_names_out and cluster_centers_ need a new fit."
            )
        points = self._model["centres"]
        if self._reduction:
            points = project_back(points, self._reduction, self.n_features_in_)
        return points if self._unit == 1 else points * self._unit

    def _keep(self, graph: SampleGraph, clustering: Clustering, labels: NDArray) -> Self:
        self._unit, self._reduction = graph.rows.unit, graph.reduction
        self._model, self.labels_ = clustering.model, labels.astype(np.int32)
        self._metric = graph.rows.metric.name, dict(graph.rows.metric.params)
        is_rescaled = graph.reduction and graph.reduction["to_unit_length"]
        has_own_centres = self._model["kind"] == "centres" and not is_rescaled
        self._centres = None if has_own_centres else find_centres(graph, clustering.labels)
        self.n_features_in_ = graph.rows.shape[1]
        return self

    def _from_format_2(self, state: State) -> State:
        if state.get("_reduction"):
            state["_reduction"] |= {"to_unit_length": False}
        return state | {"_centres": None} if "_model" in state else state


@dataclass(eq=False)
class PortfolioCandidate(Candidate):
    """A candidate that keeps its `PortfolioFit`, so that the consensus rule need not repeat it."""

    fit: PortfolioFit | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Portfolio:
    """Fits every algorithm for each of `ks`, which by default are chosen from the data.

    The algorithms share so much work that they run in one process. They are fitted to a sample,
    and then all rows are labelled.
    """

    ks: Ks = ()

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        graph = SampleGraph(data)
        fit = PortfolioFit(graph, seed, self.ks)
        candidates = {
            (name, k): PortfolioCandidate(
                {"algorithm": name, "n_clusters": k},
                name,
                k,
                error=f"{len(graph)} distinct rows cannot hold {k} clusters.",
                fit=fit,
            )
            for name in ALGORITHMS
            for k in fit.ks
            if takes(name, k)
        }
        pool.announce(len(candidates))
        began = time.perf_counter()
        labelings = label_rows(graph.rows, graph.reduction, [c.model for c in fit.clusterings])
        seconds = time.perf_counter() - began
        for clustering, labels in zip(fit.clusterings, labelings):
            candidate = candidates[clustering.algorithm, clustering.k]
            candidate.labels, candidate.error = labels, None
            candidate.fit_time = clustering.seconds + seconds / len(labelings)
            candidate.build = partial(_fitted_clusterer, fit, clustering, labels)
        pool.count(len(candidates))
        return list(candidates.values())


def _fitted_clusterer(
    fit: PortfolioFit, clustering: Clustering, labels: NDArray
) -> PortfolioClusterer:
    """The estimator that fitting would give, for a clustering that is already at hand."""
    metric = fit.graph.rows.metric
    clusterer = PortfolioClusterer(
        clustering.algorithm,
        clustering.k,
        k_values=fit.ks,
        metric=metric.name,
        metric_params=dict(metric.params) or None,
        random_state=fit.seed,
    )
    return clusterer._keep(fit.graph, clustering, labels)
