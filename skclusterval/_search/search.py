"""The fit that every search runs. A subclass says what to fit, in `_settings`."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._clusterers.candidate import Candidate
from .._clusterers.membership import fit_membership
from .._criteria import strays
from .._criteria.alternatives import find_alternatives
from .._criteria.base import Criterion, Measurement, Trial
from .._criteria.indices import IndexCriterion, measure_all
from .._data.content_hash import hash_rows, matches
from .._data.dataset import SMALL_TABLE, Dataset
from .._data.identifiers import running_number_columns
from .._data.labels import NOISE_POLICIES, stack_labels
from .._data.lazy import computed, fitted_labels, header, workers_for
from .._data.metrics import check_metric
from .._data.options import check_choice, draw_seed
from .._data.order import check_same_orders, has_fixed_order, settle_order
from .._data.rows import Rows
from .._data.types import ColumnLike, MetricParams, RandomStateLike, TableLike
from .._estimators.labels import labels_to_score, predict_labels
from .._estimators.pipelines import are_alike
from .._estimators.preprocessing import Preprocessed, fit_preprocessor
from .._estimators.routing import FIT_TO_FIT, FIT_TO_SCORE, Arguments, is_routing, weight_request
from .._estimators.sweep import Setting
from .._estimators.trace import trace
from .._geometry.far_rows import FarRows, find_far_rows, is_one_gaussian
from .._indices.registry import INDICES
from .._pool import Pool, progress_bar
from .._report.remarks import BY_HAND, describe_strays
from .._report.report import ClusterReport
from .._report.wording import listing
from .._threads import settings_kept
from .compare import Comparison, compare_ks
from .plan import OwnPlan, Plan, check_own_input, plan_estimators
from .results import (
    SELECT_RULES,
    Results,
    Select,
    apply_rule,
    ask_function,
    find_row,
    integer_labels,
    require_a_winner,
    row_with,
    tabulate,
    with_first,
)
from .scoring import Scoring, check_scoring, scorers_of, scoring_step, weight_alias
from .winner import FittedSearch, clusterer_has

MAX_CANDIDATES = 10_000
_SILHOUETTE_ROWS = 20_000


class BaseSearch(FittedSearch):
    """Fits candidates, scores them together, and keeps the winner."""

    __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012
    _varies_k: ClassVar[bool] = False  # the candidates differ in nothing but k

    scoring: Scoring
    select: Select
    min_cluster_size: float | str
    noise: str
    metric_params: MetricParams
    score_on: str | None
    n_jobs: int | None
    random_state: RandomStateLike
    verbose: int

    def _settings(self) -> OwnPlan | Sequence[Setting]:
        """The plan for a default clusterer, or one copy of the user's estimator per candidate."""
        raise NotImplementedError

    def fit(self, X: TableLike, y: ColumnLike = None, **params: Any) -> Self:
        """Fit every candidate, and keep the best.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection
            The data, in any form that the preprocessor accepts. Without one, the estimator decides.
        y : array-like, optional
            Passed to preprocessing steps, and to scorers that compare labels with it.
        **params
            ``sample_weight`` weights the scores, the clusterer, and each preprocessing step
            that takes weights. Others go to the estimator's ``fit``, as ``step__name`` in a
            Pipeline. With metadata routing, each estimator's and scorer's requests are obeyed.
        """
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # a failed fit must not leave old results behind
        criteria, seed = self._check_options(), draw_seed(self.random_state)
        deciding, params = next(iter(criteria.values())), self._check_arguments(X, y, params)
        bar = progress_bar(type(self).__name__) if self.verbose else None
        with settings_kept(), nullcontext() if bar is None else bar:
            # Prepare X.
            preprocessor, prepared = fit_preprocessor(
                self.preprocessor, X, y, params, self._seed_for_users(seed)
            )
            settled, y, params = settle_order(prepared, y, params)
            data, plan = self._plan(settled, y, params, criteria, seed)
            validate_data(self, header(X), skip_check_array=True)  # the columns' number and names
            pool = Pool(workers_for(prepared, self.n_jobs), bar)

            # Set far rows aside, and fit the candidates.
            far = self._find_far_rows(data, plan)
            set_aside = far.scattered if self.estimator is None else far.scattered[:0]
            data = self._in_units_of_near_rows(data, far.positions)
            fitted = data.without(set_aside)
            plan = plan.with_room_for(far.n_groups)
            candidates = plan.fit(fitted, seed, pool)

            # Score those that may win.
            candidates, scored, far_rows, min_size = self._review(candidates, data, fitted, far)
            viable = [candidate for candidate in candidates if candidate.error is None]
            refit = plan.refit(viable, far_rows)
            trial = Trial(scored, viable, self.noise, seed, settled, y, fitted.weights, pool, refit)
            measurements = dict(zip(criteria, measure_all([*criteria.values()], trial)))
            results = tabulate(candidates, measurements, deciding.greater_is_better)
            require_a_winner(candidates, results["error"])

            # Choose one, and keep the record.
            row, doubt = self._choose(results, candidates, trial, deciding, measurements, min_size)
            self.preprocessor_, self.results_ = preprocessor, results
            self.greater_is_better_ = {n: each.greater_is_better for n, each in criteria.items()}
            labelings = [*map(integer_labels, candidates)]
            self.candidate_labels_ = stack_labels(labelings, max(results["k"]))
            self._record = {
                "varies_k": self._varies_k,
                "noise": self.noise,
                "min_cluster_size": min_size,
                "set_aside": set_aside,
                "far_rows": far_rows,
                "n_far_groups": far.n_groups,
                "metric_name": data.metric.name if data.is_read else None,
                "metric_params": dict(data.metric.params),
                "preferred_k": _preferred_k(criteria, measurements, trial),
                "doubt": doubt,
                "content_hash": hash_rows(prepared),
                "is_weighted": data.weights is not None,
                "seed": seed,
            }
            self._keep_winner(row, candidates[row], plan, prepared, fitted)
        for message in self._warnings(X, data, far, candidates, deciding, measurements):
            warnings.warn(message, UserWarning, stacklevel=2)
        return self

    @available_if(clusterer_has("score"))
    def score(self, X: TableLike, y: ColumnLike = None, sample_weight: ColumnLike = None) -> float:
        """Score the winner's labels for X with the first scoring, negated if lower is better.

        Criteria such as "gap" and "consensus" can only compare candidates with each other. For
        those, this returns the silhouette.
        """
        check_is_fitted(self)
        criterion, record = next(iter(check_scoring(self.scoring).values())), self.record_
        if not criterion.scores_alone:
            criterion = IndexCriterion(INDICES["silhouette"], 1, {"sample_size": _SILHOUETTE_ROWS})
        check_same_orders(X, y=y, sample_weight=sample_weight)
        with settings_kept():
            if self.preprocessor_ is None:
                validate_data(self, header(X), reset=False, skip_check_array=True)
            traced = trace(self, X)
            if criterion.reads_rows or record.metric:
                data = Dataset.of(traced.scored, sample_weight, traced.metric)
            else:
                data = Dataset.unread(traced.scored, sample_weight)
            labels = labels_to_score(traced, sample_weight)
            winner = Candidate({}, "", labels=labels, build=lambda: self.best_estimator_)
            # New rows are scored as they are: a batch may hold only one row of a cluster.
            is_fitted = traced.has_candidate_labels
            winner, scored, fitted = self._review_again(winner, data, is_fitted)
            X, seed = traced.stages[traced.search_stage], record.seed or 0
            trial = Trial(scored, [winner], record.noise, seed, X, y, fitted.weights)
            measurement = criterion.measure(trial)
        if measurement.problems:
            raise ValueError(measurement.problems[0])
        return float(measurement.scores[0]) * (1 if criterion.greater_is_better else -1)

    def choose(
        self,
        X: TableLike,
        y: ColumnLike = None,
        *,
        k: int | None = None,
        index: int | None = None,
        **params: Any,
    ) -> Self:
        """Return a fitted copy of the search, with another candidate as its winner.

        The candidate is refitted, and should reproduce its row of `candidate_labels_`. Your own
        estimator may not do so if it has no seed. In that case the whole search is refitted.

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
        record, chosen = self.record_, copy.copy(self)
        row = find_row(self.results_, k, index)
        with settings_kept():
            prepared, fitted, plan, candidate = self._fit_again(X, y, params, row)
            if candidate:
                chosen._keep_winner(row, candidate, plan, prepared, fitted)
            else:
                wanted = self.results_["params"][row]
                chosen.select = lambda results: row_with(results, wanted, row)
                chosen.fit(X, y, **params).select = self.select
        doubt = record.doubt
        if row != record.best_index and not (doubt or "").startswith(BY_HAND):
            doubt = f"{BY_HAND} The search preferred k = {record.best_k}."
        chosen._record = chosen._record | {"doubt": doubt}
        return chosen

    def compare(
        self, X: TableLike, y: ColumnLike = None, *, outcomes: Any = None, **params: Any
    ) -> Comparison:
        """Tabulate each k, so that you can weigh the winner against a more practical k.

        The search is rerun on 20 random halves of the rows. On large data, each half is cut to
        about 10,000 rows, or 1,500 for the default portfolio of `ClusterSearch`.

        Parameters
        ----------
        X, y, **params
            As they were given to `fit`.
        outcomes : column, table or dict of columns, optional
            What the clusters should tell apart, such as churn. As in the report.

        Returns
        -------
        dict of columns
            It prints as a table, and is ready for ``pandas.DataFrame``. For the best candidate
            of each ``k`` it has the deciding ``score``; the share of the halves in which this k
            ``wins``; the ``smallest_share`` of a cluster; the lowest ``stability`` of a cluster,
            as in `cluster_stability`; the report's ``verdict``; and its ``index`` in `results_`.
            ``<outcome> min`` and ``<outcome> max`` are an outcome's lowest and highest mean in a
            cluster.
        """
        check_is_fitted(self)
        with settings_kept():
            _, params = self._check_same_fit(X, y, params)
            return compare_ks(self, X, y, outcomes, params)

    def report(self, X: TableLike, **options: Any) -> ClusterReport:
        """Explain why this k won, and describe its clusters. X must be the data given to `fit`.

        Options such as ``sample_weight`` are those of `ClusterReport.from_estimator`.
        """
        with settings_kept():
            return ClusterReport.from_estimator(self, X, **options)

    @property
    def alternatives_(self) -> list[int]:
        """Up to three rows of `results_`: the winner, then good clusterings that differ from it."""
        return find_alternatives(self.record_)

    def get_metadata_routing(self) -> MetadataRouter:
        """The search weights its scores itself, and routes the arguments of `fit` onward."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self.preprocessor is not None:
            router.add(method_mapping=FIT_TO_FIT, preprocessor=self.preprocessor)
        for number, template in enumerate(self._templates() if self.estimator is not None else ()):
            router.add(method_mapping=FIT_TO_FIT, **{f"estimator_{number}": template})
        for number, scorer in enumerate(scorers_of(self.scoring)):
            if isinstance(weight_request(scorer, "score"), str):  # its weights have an alias
                router.add(method_mapping=FIT_TO_SCORE, **{f"scorer_{number}": scorer})
        return router

    # The steps of `fit`, in its order.

    def _check_options(self) -> dict[str, Criterion]:
        """The criteria, by their column in `results_`. The first decides."""
        check_choice("noise policy", self.noise, NOISE_POLICIES)
        if self.select is not None and not callable(self.select):
            check_choice("select rule", self.select, SELECT_RULES)
        strays.check_min_cluster_size(self.min_cluster_size)
        if self.metric is None and self.metric_params:
            raise ValueError("metric_params needs a metric whose parameters it sets.")
        return check_scoring(self.scoring)

    def _check_arguments(self, X: TableLike, y: ColumnLike, params: dict) -> dict:
        if params.get("sample_weight") is None:
            params = {name: value for name, value in params.items() if name != "sample_weight"}
        check_same_orders(X, y=y, **params)
        if is_routing():
            by_request = {n: v for n, v in params.items() if n != "sample_weight" and "__" not in n}
            self.get_metadata_routing().validate_metadata(method="fit", params=by_request)
        return params

    def _seed_for_users(self, seed: int | None) -> int | None:
        """A search without a `random_state` leaves the user's estimators unseeded."""
        return None if self.random_state is None else seed

    def _plan(
        self,
        X: TableLike,
        y: ColumnLike,
        params: Arguments,
        criteria: Mapping[str, Criterion],
        seed: int | None,
    ) -> tuple[Dataset, Plan]:
        """Validate the input, and return the data to score and the plan of what to fit."""
        weights = params.get(weight_alias(self, params) or "")
        metric = None if self.metric is None else check_metric(self.metric, self.metric_params)
        score_on, settings = scoring_step(self.scoring, self.score_on), self._settings()
        plan: Plan
        if isinstance(settings, OwnPlan):
            data, plan = check_own_input(X, params, weights, metric, score_on), settings
        else:
            options = metric, score_on, [*criteria.values()], self._seed_for_users(seed)
            data, plan = plan_estimators(settings, Preprocessed(X, y), params, weights, *options)
        if len(data) == 1:
            raise ValueError("X has 1 sample, and clustering needs at least 2.")
        for criterion in criteria.values():
            criterion.check(data.rows)
        return data, plan

    def _find_far_rows(self, data: Dataset, plan: Plan) -> FarRows:
        min_size = strays.given_size(self.min_cluster_size, data)
        if not data.is_read or (min_size is not None and min_size <= 1):
            return FarRows()
        is_euclidean = isinstance(plan, OwnPlan) and plan.fits_euclidean
        if is_euclidean and data.rows.has_coordinates and data.metric.name != "euclidean":
            data = replace(data, rows=Rows.of(data.rows.matrix))
        return find_far_rows(data, min_size)

    def _in_units_of_near_rows(self, data: Dataset, far_rows: NDArray) -> Dataset:
        """Keep far rows from widening Gower's ranges. A user's estimator keeps its own metric."""
        if self.estimator is not None or not len(far_rows):
            return data
        return replace(data, rows=data.rows.with_ranges_of(data.without(far_rows).weights))

    def _review(
        self, candidates: Sequence[Candidate], data: Dataset, fitted: Dataset, far: FarRows
    ) -> tuple[list[Candidate], Dataset, NDArray, float]:
        """Return the candidates without strays, the rows to score, far rows and minimum size."""
        if all(candidate.labels is None for candidate in candidates):
            fitted.rows.require_finite()  # the likeliest cause, and our error names the columns
        given = strays.given_size(self.min_cluster_size, data)
        sizes = strays.auto_sizes(data, candidates) if given is None else [given]
        review = partial(strays.review, candidates, fitted, size=data.size, noise=self.noise)
        review = partial(review, min_sizes=sizes, varies_k=self._varies_k)

        far_rows = far.positions[:0] if fitted is data else far.scattered
        scored = fitted
        if len(far.positions) > len(far_rows):  # the candidates have seen far rows
            near = data.without(far.positions)
            reviewed, min_size = review(scored=near)
            if self._far_rows_mislead(reviewed, near, far):
                scored, far_rows = near, far.positions
        if scored is fitted:
            reviewed, min_size = review(scored=fitted)
        require_a_winner(reviewed, [candidate.error for candidate in reviewed])
        found = [candidate.found for candidate in reviewed if candidate.labels is not None]
        return reviewed, scored.without_left_out(found), far_rows, min_size

    def _far_rows_mislead(self, candidates: list[Candidate], near: Dataset, far: FarRows) -> bool:
        """Whether to score without far rows, whose clusters would hide those of the other rows."""
        is_divided = any(not c.error and c.labeling.n_clusters > 1 for c in candidates)
        if not is_divided or (far.n_groups and is_one_gaussian(near)):
            return False  # the other rows have no clusters to hide
        # If a user's estimator puts far rows in its ordinary clusters, they count in its score.
        return self.estimator is None or any(map(strays.parts_far_rows, candidates))

    def _choose(
        self,
        results: Results,
        candidates: Sequence[Candidate],
        trial: Trial,
        deciding: Criterion,
        measurements: Mapping[str, Measurement],
        min_size: float,
    ) -> tuple[int, str | None]:
        """The winning row, and why the choice should not be trusted, if it should not."""
        if callable(self.select):
            return ask_function(self.select, results), None
        measurement = next(iter(measurements.values()))
        position, doubt = apply_rule(self.select, deciding, np.array(trial.k), measurement)
        rows = [row for row in results["rank"].argsort().tolist() if not results["error"][row]]
        ranked, best = {row: candidates[row] for row in rows}, trial.candidates[position]
        row = strays.with_fewest_strays(trial.data, ranked, candidates.index(best), min_size)
        return row, doubt

    def _keep_winner(
        self, row: int, winner: Candidate, plan: Plan, X: TableLike, fitted: Dataset
    ) -> None:
        self.results_ = with_first(self.results_, row)
        self.best_index_, self.best_params_ = row, self.results_["params"][row]
        self.best_score_ = float(self.results_[next(iter(self.greater_is_better_))][row])
        self.best_k_ = winner.found.n_clusters
        labels, estimator = winner.labels, winner.estimator
        is_narrow = labels.dtype.kind in "iu" and labels.dtype not in (np.int32, np.int64)
        self.labels_ = labels.astype(np.int32) if is_narrow else labels
        if hasattr(estimator, "predict"):
            self.labels_ = fitted_labels(self.labels_, partial(predict_labels, estimator), X)
        self.strays_ = strays.find_strays(winner, self._record["set_aside"])
        self._record = self._record | plan.describe(estimator)
        self._membership = fit_membership(fitted, winner) if self.estimator is None else None
        self.best_estimator_ = estimator

    def _warnings(
        self,
        X: TableLike,
        data: Dataset,
        far: FarRows,
        candidates: Sequence[Candidate],
        deciding: Criterion,
        measurements: Mapping[str, Measurement],
    ) -> Iterator[str]:
        record = self.record_
        if names := running_number_columns(data, X):
            yield (
                f"X has running numbers or IDs, {listing([*map(repr, names)])}, which decide the "
                "clusters. Drop such columns, or pass preprocessor=TableEncoder()."
            )
        if len(record.strays):
            advice = " Dask shuffles these rows, so to find them, call persist() before fit."
            yield describe_strays(record) + advice * (not has_fixed_order(X))
        unnoticed = np.setdiff1d(far.scattered, record.far_rows)
        if strays.has_cluster_of(candidates[record.best_index], data, unnoticed):
            yield (
                "One of the winner's clusters is nothing but scattered far rows, which hide the "
                "others. Drop them first: ClusterCountSearch().fit(X).strays_ lists them."
            )
        is_auto = self.min_cluster_size == "auto" and data.size > SMALL_TABLE
        if is_auto and any(map(strays.is_mostly_pairs, candidates)):
            yield (
                "A candidate's clusters are mostly pairs of rows, which count as strays. If pairs "
                "are what you look for, pass min_cluster_size=2."
            )
        for name, measurement in measurements.items():
            if np.isnan(measurement.scores).all():
                reason = next(iter(measurement.problems.values()), "It is NaN.")
                yield f"No candidate has a {name} score. {reason}"
        tried = self.results_["k"]
        if record.doubt and deciding.warns_of_doubt:
            yield record.doubt
        elif self._varies_k and len(tried) > 1 and self.best_k_ == tried.max():
            yield (
                f"The best k, {self.best_k_}, is the largest of those tried, so a better one may "
                "lie beyond it. Consider extending k_values."
            )

    # The same steps again, for a search that is fitted.

    def _check_same_fit(self, X: TableLike, y: ColumnLike, params: dict) -> tuple[TableLike, dict]:
        """The prepared X and the checked arguments, which must be those of the fit."""
        params, prepared = self._check_arguments(X, y, params), self._preprocess(X)
        if not matches(self._record["content_hash"], prepared, is_transformed=True):
            raise ValueError(
                "This needs the rows that the search was fitted on, in the same order. If the "
                "search ends a Pipeline, pass pipeline[:-1].transform(X), or fit it with "
                "preprocessor= instead, so that it takes the raw table."
            )
        names = weight_alias(self, params) or "sample_weight", "sample_weight"
        if self._record["is_weighted"] and not any(name.endswith(names) for name in params):
            raise ValueError("The search was fitted with sample_weight. Pass the same.")
        if not self._record["is_weighted"] and np.ptp(computed(params.get("sample_weight", 1))):
            raise ValueError("The search was fitted without sample_weight, so pass none.")
        return prepared, params

    def _fit_again(
        self, X: TableLike, y: ColumnLike, params: dict, row: int
    ) -> tuple[TableLike, Dataset, Plan, Candidate | None]:
        """Return the prepared X, fitted rows, plan and candidate (None if its labels changed)."""
        record, (prepared, params) = self.record_, self._check_same_fit(X, y, params)
        data, plan = self._plan(prepared, y, params, self._check_options(), record.seed)
        plan = plan.with_room_for(record.n_far_groups)
        data = self._in_units_of_near_rows(data, record.far_rows)
        fitted = data.without(record.set_aside)
        pool, seed = Pool(workers_for(prepared, self.n_jobs)), record.seed or 0
        candidates = plan.fit(fitted, seed, pool, only=row) if has_fixed_order(prepared) else []
        for candidate in candidates:
            if not candidate.error and are_alike(candidate.params, self.results_["params"][row]):
                candidate = self._review_again(candidate, data, is_fitted=True)[0]
                if computed((integer_labels(candidate) == self.candidate_labels_[row]).all()):
                    return prepared, fitted, plan, candidate
        return prepared, fitted, plan, None

    def _review_again(
        self, candidate: Candidate, data: Dataset, is_fitted: bool
    ) -> tuple[Candidate, Dataset, Dataset]:
        """The candidate as `fit` reviewed it, the rows to score, and those to fit."""
        record, fitted, scored, min_size = self.record_, data, data, 1.0
        if is_fitted:
            fitted, scored = data.without(record.set_aside), data.without(record.far_rows)
            min_size = record.min_cluster_size
        (candidate,), _ = strays.review(
            [candidate], fitted, scored, data.size, record.noise, [min_size], varies_k=False
        )
        return candidate, scored.without_left_out([candidate.found]), fitted


def _preferred_k(
    criteria: Mapping[str, Criterion], measurements: Mapping[str, Measurement], trial: Trial
) -> dict[str, int]:
    """The k that each additional scoring would choose by its own rule."""
    preferred_k = {}
    for name in list(criteria)[1:]:
        if not np.isnan(measurements[name].scores).all():
            position, _ = apply_rule(None, criteria[name], np.array(trial.k), measurements[name])
            preferred_k[name] = trial.candidates[position].found.n_clusters
    return preferred_k
