"""Ways to fit all candidates: the default KMeans sweep, and users' estimators as they are."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering

from .._clusterers.kmeans import KMeansSweep
from .._criteria.scorers import describe_error
from .._criteria.trial import Fit, Sweep
from .._data.dataset import Dataset
from .._data.lazy import is_lazy
from .._data.matrix import count_rows
from .._estimators.clusterer import fit_labels
from .._pool import Pool


@dataclass(frozen=True)
class OwnSweep:
    sweep: Any
    metric: Any

    def fit(self, X: Any, sample_weight: Any, seed: int, pool: Pool) -> list[Fit]:
        return self.sweep(Dataset.of(X, sample_weight, self.metric), seed, pool)


def for_refits(sweep: Sweep) -> Sweep:
    """The sweep for rows that are simulated or resampled, whose fits no user gets to keep."""
    if isinstance(sweep, OwnSweep) and isinstance(sweep.sweep, KMeansSweep):
        return replace(sweep, sweep=replace(sweep.sweep, quick=True))
    return sweep


class Candidate(NamedTuple):
    """An unfitted estimator, with the parameters that set it apart."""

    estimator: Any
    params: dict[str, Any]
    k: int | None


@dataclass(frozen=True)
class ClustererSweep:
    """Users' clusterers, each fitted exactly as a loop over them would."""

    candidates: Sequence[Candidate]
    fit_params: Mapping[str, Any] = field(default_factory=dict)

    def fit(self, X: Any, sample_weight: Any, seed: int | None, pool: Pool) -> list[Fit]:
        fit_params = dict(self.fit_params)
        if sample_weight is not None:
            fit_params["sample_weight"] = sample_weight
        clusterers = [seeded_clone(candidate.estimator, seed) for candidate in self.candidates]
        trees = _share_trees(clusterers)
        # The largest k take longest, and starting them first keeps the workers evenly busy.
        order = sorted(range(len(clusterers)), key=lambda i: -(self.candidates[i].k or 0))
        here = [i for i in range(len(clusterers)) if i in trees or is_lazy(X)]
        elsewhere = [i for i in order if i not in trees and not is_lazy(X)]

        outcomes: dict[int, tuple] = {}
        for positions, runner in ((here, pool.serial), (elsewhere, pool)):
            tasks = [(clusterers[i], self.candidates[i].k, X, fit_params) for i in positions]
            outcomes.update(zip(positions, runner.map(_fit_one, tasks)))
        for position in trees:
            clusterers[position].memory = None
        return [_record(each, *outcomes[i]) for i, each in enumerate(self.candidates)]


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """A clone in which `seed` stands for every random_state that the user left open."""
    estimator = clone(estimator)
    if seed is None:
        return estimator
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unset, seed))


def _fit_one(
    clusterer: Any, k: int | None, X: Any, fit_params: dict[str, Any]
) -> tuple[Any, Any, float, str | None]:
    began = time.perf_counter()
    try:
        if k and not is_lazy(X) and k > count_rows(X):
            raise ValueError(f"{count_rows(X)} rows cannot hold {k} clusters.")
        labels = fit_labels(clusterer, X, **fit_params)
    except Exception as error:
        return clusterer, None, time.perf_counter() - began, describe_error(error)
    labels = labels if is_lazy(labels) else np.asarray(labels)
    return clusterer, labels, time.perf_counter() - began, None


def _record(candidate: Candidate, fitted: Any, labels: Any, seconds: float, error: Any) -> Fit:
    name = type(fitted).__name__
    return Fit(candidate.params, name, candidate.k, labels, lambda: fitted, seconds, error)


class _TreeMemory:
    """AgglomerativeClustering's `memory`, for fits that differ only in where they cut the tree."""

    def __init__(self) -> None:
        self._trees: dict[Any, Any] = {}

    def cache(self, build_tree: Callable[..., Any]) -> Callable[..., Any]:
        def build_once(X: Any, **options: Any) -> Any:
            # n_clusters is None unless the tree stops early, which only a connectivity allows.
            key = options["n_clusters"], options["return_distance"]
            if key not in self._trees:
                self._trees[key] = build_tree(X, **options)
            return self._trees[key]

        return build_once


def _share_trees(clusterers: Sequence[Any]) -> set[int]:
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
    return {position for group in groups for position in group}
