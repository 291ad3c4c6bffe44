"""For each k, where Lloyd's iteration starts and when it stops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._geometry.blocks import is_dense, squared_norms
from .lloyd import Plan
from .sample import Sample
from .starts import MAX_K, search_partitions
from .summary import summarise
from .threads import single_threaded_blas

# Float32 cannot rank partitions whose inertia is less than this share of the squared norms.
_FLOAT32_RESOLUTION = 1e-3
_NEGLIGIBLE_GAIN = 2e-5  # of one iteration, as a share of the inertia
_MAX_ROWS_FOR_RIVALS = 15_000


def plan_fits(
    X: Any, weights: NDArray, ks: Sequence[int], dtype: DTypeLike, rng: np.random.Generator
) -> tuple[Sample, list[Plan]]:
    """The sample to fit, in `dtype` if that is precise enough, and a plan for each sorted k."""
    if ks[-1] <= MAX_K:
        sample = Sample.of(X, weights, dtype)
        plans, share_left = _search(sample, ks, np.float32, rng)
        if share_left > _FLOAT32_RESOLUTION:
            return sample, plans
    sample = Sample.of(X, weights, np.float64)
    return sample, _search(sample, ks, np.float64, rng)[0]


def _search(
    sample: Sample, ks: Sequence[int], dtype: DTypeLike, rng: np.random.Generator
) -> tuple[list[Plan], float]:
    """Plans from a search in `dtype`, and the least inertia as a share of the squared norms."""
    plans = {k: Plan(k) for k in ks}
    searched = [k for k in ks if k <= MAX_K and k < len(sample)]
    if not searched:
        return list(plans.values()), 0.0

    summary = summarise(sample, dtype, rng)
    is_exact = summary.points.shape == sample.X.shape
    n_starts = 1 if is_exact or len(sample) > _MAX_ROWS_FOR_RIVALS else None
    with single_threaded_blas():
        best = search_partitions(summary, searched[-1], dtype, rng)
        mean_square, variance = _moments(sample)
        within_cells = max(variance - best[1].inertia[0], 0)
        for k in best.keys() & searched:
            starts = [summary.centres(labels, k) for labels in best[k].labels[:n_starts]]
            share = (best[k].inertia[0] + within_cells) / max(variance, np.finfo(float).tiny)
            # An iteration gains about twice the centres' mean squared shift, and KMeans compares
            # their summed squared shift with `tol` times a column's mean variance.
            plans[k] = Plan(k, starts, _NEGLIGIBLE_GAIN / 2 * k * sample.X.shape[1] * max(share, 0))
    least = best[searched[-1]].inertia[0] + within_cells if searched[-1] in best else 0
    return list(plans.values()), least / mean_square


def _moments(sample: Sample) -> tuple[float, float]:
    """The rows' mean squared distance from zero, and from their mean."""
    X = sample.X
    norms = np.einsum("ij,ij->i", X, X) if is_dense(X) else squared_norms(X)
    mean_square, mean = sample.weights @ norms, sample.weights.astype(X.dtype) @ X
    return float(mean_square), float(mean_square - mean @ mean)
