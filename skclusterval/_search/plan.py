"""What a search will fit, and on which rows it will score: settled before any candidate's fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .._clusterers.candidate import Candidate, Sweep
from .._clusterers.refit import OwnRefit, Refit
from .._criteria.scorers import InformationCriterion
from .._data.dataset import Dataset
from .._data.lazy import header
from .._data.matrix import column_names, reject_blurred_integers
from .._data.metrics import EUCLIDEAN, Metric
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.clusterer import clusterer_metric, reject_similarities
from .._estimators.pipelines import count_steps_through, name_after_steps, steps_of
from .._estimators.preprocessing import Preprocessed, preprocess
from .._estimators.routing import (
    check_addresses,
    is_routing,
    takes_weights,
)
from .._estimators.sweep import EstimatorSweep, Setting, count_shared_steps
from .._estimators.trace import names_after
from .._pool import Pool
from .request import Request


@dataclass(frozen=True, eq=False)
class Plan:
    data: Dataset  # the rows to score on
    sweep: Sweep
    refit: Refit | None = None
    sets_strays_aside: bool = False  # only our own clusterers are fitted again without them
    scout: Sweep | None = None  # a quick sweep that finds the far strays for a slow one
    has_metric: bool = True  # False if no criterion reads the rows, which may then be anything
    shares_no_step: bool = False  # every candidate has its own steps, and X is scored as given
    scored_on: Callable[[Estimator], str] = lambda winner: "input"
    sweep_of_one: Callable[[int], Sweep] | None = None  # if candidates can be fitted alone
    predict_arguments: Callable[[Estimator], dict[str, Any]] = lambda winner: {}


def plan_own_sweep(
    request: Request, sweep: Sweep, for_resamples: Sweep | None = None, scout: Sweep | None = None
) -> Plan:
    """One of our own sweeps, on X as it is. Resamples may have a quicker one."""
    if (others := sorted(request.params.keys() - {"sample_weight"})) and not is_routing():
        raise TypeError(f"fit got {others}, but the default estimator takes only sample_weight.")
    count_steps_through([], request.score_on or "input")
    data = Dataset.of(request.X, request.score_weights, request.metric or EUCLIDEAN)
    if isinstance(data.rows.matrix, np.ndarray):
        reject_blurred_integers(data.rows.matrix)  # the centres are floats

    def with_column_names(build: Callable[[], Estimator]) -> Estimator:
        validate_data(estimator := build(), header(request.X), skip_check_array=True)
        return estimator

    def fit(data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        candidates = sweep(data, seed, pool)
        for each in candidates:
            each.build = each.build and partial(with_column_names, each.build)
        return candidates

    # A scout fits centroids. Under other metrics the sweep's own candidates show the far strays.
    scout = scout if data.metric.has_centroids else None
    return Plan(data, fit, OwnRefit(for_resamples or sweep), sets_strays_aside=True, scout=scout)


def plan_estimators(request: Request, settings: Sequence[Setting]) -> Plan:
    """Users' estimators. The steps up to the one that is scored on are fitted here, once."""
    _check_estimators(request, settings)
    n_scored = _count_scored_steps(request, settings)
    metric = _scoring_metric(request, settings, n_scored)
    first, params = settings[0].estimator, request.params
    shared = preprocess(first, n_scored, Preprocessed(request.X, request.y), params, request.seed)

    is_asked_for = request.score_on or request.metric
    shares_no_step = not (is_asked_for or n_scored) and all(s.transformers for s in settings)
    weights = request.score_weights
    if path := steps_of(first)[-1].path:  # weights addressed to the clusterer count in the scores
        weights = params.get(f"{path}sample_weight", weights)
    if metric:
        data = _scored_rows(shared.X, weights, metric, shares_no_step)
        if column_names(request.X) and not data.rows.names:  # for errors that name a column
            names = names_after(shared.transformers, request.X)
            data = replace(data, rows=replace(data.rows, names=names))
    else:
        data = Dataset.unread(shared.X, weights)
    sweep = EstimatorSweep(settings, shared, params, request.seed)
    return Plan(
        data,
        sweep,
        refit=sweep,
        has_metric=metric is not None,
        shares_no_step=shares_no_step,
        scored_on=partial(name_after_steps, n_steps=n_scored),
        sweep_of_one=lambda row: replace(sweep, settings=[settings[row]]),
        predict_arguments=sweep.predict_arguments,
    )


def _scored_rows(
    X: TableLike, weights: ColumnLike, metric: Metric, shares_no_step: bool
) -> Dataset:
    if not shares_no_step:
        return Dataset.of(X, weights, metric)
    try:
        data = Dataset.of(X, weights, metric)
        data.rows.require_finite()
    except (TypeError, ValueError) as error:
        raise ValueError(
            "The candidates differ in their first step, so they can be compared only on X as it "
            f"is given. Begin the Pipeline with a step that they share, or prepare X. {error}"
        ) from error
    return data


def _check_estimators(request: Request, settings: Sequence[Setting]) -> None:
    check_addresses([setting.estimator for setting in settings], request.params)
    for clusterer in (setting.clusterer for setting in settings):
        name = type(clusterer).__name__
        if not any(hasattr(clusterer, method) for method in ("fit_predict", "predict")):
            raise TypeError(f"{name} is not a clusterer: it has no fit_predict method.")
        if "sample_weight" in request.params and not takes_weights(clusterer):
            raise ValueError(
                f"{name}.fit takes no sample_weight. Use a clusterer that does, such as "
                "KMeans or DBSCAN, or repeat the rows."
            )


def _count_scored_steps(request: Request, settings: Sequence[Setting]) -> int:
    n_scored = n_shared = count_shared_steps(settings)
    if request.score_on is not None:
        transformers = steps_of(settings[0].estimator)[:-1]
        n_scored = count_steps_through(transformers, request.score_on)
    if n_scored > n_shared:
        raise ValueError(
            f"The candidates differ at or before the step {request.score_on!r}, and scores from "
            "different spaces cannot be compared. Leave score_on at None, or name an earlier step."
        )
    is_clusterers_input = all(len(setting.transformers) == n_scored for setting in settings)
    for criterion in request.criteria:
        if isinstance(criterion, InformationCriterion) and not is_clusterers_input:
            raise ValueError(
                f"{criterion.name} is a likelihood of the clusterer's own input, so all candidates "
                "need the same preprocessing, and score_on must be None. Or use an index."
            )
    return n_scored


def _scoring_metric(request: Request, settings: Sequence[Setting], n_scored: int) -> Metric | None:
    if not request.reads_rows:
        return request.metric
    direct = [each.clusterer for each in settings if len(each.transformers) == n_scored]
    for clusterer in direct:
        reject_similarities(clusterer)
    if request.metric:
        return request.metric
    first, *others = (clusterer_metric(setting.clusterer) for setting in settings)
    is_made_later = first.is_precomputed and len(direct) < len(settings)
    if is_made_later or any(repr(other) != repr(first) for other in others):
        raise ValueError(
            "The candidates measure distances differently, and scores from different spaces "
            "cannot be compared. Pass metric= to score all of them in that metric."
        )
    return first
