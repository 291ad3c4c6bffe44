"""Fit the whole portfolio on a sample, then label every row."""

import time
from dataclasses import dataclass
from functools import partial

from ..._data.dataset import Dataset
from ..._pool import Pool
from ..candidate import Candidate
from .algorithms import ALGORITHMS, Ks, cluster_sample, default_ks, takes
from .clusterer import fitted_clusterer
from .landscape import Landscape
from .models import label_rows


@dataclass
class Portfolio:
    """Every algorithm for every k. They share so much work that they run in one process."""

    ks: Ks = ()

    def suit_and_fit(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        """Take the k that suit the data. Later calls, as on resamples, keep them."""
        self.ks = default_ks(data)
        return self(data, seed, pool)

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        landscape = data.compute(Landscape)
        candidates = {
            (name, k): Candidate(
                {"algorithm": name, "n_clusters": k},
                name,
                k,
                error=f"{len(landscape)} distinct rows cannot hold {k} clusters.",
            )
            for name in ALGORITHMS
            for k in self.ks
            if takes(name, k)
        }
        pool.announce(len(candidates))
        clusterings = data.compute(cluster_sample, self.ks, seed)
        began = time.perf_counter()
        models = [each.model for each in clusterings]
        labelings = label_rows(landscape.rows, landscape.reduction, models)
        seconds = time.perf_counter() - began
        for clustering, labels in zip(clusterings, labelings):
            candidate = candidates[clustering.algorithm, clustering.k]
            candidate.labels, candidate.error = labels, None
            candidate.fit_time = clustering.seconds + seconds / len(clusterings)
            candidate.build = partial(
                fitted_clusterer, landscape, clustering, labels, self.ks, seed
            )
        pool.count(len(candidates))
        return list(candidates.values())
