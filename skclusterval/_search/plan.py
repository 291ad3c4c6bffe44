"""What a search fits (a default clusterer or the user's estimators), and on which rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from .._clusterers.candidate import Candidate, Sweep
from .._clusterers.refit import OwnRefit, Refit
from .._criteria.base import Criterion
from .._criteria.information import InformationCriterion
from .._data.dataset import Dataset
from .._data.identifiers import has_one_wide_column
from .._data.lazy import header
from .._data.matrix import column_names, reject_blurred_integers
from .._data.metrics import EUCLIDEAN, Metric
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.clusterer import clusterer_metric, reject_similarities
from .._estimators.pipelines import count_steps_through, name_after_steps, steps_of
from .._estimators.preprocessing import Preprocessed, preprocess
from .._estimators.routing import Arguments, check_addresses, is_routing, takes_weights
from .._estimators.sweep import EstimatorSweep, Setting, count_shared_steps
from .._estimators.trace import names_after
from .._pool import Pool


@dataclass(frozen=True)
class OwnPlan:
    """One of our own clusterers, for many k at once. It can be fitted without far rows."""

    ks: Sequence[int]  # empty if the sweep chooses them from the data
    sweep: Callable[[Sequence[int]], Sweep]
    for_resamples: Callable[[Sequence[int]], Sweep]
    fits_euclidean: bool = False  # whatever the metric of the scores

    def with_room_for(self, n_far_groups: int) -> OwnPlan:
        """Extend a range of k by one per far group, which uses up a cluster. A single k is kept."""
        if len(self.ks) < 2:
            return self
        return replace(self, ks=[*self.ks, *(max(self.ks) + 1 + i for i in range(n_far_groups))])

    def fit(self, data: Dataset, seed: int, pool: Pool, only: int | None = None) -> list[Candidate]:
        """Fit all candidates, even if `only` one is needed: each fit starts from another."""

        def build_with_column_names(build: Any, *arguments: Any) -> Estimator:
            validate_data(estimator := build(*arguments), header(data.table), skip_check_array=True)
            return estimator

        return [
            replace(each, build=each.build and partial(build_with_column_names, each.build))
            for each in self.sweep(self.ks)(data, seed, pool)
        ]

    def refit(self, candidates: Sequence[Candidate], far_rows: NDArray) -> Refit:
        """Resamples hold no far rows, and so need no clusters for them."""
        wanted = [(c.algorithm, (c.k or 0) - int(c.is_far_cluster.sum())) for c in candidates]
        return OwnRefit(self.for_resamples(sorted({k for _, k in wanted})), wanted)

    def describe(self, winner: Estimator) -> dict[str, Any]:
        """The winner's part of the search's record."""
        return {"scored_on": "input", "predict_arguments": {}}


@dataclass(frozen=True)
class EstimatorPlan:
    """A user's estimators, which are fitted exactly as given. It has the methods of `OwnPlan`."""

    sweep: EstimatorSweep

    def with_room_for(self, n_far_groups: int) -> EstimatorPlan:
        return self

    def fit(self, data: Dataset, seed: int, pool: Pool, only: int | None = None) -> list[Candidate]:
        settings = self.sweep.settings if only is None else self.sweep.settings[only : only + 1]
        return replace(self.sweep, settings=settings)(data, seed, pool)

    def refit(self, candidates: Sequence[Candidate], far_rows: NDArray) -> Refit:
        wanted = {id(candidate.params) for candidate in candidates}
        settings = [setting for setting in self.sweep.settings if id(setting.params) in wanted]
        return replace(self.sweep, settings=settings, far_rows=far_rows)

    def describe(self, winner: Estimator) -> dict[str, Any]:
        return {
            "scored_on": name_after_steps(winner, len(self.sweep.shared.transformers)),
            "predict_arguments": self.sweep.predict_arguments(winner),
        }


Plan = OwnPlan | EstimatorPlan


def check_own_input(
    X: TableLike,
    params: Arguments,
    weights: ColumnLike,
    metric: Metric | None,
    score_on: str | None,
) -> Dataset:
    """Validate X and the fit arguments for the default clusterers."""
    if (others := sorted(params.keys() - {"sample_weight"})) and not is_routing():
        raise TypeError(f"fit got {others}, but the default estimator takes only sample_weight.")
    count_steps_through([], score_on or "input")
    data = Dataset.of(X, weights, metric or EUCLIDEAN)
    if isinstance(data.rows.matrix, np.ndarray):
        reject_blurred_integers(data.rows.matrix)  # the centres are floats
    return data


