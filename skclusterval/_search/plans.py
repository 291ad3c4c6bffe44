"""A plan says what to fit, fits the preprocessing once, and names the space to score in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import validate_data

from .._criteria.scorers import describe_error
from .._criteria.trial import Fit, Sweep
from .._data.lazy import header, is_lazy
from .._data.matrix import check_matrix, reject_blurred_integers
from .._data.metrics import EUCLIDEAN, Metric
from .._estimators.clusterer import clusterer_metric, flat_steps, reject_similarities, takes_weights
from .._pool import Pool
from .preprocessing import fit_step
from .sweeps import Candidate, ClustererSweep, OwnSweep, seeded_clone


class Data(NamedTuple):
    """The arguments of `fit`."""

    X: Any
    y: Any
    sample_weight: Any
    fit_params: Mapping[str, Any]


class BuiltInPlan:
    """One of our own sweeps, on X as it is."""

    def __init__(self, sweep: Any, data: Data, metric: Metric | None) -> None:
        if data.fit_params:
            raise TypeError(f"fit got {sorted(data.fit_params)}, but takes only sample_weight.")
        if metric and metric.is_precomputed:
            raise ValueError(
                "The default estimator needs features. For precomputed distances, pass one such "
                'as AgglomerativeClustering(metric="precomputed", linkage="average").'
            )
        self.sweep, self.data = OwnSweep(sweep, metric or EUCLIDEAN), data
        self.seen = check_matrix(data.X)  # once, since a frame is copied and a Dask frame counted
        if isinstance(self.seen, np.ndarray):
            reject_blurred_integers(self.seen)  # the centres are floats
        self.metric, self.score_weights = metric or EUCLIDEAN, data.sample_weight

    def fit(self, seed: int, pool: Pool) -> list[Fit]:
        return self.sweep.fit(self.seen, self.data.sample_weight, seed, pool)

    def complete(self, fit: Fit) -> Any:
        """A candidate's estimator, ready to predict from X."""
        validate_data(fit.estimator, header(self.data.X), skip_check_array=True)  # column names
        return fit.estimator


@dataclass(eq=False)
class _Branch:
    """Candidates with the same preprocessing."""

    transformers: list[tuple[str, Any]]
    prefix: str  # of the clusterer's parameters
    positions: list[int]


