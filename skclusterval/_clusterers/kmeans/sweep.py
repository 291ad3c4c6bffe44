"""KMeans for many k: sample the rows, find starts, run Lloyd's iteration, label all rows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sklearn.cluster import KMeans

from ..._data.dataset import Dataset
from ..._data.rows import Rows
from ..._pool import Pool
from ..candidate import Candidate
from .assignment import assign_rows, from_block_units
from .centres import find_centres
from .estimator import fitted_kmeans


@dataclass(frozen=True, eq=False)
class KMeansFit:
    """The result for one k: `error`, or everything else.

    Attributes
    ----------
    k : int
        The number of clusters asked for.
    centres : ndarray of shape (k, n_features)
        Float64, in the coordinates of X. With fewer distinct rows than k, some are repeated.
    labels : array of shape (n_samples,)
        Each row's nearest centre, in the smallest signed type; lazy where the rows are.
    fit_time : float
        Seconds, including an equal share of the work that all k have in common.
    error : str or None
        Why there is no fit.
    """

    k: int
    centres: Any = None
    labels: Any = None
    fit_time: float = 0.0
    error: str | None = None
    _build: Callable[[], KMeans] | None = field(default=None, repr=False)

    def estimator(self) -> KMeans:
        """A fitted KMeans whose `predict` gives `labels`. Its inertia costs one pass."""
        if self._build is None:
            raise ValueError(self.error)
        return self._build()


def sweep_kmeans(
    rows: Rows,
    k_values: Sequence[int],
    *,
    sample_weight: Any = None,
    seed: int,
    pool: Any = None,
    quick: bool = False,
) -> list[KMeansFit]:
    """Fit KMeans for each of `k_values`, with about the inertia of `n_init=10`.

    Parameters
    ----------
    rows : Rows
        The data. NaN or infinity raises a ValueError.
    k_values : sequence of int
        Positive, in any order.
    sample_weight : array of shape (n_samples,), optional
        Valid float64 weights, held as the rows are.
    seed : int
        Fixes the result, whatever the pool and the number of threads.
    pool : object with `map(function, argument_tuples)`, optional
        Runs the fits for the different k. By default threads do.
    quick : bool, default=False
        Try fewer starts, for about 1% more inertia: for criteria that refit many times.

    Returns
    -------
    list of KMeansFit
        One per entry of `k_values`.

    Examples
    --------
    >>> rows = Rows.of([[0.0], [1.0], [4.0], [5.0]])
    >>> two, five = sweep_kmeans(rows, [2, 5], seed=0)
    >>> two.estimator().inertia_, five.error
    (1.0, 'n_samples=4 should be >= n_clusters=5.')
    """
    began = time.perf_counter()
    ks = sorted({int(k) for k in k_values if k <= len(rows)})
    fits = {}
    if ks:
        solutions = find_centres(rows, sample_weight, ks, seed, pool, quick)
        centre_sets = [solution.centres for solution in solutions]
        labelings = assign_rows(rows, centre_sets)
        shared = max(time.perf_counter() - began - sum(s.seconds for s in solutions), 0) / len(ks)
        for k, solution, centres, labels in zip(ks, solutions, centre_sets, labelings):
            centres = from_block_units(rows, centres)
            build = partial(
                fitted_kmeans, rows, sample_weight, centres, labels, solution.n_iter, seed
            )
            fits[k] = KMeansFit(k, centres, labels, solution.seconds + shared, _build=build)
    too_few = "n_samples={} should be >= n_clusters={}."
    return [fits.get(k) or KMeansFit(k, error=too_few.format(len(rows), k)) for k in k_values]


@dataclass(frozen=True)
class KMeansSweep:
    """The default candidates of ClusterCountSearch: KMeans for each k, in any scoring metric."""

    k_values: Sequence[int]
    quick: bool = False

    def __call__(self, data: Dataset, seed: int, pool: Pool) -> list[Candidate]:
        rows = data.rows if data.metric.name == "euclidean" else Rows.of(data.rows.matrix)
        pool.announce(len(self.k_values))
        workers = pool.silent if pool.n_workers > 1 else None
        fits = sweep_kmeans(
            rows,
            self.k_values,
            sample_weight=data.weights,
            seed=seed,
            pool=workers,
            quick=self.quick,
        )
        pool.count(len(fits))  # they share their passes, and so finish together
        return [
            Candidate(
                {"n_clusters": f.k}, "KMeans", f.k, f.labels, f.estimator, f.fit_time, f.error
            )
            for f in fits
        ]
