"""Lloyd's iteration on a sample, and seeds to start it from.

scikit-learn's KMeans spends more on its checks than a small fit takes, and cannot be interrupted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

from ..._data.blocks import cluster_sums, spans, squared_norms, stored_values, take_rows, to_dense
from ..._data.types import Column, RowBlock
from ..._geometry.assignment import nearest
from ..._threads import stop_if_interrupted

MAX_ITERATIONS = 300
_OVERSHOOT = 1.8  # centres step beyond their means, which about halves a long run
_SEEDING_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Rows with positive weights. Distances are compared in `dtype`, means are taken from `X`."""

    X: RowBlock
    weights: NDArray
    dtype: DTypeLike

    def __len__(self) -> int:
        return len(self.weights)

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument once per worker only if it knows it to be large.
        return stored_values(self.X).nbytes + self.weights.nbytes

    @cached_property
    def rounded(self) -> RowBlock:
        return self.X.astype(self.dtype, copy=False)

    @cached_property
    def squared_norms(self) -> NDArray:
        return squared_norms(self.rounded)

    def means(self, labels: NDArray, k: int) -> NDArray:
        return _means(_sums(self.X, labels, self.weights, k), np.bincount(labels, self.weights, k))


class Clusters(NamedTuple):
    """A partition of a sample, and the number of iterations that led to it."""

    labels: NDArray
    centres: NDArray
    sizes: NDArray
    costs: NDArray  # each row's part of the inertia, before the centres' last move
    inertia: float  # after it
    n_iter: int


def lloyd(
    sample: WeightedRows,
    start: NDArray,
    tolerance: float,
    max_iter: int = MAX_ITERATIONS,
    labels: Column = None,
) -> Clusters:
    """Move the centres until a step lowers the inertia by less than the share `tolerance`.

    If `start` holds the means of known `labels`, passing them saves a sum over the rows.
    """
    X, weights, k = sample.X, sample.weights, len(start)
    sums = None if labels is None else start * np.bincount(labels, weights, k)[:, None]
    for n_iter in range(1, max_iter + 1):
        stop_if_interrupted()
        old_labels, (labels, costs) = labels, assign(sample, start)
        sizes = np.bincount(labels, weights, k)
        if not sizes.all():  # an empty cluster takes one of the costliest rows
            empty = np.flatnonzero(sizes == 0)
            labels[np.argsort(costs)[-len(empty) :]] = empty
            sizes = np.bincount(labels, weights, k)
        if sums is None:
            sums = _sums(X, labels, weights, k)
        else:  # few rows move, so adding and subtracting them is cheaper than summing all
            moved = np.flatnonzero(labels != old_labels)
            clusters = np.concatenate([labels[moved], old_labels[moved]])
            signed = np.concatenate([weights[moved], -weights[moved]])
            sums += _sums(take_rows(X, np.concatenate([moved, moved])), clusters, signed, k)
        centres = _means(sums, sizes)
        step = centres - start
        gain = sizes @ squared_norms(step)
        if gain <= tolerance * costs.sum() or (n_iter > 1 and not len(moved)):
            break
        start = centres if n_iter == 1 else start + _OVERSHOOT * step
    return Clusters(labels, centres, sizes, costs, costs.sum() - gain, n_iter)


def assign(sample: WeightedRows, centres: RowBlock) -> tuple[NDArray, NDArray]:
    """Each row's nearest centre, and its weighted squared distance from it."""
    labels, distances = nearest(sample.rounded, centres)
    distances += sample.squared_norms
    return labels, np.maximum(distances, 0, out=distances) * sample.weights


def spread_seeds(sample: WeightedRows, n_seeds: int, rng: Generator) -> tuple[NDArray, ...]:
    """k-means++, several seeds at a time. Return the seeds, and each row's label and cost."""
    seeds, labels = np.empty(0, np.intp), np.zeros(len(sample), np.intp)
    odds, costs = sample.weights, np.full(len(sample), np.inf)
    for span in spans(n_seeds, -(-n_seeds // _SEEDING_ROUNDS)):
        drawn = np.unique(draw(odds, span.stop - span.start, rng))
        new_labels, new_costs = assign(sample, to_dense(take_rows(sample.X, drawn)))
        labels = np.where(new_costs < costs, new_labels + np.intp(len(seeds)), labels)
        odds = costs = np.minimum(costs, new_costs)
        seeds = np.concatenate([seeds, drawn])
    return seeds, labels, costs


def draw(odds: NDArray, size: int, rng: Generator) -> NDArray:
    """Indices in proportion to `odds`, one from each of `size` equal slices of their sum."""
    cumulative = np.cumsum(odds, dtype=np.float64)
    targets = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
    return np.searchsorted(cumulative[:-1], targets)


def _sums(X: RowBlock, labels: NDArray, weights: NDArray, k: int) -> NDArray:
    return to_dense(cluster_sums(X, labels, weights.astype(X.dtype), k))[:k].astype(np.float64)


def _means(sums: NDArray, sizes: NDArray) -> NDArray:
    return sums / np.where(sizes > 0, sizes, np.inf)[:, None]