class EstimatorPlan:
    """Users' estimators. Candidates that share their preprocessing fit it once.

    Parameters
    ----------
    metric : Metric or None
        The metric to score in. None follows the clusterers, if they agree.
    needs_space : bool
        Whether any criterion reads the rows itself.
    seed : int or None
        Stands for every random_state that is None.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        data: Data,
        metric: Metric | None,
        needs_space: bool,
        seed: int | None,
    ) -> None:
        self.candidates, self.data, self.seed = candidates, data, seed
        self.branches = _find_branches(candidates)
        self.clusterers = [c._replace(estimator=flat_steps(c.estimator)[-1][1]) for c in candidates]
        self._check_estimators()
        for clusterer, _, _ in self.clusterers if needs_space and len(self.branches) == 1 else ():
            reject_similarities(clusterer)
        self.metric = metric or (self._common_metric() if needs_space else EUCLIDEAN)
        self._pipelines: dict[Fit, tuple[Any, list[Any]]] = {}

        first = self.branches[0]
        self.score_weights = self._params_for(first.prefix).get("sample_weight", data.sample_weight)
        self.sweep: Sweep
        if len(self.branches) == 1:
            self._fitted_transformers, self.seen = self._preprocess(first)
            self.sweep = ClustererSweep(self.clusterers)
        else:
            self.seen, self.sweep = data.X, _PipelineSweep(candidates)

    def fit(self, seed: int, pool: Pool) -> list[Fit]:
        fits: dict[int, Fit] = {}
        for branch in self.branches:
            fits.update(zip(branch.positions, self._fit_branch(branch, pool)))
        return [fits[position] for position in range(len(fits))]

    def complete(self, fit: Fit) -> Any:
        """A candidate's estimator, with its fitted preprocessing in place."""
        template, transformers = self._pipelines[fit]
        return _assemble(template, iter([*transformers, fit.estimator]))

    def _fit_branch(self, branch: _Branch, pool: Pool) -> list[Fit]:
        clusterers = [self.clusterers[position] for position in branch.positions]
        if len(self.branches) == 1:
            transformers, seen = self._fitted_transformers, self.seen
        else:
            try:
                transformers, seen = self._preprocess(branch)
            except Exception as error:
                return [Fit(c.params, "", c.k, error=describe_error(error)) for c in clusterers]
        sweep = ClustererSweep(clusterers, self._params_for(branch.prefix))
        fits = sweep.fit(seen, self.data.sample_weight, self.seed, pool)
        for position, fit in zip(branch.positions, fits):
            self._pipelines[fit] = self.candidates[position].estimator, transformers
        return fits

    def _preprocess(self, branch: _Branch) -> tuple[list[Any], Any]:
        X, y, weights, _ = self.data
        fitted = []
        for prefix, template in branch.transformers:
            fitted.append(seeded_clone(template, self.seed))
            X = fit_step(fitted[-1], X, y, weights, self._params_for(prefix))
        return fitted, X

    def _params_for(self, prefix: str) -> dict[str, Any]:
        params = self.data.fit_params.items()
        return {
            name.removeprefix(prefix): value for name, value in params if name.startswith(prefix)
        }

    def _check_estimators(self) -> None:
        steps = [step for each in self.candidates for step in flat_steps(each.estimator)]
        for name in self.data.fit_params:
            if not any(name.startswith(prefix) for prefix, _ in steps):
                raise TypeError(f"fit got {name!r}. Address a Pipeline's step as step__{name}.")
        for _, step in steps if is_lazy(self.data.X) else ():
            if not type(step).__module__.startswith("dask_ml"):
                raise ValueError(
                    f"{type(step).__name__} would pull the whole Dask collection into memory. Use "
                    "the default estimator or one from dask-ml, or pass X.compute() if it fits."
                )
        for clusterer, _, _ in self.clusterers:
            name = type(clusterer).__name__
            if not any(hasattr(clusterer, method) for method in ("fit_predict", "predict")):
                raise TypeError(f"{name} is not a clusterer: it has no fit_predict method.")
            if self.data.sample_weight is not None and not takes_weights(clusterer):
                raise ValueError(
                    f"{name}.fit takes no sample_weight. Use a clusterer that does, such as "
                    "KMeans or DBSCAN, or repeat the rows."
                )

    def _common_metric(self) -> Metric:
        first, *others = (clusterer_metric(each.estimator) for each in self.clusterers)
        if len(self.branches) > 1 or any(repr(other) != repr(first) for other in others):
            raise ValueError(
                "The candidates differ in preprocessing or metric, and scores from different "
                "spaces cannot be compared. Pass metric= to score all of them in that metric, "
                "on X as given if their preprocessing differs."
            )
        return first


@dataclass(frozen=True)
class _PipelineSweep:
    """Whole Pipelines, for criteria that refit candidates whose preprocessing differs."""

    candidates: Sequence[Candidate]

    def fit(self, X: Any, sample_weight: Any, seed: int, pool: Pool) -> list[Fit]:
        plan = EstimatorPlan(self.candidates, Data(X, None, sample_weight, {}), None, False, seed)
        fits = plan.fit(seed, pool)
        for fit in fits:
            if fit.error is None:
                fit.estimator = plan.complete(fit)
        return fits


def _find_branches(candidates: Sequence[Candidate]) -> list[_Branch]:
    branches: list[_Branch] = []
    for position, candidate in enumerate(candidates):
        *transformers, (prefix, _) = flat_steps(candidate.estimator)
        steps = [step for _, step in transformers]
        for branch in branches:
            if _are_alike(steps, [step for _, step in branch.transformers]):
                branch.positions.append(position)
                break
        else:
            branches.append(_Branch(transformers, prefix, [position]))
    return branches


def _are_alike(first: Any, second: Any) -> bool:
    """Whether two unfitted estimators, or their parameters, are the same."""
    if first is second or type(first) is not type(second):
        return first is second
    if hasattr(first, "get_params") and not isinstance(first, type):
        return _are_alike(first.get_params(deep=False), second.get_params(deep=False))
    if isinstance(first, dict):
        return _are_alike([*first.items()], [*second.items()])
    if isinstance(first, (list, tuple)):
        return len(first) == len(second) and all(map(_are_alike, first, second))
    return not isinstance(first, FunctionType) and joblib.hash(first) == joblib.hash(second)


def _assemble(template: Any, fitted_steps: Any) -> Any:
    """A Pipeline like `template`, with the next of `fitted_steps` in each working place."""
    if template is None or isinstance(template, str):
        return template
    if not isinstance(template, Pipeline):
        return next(fitted_steps)
    pipeline = clone(template)
    pipeline.steps = [(name, _assemble(step, fitted_steps)) for name, step in template.steps]
    return pipeline
