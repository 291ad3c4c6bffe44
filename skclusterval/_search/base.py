"""The scikit-learn estimator that every search is. A subclass says what to fit, in `_plan`."""

import copy
import warnings
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._clusterers.candidate import Candidate
from .._criteria.alternatives import find_alternatives
from .._criteria.strays import mark_rows
from .._data.content_hash import hash_rows
from .._data.lazy import computed, header, is_lazy_frame, shuffles
from .._data.options import draw_seed
from .._data.types import ColumnLike, MetricParams, RandomStateLike, TableLike
from .._estimators.labels import predict_lazily
from .._estimators.pipelines import steps_of
from .._estimators.record import SearchRecord
from .._estimators.routing import FIT_TO_FIT, FIT_TO_SCORE, weight_request
from .._pool import Pool, progress_bar
from .._report.report import ClusterReport
from .._threads import settings_kept
from .cautions import cautions
from .engine import Outcome, run_search
from .field import Field
from .overrule import (
    check_same_rows,
    check_same_weighting,
    doubt_after_choice,
    find_row,
    is_row,
    row_with,
)
from .plan import Plan
from .request import Request
from .results import put_first, stack_labels
from .rules import Rules, Select
from .scoring import Scoring, check_scoring, score_winner, scorers_of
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
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # a fit that fails leaves no half-old search
        rules, seed = self._check_rules(), draw_seed(self.random_state)
        request = Request.of(self, rules, seed, X, y, params)
        bar = progress_bar(type(self).__name__) if self.verbose else None
        with settings_kept(), nullcontext() if bar is None else bar:
            plan = self._plan(request)
            validate_data(self, header(X), skip_check_array=True)  # the columns' number and names
            outcome = run_search(plan, request, rules, seed, Pool(self.n_jobs, bar))
            self._keep(outcome, plan, request, rules, seed)
        for message in cautions(self.record_, outcome, plan, request, rules):
            warnings.warn(message, UserWarning, stacklevel=2)
        return self

    @available_if(clusterer_has("score"))
    def score(self, X: TableLike, y: ColumnLike = None, sample_weight: ColumnLike = None) -> float:
        """The deciding score of the winner's labels for X, negated if lower is better.

        For criteria that only compare candidates, such as "gap" and "consensus", it is the
        silhouette.
        """
        check_is_fitted(self)
        with settings_kept():
            validate_data(self, header(X), reset=False, skip_check_array=True)
            return score_winner(self, X, y, sample_weight)

    def choose(
        self,
        X: TableLike,
        y: ColumnLike = None,
        *,
        k: int | None = None,
        index: int | None = None,
        **params: Any,
    ) -> Self:
        """A fitted copy of the search, with another candidate as its winner.

        The candidate is fitted again, and gives its row of `candidate_labels_`. If it is your own
        estimator and has no seed, it may not; the whole search is then fitted again.

        Parameters
        ----------
        X, y, **params
            As they were given to `fit`.
        k : int, optional
            Take the best-ranked candidate with this many clusters.
        index : int, optional
            Take this row of `results_`.
        """
        check_is_fitted(self)
        record, rules = self.record_, self._check_rules()
        row, chosen = find_row(record, k, index), copy.copy(self)
        request = Request.of(self, rules, record.seed, X, y, params)
        check_same_rows(record, X)
        with settings_kept():
            plan = self._plan(request)
            check_same_weighting(record, plan.data)
            sweep, place = (plan.sweep_of_one(row), 0) if plan.sweep_of_one else (plan.sweep, row)
            aside = mark_rows(plan.data, record.set_aside) if len(record.set_aside) else None
            field = Field.fit(sweep, plan.data, rules, record.seed or 0, Pool(self.n_jobs), aside)
            field.review(record.min_cluster_size, rules)
            is_whole = place < len(field.candidates) and (aside is None or not shuffles(X))
            if is_whole and is_row(field.candidates[place], record, row):
                chosen.results_ = record.results | {"rank": record.results["rank"].copy()}
                put_first(chosen.results_, row)
                chosen._crown(row, field.candidates[place], field, plan)
            else:
                wanted = record.results["params"][row]
                chosen.select = lambda results: row_with(results, wanted, row)
                chosen.fit(X, y, **params).select = self.select
        chosen._record = chosen._record | {"doubt": doubt_after_choice(record, row)}
        return chosen

    def report(self, X: TableLike, **options: Any) -> ClusterReport:
        """Why this k won, and what its clusters are. X holds the rows of the fit.

        Options such as ``sample_weight`` are those of `ClusterReport.from_estimator`.
        """
        with settings_kept():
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
        for number, scorer in enumerate(scorers_of(self.scoring)):
            if isinstance(weight_request(scorer, "score"), str):  # its weights have an alias
                router.add(method_mapping=FIT_TO_SCORE, **{f"scorer_{number}": scorer})
        return router

    def _check_rules(self) -> Rules:
        criteria = check_scoring(self.scoring)
        return Rules(criteria, self.select, self.noise, self.min_cluster_size, self._varies_k)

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
            "set_aside": computed(np.flatnonzero(is_set_aside)),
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
        is_narrow = labels.dtype.kind in "iu" and labels.dtype not in (np.int32, np.int64)
        self.labels_ = labels.astype(np.int32) if is_narrow else labels
        if is_lazy_frame(plan.data.table) and plan.sets_strays_aside:
            self.labels_ = predict_lazily(winner.estimator, plan.data.table)
        self.strays_ = computed(
            np.flatnonzero(field.strays_of(winner) if winner.stray_fraction else [])
        )
        self._record = self._record | {
            "scored_on": plan.scored_on(winner.estimator),
            "predict_arguments": plan.predict_arguments(winner.estimator),
        }
        self.best_estimator_ = winner.estimator
