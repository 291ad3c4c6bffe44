"""Starts for KMeans, from a search over partitions of a summary's cells.

Three kinds of trial are made for each k: the best partitions into k - 1 clusters with one more
centre, the best of many random partitions of a few coarse groups of cells, and, on the way back
down, the best partitions into k + 1 clusters with one centre fewer.
"""

import numpy as np
from numpy.typing import NDArray

from .sampling import draw
from .summary import Summary
from .transfers import Cells, Partitions, best_of

_GROWN_TRIALS = 20
_RANDOM_TRIALS = 64
_SHRUNK_PARENTS = 2
_ROUNDS, _COARSE_ROUNDS = 7, 4


def search_partitions(
    summary: Summary, max_k: int, rng: np.random.Generator, quick: bool = False
) -> dict[int, Partitions]:
    """The best few partitions for each k from 1 to `max_k`, or as far as the cells allow.

    A quick search makes only the first kind of trial.
    """
    points, weights = summary.points, summary.weights
    cells = Cells(points, weights, summary.dtype)
    groups = None if quick else Cells(summary.group_points, summary.group_weights, summary.dtype)
    best = {1: Partitions(np.zeros((1, len(cells)), np.int8), np.array([cells.total]))}
    for k in range(2, min(max_k if quick else max_k + 1, len(cells)) + 1):
        trials = _with_one_more(cells, best[k - 1], k, rng)
        if groups is not None and k < len(groups) and k <= max_k:
            trials = np.concatenate([trials, _best_of_random(groups, k, rng)], axis=1)
        found = best_of(cells.improve(trials, _ROUNDS))
        if not len(found.labels):
            break
        best[k] = found
    if quick:
        return best
    for k in range(len(best) - 1, 1, -1):
        best[k] = best_of(best[k], cells.improve(_with_one_fewer(cells, best[k + 1], k), _ROUNDS))
    return {k: partitions for k, partitions in best.items() if k <= max_k}


def _with_one_more(cells: Cells, parents: Partitions, k: int, rng: np.random.Generator) -> NDArray:
    """The parents' centres, and a cell drawn by its share of their inertia."""
    centres = cells.centres(parents.labels, k - 1)
    odds = cells.squared_distances(centres).min(axis=0).clip(min=0) * cells.weights
    parent, cell = np.divmod(draw(odds.ravel(), _GROWN_TRIALS, rng), len(cells))
    return np.concatenate([centres[:, parent], cells.points[None, cell]])


def _with_one_fewer(cells: Cells, parents: Partitions, k: int) -> NDArray:
    """The parents' centres, with each left out in turn."""
    centres = cells.centres(parents.labels[:_SHRUNK_PARENTS], k + 1)
    parent, left_out = np.divmod(np.arange(centres.shape[1] * (k + 1)), k + 1)
    cluster = np.arange(k)[:, None]
    return centres[cluster + (cluster >= left_out), parent]


def _best_of_random(groups: Cells, k: int, rng: np.random.Generator) -> NDArray:
    """The centres of the best trials among many that start at random groups."""
    order = rng.random((len(groups), _RANDOM_TRIALS)).argsort(axis=0)
    found = best_of(groups.improve(groups.points[order[:k]], _COARSE_ROUNDS))
    return groups.centres(found.labels, k)
