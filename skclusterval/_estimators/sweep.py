"""Fit a user's estimators as candidates, with the same results as a plain loop over them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering

from .._clusterers.candidate import Candidate, describe_error
from .._clusterers.refit import Resample
from .._data.blocks import to_dense
from .._data.dataset import Dataset
from .._data.lazy import as_array
from .._data.matrix import check_matrix, count_rows, take_table
from .._data.types import Column, Estimator, TableLike
from .._pool import Pool
from .clusterer import fit_labels, seeded_clone, shielded
from .labels import predict_labels
from .pipelines import are_alike, steps_of
from .preprocessing import Preprocessed, preprocess
from .routing import Arguments, fit_arguments, for_rows, predict_arguments
from .trace import transform


class Setting(NamedTuple):
    """An unfitted estimator, with the parameters that set it apart."""

    estimator: Estimator
    params: dict[str, Any]
    k: int | None

    @property
    def transformers(self) -> list[Estimator]:
        return [step for _, step in steps_of(self.estimator)[:-1]]

    @property
    def clusterer(self) -> Estimator:
        return steps_of(self.estimator)[-1].estimator


def count_shared_steps(settings: Sequence[Setting]) -> int:
    """How many transformers, from the first one on, all settings have in common."""
    columns = list(zip(*(setting.transformers for setting in settings)))
    differs = [not all(are_alike(first, other) for other in others) for first, *others in columns]
    return [*differs, True].index(True)


@dataclass(frozen=True, eq=False)
class EstimatorSweep:
    """Fits each setting. `shared` holds their common first steps, which are already fitted.

    It is a `Sweep` and a `Refit`.
    """

    settings: Sequence[Setting]
    shared: Preprocessed
    params: Arguments
    seed: int | None  # replaces every random_state that is None
    # These rows join every resample, so that they use up as many clusters as they did in X.
    far_rows: NDArray = field(default_factory=lambda: np.empty(0, np.intp))

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        candidates = [Candidate(s.params, type(s.clusterer).__name__, s.k) for s in self.settings]
        for each in candidates:
            if each.k and each.k > len(data) + len(self.far_rows):
                each.error = f"{len(data)} rows cannot hold {each.k} clusters."
        for branch in self._branches():
            first = self.settings[branch[0]]
            try:
                stop = len(first.transformers)
                rows = preprocess(first.estimator, stop, self.shared, self.params, self.seed)
            except Exception as error:
                for position in branch:
                    candidates[position].error = describe_error(error)
            else:
                self._fit_branch(
                    {p: candidates[p] for p in branch if not candidates[p].error}, rows, pool
                )
        return candidates

    def fit(self, resample: Resample, seed: int) -> list[Candidate]:
        positions = np.concatenate([resample.positions, self.far_rows])
        X, y = self.shared.X, self.shared.y if self.shared.sampled is None else None
        if resample.is_simulated:
            rows = resample.data.rows.matrix
            if len(self.far_rows):
                rows = np.vstack([rows, to_dense(check_matrix(X)[self.far_rows])])
        else:
            rows = take_table(X, positions, resample.data.metric.is_precomputed)
        shared = Preprocessed(rows, take_table(y, positions), self.shared.transformers)
        params = for_rows(self.params, positions, count_rows(X))
        sweep = replace(self, shared=shared, params=params, seed=seed)
        candidates = sweep(resample.data, seed, Pool(1))
        for candidate in candidates:
            if candidate.error is None:
                candidate.labels = candidate.labels[: len(resample.positions)]
        return candidates

    def predict(self, candidate: Candidate, resample: Resample) -> Column | None:
        steps = steps_of(candidate.estimator)[len(self.shared.transformers) :]
        *transformers, clusterer = (step for _, step in steps)
        if resample.data.metric.is_precomputed or not hasattr(clusterer, "predict"):
            return None
        X = take_table(self.shared.X, resample.positions)
        for step in transformers:
            X = transform(step, X)
        return predict_labels(clusterer, X, **self.predict_arguments(candidate.estimator))

    def predict_arguments(self, estimator: Estimator) -> dict[str, Any]:
        """The arguments of the fit that this estimator's clusterer needs in order to predict."""
        path, clusterer = steps_of(estimator)[-1]
        arguments = fit_arguments(clusterer, self.params, path)
        return arguments and predict_arguments(clusterer, arguments, count_rows(self.shared.X))

    def _branches(self) -> list[list[int]]:
        """The positions of the settings, grouped by their preprocessing, which is fitted once."""
        remaining = [each.transformers[len(self.shared.transformers) :] for each in self.settings]
        branches: list[list[int]] = []
        for position, steps in enumerate(remaining):
            branch = next((b for b in branches if are_alike(steps, remaining[b[0]])), None)
            if branch is None:
                branches.append(branch := [])
            branch.append(position)
        return branches

    def _fit_branch(self, candidates: dict[int, Candidate], rows: Preprocessed, pool: Pool) -> None:
        tasks = {}
        to_label = None if rows.sampled is None else rows.X
        for position in candidates:
            path, template = steps_of(self.settings[position].estimator)[-1]
            clusterer = seeded_clone(template, self.seed)
            arguments = fit_arguments(clusterer, self.params, path)
            tasks[position] = clusterer, rows.to_fit, to_label, arguments
        order = list(tasks)
        trees = {order[i] for i in share_trees([task[0] for task in tasks.values()])}
        here = [p for p in order if p in trees]
        # The largest k take longest, and starting them first keeps the workers evenly busy.
        elsewhere = sorted(set(order).difference(here), key=lambda p: (-(candidates[p].k or 0), p))
        for positions, runner in ((here, pool.serial), (elsewhere, pool)):
            for position, fit in zip(
                positions, runner.map(_fit_one, [tasks[p] for p in positions])
            ):
                candidate, template = candidates[position], self.settings[position].estimator
                clusterer, candidate.labels, candidate.fit_time, candidate.error = fit
                if position in trees:
                    clusterer.memory = None
                candidate.build = partial(rows.complete, template, clusterer)


