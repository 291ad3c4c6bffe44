"""KMeans for many k: fit all centres on samples, then label all rows in one pass."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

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
    """The default candidates of ClusterCountSearch: KMeans for each k, in any scoring metric."""

    k_values: Sequence[int]
    quick: bool = False

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        rows = data.rows if data.metric.name == "euclidean" else Rows.of(data.rows.matrix)
        pool.announce(len(self.k_values))
        fits = sweep_kmeans(
            rows, self.k_values, sample_weight=data.weights, seed=seed, pool=pool, quick=self.quick
        )
        pool.count(len(fits))  # they share their passes, and so finish together
        return list(fits)


def sweep_kmeans(
    rows: Rows,
    k_values: Sequence[int],
    *,
    sample_weight: Weights = None,
    seed: int,
    pool: Pool | None = None,
    quick: bool = False,
) -> list[KMeansFit]:
    """Fit KMeans for each of `k_values`, with about the inertia of `n_init=10`.

    The seed fixes the result, whatever the pool and the number of threads. A `quick` sweep, for
    criteria that refit many times, makes no trials, and ends a few percent worse for some small k.
    Labels have the smallest signed type, and are lazy where the rows are.

    >>> two, five = sweep_kmeans(Rows.of([[0.0], [1.0], [4.0], [5.0]]), [2, 5], seed=0)
    >>> two.estimator.inertia_, five.error
    (1.0, 'n_samples=4 should be >= n_clusters=5.')
    """
    began = time.perf_counter()
    ks = sorted({int(k) for k in k_values if k <= len(rows)})
    if ks:
        with single_threaded_blas():
            found = find_centres(rows, sample_weight, ks, seed, (pool or Pool(1)).silent, quick)
        labelings = dict(zip(ks, assign_rows(rows, [found[k][0] for k in ks])))
    seconds = time.perf_counter() - began

    def record(k: int) -> KMeansFit:
        fit = KMeansFit({"n_clusters": k}, "KMeans", k)
        if k > len(rows):
            fit.error = f"n_samples={len(rows)} should be >= n_clusters={k}."
            return fit
        centres, n_iter = found[k]
        fit.centres, fit.labels = from_block_units(rows, centres), labelings[k]
        fit.build = partial(
            fitted_kmeans, rows, sample_weight, fit.centres, fit.labels, n_iter, seed
        )
        fit.fit_time = seconds * k / sum(ks)  # most work is shared, and grows with k
        return fit

    return [record(k) for k in k_values]
