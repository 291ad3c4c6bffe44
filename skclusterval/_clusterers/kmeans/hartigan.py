"""A search among many trial partitions of a few hundred points, by Hartigan's rule.

A point moves to the cluster whose inertia it raises least, counting its pull on the centres. All
trials move at once: arrays are indexed by cluster, trial and point, in that order.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..._data.blocks import cluster_sums, to_dense
from ..._geometry.assignment import argmin_and_min
from ..._geometry.projection import principal_axes, project
from .lloyd import WeightedRows, draw, spread_seeds
from .ward import merge, rough_clusters

# Each k has three kinds of trial: the best partitions into k + 1 clusters with one pair merged,
# some of those with one centre moved, and the best random partitions of coarse groups of points.
_MERGED_TRIALS, _MOVED_TRIALS, _RANDOM_TRIALS, _RANDOM_TRIALS_KEPT = 12, 6, 64, 8
_N_GROUPS = 64
_MIN_CELLS, _USUAL_CELLS, _CELLS_PER_CLUSTER = 300, 1024, 64
# The centres of k clusters span k - 1 dimensions, close to the leading principal components.
_MAX_DIMENSIONS, _ROWS_FOR_AXES = 32, 2_500
_MAX_K_FOR_RANDOM_TRIALS = 16  # above this they hardly ever win
_ROUNDS, _ROUNDS_ON_GROUPS = 7, 4
_TRUSTED_SHARE = 1e-9  # an inertia below this share of the total is lost to cancellation
_NEARLY_ZERO = 1e-30


class _Trials(NamedTuple):
    labels: NDArray
    centres: NDArray
    sizes: NDArray  # with a last axis of length 1
    inertia: NDArray  # infinite for a trial with an empty cluster

    def best(self, count: int) -> _Trials:
        """The `count` best trials, best first. Trials with equal inertia count as one."""
        i = np.unique(self.inertia.astype(np.float32), return_index=True)[1][:count]
        return _Trials(self.labels[i], self.centres[:, i], self.sizes[:, i], self.inertia[i])


def searched_centres(
    rows: WeightedRows, ks: Sequence[int], rng: Generator, is_thorough: bool
) -> Iterator[tuple[int, NDArray]]:
    """The best centres found for the rising `ks`; none if the rows are too few to tell apart."""
    if 1 in ks:
        yield 1, rows.means(np.zeros(len(rows), np.uint8), 1)
    if ks := [k for k in ks if k > 1]:
        cells, cell_of_row = _group_in_cells(rows, ks[-1], rng, is_thorough)
        if ks[-1] < len(cells):
            found = _search(cells, ks, rng)
            yield from ((k, rows.means(found[k][cell_of_row], k)) for k in ks)


def _group_in_cells(
    sample: WeightedRows, max_k: int, rng: Generator, is_thorough: bool
) -> tuple[WeightedRows, NDArray]:
    """Group nearby rows in cells. Return the cell means, in few dimensions, and each row's cell."""
    (n_rows, n_columns), X = sample.X.shape, sample.rounded
    if n_columns > _MAX_DIMENSIONS:
        effort = 2 if is_thorough else 1
        some = slice(None, None, n_rows // (effort * _ROWS_FOR_AXES) + 1)
        axes = principal_axes(X[some], _MAX_DIMENSIONS, sample.weights[some], effort)
        axes["mean"], axes["directions"] = (axes[n].astype(X.dtype) for n in ("mean", "directions"))
        X = project(X, axes)
    points = WeightedRows(to_dense(X), sample.weights, sample.dtype)
    # With few columns, fewer cells are enough to follow the borders between clusters.
    for_borders = min(4 * min(n_columns, 4) * n_rows**0.5, _USUAL_CELLS)
    n_cells = max(for_borders, min(_CELLS_PER_CLUSTER * max_k, n_rows / 8))
    n_cells = max(_MIN_CELLS, int(n_cells) if is_thorough else 0)
    if n_rows <= n_cells:
        return points, np.arange(n_rows)
    labels = spread_seeds(points, n_cells, rng)[1]
    labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    sizes = np.bincount(labels, points.weights)
    sums = cluster_sums(points.X, labels, points.weights, len(sizes))[:-1]
    return WeightedRows(sums / sizes[:, None], sizes, sample.dtype), labels


def _search(rows: WeightedRows, ks: Sequence[int], rng: Generator) -> dict[int, NDArray]:
    """The best labels found for each of the rising `ks`, on the way down from a larger k."""
    coarse, points = rough_clusters(rows, _N_GROUPS, rng), _Points(rows)
    # Moving a group can move a whole island of points, which moving single points cannot.
    groups = _Points(WeightedRows(coarse.centres, coarse.sizes, rows.dtype))
    top = min(ks[-1] + 2, len(groups.X))
    best = points.measure(merge(rows, coarse, top).labels[None], top)
    partitions = {}
    for k in range(top - 1, ks[0] - 1, -1):
        trials = [_with_a_pair_merged(best.best(2))]
        if k not in ks and k - 1 not in ks:  # only on the way to the next k that is asked for
            best = points.improve(trials[0][:, :2], 1)
            continue
        trials.append(points.with_a_centre_moved(trials[0][:, :_MOVED_TRIALS], rng))
        if k <= _MAX_K_FOR_RANDOM_TRIALS:
            drawn = rng.random((len(groups.X), _RANDOM_TRIALS)).argsort(axis=0)[:k]
            found = groups.improve(groups.X[drawn], _ROUNDS_ON_GROUPS)
            trials.append(found.best(_RANDOM_TRIALS_KEPT).centres)
        best = points.improve(np.concatenate(trials, axis=1), _ROUNDS)
        partitions[k] = best.labels[best.inertia.argmin()]
    return partitions


def _with_a_pair_merged(parents: _Trials) -> NDArray:
    """One trial for each of the cheapest mergers, by Ward's rule, of two centres of a parent."""
    centres, sizes = parents.centres, parents.sizes[:, :, 0] + _NEARLY_ZERO
    i, j = np.triu_indices(len(centres), 1)
    costs = np.square(centres[i] - centres[j]).sum(axis=2) / (1 / sizes[i] + 1 / sizes[j])
    pair, parent = np.divmod(np.argsort(costs, axis=None)[:_MERGED_TRIALS], costs.shape[1])
    i, j, trial, centres = i[pair], j[pair], np.arange(len(pair)), centres[:, parent]
    share = sizes[j, parent] / (sizes[i, parent] + sizes[j, parent])
    centres[i, trial] += (centres[j, trial] - centres[i, trial]) * share[:, None]
    centres[j, trial] = centres[-1]
    return centres[:-1]


class _Points:
    """Weighted points, laid out so that one matrix product serves all trials."""

    def __init__(self, sample: WeightedRows) -> None:
        X, norms = sample.rounded, sample.squared_norms
        self.X, self._weights = X, sample.weights.astype(X.dtype)
        self._total = sample.weights @ norms
        self._moments = np.column_stack([X * self._weights[:, None], self._weights])
        self._padded = np.vstack([-2 * X.T, np.ones_like(norms), norms], dtype=X.dtype).copy()

    def improve(self, centres: NDArray, n_rounds: int) -> _Trials:
        """Improve the trials that start at `centres`, dropping the worse ones on the way."""
        k = len(centres)
        trials = self.measure(argmin_and_min(self._squared_distances(centres))[0], k)
        for round_ in range(n_rounds):
            if round_ in (1, 2, 4):
                trials = trials.best(max(3, len(trials.labels) // 2))
            moved = self.measure(argmin_and_min(self._joining_costs(trials))[0], k)
            better = moved.inertia < trials.inertia  # moves made all at once can overshoot
            if not better.any():
                break
            for old, new in zip(trials, moved):
                np.copyto(old, new, where=better if old.ndim == 1 else better[:, None])
        return trials

    def measure(self, labels: NDArray, k: int) -> _Trials:
        """The trials with these labels."""
        members = _members(labels, k).reshape(-1, len(self.X))
        sums = (members.astype(self.X.dtype) @ self._moments).reshape(k, len(labels), -1)
        sizes = sums[:, :, -1:]
        centres = sums[:, :, :-1] / np.maximum(sizes, _NEARLY_ZERO)
        inertia = self._total - np.einsum("ktd,ktd->t", centres, sums[:, :, :-1], dtype=float)
        if inertia.min() < _TRUSTED_SHARE * self._total:
            offsets = self.X - centres[labels, np.arange(len(labels))[:, None]]
            inertia = np.einsum("tpd,tpd->tp", offsets, offsets) @ self._weights
        return _Trials(labels, centres, sizes, np.where(sizes.all(axis=(0, 2)), inertia, np.inf))

    def with_a_centre_moved(self, centres: NDArray, rng: Generator) -> NDArray:
        """In each trial, move a random centre to a point far from the first trial's centres."""
        (k, n_trials, _), centres = centres.shape, centres.copy()
        costs = self._squared_distances(centres[:, :1]).min(axis=0)[0].clip(0) * self._weights
        drawn = draw(costs, n_trials, rng)
        centres[rng.integers(k, size=n_trials), np.arange(n_trials)] = self.X[drawn]
        return centres

    def _squared_distances(self, centres: NDArray) -> NDArray:
        k, n_trials, n_dimensions = centres.shape
        padded = np.ones((k, n_trials, n_dimensions + 2), dtype=centres.dtype)
        padded[:, :, :-2] = centres
        padded[:, :, -2] = np.einsum("ktd,ktd->kt", centres, centres)
        return (padded.reshape(k * n_trials, -1) @ self._padded).reshape(k, n_trials, -1)

    def _joining_costs(self, trials: _Trials) -> NDArray:
        """What a point adds to each cluster's inertia, per unit of its weight."""
        costs, sizes = self._squared_distances(trials.centres), trials.sizes
        costs *= sizes
        sizes_after = (1 - 2 * _members(trials.labels, len(sizes)).view(np.int8)) * self._weights
        sizes_after += sizes * 1.0001 + _NEARLY_ZERO  # a lone point leaves nothing
        costs /= sizes_after
        return costs


def _members(labels: NDArray, k: int) -> NDArray:
    return labels == np.arange(k, dtype=np.uint8)[:, None, None]
