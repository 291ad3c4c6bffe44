"""Turn the `scoring` argument into criteria, and find the step and weights that it asks for."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .._criteria.base import Criterion
from .._criteria.consensus import Consensus
from .._criteria.gap import GapStatistic
from .._criteria.indices import SHAREABLE_OPTIONS, IndexCriterion
from .._criteria.information import InformationCriterion
from .._criteria.named_scorers import (
    SCORER_INDICES,
    ConsensusScorer,
    InformationScorer,
    NegatedInformation,
)
from .._criteria.prediction_strength import PredictionStrength
from .._criteria.scorers import (
    SCORER_OF_SCIKIT_LEARN,
    CallableScorer,
    LabelScorer,
    PredictionScorer,
)
from .._criteria.stability import Stability
from .._data.options import check_choice
from .._data.types import Estimator
from .._estimators.routing import Arguments, is_routing, weight_request
from .._estimators.scorer import ClusterScorer, index_of, make_cluster_scorer
from .._indices.registry import INDICES
from .results import RESULT_COLUMNS

# A name, a criterion or a scorer, or a list or dict of them.
type Scoring = Any

_BY_NAME: dict[str, Callable[[], Criterion]] = {
    **{name: partial(IndexCriterion, index) for name, index in INDICES.items()},
    "gap": GapStatistic,
    "prediction_strength": PredictionStrength,
    "stability": Stability,
    "consensus": Consensus,
    "bic": partial(InformationCriterion, "bic"),
    "aic": partial(InformationCriterion, "aic"),
    "neg_bic": partial(NegatedInformation, "bic"),
    "neg_aic": partial(NegatedInformation, "aic"),
    **{
        name: partial(IndexCriterion, index, -1)
        for name, index in SCORER_INDICES.items()
        if not index.greater_is_better
    },
}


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


def weight_alias(search: Estimator, params: Arguments) -> str | None:
    """The argument of a search's `fit` that weights the scores, if any does."""
    if not is_routing():
        return "sample_weight"
    requests = [weight_request(scorer, "score") for scorer in scorers_of(search.scoring)]
    request = _the_only("request for sample_weight", requests)
    if request is None:
        request = weight_request(search, "fit")
        # A router such as a Pipeline has changed the search's own alias to the plain name.
        request = True if isinstance(request, str) and request not in params else request
    return request if isinstance(request, str) else None if request is False else "sample_weight"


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
    if isinstance(scoring, (ConsensusScorer, InformationScorer)):
        return _BY_NAME[scoring.name]()
    if isinstance(scoring, ClusterScorer):
        index = index_of(scoring.score_func)
        shares_work = index and scoring.greater_is_better == index.greater_is_better
        if index and shares_work and scoring.options.keys() <= SHAREABLE_OPTIONS:
            return IndexCriterion(index, scoring.sign, scoring.options)
        return LabelScorer(scoring)
    if index := index_of(scoring):
        return IndexCriterion(index)
    if isinstance(scoring, SCORER_OF_SCIKIT_LEARN):
        return PredictionScorer(scoring)
    if callable(scoring) and not isinstance(scoring, type):
        # An index takes the rows and their labels, where a scorer takes an estimator and rows.
        first, second, *_ = *inspect.signature(scoring).parameters, "", ""
        if first.lower() == "x" or (second.startswith("label") and "label" not in first):
            return LabelScorer(make_cluster_scorer(scoring))
        return CallableScorer(scoring)
    raise TypeError(
        "scoring must be a name, a criterion such as GapStatistic(), a scorer, or a list or "
        f"dict of them, not {scoring!r}."
    )