def plan_estimators(
    settings: Sequence[Setting],
    given: Preprocessed,
    params: Arguments,
    weights: ColumnLike,
    metric: Metric | None,
    score_on: str | None,
    criteria: Sequence[Criterion],
    seed: int | None,
) -> tuple[Dataset, EstimatorPlan]:
    """Plan the fits. The Pipeline steps up to the `score_on` step are fitted here, once."""
    _check_estimators(settings, params)
    first, n_scored = settings[0].estimator, _count_scored_steps(settings, score_on, criteria)
    shares_no_step = not (score_on or metric or n_scored) and all(s.transformers for s in settings)
    if any(criterion.reads_rows for criterion in criteria):
        metric = _scoring_metric(settings, metric, n_scored)
    shared = preprocess(first, n_scored, given, params, seed)
    if path := steps_of(first)[-1].path:  # weights addressed to the clusterer count in the scores
        weights = params.get(f"{path}sample_weight", weights)

    if metric is None:
        data = Dataset.unread(shared.X, weights)
    elif shares_no_step:
        data = _unprepared_rows(shared.X, weights, metric)
    else:
        data = Dataset.of(shared.X, weights, metric)
    if metric and column_names(given.X) and not data.rows.names:  # for errors that name a column
        names = names_after(shared.transformers, given.X)
        data = replace(data, rows=replace(data.rows, names=names))
    return data, EstimatorPlan(EstimatorSweep(settings, shared, params, seed))


def _unprepared_rows(X: TableLike, weights: ColumnLike, metric: Metric) -> Dataset:
    try:
        data = Dataset.of(X, weights, metric)
        data.rows.require_finite()
    except (TypeError, ValueError) as error:
        raise ValueError(
            "The candidates differ in their first step, so they can be compared only on X as it "
            f"is given. Begin the Pipeline with a step that they share, or prepare X. {error}"
        ) from error
    if has_one_wide_column(data):
        warnings.warn(
            "The candidates differ in their first step, so they were scored on X as it is given, "
            "where one column has nearly all the variance. Begin the Pipeline with a scaler that "
            'they share, or pass score_on="input" if these are the distances that you mean.',
            stacklevel=5,
        )
    return data


def _check_estimators(settings: Sequence[Setting], params: Arguments) -> None:
    check_addresses([setting.estimator for setting in settings], params)
    for clusterer in (setting.clusterer for setting in settings):
        name = type(clusterer).__name__
        if not any(hasattr(clusterer, method) for method in ("fit_predict", "predict")):
            raise TypeError(f"{name} is not a clusterer: it has no fit_predict method.")
        if "sample_weight" in params and not takes_weights(clusterer):
            raise ValueError(
                f"{name}.fit takes no sample_weight. Use a clusterer that does, such as "
                "KMeans or DBSCAN, or repeat the rows."
            )


def _count_scored_steps(
    settings: Sequence[Setting], score_on: str | None, criteria: Sequence[Criterion]
) -> int:
    n_scored = n_shared = count_shared_steps(settings)
    if score_on is not None:
        n_scored = count_steps_through(steps_of(settings[0].estimator)[:-1], score_on)
    if n_scored > n_shared:
        raise ValueError(
            f"The candidates differ at or before the step {score_on!r}, and scores from "
            "different spaces cannot be compared. Leave score_on at None, or name an earlier step."
        )
    is_clusterers_input = all(len(setting.transformers) == n_scored for setting in settings)
    for criterion in criteria:
        if isinstance(criterion, InformationCriterion) and not is_clusterers_input:
            raise ValueError(
                f"{criterion.name} is a likelihood of the clusterer's own input, so all candidates "
                "need the same preprocessing, and score_on must be None. Or use an index."
            )
    return n_scored


def _scoring_metric(settings: Sequence[Setting], metric: Metric | None, n_scored: int) -> Metric:
    direct = [each.clusterer for each in settings if len(each.transformers) == n_scored]
    for clusterer in direct:
        reject_similarities(clusterer)
    if metric:
        return metric
    first, *others = (clusterer_metric(setting.clusterer) for setting in settings)
    is_made_later = first.is_precomputed and len(direct) < len(settings)
    if is_made_later or any(repr(other) != repr(first) for other in others):
        raise ValueError(
            "The candidates measure distances differently, and scores from different spaces "
            "cannot be compared. Pass metric= to score all of them in that metric."
        )
    return first
