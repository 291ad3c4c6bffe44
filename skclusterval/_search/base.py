"""The scikit-learn estimator that both searches are."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin, MetaEstimatorMixin, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._clusterers.candidate import Sweep
from .._criteria.trial import Fit
from .._data.labels import NOISE_POLICIES, smallest_integer_type
from .._data.lazy import PicklableGraph, header, is_lazy
from .._data.metrics import check_metric
from .._data.options import check_choice, draw_seed
from .._estimators.clusterer import flat_steps, last_step
from .._pool import Pool, progress_bar
from .._report.fingerprint import Fingerprint
from .._report.report import ClusterReport
from .engine import SELECTION_RULES, Rules, Verdict, reads_rows, run_search
from .plans import BuiltInPlan, Data, EstimatorPlan
from .scoring import check_scoring
from .sweeps import Candidate

MAX_CANDIDATES = 10_000

Search = TypeVar("Search", bound=type)


def _clusterer_has(method: str) -> Callable[["BaseSearch"], bool]:
    return lambda search: search._supports(method)


def _transforms_if_clusterer_does(cls: Search) -> Search:
    # TransformerMixin wraps these methods as the class is made, which would undo a decorator.
    for name in ("transform", "fit_transform"):
        setattr(cls, name, available_if(_clusterer_has("transform"))(getattr(cls, name)))
    return cls


@_transforms_if_clusterer_does
class BaseSearch(ClusterMixin, TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits candidates, keeps the winner, and then behaves as the winner does."""

    __metadata_request__fit = {"sample_weight": None}  # noqa: RUF012
    _forwards_weights = True
    _needs_all_k = False

    estimator: Any
    scoring: Any
    select: Any
    min_cluster_size: float
    noise: str
    metric: Any
    n_jobs: int | None
    random_state: Any
    verbose: int

    def _candidates(self) -> Sequence[Candidate] | Sweep:
        """Users' estimators to fit, or one of our own sweeps."""
        raise NotImplementedError

    def _templates(self) -> list[Any]:
        """Unfitted estimators that have the methods which any winner will have."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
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
            Pipeline.
        """
        self.__dict__.pop("best_estimator_", None)  # a fit that fails leaves no half-old search
        rules, candidates = self._check_rules(), self._candidates()
        metric = None if self.metric is None else check_metric(self.metric)
        seed = draw_seed(self.random_state)
        data = Data(X, y, params.pop("sample_weight", None), params)
        self._check_columns(X, reset=True)

        plan: BuiltInPlan | EstimatorPlan
        if isinstance(candidates, Sequence):
            fixed_seed = None if self.random_state is None else seed
            plan = EstimatorPlan(candidates, data, metric, reads_rows(rules.criteria), fixed_seed)
        else:
            plan = BuiltInPlan(candidates, data, metric)
        with progress_bar(type(self).__name__) if self.verbose else nullcontext() as bar:
            verdict = run_search(plan, rules, seed, Pool(self.n_jobs, bar))

        self.best_estimator_ = plan.complete(verdict.fits[verdict.winner])
        self.greater_is_better_ = {n: each.greater_is_better for n, each in rules.criteria.items()}
        self._fingerprint = Fingerprint.of(X, plan.score_weights)
        self._scores_raw_input = isinstance(plan, EstimatorPlan) and len(plan.branches) > 1
        self._keep(verdict)
        return self

    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, y, **params).labels_

    @available_if(_clusterer_has("predict"))
    def predict(self, X: Any) -> Any:
        """The winner's cluster for each row."""
        return self._delegate("predict", X)

    @available_if(_clusterer_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """The winner's probability of each cluster, for each row."""
        return self._delegate("predict_proba", X)

    def transform(self, X: Any) -> Any:
        """The winner's transform; for KMeans, the distance to each centre."""
        return self._delegate("transform", X)

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and return the winner's transform of X."""
        return self.fit(X, y, **params).transform(X)

    @available_if(_clusterer_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        return self.best_estimator_.get_feature_names_out(input_features)

    @available_if(_clusterer_has("score"))
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The deciding score of the winner's labels for X, negated if lower is better.

        For criteria that only compare candidates, such as "gap" and "consensus", it is the
        silhouette.
        """
        check_is_fitted(self)
        self._check_columns(X)
        criterion = next(iter(check_scoring(self.scoring).values()))
        return criterion.rate(self, X, y, sample_weight)

    def report(self, X: Any, **options: Any) -> ClusterReport:
        """Why this k won, and what its clusters are. X holds the rows of the fit.

        Options such as ``sample_weight`` are those of `ClusterReport.from_estimator`.
        """
        return ClusterReport.from_estimator(self, X, **options)

    @property
    def cluster_centers_(self) -> NDArray:
        """The winner's centres, in the space that its last step saw."""
        return last_step(self.best_estimator_).cluster_centers_

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if is_lazy(state.get("labels_")):
            for name in ("labels_", "candidate_labels_", "best_estimator_"):
                state[name] = PicklableGraph(state[name])
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        firsts = [flat_steps(template)[0][1] for template in self._templates()]
        inputs = [get_tags(step).input_tags for step in firsts if hasattr(step, "__sklearn_tags__")]
        tags.input_tags.sparse = all(each.sparse for each in inputs)
        tags.input_tags.pairwise = self.metric == "precomputed" or any(
            "precomputed" in (getattr(step, "metric", None), getattr(step, "affinity", None))
            for step in firsts
        )
        if not self._supports("transform"):
            tags.transformer_tags = None
        return tags

    def _supports(self, method: str) -> bool:
        knows_winner = self.estimator is not None and self.__sklearn_is_fitted__()
        estimators = [self.best_estimator_] if knows_winner else self._templates()
        return all(hasattr(last_step(estimator), method) for estimator in estimators)

    def _delegate(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, method)(X)

    def _check_columns(self, X: Any, reset: bool = False) -> None:
        """Record or check the number and the names of the columns, without reading any row."""
        validate_data(self, header(X), reset=reset, skip_check_array=True)

    def _check_rules(self) -> Rules:
        check_choice("noise policy", self.noise, NOISE_POLICIES)
        if self.select is not None and not callable(self.select):
            check_choice("select rule", self.select, SELECTION_RULES)
        smallest = self.min_cluster_size
        if not isinstance(smallest, (int, float, Real)) or not smallest >= 1:
            raise ValueError(f"min_cluster_size is a number of rows, at least 1, not {smallest!r}.")
        criteria = check_scoring(self.scoring)
        return Rules(criteria, self.select, self.noise, smallest, self._needs_all_k)

    def _keep(self, verdict: Verdict) -> None:
        fits, results, winner, self._preferred_k = verdict
        self.results_ = results
        self.best_index_ = winner
        self.best_k_ = int(results["k" if self._needs_all_k else "n_clusters"][winner])
        self.best_score_ = float(results[next(iter(self.greater_is_better_))][winner])
        self.best_params_ = results["params"][winner]
        labels = fits[winner].labels
        self.labels_ = labels if labels.dtype in (np.int32, np.int64) else labels.astype(np.int32)
        self.candidate_labels_ = _stack_labels(fits, labels, int(results["k"].max()))


def _stack_labels(fits: Sequence[Fit], like: Any, largest_k: int) -> Any:
    """One row of labels per candidate; all -1 where the fit failed."""
    fitted = [fit.labels for fit in fits if fit.labels is not None]
    if not is_lazy(like):
        largest_k = max(max(int(each.max()), -int(each.min())) for each in fitted)
    dtype = smallest_integer_type(largest_k)
    failed = np.full_like(like, -1, dtype=dtype)
    return np.stack([failed if fit.labels is None else fit.labels.astype(dtype) for fit in fits])
