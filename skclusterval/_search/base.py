"""The scikit-learn estimator that every search is. A subclass says what to fit, in `_plan`."""

import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._clusterers.candidate import Candidate
from .._criteria.alternatives import find_alternatives
from .._data.content_hash import hash_rows
from .._data.lazy import header
from .._data.metrics import check_metric
from .._data.options import draw_seed
from .._data.types import ColumnLike, MetricParams, RandomStateLike, TableLike
from .._estimators.pipelines import steps_of
from .._estimators.record import SearchRecord
from .._estimators.routing import FIT_TO_FIT, is_routing, weight_request
from .._pool import Pool, progress_bar
from .._report.remarks import describe_strays
from .._report.report import ClusterReport
from .._threads import settings_kept
from .engine import Outcome, run_search
from .field import Field
from .plan import Plan, Request
from .results import stack_labels
from .rules import Rules, Select
from .scoring import Scoring, check_scoring, score_winner, scoring_step, weight_alias
from .storage import SavedSearch
from .winner import StandsInForWinner, clusterer_has

MAX_CANDIDATES = 10_000

# The fitted attributes that `record_` repeats, each without its trailing underscore.
_RECORDED = (
    "results",
    "greater_is_better",
    "best_index",
    "best_k",
    "labels",
    "candidate_labels",
    "strays",
)


