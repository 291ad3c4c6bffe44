"""Hartigan's transfers on many trial partitions of the same few cells at once.

A cell moves to the cluster whose inertia it raises least, counting its pull on the centres. This
ranks dozens of starts in the time that one `KMeans.fit` spends on its checks.

Arrays are indexed by cluster, trial and cell, in that order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

_KEPT = 3
_HALVING_ROUNDS = (1, 2, 4)
_SAME_INERTIA = 1e-4
_TRUSTED_SHARE = 1e-9  # of the total, below which subtracting from it cancels
_NEARLY_ZERO = 1e-30


class Partitions(NamedTuple):
    """Partitions of the cells into the same number of clusters, and the inertia of each."""

    labels: NDArray
    inertia: NDArray


def best_of(*groups: Partitions) -> Partitions:
    """The best few different partitions that have no empty cluster, best first."""
    labels, inertia = map(np.concatenate, zip(*groups))
    order = np.argsort(inertia)[: np.isfinite(inertia).sum()]
    # Equal inertia stands for the same partition under other labels.
    differs = np.ones(len(order), dtype=bool)
    differs[1:] = inertia[order[1:]] > inertia[order[:-1]] * (1 + _SAME_INERTIA)
    kept = order[differs][:_KEPT]
    return Partitions(labels[kept], inertia[kept])


class Cells:
    """Weighted points, centred and laid out so that one matrix product serves all trials."""

    def __init__(self, points: NDArray, weights: NDArray, dtype: DTypeLike) -> None:
        points = points - np.average(points, axis=0, weights=weights)
        norms = np.einsum("ij,ij->i", points, points)
        self.total = weights @ norms
        self.points = points.astype(dtype)
        self.weights = weights.astype(dtype)
        self._moments = np.column_stack([points * weights[:, None], weights]).astype(dtype)
        self._padded = np.vstack([-2 * points.T, np.ones_like(norms), norms]).astype(dtype, "C")

    def __len__(self) -> int:
        return len(self.weights)

    def centres(self, labels: NDArray, k: int) -> NDArray:
        """The centres of each trial's clusters."""
        return self._clusters(labels, k)[1]

    def squared_distances(self, centres: NDArray) -> NDArray:
        """From each centre to each cell."""
        k, n_trials, n_dimensions = centres.shape
        padded = np.ones((k, n_trials, n_dimensions + 2), dtype=centres.dtype)
        padded[:, :, :-2] = centres
        padded[:, :, -2] = np.einsum("ktd,ktd->kt", centres, centres)
        return (padded.reshape(k * n_trials, -1) @ self._padded).reshape(k, n_trials, -1)

    def improve(self, centres: NDArray, n_rounds: int) -> Partitions:
        """Improve the trials that start at `centres`, dropping the worse ones on the way."""
        k = len(centres)
        labels = _argmin(self.squared_distances(centres))
        members, centres, sizes = self._clusters(labels, k)
        best = Partitions(labels, self._inertia(labels, centres, sizes))
        for round_ in range(n_rounds):
            if round_ in _HALVING_ROUNDS:
                kept = np.unique(best.inertia, return_index=True)[1][: max(_KEPT, len(labels) // 2)]
                members, centres, sizes = members[:, kept], centres[:, kept], sizes[:, kept]
                labels, best = labels[kept], Partitions(best.labels[kept], best.inertia[kept])
            previous, labels = labels, _argmin(self._transfer_costs(members, centres, sizes))
            if (labels == previous).all():
                break
            members, centres, sizes = self._clusters(labels, k)
            inertia = self._inertia(labels, centres, sizes)
            # Transfers made all at once can overshoot.
            better = inertia < best.inertia
            best.labels[better], best.inertia[better] = labels[better], inertia[better]
        return best

    def _transfer_costs(self, members: NDArray, centres: NDArray, sizes: NDArray) -> NDArray:
        """What a cell adds to each cluster's inertia, per unit of its weight."""
        costs = self.squared_distances(centres)
        costs *= sizes[:, :, None]
        sizes_after = (1 - 2 * members.view(np.int8)) * self.weights
        sizes_after += sizes[:, :, None] * 1.0001 + _NEARLY_ZERO  # a lone cell leaves nothing
        costs /= sizes_after
        return costs

    def _clusters(self, labels: NDArray, k: int) -> tuple[NDArray, NDArray, NDArray]:
        """The clusters' membership masks, centres and weights."""
        members = labels == np.arange(k, dtype=np.int8)[:, None, None]
        sums = members.reshape(-1, len(self)).astype(self.points.dtype) @ self._moments
        sums = sums.reshape(k, len(labels), self._moments.shape[1])
        return members, sums[:, :, :-1] / np.maximum(sums[:, :, -1:], _NEARLY_ZERO), sums[:, :, -1]

    def _inertia(self, labels: NDArray, centres: NDArray, sizes: NDArray) -> NDArray:
        """Each trial's inertia, or infinity if it has an empty cluster."""
        inertia = self.total - np.einsum("ktd,ktd,kt->t", centres, centres, sizes, dtype=float)
        if inertia.min() < _TRUSTED_SHARE * self.total:
            offsets = self.points - centres[labels, np.arange(len(labels))[:, None]]
            inertia = np.einsum("tcd,tcd->tc", offsets, offsets) @ self.weights
        return np.where(sizes.all(axis=0), inertia, np.inf)


def _argmin(costs: NDArray) -> NDArray:
    """The argmin over clusters; NumPy's own is several times slower along the first axis."""
    clusters = np.arange(len(costs), dtype=np.int8)[:, None, None]
    return ((costs == costs.min(axis=0)).view(np.int8) * clusters).max(axis=0)
