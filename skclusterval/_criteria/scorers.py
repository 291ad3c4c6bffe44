"""Scorers, and a model's own information criteria, as criteria: one call per candidate."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._data.rows import Rows
from .._estimators.clusterer import trace_input
from .._estimators.labels import label_rows
from .._estimators.scorer import ClusterScorer, index_of
from .base import Criterion, Measurement
from .indices import IndexCriterion
from .trial import Fit, Trial


def describe_error(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class _OneByOne(Criterion):
    def score_fit(self, fit: Fit, trial: Trial) -> float:
        raise NotImplementedError

    def measure(self, trial: Trial) -> Measurement:
        scores, problems = np.full(len(trial.fits), np.nan), {}
        for position, fit in enumerate(trial.fits):
            try:
                scores[position] = self.score_fit(fit, trial)
            except Exception as error:
                problems[position] = describe_error(error)
        return Measurement(scores, problems)


class LabelScorer(_OneByOne):
    """A scorer from `make_cluster_scorer`. The labels are at hand, so nothing is refitted."""

    def __init__(self, scorer: ClusterScorer) -> None:
        self.scorer, self.name = scorer, scorer.name
        index = index_of(scorer.score_func)
        is_usual = index and index.greater_is_better == scorer.greater_is_better
        # An index keeps its own rule, such as the knee, whatever its options.
        self._rule = IndexCriterion(index, scorer.sign) if index and is_usual else Criterion()

    def check(self, rows: Rows) -> None:
        if rows.is_lazy and getattr(self.scorer.score_func, "__module__", "").startswith(
            "sklearn."
        ):
            raise ValueError(
                f"scikit-learn's {self.name} would pull the whole Dask collection into memory. "
                "Use the index of that name from skclusterval."
            )

    def choose(self, k: NDArray, measurement: Measurement) -> int:
        return self._rule.choose(k, measurement)

    def find_knee(self, k: NDArray, scores: NDArray) -> int:
        return self._rule.find_knee(k, scores)

    def score_fit(self, fit: Fit, trial: Trial) -> float:
        defaults = {"noise": trial.noise, "random_state": trial.seed}
        metric = trial.rows.metric
        return self.scorer.score_labels(trial.seen, fit.labels, trial.weights, metric, **defaults)

    def rate(self, search: Any, X: Any, y: Any, sample_weight: Any) -> float:
        scorer = self.scorer
        if "noise" in inspect.signature(scorer.score_func).parameters:
            options = {"noise": search.noise, **scorer.options}
            scorer = ClusterScorer(scorer.score_func, scorer.greater_is_better, options)
        return scorer(search, X, sample_weight=sample_weight)


class ForeignScorer(_OneByOne):
    """Any callable of `(estimator, X)`, or a scorer from scikit-learn's `make_scorer`."""

    def __init__(self, scorer: Callable[..., float]) -> None:
        self.scorer = scorer
        name = getattr(scorer, "__name__", "")
        self.name = name if name.isidentifier() else "score"

    def score_fit(self, fit: Fit, trial: Trial) -> float:
        if self._compares_labels:
            return self._compare(fit.labels, trial.seen, trial.y, trial.weights)
        assert trial.complete is not None
        return self._call(trial.complete(fit), trial.X, trial.y, trial.weights)

    def rate(self, search: Any, X: Any, y: Any, sample_weight: Any) -> float:
        if not self._compares_labels:
            return self._call(search.best_estimator_, X, y, sample_weight)
        clusterer, seen = trace_input(search, X)
        return self._compare(label_rows(clusterer, seen, sample_weight), seen, y, sample_weight)

    @property
    def _compares_labels(self) -> bool:
        """Whether it comes from `make_scorer`, and so computes `func(y_true, predict(X))`."""
        return type(self.scorer).__module__.startswith("sklearn.") and "y_true" in self._parameters

    @property
    def _parameters(self) -> Any:
        return inspect.signature(self.scorer).parameters

    def _call(self, estimator: Any, X: Any, y: Any, weights: Any) -> float:
        is_weighted = weights is not None and "sample_weight" in self._parameters
        options = {"sample_weight": weights} if is_weighted else {}
        takes_y = len(self._parameters.keys() - {"sample_weight"}) > 2
        arguments = (estimator, X, y) if takes_y else (estimator, X)
        return float(self.scorer(*arguments, **options))

    def _compare(self, labels: Any, seen: Any, y: Any, weights: Any) -> float:
        # A validity index takes X where a supervised score takes y, and rejects a 1D y.
        predictor = _KnownLabels(labels)
        if y is not None and np.ndim(y) == 1:
            try:
                return self._call(predictor, seen, y, weights)
            except ValueError as error:
                if "2D" not in str(error):
                    raise
        return self._call(predictor, seen, seen, weights)


class _KnownLabels(BaseEstimator):
    """Predicts a candidate's own labels, so that `make_scorer` works without a `predict`."""

    def __init__(self, labels: Any) -> None:
        self.labels = labels

    def predict(self, X: Any) -> Any:
        return self.labels


class InformationCriterion(_OneByOne):
    """The clusterer's own `bic` or `aic`."""

    greater_is_better = False

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self, rows: Rows) -> None:
        if rows.is_lazy:
            raise ValueError(f'scoring="{self.name}" needs X in memory, not in Dask.')

    def score_fit(self, fit: Fit, trial: Trial) -> float:
        return self._evaluate(fit.estimator, trial.seen, trial.weights)

    def rate(self, search: Any, X: Any, y: Any, sample_weight: Any) -> float:
        return -self._evaluate(*trace_input(search, X), sample_weight)

    def _evaluate(self, clusterer: Any, X: Any, weights: Any) -> float:
        if not hasattr(clusterer, self.name):
            raise ValueError(
                f"{type(clusterer).__name__} has no {self.name} method. Use an estimator that "
                "has one, such as GaussianMixture, or another scoring."
            )
        options = {} if weights is None else {"sample_weight": weights}
        return float(getattr(clusterer, self.name)(X, **options))