def _fit_one(
    clusterer: Estimator, X: TableLike, to_label: TableLike, arguments: Arguments
) -> tuple[Estimator, Column, float, str | None]:
    """The fitted clusterer, its labels, the seconds that it took, and any error."""
    began = time.perf_counter()
    try:
        if to_label is None:
            labels = fit_labels(clusterer, X, **arguments)
        elif hasattr(clusterer, "predict"):
            labels = predict_labels(clusterer.fit(shielded(X, clusterer), **arguments), to_label)
        else:
            raise ValueError(
                "A sampler changes the rows, and without predict the clusterer cannot label those "
                "of X. Resample X before the search."
            )
    except Exception as error:
        return clusterer, None, time.perf_counter() - began, describe_error(error)
    return clusterer, as_array(labels), time.perf_counter() - began, None


class _TreeMemory:
    """Stands in for a `joblib.Memory`, and holds the tree in memory."""

    def __init__(self) -> None:
        self._trees: dict[tuple[int | None, bool], Any] = {}

    def cache(self, build_tree: Callable[..., Any]) -> Callable[..., Any]:
        def build_once(X: TableLike, **options: Any) -> Any:
            # n_clusters is None unless the tree stops early, which only a connectivity allows.
            key = options["n_clusters"], options["return_distance"]
            if key not in self._trees:
                self._trees[key] = build_tree(X, **options)
            return self._trees[key]

        return build_once


def share_trees(clusterers: Sequence[Estimator]) -> set[int]:
    """Give clusterers that would build the same tree one memory, and return their positions."""
    alike: dict[str, list[int]] = {}
    for position, clusterer in enumerate(clusterers):
        if type(clusterer) is AgglomerativeClustering and clusterer.memory is None:
            settings = [clusterer.linkage, clusterer.metric, clusterer.connectivity]
            key = joblib.hash([id(each) if callable(each) else each for each in settings])
            alike.setdefault(key, []).append(position)
    groups = [group for group in alike.values() if len(group) > 1]
    for group in groups:
        memory = _TreeMemory()
        for position in group:
            clusterers[position].memory = memory
    return {*group for group in groups}
