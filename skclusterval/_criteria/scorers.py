"""Scorers as criteria: one call per candidate."""

import inspect
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import make_scorer

from .._clusterers.candidate import Candidate, describe_error
from .._data.types import Column, ColumnLike, TableLike, Weights
from .._estimators.scorer import ClusterScorer, index_of
from .base import Criterion, Measurement, Trial
from .indices import IndexCriterion

# What `make_scorer` returns. The class has no public name.
SCORER_OF_SCIKIT_LEARN = type(make_scorer(np.dot))


class LabelScorer(Criterion):
    """A scorer from `make_cluster_scorer`. The labels are at hand, so nothing is refitted."""

    scores_alone = True

    def __init__(self, scorer: ClusterScorer) -> None:
        self.scorer, self.name = scorer, scorer.name if scorer.name.isidentifier() else "score"
        index = index_of(scorer.score_func)
        is_usual = index and index.greater_is_better == scorer.greater_is_better
        # An index keeps its own rule, such as the knee, whatever its options.
        self._rule = IndexCriterion(index, scorer.sign) if index and is_usual else Criterion()

    def pick(self, k: NDArray, measurement: Measurement) -> int:
        return self._rule.pick(k, measurement)

    def doubt(self, k: NDArray, measurement: Measurement) -> str | None:
        return self._rule.doubt(k, measurement)

    def find_knee(self, k: NDArray, measurement: Measurement) -> tuple[int, str | None]:
        return self._rule.find_knee(k, measurement)

    def measure(self, trial: Trial) -> Measurement:
        details = self._rule.details(trial) if isinstance(self._rule, IndexCriterion) else None
        return replace(super().measure(trial), details=details)

    def score_rows(
        self, trial: Trial, X: TableLike, labels: Column, y: ColumnLike, weights: Weights
    ) -> float:
        defaults = {"noise": trial.noise, "random_state": trial.seed}
        return self.scorer.score_labels(X, labels, weights, trial.data.metric, **defaults)


class PredictionScorer(Criterion):
    """A scorer from scikit-learn's `make_scorer`, which computes `func(y_true, predict(X))`."""

    reads_rows = False

    def __init__(self, scorer: Callable[..., float]) -> None:
        self.scorer = scorer

    def score_rows(
        self, trial: Trial, X: TableLike, labels: Column, y: ColumnLike, weights: Weights
    ) -> float:
        # The scorer hides its function, so we find out which arguments it takes by calling it.
        def call(truth: ColumnLike) -> float:
            if weights is not None:
                try:
                    return float(self.scorer(_KnownLabels(labels), X, truth, sample_weight=weights))
                except TypeError as error:  # as in GridSearchCV, omit weights it cannot take
                    if "sample_weight" not in str(error):
                        raise
            return float(self.scorer(_KnownLabels(labels), X, truth))

        if y is None or np.ndim(y) != 1:
            return call(X)
        try:
            return call(y)
        except ValueError as error:  # a validity index takes X where a supervised score takes y
            try:
                return call(X)
            except ValueError:
                raise error from None


class _KnownLabels(BaseEstimator):
    """Predicts a candidate's own labels, so that `make_scorer` works without a `predict`."""

    def __init__(self, labels: Column) -> None:
        self.labels = labels

    def predict(self, X: TableLike) -> Column:
        return self.labels


class CallableScorer(Criterion):
    """Any callable of `(estimator, X)` or `(estimator, X, y)`. It gets all rows, strays too."""

    reads_rows = False

    def __init__(self, scorer: Callable[..., float]) -> None:
        self.scorer = scorer
        name = getattr(scorer, "__name__", "")
        self.name = name if name.isidentifier() else "score"

    def score_candidate(self, candidate: Candidate, trial: Trial) -> float:
        parameters = inspect.signature(self.scorer).parameters
        is_weighted = trial.fit_weights is not None and "sample_weight" in parameters
        options = {"sample_weight": trial.fit_weights} if is_weighted else {}
        others = [each for each in parameters.values() if each.name != "sample_weight"]
        y = [trial.y] if len(others) > 2 and _takes_y(others[2], trial.y) else []
        try:
            return float(self.scorer(candidate.estimator, trial.X, *y, **options))
        except Exception as error:
            raise ValueError(
                f"scoring(estimator, X) raised {describe_error(error)} If it is a function of "
                "(X, labels), wrap it in make_cluster_scorer."
            ) from error


def _takes_y(third: inspect.Parameter, y: ColumnLike) -> bool:
    """A parameter with a default other than None is an option of the scorer, not y."""
    if third.default is third.empty and third.kind <= third.POSITIONAL_OR_KEYWORD:
        return True
    return (
        y is not None and third.default in (None, third.empty) and third.kind < third.KEYWORD_ONLY
    )
