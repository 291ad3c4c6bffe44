"""Which rows are far from every cluster.

A row's distance is that to the nearest of some clustered reference rows, the landmarks. This needs
no centres, so it suits any metric and shape. A reference row is not compared with itself, so it is
no nearer than a new one for having been in the fit.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.matrix import take_table
from .._data.rows import Rows
from .._data.types import TableLike
from .._geometry.neighbors import NeighborSearch
from .._geometry.pairs import Pairs
from .samples import Sample
from .shares import Both, Shares, compare_marks

_WITHIN_REACH = 0.99  # of the clustered reference rows
# Where rows repeat, as on a grid, their neighbours are at distance 0 and any jitter would be far.
_LEAST_REACH = 0.1  # of the median distance within a cluster
_LANDMARKS, _LANDMARKS_PER_CLUSTER = 1_000, 3
# A callable metric is a Python call per pair.
_CALLABLE_LANDMARKS, _CALLABLE_ROWS = 100, 1_000


def compare_far_rows(
    samples: Both[Sample], codes: Both[NDArray], n_clusters: int
) -> tuple[Shares, NDArray]:
    """The share of far rows then and now; and now in each cluster, with the noise last."""
    distances, reach = _measure_distances(samples, codes.then < n_clusters)
    is_far = Both(*(each[None] > reach for each in distances))
    weights = Both(*(each.weights[: len(rows)] for each, rows in zip(samples, distances)))
    far, sizes = (
        np.bincount(codes.now[: len(each)], each, n_clusters + 1)
        for each in (weights.now * is_far.now[0], weights.now)
    )
    return compare_marks(is_far, weights), far / np.where(sizes > 0, sizes, np.nan)


def _measure_distances(samples: Both[Sample], is_clustered: NDArray) -> tuple[Both[NDArray], float]:
    """Each row's distance to the clusters, and the reach past which it is far.

    For a callable metric, only the first rows of each sample are measured.
    """
    is_slow = callable(samples.then.trace.metric.name)
    limit = slice(_CALLABLE_ROWS if is_slow else None)
    labels, is_clustered = samples.then.labels[limit], is_clustered[limit]
    landmarks = _choose_landmarks(labels, is_clustered, is_slow)
    if len(landmarks) < 2:
        raise ValueError("X_reference must have at least two rows that are in a cluster.")
    if samples.then.trace.metric.is_precomputed:
        then, now = precomputed_distances(samples, landmarks)
        among = then[landmarks]
        then[landmarks, range(len(landmarks))] = np.inf
        distances = Both(then.min(axis=1), now.min(axis=1))
    else:
        distances, among = _search_landmarks(samples, landmarks, limit)

    within = among[(labels[landmarks, None] == labels[landmarks]) & (among > 0)]
    spread = np.median(within) if len(within) else among[among > 0].min(initial=among.max())
    weights = samples.then.weights[limit] * is_clustered
    usual = np.quantile(distances.then, _WITHIN_REACH, weights=weights, method="inverted_cdf")
    return distances, max(usual * (1 + 1e-9), _LEAST_REACH * spread)


def precomputed_distances(samples: Both[Sample], targets: NDArray) -> Both[NDArray]:
    """From the rows of both samples to some rows of the reference's."""
    width = samples.then.trace.scored.shape[1]
    if samples.then.positions.max() >= width or not _has_zero_diagonal(samples.then):
        raise ValueError(
            "With precomputed distances, X_reference must be the square matrix of the fit, and "
            "X_new the distances from each new row to the rows of the fit."
        )
    columns = samples.then.positions[targets]
    return Both(*(np.asarray(each.trace.scored)[:, columns].astype(float) for each in samples))


def _has_zero_diagonal(sample: Sample) -> bool:
    matrix = np.asarray(sample.trace.scored)
    return bool(matrix[range(len(matrix)), sample.positions].max() <= 1e-3 * matrix[0].max())


def scored_rows(samples: Both[Sample], limit: slice) -> Both[Rows]:
    """The rows as they are measured. The reference's ranges and unit hold for the new ones."""

    def first(sample: Sample) -> TableLike:
        return take_table(sample.trace.scored, np.arange(len(sample.labels))[limit])

    then = Dataset.of(first(samples.then), metric=samples.then.trace.metric).rows
    now = Rows.of(first(samples.now), then.metric)
    return Both(*(replace(rows, unit=then.unit, origin=None).checked() for rows in (then, now)))


def _search_landmarks(
    samples: Both[Sample], landmarks: NDArray, limit: slice
) -> tuple[Both[NDArray], NDArray]:
    then, now = scored_rows(samples, limit)
    pairs = Pairs(then, np.ones(len(then)))
    search = NeighborSearch(pairs, landmarks)
    found = (
        search.nearest_others(np.arange(len(then))),
        search.nearest_to_new(now.take(slice(None))),
    )
    distances = Both(*(pairs.to_distance(rankings[:, 0]) for rankings, _ in found))
    return distances, pairs.to(landmarks)(landmarks)


def _choose_landmarks(labels: NDArray, is_clustered: NDArray, is_slow: bool) -> NDArray:
    """The first clustered rows, and the first few of each cluster, so that small ones have some."""
    clustered = np.flatnonzero(is_clustered)
    codes = np.unique(labels[clustered].astype(str), return_inverse=True)[1]
    order = np.argsort(codes, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    n_first = _CALLABLE_LANDMARKS if is_slow else _LANDMARKS
    n_extra = min(n_first, int((places < _LANDMARKS_PER_CLUSTER).sum()))
    of_each = order[np.argsort(places, kind="stable")[:n_extra]]
    return np.union1d(clustered[:n_first], clustered[of_each])
