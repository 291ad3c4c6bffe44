"""A fitted search stands in for its winner: it has the winner's methods and tags."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin, MetaEstimatorMixin, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data.lazy import is_lazy, require_in_memory
from .._data.matrix import column_names
from .._data.rows import Rows
from .._data.types import Column, ColumnLike, Estimator, MetricLike, TableLike
from .._estimators.labels import predict_labels, predict_lazily
from .._estimators.pipelines import last_step, steps_of
from .._estimators.trace import is_transductive, trace

Class = TypeVar("Class", bound=type)


def clusterer_has(method: str) -> Callable[["StandsInForWinner"], bool]:
    def check(search: "StandsInForWinner") -> bool:
        knows_winner = search.estimator is not None and search.__sklearn_is_fitted__()
        for estimator in [search.best_estimator_] if knows_winner else search._templates():
            *transformers, clusterer = (step for _, step in steps_of(estimator, thaw=True))
            if not hasattr(clusterer, method) or any(map(is_transductive, transformers)):
                return False
        return True

    return check


def _transforms_if_clusterer_does(cls: Class) -> Class:
    # TransformerMixin wraps these methods as the class is made, which would undo a decorator.
    for name in ("transform", "fit_transform"):
        setattr(cls, name, available_if(clusterer_has("transform"))(getattr(cls, name)))
    return cls


@_transforms_if_clusterer_does
class StandsInForWinner(ClusterMixin, TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """Hands calls on to `best_estimator_`. A method exists only if the clusterer has it."""

    estimator: Estimator
    metric: MetricLike | None
    best_estimator_: Estimator
    _record: dict[str, Any]

    def _templates(self) -> list[Estimator]:
        """Unfitted estimators that have the methods which any winner will have."""
        raise NotImplementedError

    def fit_predict(self, X: TableLike, y: ColumnLike = None, **params: Any) -> Column:
        """Fit, and return `labels_`."""
        return self.fit(X, y, **params).labels_

    @available_if(clusterer_has("predict"))
    def predict(self, X: TableLike, **params: Any) -> Column:
        """The winner's cluster for each row.

        ``params`` go to its ``predict``, as do those arguments of ``fit`` that it names too.
        """
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        winner = self.best_estimator_
        if self.estimator is None and not params:
            return predict_lazily(winner, X) if is_lazy(X) else predict_labels(winner, X)
        path = steps_of(winner)[-1].path
        params = {name.removeprefix(path): value for name, value in params.items()}
        try:
            return winner.predict(X, **self._record["predict_arguments"] | params)
        except ValueError:
            _name_missing_values(self, X)
            raise

    @available_if(clusterer_has("predict_proba"))
    def predict_proba(self, X: TableLike) -> NDArray:
        """The winner's probability of each cluster, for each row."""
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    def transform(self, X: TableLike) -> TableLike:
        """The winner's transform; for KMeans, the distance to each centre."""
        check_is_fitted(self)
        if self.estimator is None:
            require_in_memory(X, "transform", "Use predict")
        return self.best_estimator_.transform(X)

    def fit_transform(self, X: TableLike, y: ColumnLike = None, **params: Any) -> TableLike:
        """Fit, and return the winner's transform of X."""
        return self.fit(X, y, **params).transform(X)

    @available_if(clusterer_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: ColumnLike = None) -> NDArray:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        return self.best_estimator_.get_feature_names_out(input_features)

    @property
    def cluster_centers_(self) -> NDArray:
        """The winner's centres, in the space that its last step saw."""
        return last_step(self.best_estimator_).cluster_centers_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        pipelines = [[step for _, step in steps_of(each, thaw=True)] for each in self._templates()]
        firsts = [steps[0] for steps in pipelines]
        tagged = [step for step in firsts if hasattr(step, "__sklearn_tags__")]
        tags.input_tags.sparse = all(get_tags(step).input_tags.sparse for step in tagged)
        tags.input_tags.allow_nan = all(
            hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan
            for steps in pipelines
            for step in steps
        )
        tags.input_tags.pairwise = self.metric == "precomputed" or any(
            "precomputed" in (getattr(step, "metric", None), getattr(step, "affinity", None))
            for step in firsts
        )
        if not clusterer_has("transform")(self):
            tags.transformer_tags = None
        return tags


def _name_missing_values(search: StandsInForWinner, X: TableLike) -> None:
    """If NaN in a frame reaches the clusterer, raise an error that names its columns."""
    names = column_names(X)
    if names and names == list(getattr(search, "feature_names_in_", ())) and not is_lazy(X):
        traced = trace(search, X)
        rows = Rows.of(traced.scored, traced.metric)
        replace(rows, names=traced.names_at(traced.scored_stage)).require_finite()