class BaseSearch(SavedSearch, StandsInForWinner):
    """Fits candidates, keeps the winner, and then behaves as the winner does."""

    __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012
    _varies_k: ClassVar[bool] = False

    scoring: Scoring
    select: Select
    min_cluster_size: float | str
    noise: str
    metric_params: MetricParams
    score_on: str | None
    n_jobs: int | None
    random_state: RandomStateLike
    verbose: int

    def _plan(self, request: Request) -> Plan:
        raise NotImplementedError

    def fit(self, X: TableLike, y: ColumnLike = None, **params: Any) -> Self:
        """Fit every candidate, and keep the best.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection
            The rows, in any form that the estimator takes.
        y : array-like, optional
            Passed to preprocessing steps, and to scorers that compare labels with it.
        **params
            ``sample_weight`` weights the scores, the clusterer, and each preprocessing step
            that takes weights. Others go to the estimator's ``fit``, as ``step__name`` in a
            Pipeline. With metadata routing, each estimator's and scorer's requests are obeyed.
        """
        self.__dict__.pop("best_estimator_", None)  # a fit that fails leaves no half-old search
        rules, seed = self._check_rules(), draw_seed(self.random_state)
        request = self._check_request(X, y, params, rules, seed)
        bar = progress_bar(type(self).__name__) if self.verbose else None
        with settings_kept(), nullcontext() if bar is None else bar:
            plan = self._plan(request)
            validate_data(self, header(X), skip_check_array=True)  # the columns' number and names
            outcome = run_search(plan, request, rules, seed, Pool(self.n_jobs, bar))
            self._keep(outcome, plan, request, rules, seed)
        for message in self._cautions(outcome, plan, rules):
            warnings.warn(message, UserWarning, stacklevel=2)
        return self

    @available_if(clusterer_has("score"))
    def score(self, X: TableLike, y: ColumnLike = None, sample_weight: ColumnLike = None) -> float:
        """The deciding score of the winner's labels for X, negated if lower is better.

        For criteria that only compare candidates, such as "gap" and "consensus", it is the
        silhouette.
        """
        check_is_fitted(self)
        validate_data(self, header(X), reset=False, skip_check_array=True)
        return score_winner(self, X, y, sample_weight)

    def report(self, X: TableLike, **options: Any) -> ClusterReport:
        """Why this k won, and what its clusters are. X holds the rows of the fit.

        Options such as ``sample_weight`` are those of `ClusterReport.from_estimator`.
        """
        return ClusterReport.from_estimator(self, X, **options)

    @property
    def record_(self) -> SearchRecord:
        """The choice and how it was made, as scorers, reports and displays read it."""
        attributes = {name: getattr(self, f"{name}_") for name in _RECORDED}
        path = steps_of(self.best_estimator_)[-1].path
        return SearchRecord(**attributes, clusterer_path=path, **self._record)

    @property
    def alternatives_(self) -> list[int]:
        """Up to three rows of `results_`: the winner, then good clusterings that differ from it."""
        return find_alternatives(self.record_)

    def get_metadata_routing(self) -> MetadataRouter:
        """The search weights its scores itself, and routes the arguments of `fit` onward."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        for number, template in enumerate(self._templates() if self.estimator is not None else ()):
            router.add(method_mapping=FIT_TO_FIT, **{f"estimator_{number}": template})
        return router

    def _check_rules(self) -> Rules:
        criteria = check_scoring(self.scoring)
        return Rules(criteria, self.select, self.noise, self.min_cluster_size, self._varies_k)

    def _check_request(
        self, X: TableLike, y: ColumnLike, params: dict[str, Any], rules: Rules, seed: int
    ) -> Request:
        params = {
            name: value
            for name, value in params.items()
            if value is not None or name != "sample_weight"
        }
        score_weights = params.get("sample_weight")
        if is_routing():
            alias = weight_alias(self.scoring, weight_request(self, "fit"))
            score_weights = params.get(alias) if alias else None
            router = self.get_metadata_routing()
            is_for_scores_only = alias not in (None, "sample_weight") and not any(
                pair.router.consumes("fit", [alias])
                for name, pair in router
                if name != "$self_request"
            )
            params = {n: v for n, v in params.items() if not (is_for_scores_only and n == alias)}
            plain = {n: v for n, v in params.items() if "__" not in n and n != "sample_weight"}
            router.validate_metadata(method="fit", params=plain)
        if self.metric is None and self.metric_params:
            raise ValueError("metric_params needs a metric whose parameters it sets.")
        return Request(
            X,
            y,
            params,
            score_weights,
            criteria=list(rules.criteria.values()),
            metric=None if self.metric is None else check_metric(self.metric, self.metric_params),
            score_on=scoring_step(self.scoring, self.score_on),
            seed=None if self.random_state is None else seed,
        )

    def _keep(
        self, outcome: Outcome, plan: Plan, request: Request, rules: Rules, seed: int
    ) -> None:
        field, metric = outcome.field, plan.data.metric
        self.results_ = outcome.results
        self.greater_is_better_ = {n: each.greater_is_better for n, each in rules.criteria.items()}
        self.candidate_labels_ = stack_labels(field.candidates)
        is_set_aside = [] if field.is_set_aside is None else field.is_set_aside
        self._record = {
            "varies_k": rules.varies_k,
            "noise": rules.noise,
            "min_cluster_size": field.min_size,
            "set_aside": np.asarray(np.flatnonzero(is_set_aside)),
            "metric_name": metric.name if plan.has_metric else None,
            "metric_params": dict(metric.params),
            "preferred_k": outcome.preferred_k,
            "doubt": outcome.doubt,
            "content_hash": hash_rows(request.X),
            "is_weighted": plan.data.weights is not None,
            "seed": seed,
        }
        self._crown(outcome.winner, field.candidates[outcome.winner], field, plan)

    def _crown(self, row: int, winner: Candidate, field: Field, plan: Plan) -> None:
        """Take a candidate of the field, which is this row of `results_`, as the winner."""
        self.best_index_, self.best_params_ = row, self.results_["params"][row]
        self.best_score_ = float(self.results_[next(iter(self.greater_is_better_))][row])
        self.best_k_ = winner.found.n_clusters
        labels = winner.labels
        self.labels_ = labels if labels.dtype in (np.int32, np.int64) else labels.astype(np.int32)
        self.strays_ = np.asarray(
            np.flatnonzero(field.strays_of(winner) if winner.stray_fraction else [])
        )
        self._record = self._record | {
            "scored_on": plan.scored_on(winner.estimator),
            "predict_arguments": plan.predict_arguments(winner.estimator),
        }
        self.best_estimator_ = winner.estimator

    def _cautions(self, outcome: Outcome, plan: Plan, rules: Rules) -> Iterator[str]:
        """The warnings of a fit."""
        if len(self.strays_):
            yield describe_strays(self.record_)
        for name, reason in outcome.unscored.items():
            yield f"No candidate has a {name} score. {reason}"
        tried = self.results_["k"]
        if outcome.doubt and rules.deciding.warns_of_doubt:
            yield outcome.doubt
        elif self._varies_k and len(tried) > 1 and self.best_k_ == tried.max():
            yield (
                f"The best k, {self.best_k_}, is the largest of those tried, so a better one may "
                "lie beyond it. Consider extending k_values."
            )
