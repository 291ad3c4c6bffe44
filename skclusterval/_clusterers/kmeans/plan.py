"""For each k, where Lloyd's iteration starts and when it stops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._threads import single_threaded_blas
from .lloyd import Plan
from .sample import Sample
from .starts import search_partitions
from .summary import summarise

# Float32 cannot rank partitions whose inertia is less than this share of the squared norms.
_FLOAT32_RESOLUTION = 1e-4
_NEGLIGIBLE_GAIN = 2e-5  # of one iteration, as a share of the inertia
_MAX_ROWS_FOR_RIVALS = 15_000
_MAX_SEARCHED_K = 32
_ALWAYS_SEARCHED_K = 12


def plan_fits(
    X: Any,
    weights: NDArray,
    ks: Sequence[int],
    dtype: DTypeLike,
    rng: np.random.Generator,
    quick: bool,
) -> tuple[Sample, list[Plan]]:
    """The sample to fit, in `dtype` if that is precise enough, and a plan for each sorted k."""
    reach = _search_reach(ks)
    # The summary is too coarse to tell whether float32 resolves a larger k.
    sample = Sample.of(X, weights, dtype if ks[-1] <= reach else np.float64)
    searched = [k for k in ks if k <= reach and k < len(sample)]
    if not searched:
        return Sample.of(X, weights, np.float64), [Plan(k) for k in ks]

    summary = summarise(sample, np.float32, rng)
    if summary.within_groups < _FLOAT32_RESOLUTION * summary.mean_square:
        sample = Sample.of(X, weights, np.float64)
        summary = summarise(sample, np.float64, rng)

    is_exact = summary.points.shape == sample.X.shape
    n_starts = 1 if quick or is_exact or len(sample) > _MAX_ROWS_FOR_RIVALS else None
    plans = {}
    with single_threaded_blas():
        best = search_partitions(summary, searched[-1], rng, quick)
        for k in best.keys() & searched:
            starts = [summary.centres(labels, k) for labels in best[k].labels[:n_starts]]
            share_left = np.clip(
                1 - (best[1].inertia[0] - best[k].inertia[0]) / summary.variance, 0, 1
            )
            # An iteration gains about twice the centres' mean squared shift, and KMeans compares
            # their summed squared shift with `tol` times a column's mean variance.
            tol = _NEGLIGIBLE_GAIN / 2 * k * sample.X.shape[1] * share_left
            plans[k] = Plan(k, starts, tol, is_settled=quick and is_exact)
    return sample, [plans.get(k, Plan(k)) for k in ks]


def _search_reach(ks: Sequence[int]) -> int:
    """The largest k to search starts for. The search pays for every k on the way, asked or not."""
    worthwhile = np.minimum(np.sqrt(_ALWAYS_SEARCHED_K * np.cumsum(ks)), _MAX_SEARCHED_K)
    return max((k for k, limit in zip(ks, worthwhile) if k <= limit), default=0)
