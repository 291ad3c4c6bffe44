"""Lloyd's iteration on a sample, and seeds to start it from.

scikit-learn's KMeans spends more on its checks than a small fit takes, and cannot be interrupted.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.blocks import cells_per_row, cluster_sums, spans, squared_norms, take_rows, to_dense
from ..._data.types import RowBlock
from ..._threads import map_in_threads, stop_if_interrupted
from .sample import WeightedRows

MAX_ITERATIONS = 300
_OVERSHOOT = 1.8  # centres step beyond their means, which about halves a long run
_SEEDING_ROUNDS = 8
_TILE_CELLS = 2**18  # a tile of distances stays in the processor's cache
_THREADED_PRODUCTS = 2**25  # about a millisecond of multiplications, which pays for a thread


class Clusters(NamedTuple):
    """A partition of a sample, and the number of iterations that led to it."""

    labels: NDArray
    centres: NDArray
    sizes: NDArray
    costs: NDArray  # each row's part of the inertia, before the centres' last move
    inertia: float  # after it
    n_iter: int


def lloyd(
    sample: WeightedRows, start: NDArray, k: int, tolerance: float, max_iter: int = MAX_ITERATIONS
) -> Clusters:
    """Start from labels or centres, and stop when a step gains under this share of the inertia."""
    X, weights, labels, sums = sample.X, sample.weights, start, None
    if start.ndim == 1:
        sums = _sums(X, labels, weights, k)
        start = _means(sums, np.bincount(labels, weights, k))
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


def nearest(X: RowBlock, centres: RowBlock) -> tuple[NDArray, NDArray]:
    """Each row's nearest centre, and the squared distance from it less the row's squared norm."""
    n_rows, k = X.shape[0], centres.shape[0]
    factor = centres.astype(X.dtype) * -2
    norms = squared_norms(factor).astype(X.dtype)[:, None] / 4
    labels, least = np.empty(n_rows, np.min_scalar_type(k)), np.empty(n_rows, X.dtype)

    def fill(span: slice) -> None:
        tile = to_dense(factor @ (X if len(tiles) == 1 else X[span]).T)
        tile += norms
        labels[span], least[span] = argmin_and_min(tile)

    n_tiles = -(-n_rows // max(_TILE_CELLS // k, 256))
    is_threaded = n_rows * k * (cells_per_row(X) + 16) >= _THREADED_PRODUCTS
    n_tiles += n_tiles % 2 * is_threaded  # so that no thread waits for the last one
    tiles = spans(n_rows, -(-n_rows // n_tiles))
    map_in_threads(fill, tiles, threads_pay=is_threaded)
    return labels, least


def argmin_and_min(costs: NDArray) -> tuple[NDArray, NDArray]:
    """Along the first axis, where NumPy's own argmin is several times slower."""
    least, n = costs.min(axis=0), len(costs)
    countdown = np.arange(n - 1, -1, -1, dtype=np.min_scalar_type(n))  # the first of a tie wins
    return n - 1 - ((costs == least).view(np.uint8).T * countdown).T.max(axis=0), least


def spread_seeds(sample: WeightedRows, n_seeds: int, rng: Generator) -> tuple[NDArray, ...]:
    """Positions drawn as by k-means++, but several at a time; then each row's seed and cost."""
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
