"""The `scoring` argument: its criteria, what its scorers ask for, and its score for new rows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from sklearn import metrics

from .._clusterers.candidate import Candidate
from .._criteria.base import Criterion
from .._criteria.consensus import Consensus
from .._criteria.gap import GapStatistic
from .._criteria.indices import SHAREABLE_OPTIONS, IndexCriterion
from .._criteria.prediction_strength import PredictionStrength
from .._criteria.scorers import (
    SCORER_OF_SCIKIT_LEARN,
    CallableScorer,
    InformationCriterion,
    LabelScorer,
    PredictionScorer,
)
from .._criteria.stability import Stability
from .._criteria.strays import leave_out_strays, mark_rows, set_aside
from .._criteria.trial import Trial
from .._data.dataset import Dataset
from .._data.options import check_choice
from .._data.order import check_same_orders
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.labels import labels_to_score
from .._estimators.routing import weight_request
from .._estimators.scorer import SCORER_INDICES, ClusterScorer, index_of, make_cluster_scorer
from .._estimators.trace import trace
from .._indices.registry import INDICES
from .results import RESULT_COLUMNS

# A name, a criterion or a scorer, or a list or dict of them.
Scoring: TypeAlias = Any

_SILHOUETTE_ROWS = 20_000
_BY_NAME: dict[str, Callable[[], Criterion]] = {
    **{name: partial(IndexCriterion, index) for name, index in INDICES.items()},
    "gap": GapStatistic,
    "prediction_strength": PredictionStrength,
    "stability": Stability,
    "consensus": Consensus,
    "bic": partial(InformationCriterion, "bic"),
    "aic": partial(InformationCriterion, "aic"),
    **{
        name: partial(IndexCriterion, index, -1)
        for name, index in SCORER_INDICES.items()
        if not index.greater_is_better
    },
}
_INDICES_OF_SCIKIT_LEARN = (
    metrics.calinski_harabasz_score,
    metrics.davies_bouldin_score,
    metrics.silhouette_score,
)


def check_scoring(scoring: Scoring) -> dict[str, Criterion]:
    """Criteria by their column in `results_`. The first decides."""
    if isinstance(scoring, Mapping):
        criteria = {str(name): _as_criterion(each) for name, each in scoring.items()}
    else:
        criteria = {}
        for each in _members(scoring):
            criterion = _as_criterion(each)
            name = each if isinstance(each, str) else getattr(each, "name", criterion.name)
            criteria[f"{name}_{len(criteria) + 1}" if name in criteria else name] = criterion
    if not criteria:
        raise ValueError("scoring is empty. Name at least one index, criterion or scorer.")
    if taken := set(criteria).intersection(RESULT_COLUMNS):
        raise ValueError(f"results_ has other uses for {sorted(taken)}. Rename these scorings.")
    return criteria


def scoring_step(scoring: Scoring, score_on: str | None) -> str | None:
    """The step to score on: the search's, or the one that its scorers name."""
    named = [each.score_on for each in _members(scoring) if isinstance(each, ClusterScorer)]
    return _the_only("score_on", [score_on, *named])


def scorers_of(scoring: Scoring) -> list[Scoring]:
    """The scorers that can make requests for metadata."""
    kinds = ClusterScorer, SCORER_OF_SCIKIT_LEARN
    return [each for each in _members(scoring) if isinstance(each, kinds)]


def weight_alias(scoring: Scoring, own_request: bool | str | None) -> str | None:
    """With metadata routing, the argument of `fit` that weights the scores, if any does."""
    scorers = scorers_of(scoring)
    request = _the_only("request for sample_weight", [weight_request(s, "score") for s in scorers])
    request = own_request if request is None else request
    return request if isinstance(request, str) else None if request is False else "sample_weight"


def score_winner(search: Estimator, X: TableLike, y: ColumnLike, weights: ColumnLike) -> float:
    """A fitted search's deciding score for any rows, greater being better."""
    criterion, record = next(iter(check_scoring(search.scoring).values())), search.record_
    if criterion.only_compares:
        criterion = IndexCriterion(INDICES["silhouette"], options={"sample_size": _SILHOUETTE_ROWS})
    check_same_orders(X, y=y, sample_weight=weights)
    traced = trace(search, X)
    if criterion.reads_rows or record.metric:
        data = Dataset.of(traced.scored, weights, traced.metric)
    else:
        data = Dataset.unread(traced.scored, weights)
    winner = Candidate({}, "", labels=labels_to_score(traced, weights))
    winner.estimator = search.best_estimator_
    min_size, aside_size = record.min_cluster_size if traced.has_strays else 1, 0.0
    if traced.has_strays and len(record.set_aside):
        data, aside_size = set_aside(data, mark_rows(data, record.set_aside))
    (winner.found,) = data.encode([winner.labels], record.noise)
    leave_out_strays(winner, min_size, aside_size)
    trial = Trial(
        data.without_left_out([winner.found]),
        [winner],
        record.noise,
        min_size,
        record.seed or 0,
        X,
        y,
    )
    measurement = criterion.measure(trial)
    if measurement.problems:
        raise ValueError(measurement.problems[0])
    return float(measurement.scores[0]) * (1 if criterion.greater_is_better else -1)


def _members(scoring: Scoring) -> list[Scoring]:
    if isinstance(scoring, Mapping):
        return list(scoring.values())
    return list(scoring) if isinstance(scoring, (list, tuple)) else [scoring]


def _the_only(what: str, values: list[Any]) -> Any:
    """The one value other than None, if there is one."""
    distinct = list(dict.fromkeys(value for value in values if value is not None))
    if len(distinct) > 1:
        raise ValueError(f"A search scores in one way, so it takes one {what}, not {distinct}.")
    return distinct[0] if distinct else None


def _as_criterion(scoring: Scoring) -> Criterion:
    if isinstance(scoring, Criterion):
        return scoring
    if isinstance(scoring, str):
        check_choice("scoring", scoring, _BY_NAME)
        return _BY_NAME[scoring]()
    if isinstance(scoring, ClusterScorer):
        index = index_of(scoring.score_func)
        shares_work = index and scoring.greater_is_better == index.greater_is_better
        if index and shares_work and scoring.options.keys() <= SHAREABLE_OPTIONS:
            return IndexCriterion(index, scoring.sign, scoring.options)
        return LabelScorer(scoring)
    if index := index_of(scoring):
        return IndexCriterion(index)
    function = scoring.func if isinstance(scoring, partial) else scoring
    if index_of(function) or function in _INDICES_OF_SCIKIT_LEARN:
        return LabelScorer(make_cluster_scorer(scoring))
    if isinstance(scoring, SCORER_OF_SCIKIT_LEARN):
        return PredictionScorer(scoring)
    if callable(scoring) and not isinstance(scoring, type):
        return CallableScorer(scoring)
    raise TypeError(
        "scoring must be a name, a criterion such as GapStatistic(), a scorer, or a list or "
        f"dict of them, not {scoring!r}."
    )
