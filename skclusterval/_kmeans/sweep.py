"""KMeans for many k: sample the rows, find starts, run Lloyd's iteration, label all rows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from .._geometry.blocks import cells_per_row, to_dense
from .._geometry.rows import Rows
from .._geometry.threads import map_in_threads, thread_controller
from .assignment import assign_rows, from_block_units, working_dtype
from .estimator import fitted_kmeans
from .lloyd import Solution, allowing_fewer_clusters, solve
from .sample import Sample
from .sampling import sample_rows
from .starts import MAX_K, Partitions, search_partitions
from .summary import Summary, summarise

# Float32 cannot rank partitions that leave less than this share of the total inertia.
_FLOAT32_RESOLUTION = 2e-3
_MIN_THREADED_CELLS = 50_000
_CELLS_PER_ROOT_ROW = 16
_MAX_CELLS = 1024
_CONTENDERS = 2
_GAIN = 1e-5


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
        sample, solutions = _solve_all(rows, ks, sample_weight, seed, pool)
        centre_sets = [sample.restore(solution.centres) for solution in solutions]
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


def _solve_all(
    rows: Rows, ks: list[int], weights: Any, seed: int, pool: Any
) -> tuple[Sample, list[Solution]]:
    rng = np.random.default_rng(seed)
    X, weights = sample_rows(rows, weights, ks[-1], rng)
    max_k = max((k for k in ks if k <= MAX_K), default=1)
    precisions: list[Any] = [(working_dtype(rows), np.float32), (np.float64, np.float64)]
    with thread_controller().limit(limits=1):
        for sample_type, search_type in precisions[ks[-1] > MAX_K :]:
            sample = Sample.of(X, weights, sample_type)
            summary = summarise(sample, _n_cells(sample, max_k), search_type, rng)
            best = search_partitions(summary, max_k, search_type, rng)
            if max_k in best and _share_left(best, max_k) > _FLOAT32_RESOLUTION:
                break
    del X

    tasks = [
        (sample, k, _starts(sample, summary, best, k), _tolerance(sample, best, k), seed)
        for k in ks
        if k < len(sample)
    ]
    with allowing_fewer_clusters():
        if pool is not None:
            solutions = list(pool.map(solve, tasks))
        elif len(sample) * (cells_per_row(sample.X) + 8) >= _MIN_THREADED_CELLS:
            solutions = map_in_threads(lambda task: solve(*task), tasks[::-1])[::-1]
        else:
            solutions = [solve(*task) for task in tasks]
    for k in ks[len(tasks) :]:
        solutions.append(Solution(to_dense(sample.X[np.arange(k) % len(sample)])))
    return sample, solutions


def _n_cells(sample: Sample, max_k: int) -> int:
    return int(np.clip(_CELLS_PER_ROOT_ROW * len(sample) ** 0.5, 300, _MAX_CELLS))


def _share_left(best: dict[int, Partitions], k: int) -> float:
    return best[k].inertia[0] / best[1].inertia[0] if best[1].inertia[0] else 1.0


def _starts(sample: Sample, summary: Summary, best: dict[int, Partitions], k: int) -> list[NDArray]:
    if k not in best or k > MAX_K:
        return []
    n_starts = 1 if summary.points.shape == sample.X.shape or len(sample) > 20_000 else _CONTENDERS
    return [summary.centres(labels, k) for labels in best[k].labels[:n_starts]]


def _tolerance(sample: Sample, best: dict[int, Partitions], k: int) -> float:
    if k not in best:
        return 1e-4
    return _GAIN * k * min(sample.X.shape[1], 32) * _share_left(best, k)
