"""The `scoring` argument becomes named criteria."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sklearn import metrics

from .._criteria.base import Criterion
from .._criteria.consensus import Consensus
from .._criteria.gap import GapStatistic
from .._criteria.indices import SHAREABLE_OPTIONS, IndexCriterion
from .._criteria.prediction_strength import PredictionStrength
from .._criteria.scorers import ForeignScorer, InformationCriterion, LabelScorer
from .._criteria.stability import Stability
from .._data.options import check_choice
from .._estimators.scorer import SCORER_INDICES, ClusterScorer, index_of, make_cluster_scorer
from .._indices.registry import INDICES
from .results import RESULT_COLUMNS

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


def check_scoring(scoring: Any) -> dict[str, Criterion]:
    """Criteria by their column in `results_`. The first decides."""
    if isinstance(scoring, Mapping):
        criteria = {str(name): _as_criterion(each) for name, each in scoring.items()}
    else:
        criteria = {}
        for each in scoring if isinstance(scoring, (list, tuple)) else [scoring]:
            criterion = _as_criterion(each)
            name = each if isinstance(each, str) else getattr(each, "name", criterion.name)
            criteria[f"{name}_{len(criteria) + 1}" if name in criteria else name] = criterion
    if not criteria:
        raise ValueError("scoring is empty. Name at least one index, criterion or scorer.")
    if taken := set(criteria).intersection(RESULT_COLUMNS):
        raise ValueError(f"results_ has other uses for {sorted(taken)}. Rename these scorings.")
    return criteria


def _as_criterion(scoring: Any) -> Criterion:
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
    if callable(scoring) and not isinstance(scoring, type):
        return ForeignScorer(scoring)
    raise TypeError(
        "scoring must be a name, a criterion such as GapStatistic(), a scorer, or a list or "
        f"dict of them, not {scoring!r}."
    )
