"""KMeans for many k: fit all centres on samples, then label all rows in one pass."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import cast

import numpy as np
from sklearn.cluster import KMeans

from ..._data.dataset import Dataset
from ..._data.labels import Labeling
from ..._data.rows import Rows
from ..._data.types import RowBlock, Weights
from ..._geometry.assignment import assign_rows, from_block_units
from ..._pool import Pool
from ..._threads import single_threaded_blas
from ..candidate import Candidate
from .centres import find_centres
from .estimator import fitted_kmeans


@dataclass(eq=False)
class KMeansFit(Candidate):
    """A candidate with its centres: float64, in the coordinates of X, and sparse where X is."""

    centres: RowBlock = field(default=None, repr=False)

    @cached_property
    def estimator(self) -> KMeans:
        """The fitted KMeans. For Dask input, the sums in `found` save reading X for the inertia."""
        assert self.build is not None, self.error
        return self.build(self.found)


@dataclass(frozen=True)
class KMeansSweep:
    """KMeans for each k, with about the inertia of `n_init=10`, whatever the scoring metric.

    The seed fixes the result, for any pool and number of threads. A `quick` sweep is for criteria
    that refit many times. It skips the trial partitions, so some small k end a few percent worse.
    """

    k_values: Sequence[int]
    quick: bool = False

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        if not (is_euclidean := data.metric.name == "euclidean"):
            data = Dataset(Rows.of(data.rows.matrix), data.weights)
        pool.announce(len(self.k_values))
        began, rng = time.perf_counter(), np.random.default_rng(seed)
        if ks := sorted({k for k in self.k_values if k <= len(data)}):
            with single_threaded_blas():
                fits = find_centres(data, ks, rng, pool.silent, self.quick)
            labels = dict(zip(ks, assign_rows(data.rows, [fits[k].centres for k in ks])))
        seconds = time.perf_counter() - began
        pool.count(len(self.k_values))  # they share their passes, and so finish together

        def record(k: int) -> Candidate:
            blank = partial(KMeansFit, {"n_clusters": k}, "KMeans", k)
            if k > len(data):
                return blank(error=f"n_samples={len(data)} should be >= n_clusters={k}.")
            centres = from_block_units(data.rows, fits[k].centres)

            def build(found: Labeling | None = None) -> KMeans:
                tallied = found if is_euclidean else None  # else its sums are of other rows
                return fitted_kmeans(data, centres, labels[k], fits[k].n_iter, seed, tallied)

            return blank(labels[k], build, seconds * k / sum(ks), centres=centres)

        return [*map(record, self.k_values)]


def sweep_kmeans(
    rows: Rows,
    k_values: Sequence[int],
    *,
    sample_weight: Weights = None,
    seed: int,
    quick: bool = False,
) -> list[KMeansFit]:
    """Run `KMeansSweep` on rows that the library made itself, such as a sample.

    >>> two, five = sweep_kmeans(Rows.of([[0.0], [1.0], [4.0], [5.0]]), [2, 5], seed=0)
    >>> two.estimator.inertia_, five.error
    (1.0, 'n_samples=4 should be >= n_clusters=5.')
    """
    sweep = KMeansSweep([int(k) for k in k_values], quick)
    return cast(list[KMeansFit], sweep(Dataset(rows, sample_weight), seed, Pool(1)))
