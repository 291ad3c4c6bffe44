"""Starts for KMeans, from a search over partitions of a summary's cells.

The best partitions into k - 1 clusters, each given one more centre, are tried for k. Then the
best into k + 1, each less one centre, are tried as well. All trials for one k are improved
together, by Hartigan's transfers, in a fraction of the time of a single `KMeans.fit` each.

Arrays are indexed by cluster, trial and cell, in that order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .sampling import draw
from .summary import Summary, find_islands, merge_cells

# The search visits every k on the way, so its time is quadratic in the largest.
MAX_K = 32
_TRIALS = 20
_RANDOM_TRIALS = 128
_KEPT = 3
_ROUNDS = 8
_HALVING_ROUNDS = (1, 3, 5)


class Partitions(NamedTuple):
    """Partitions of the cells into the same number of clusters, and the inertia of each."""

    labels: NDArray
    inertia: NDArray


def search_partitions(
    summary: Summary, max_k: int, dtype: DTypeLike, rng: np.random.Generator
) -> dict[int, Partitions]:
    """Return the best few partitions for k from 1 to `max_k`, or as far as the cells allow."""
    cells = _Cells(summary.points, summary.weights, dtype)
    whole = np.zeros((1, len(summary.weights)), dtype=np.int8)
    best = {1: Partitions(whole, np.array([cells.total]))}
    islands = _Cells(*merge_cells(summary.points, summary.weights, find_islands(summary)), dtype)
    for k in range(2, min(max_k + 1, len(summary.weights)) + 1):
        trials = cells.with_one_more(best[k - 1], k, rng)
        if k < len(islands.weights):
            trials = np.concatenate([trials, islands.best_of_random(k, rng)], axis=1)
        found = _best_of(cells.improve(trials))
        if not len(found.labels):
            break
        best[k] = found
    for k in range(len(best) - 1, 2, -1):
        best[k] = _best_of(best[k], cells.improve(cells.with_one_fewer(best[k + 1], k)))
    return best


def _best_of(*groups: Partitions) -> Partitions:
    labels, inertia = map(np.concatenate, zip(*groups))
    order = np.argsort(inertia)[: np.isfinite(inertia).sum()]
    # Equal inertia stands for the same partition under other labels.
    differs = np.ones(len(order), dtype=bool)
    differs[1:] = inertia[order[1:]] > inertia[order[:-1]] * (1 + 1e-4)
    kept = order[differs][:_KEPT]
    return Partitions(labels[kept], inertia[kept])


class _Cells:
    """A summary, laid out so that one matrix product serves all trials."""

    def __init__(self, points: NDArray, weights: NDArray, dtype: DTypeLike) -> None:
        weights = weights / weights.sum()
        points = points - weights @ points
        norms = np.einsum("ij,ij->i", points, points)
        self.total = weights @ norms
        self.points = points.astype(dtype)
        self.weights = weights.astype(dtype)
        self._moments = np.column_stack([points * weights[:, None], weights]).astype(dtype)
        self._padded = np.vstack([-2 * points.T, np.ones_like(norms), norms]).astype(dtype, "C")

    def with_one_more(self, parents: Partitions, k: int, rng: np.random.Generator) -> NDArray:
        """Add to the parents' centres a cell drawn by its share of the inertia."""
        centres = self._clusters(parents.labels, k - 1)[1]
        odds = self._distances(centres).min(axis=0).clip(min=0) * self.weights
        parent, cell = np.divmod(draw(odds.ravel(), _TRIALS, rng), len(self.weights))
        return np.concatenate([centres[:, parent], self.points[None, cell]])

    def with_one_fewer(self, parents: Partitions, k: int) -> NDArray:
        """Leave out each of the parents' centres in turn."""
        centres = self._clusters(parents.labels, k + 1)[1]
        parent, left_out = np.divmod(np.arange(min(2, len(parents.labels)) * (k + 1)), k + 1)
        cluster = np.arange(k)[:, None]
        return centres[cluster + (cluster >= left_out), parent]

    def best_of_random(self, k: int, rng: np.random.Generator) -> NDArray:
        """Return the centres of the best trials among many that start at random cells."""
        order = rng.random((len(self.weights), _RANDOM_TRIALS)).argsort(axis=0)
        return self._clusters(_best_of(self.improve(self.points[order[:k]])).labels, k)[1]

    def improve(self, centres: NDArray) -> Partitions:
        """Improve the trials that start at `centres`, dropping the worse ones on the way."""
        k = len(centres)
        labels = _argmin(self._distances(centres))
        members, centres, sizes = self._clusters(labels, k)
        best = Partitions(labels, self._inertia(labels, centres, sizes))
        for round_ in range(_ROUNDS):
            if round_ in _HALVING_ROUNDS:
                kept = np.unique(best.inertia, return_index=True)[1]
                kept = kept[: max(_KEPT, len(labels) // 2)]
                members, centres, sizes = members[:, kept], centres[:, kept], sizes[:, kept]
                labels, best = labels[kept], Partitions(best.labels[kept], best.inertia[kept])
            previous, labels = labels, _argmin(self._transfer_costs(members, centres, sizes))
            if np.array_equal(labels, previous):
                break
            members, centres, sizes = self._clusters(labels, k)
            inertia = self._inertia(labels, centres, sizes)
            # Transfers made all at once can overshoot.
            better = inertia < best.inertia
            best.labels[better], best.inertia[better] = labels[better], inertia[better]
        return best

    def _transfer_costs(self, members: NDArray, centres: NDArray, sizes: NDArray) -> NDArray:
        """Return what a cell adds to each cluster's inertia, counting its pull on the centre."""
        costs = self._distances(centres)
        costs *= sizes[:, :, None]
        sizes_after = (1 - 2 * members.view(np.int8)) * self.weights
        sizes_after += sizes[:, :, None] * 1.0001 + 1e-30  # a lone cell leaves nothing behind
        costs /= sizes_after
        return costs

    def _clusters(self, labels: NDArray, k: int) -> tuple[NDArray, NDArray, NDArray]:
        """Return the clusters' membership masks, centres and weights."""
        members = labels == np.arange(k, dtype=np.int8)[:, None, None]
        sums = members.reshape(-1, labels.shape[1]).astype(self.points.dtype) @ self._moments
        sums = sums.reshape(k, len(labels), self._moments.shape[1])
        return members, sums[:, :, :-1] / np.maximum(sums[:, :, -1:], 1e-30), sums[:, :, -1]

    def _inertia(self, labels: NDArray, centres: NDArray, sizes: NDArray) -> NDArray:
        """Return each trial's inertia, or infinity if it has an empty cluster."""
        if self.points.dtype == np.float32:
            inertia = self.total - np.einsum("ktd,ktd,kt->t", centres, centres, sizes, dtype=float)
        else:
            # Double precision is asked for when the subtraction above would cancel.
            offsets = self.points - centres[labels, np.arange(len(labels))[:, None]]
            inertia = np.einsum("tcd,tcd->tc", offsets, offsets) @ self.weights
        return np.where(sizes.all(axis=0), inertia, np.inf)

    def _distances(self, centres: NDArray) -> NDArray:
        """Return the squared distances from the centres to the cells."""
        k, n_trials, n_dimensions = centres.shape
        padded = np.ones((k, n_trials, n_dimensions + 2), dtype=centres.dtype)
        padded[:, :, :-2] = centres
        padded[:, :, -2] = np.einsum("ktd,ktd->kt", centres, centres)
        return (padded.reshape(k * n_trials, -1) @ self._padded).reshape(k, n_trials, -1)


def _argmin(costs: NDArray) -> NDArray:
    """Return the argmin over clusters; NumPy's is ten times slower along the first axis."""
    clusters = np.arange(len(costs), dtype=np.int8)[:, None, None]
    return ((costs == costs.min(axis=0)).view(np.int8) * clusters).max(axis=0)
