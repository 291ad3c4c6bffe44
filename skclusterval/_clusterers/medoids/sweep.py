"""k-medoids for many k, which share their distances and start from each other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..._data.dataset import Dataset
from ..._data.types import MetricParams
from ..._pool import Pool
from ..candidate import Candidate
from .estimator import KMedoids
from .fits import fit_medoids, reason_to_refuse


@dataclass(frozen=True)
class KMedoidsSweep:
    """The default candidates of ClusterCountSearch for "gower" and "precomputed"."""

    k_values: Sequence[int]
    metric_params: MetricParams = None  # as the user gave them, for a clone of the winner

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        began = time.perf_counter()
        pool.announce(len(self.k_values))
        errors = {k: reason_to_refuse(k, len(data)) for k in self.k_values}
        fits = fit_medoids(data, sorted(k for k in errors if not errors[k]), seed)
        pool.count(len(self.k_values))
        seconds = time.perf_counter() - began

        def record(k: int) -> Candidate:
            candidate = Candidate({"n_clusters": k}, "KMedoids", k, error=errors[k])
            if k in fits:
                model = KMedoids(
                    k, metric=data.metric.name, metric_params=self.metric_params, random_state=seed
                )
                candidate.labels, candidate.fit_time = fits[k].labels, seconds / len(fits)
                candidate.build = partial(model._keep, data, fits[k])
            return candidate

        return [record(k) for k in self.k_values]
