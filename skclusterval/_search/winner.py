"""How a fitted search exposes the methods and tags of its winner, and how it is pickled."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin, MetaEstimatorMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._clusterers.membership import Model, membership_scores, probabilities
from .._data.blocks import with_short_indices
from .._data.lazy import back_in_dask, computed, header, require_in_memory
from .._data.matrix import column_names, reject_sparse
from .._data.rows import Rows
from .._data.types import Column, ColumnLike, Estimator, MetricLike, TableLike
from .._estimators.labels import predict_like_input
from .._estimators.pipelines import last_step, steps_of, with_steps
from .._estimators.record import SearchRecord
from .._estimators.trace import is_transductive, trace, transform
from .._saving import Saved, State
from .._tables import TableEncoder

# The fitted attributes that `record_` repeats, each without its trailing underscore.
_RECORDED = (
    *("results", "greater_is_better", "best_index", "best_k"),
    *("labels", "candidate_labels", "strays"),
)


def clusterer_has(method: str) -> Callable[[FittedSearch], bool]:
    def check(search: FittedSearch) -> bool:
        is_ours = search.estimator is None and method in ("predict_proba", "score_samples")
        knows_winner = search.estimator is not None and search.__sklearn_is_fitted__()
        for estimator in [search.best_estimator_] if knows_winner else search._templates():
            *transformers, clusterer = search._all_steps(estimator)
            if not (is_ours or hasattr(clusterer, method)) or any(
                map(is_transductive, transformers)
            ):
                return False
        return True

    return check


def _transforms_if_clusterer_does[Class: type](cls: Class) -> Class:
    # TransformerMixin wraps these methods as the class is made, which would undo a decorator.
    for name in ("transform", "fit_transform"):
        setattr(cls, name, available_if(clusterer_has("transform"))(getattr(cls, name)))
    return cls


@_transforms_if_clusterer_does
class FittedSearch(Saved, ClusterMixin, TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """Delegates to `best_estimator_`. A method exists only if the clusterer has it."""

    estimator: Estimator
    metric: MetricLike | None
    preprocessor: Estimator
    preprocessor_: Estimator
    best_estimator_: Estimator
    _record: dict[str, Any]
    _membership: Model | None = None  # of our own clusterers

    def _templates(self) -> list[Estimator]:
        """Estimators that show, before the fit, which methods the winner will have."""
        raise NotImplementedError

    def fit_predict(self, X: TableLike, y: ColumnLike = None, **params: Any) -> Column:
        """Fit, and return `labels_`."""
        return self.fit(X, y, **params).labels_

    @available_if(clusterer_has("predict"))
    def predict(self, X: TableLike, **params: Any) -> Column:
        """The winner's cluster for each row.

        With "precomputed", X holds the distances from the new rows to the fitted ones.
        ``params`` go to the winner's ``predict``. So do the arguments of ``fit`` that it takes.
        """
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        winner, prepared = self.best_estimator_, self._preprocess(X)
        if self.estimator is None and not params:
            return predict_like_input(winner, prepared)
        path = steps_of(winner)[-1].path
        params = {name.removeprefix(path): value for name, value in params.items()}
        try:
            return winner.predict(prepared, **self._record["predict_arguments"] | params)
        except ValueError:
            _name_missing_values(self, X)
            raise

    @available_if(clusterer_has("predict_proba"))
    def predict_proba(self, X: TableLike) -> NDArray:
        """Each row's probability of each cluster. The largest is that of `predict`.

        X must not be sparse, though the output of the preprocessor may be.
        """
        check_is_fitted(self)
        if self.estimator is not None:
            return self.best_estimator_.predict_proba(self._preprocess(X))
        # scikit-learn's checks assume that predict_proba on sparse input means a classifier.
        reject_sparse(X, "predict_proba", "Pass X.toarray(), or vectorise with preprocessor=")
        X = self._preprocess(X)
        labels = predict_like_input(self.best_estimator_, X)
        return probabilities(self._fitted_membership(), X, labels)

    @available_if(clusterer_has("score_samples"))
    def score_samples(self, X: TableLike) -> NDArray:
        """How well each row belongs to any of the clusters. Greater is better.

        With the default estimator, about 1% of new rows like the fitted ones score below 0.
        """
        check_is_fitted(self)
        X = self._preprocess(X)
        if self.estimator is not None:
            return self.best_estimator_.score_samples(X)
        validate_data(self.best_estimator_, header(X), reset=False, skip_check_array=True)
        return membership_scores(self._fitted_membership(), X)

    def transform(self, X: TableLike) -> TableLike:
        """The winner's ``transform``. For KMeans, that is each row's distance to each centre."""
        check_is_fitted(self)
        X = self._preprocess(X)
        if self.estimator is None:
            require_in_memory(X, "transform", "Use predict")
            X = with_short_indices(X)
        return self.best_estimator_.transform(X)

    def fit_transform(self, X: TableLike, y: ColumnLike = None, **params: Any) -> TableLike:
        """Fit, and return the winner's transform of X."""
        return self.fit(X, y, **params).transform(X)

    @available_if(clusterer_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: ColumnLike = None) -> NDArray:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        if self.preprocessor_ is not None:
            input_features = None  # these name the raw columns, which the winner never saw
        return self.best_estimator_.get_feature_names_out(input_features)

    @property
    def cluster_centers_(self) -> NDArray:
        """The winner's centres, in the space that its last step saw."""
        return last_step(self.best_estimator_).cluster_centers_

    @property
    def record_(self) -> SearchRecord:
        """The choice and how it was made, as scorers, reports and displays read it."""
        return SearchRecord(
            **{name: getattr(self, f"{name}_") for name in _RECORDED},
            clusterer_path=steps_of(self.best_estimator_)[-1].path,
            has_column_names=hasattr(self, "feature_names_in_"),
            **self._record,
        )

    def _fitted_membership(self) -> Model:
        if self._membership is None:
            raise NotFittedError(
                "This search was saved by an earlier release. predict_proba and score_samples "
                "need a new fit."
            )
        return self._membership

    def _preprocess(self, X: TableLike) -> TableLike:
        for _, step in steps_of(self.preprocessor_):
            X = transform(step, X)
        return X

    def _all_steps(self, estimator: Estimator) -> list[Estimator]:
        parts = self.preprocessor, estimator
        return [step for part in parts for _, step in steps_of(part, thaw=True)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        pipelines = [self._all_steps(each) for each in self._templates()]
        firsts = [steps[0] for steps in pipelines]
        tagged = [step for step in firsts if hasattr(step, "__sklearn_tags__")]
        tags.input_tags.sparse = all(get_tags(step).input_tags.sparse for step in tagged)
        tags.input_tags.allow_nan = all(
            hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan
            for steps in pipelines
            for step in steps
        )
        if isinstance(self.preprocessor, TableEncoder):  # it turns any input into numbers
            tags.input_tags = get_tags(self.preprocessor).input_tags
        is_direct = self.preprocessor is None
        tags.input_tags.pairwise = (is_direct and self.metric == "precomputed") or any(
            "precomputed" in (getattr(step, "metric", None), getattr(step, "affinity", None))
            for step in firsts
        )
        if not clusterer_has("transform")(self):
            tags.transformer_tags = None
        return tags

    def __getstate__(self) -> State:
        """Compute lazy labels first. They may refer to all of X, which a pickle must not hold."""
        state = super().__getstate__()
        if "best_estimator_" not in state:
            return state
        if (all_labels := computed(state["candidate_labels_"])) is state["candidate_labels_"]:
            return state
        labels = all_labels[state["best_index_"]].astype(np.int32)
        *transformers, clusterer = (step for _, step in steps_of(state["best_estimator_"]))
        if hasattr(clusterer := copy.copy(clusterer), "labels_"):
            clusterer.labels_ = labels
        winner = with_steps(state["best_estimator_"], iter([*transformers, clusterer]))
        state |= {"labels_": labels, "candidate_labels_": all_labels, "best_estimator_": winner}
        return state | {"_was_lazy": True}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if self.__dict__.pop("_was_lazy", False):
            for name in ("labels_", "candidate_labels_"):
                setattr(self, name, back_in_dask(getattr(self, name)))

    def _from_format_2(self, state: State) -> State:
        state["preprocessor"] = None
        if "best_estimator_" in state:
            far = {"far_rows": state["_record"]["set_aside"], "n_far_groups": 0}
            state["_record"] = state["_record"] | far
            state["preprocessor_"] = None
        return state

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(vars(self))
        return other


def _name_missing_values(search: FittedSearch, X: TableLike) -> None:
    """If NaN in a frame reaches the clusterer, raise an error that names its columns."""
    names = column_names(X)
    if names and names == list(getattr(search, "feature_names_in_", ())):
        traced = trace(search, X)
        rows = Rows.of(traced.scored, traced.metric)
        replace(rows, names=traced.names_at(traced.scored_stage)).require_finite()
