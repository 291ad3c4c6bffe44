"""KMeans for many k: fit all centres on samples, then label all rows in one pass."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import numpy as np

from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._data.types import RowBlock, Weights
from ..._pool import Pool
from ..._threads import single_threaded_blas
from ..candidate import Candidate
from .assignment import assign_rows, from_block_units
from .centres import find_centres
from .estimator import fitted_kmeans


@dataclass(eq=False)
class KMeansFit(Candidate):
    """A candidate with its centres: float64, in the coordinates of X, and sparse where X is."""

    centres: RowBlock = field(default=None, repr=False)


@dataclass(frozen=True)
class KMeansSweep:
    """KMeans for each k, with about the inertia of `n_init=10`, whatever the scoring metric.

    The seed fixes the result, for any pool and number of threads. A `quick` sweep, for criteria
    that refit many times, makes no trials, and ends a few percent worse for some small k.
    """

    k_values: Sequence[int]
    quick: bool = False

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        rows = data.rows if data.metric.name == "euclidean" else Rows.of(data.rows.matrix)
        pool.announce(len(self.k_values))
        fits = [KMeansFit({"n_clusters": k}, "KMeans", k) for k in self.k_values]
        began, rng = time.perf_counter(), np.random.default_rng(seed)
        if ks := sorted({k for k in self.k_values if k <= len(rows)}):
            with single_threaded_blas():
                plain = data if rows is data.rows else Dataset(rows, data.weights)
                found = find_centres(plain, ks, rng, pool.silent, self.quick)
            labels = dict(zip(ks, assign_rows(rows, [found[k][0] for k in ks])))
        seconds = time.perf_counter() - began
        pool.count(len(fits))  # they share their passes, and so finish together

        for fit, k in zip(fits, self.k_values):
            if k > len(rows):
                fit.error = f"n_samples={len(rows)} should be >= n_clusters={k}."
                continue
            centres, n_iter = from_block_units(rows, found[k][0]), found[k][1]
            fit.centres, fit.labels, fit.fit_time = centres, labels[k], seconds * k / sum(ks)
            # What scoring adds up for a Dask collection saves the inertia a read.
            scored = fit if rows.is_lazy and rows is data.rows else None
            fit.build = partial(
                fitted_kmeans, rows, data.weights, centres, labels[k], n_iter, seed, scored
            )
        return list(fits)


def sweep_kmeans(
    rows: Rows,
    k_values: Sequence[int],
    *,
    sample_weight: Weights = None,
    seed: int,
    quick: bool = False,
) -> list[KMeansFit]:
    """`KMeansSweep` on rows of our own making.

    >>> two, five = sweep_kmeans(Rows.of([[0.0], [1.0], [4.0], [5.0]]), [2, 5], seed=0)
    >>> two.estimator.inertia_, five.error
    (1.0, 'n_samples=4 should be >= n_clusters=5.')
    """
    sweep = KMeansSweep([int(k) for k in k_values], quick)
    return cast(list[KMeansFit], sweep(Dataset(rows, sample_weight), seed, Pool(1)))
