"""Drift in whole rows: those far from every cluster, and a test of whether the samples differ.

A row's distance is measured to the nearest landmark. Landmarks are a sample of the clustered
reference rows. This needs no centres, so it suits any metric and cluster shape. A reference row is
never compared with itself, so being in the training data does not make it look nearer.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from .._data.blocks import centre_columns, standardize
from .._data.dataset import Dataset
from .._data.matrix import take_table
from .._data.rows import Rows
from .._data.types import TableLike
from .._geometry.neighbors import NeighborSearch
from .._geometry.pairs import Pairs, distances_to
from .._threads import quiet
from .columns import ColumnPair, find_movement
from .samples import LEVEL, Both, Sample, Shares, compare_codes, compare_marks

_WITHIN_REACH = 0.99  # a row is far beyond this quantile of clustered reference rows' distances
# Where rows repeat, as on a grid, their neighbours are at distance 0 and any jitter would be far.
_LEAST_REACH = 0.1  # of the median distance within a cluster
_LANDMARKS, _LANDMARKS_PER_CLUSTER = 1_000, 3
# A callable metric is a Python call per pair.
_CALLABLE_LANDMARKS, _CALLABLE_ROWS = 100, 1_000
_MAX_ROWS = 5_000  # of each sample. They show a notable change at about 7 standard errors
_MAX_REGIONS = 200
_MAX_LEVELS = 20  # of a category, the most frequent
_REFINEMENTS = (1, 4)  # regions per cluster: few give more power, more keep clusters apart
_N_VIEWPOINTS = 24  # rows whose distances stand in for columns, where there are none
_SELF_SCALING = ("gower", "seuclidean", "mahalanobis")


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
        then, now = _precomputed_distances(samples, landmarks)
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


def _precomputed_distances(samples: Both[Sample], targets: NDArray) -> Both[NDArray]:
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


def _scored_rows(samples: Both[Sample], limit: slice) -> Both[Rows]:
    """The rows as they are measured. The reference's ranges and unit hold for the new ones."""

    def first(sample: Sample) -> TableLike:
        return take_table(sample.trace.scored, np.arange(len(sample.labels))[limit])

    then = Dataset.of(first(samples.then), metric=samples.then.trace.metric).rows
    now = Rows.of(first(samples.now), then.metric)
    return Both(*(replace(rows, unit=then.unit, origin=None).checked() for rows in (then, now)))


def _search_landmarks(
    samples: Both[Sample], landmarks: NDArray, limit: slice
) -> tuple[Both[NDArray], NDArray]:
    then, now = _scored_rows(samples, limit)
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


def samples_differ(
    samples: Both[Sample], columns: list[ColumnPair], n_clusters: int, seed: int
) -> bool:
    """Whether the samples differ in their shares of KMeans regions, or in distances to the centres.

    A model fits its training rows better than new ones, so its cluster shares can differ even if
    the data has not changed. Regions fitted to both samples together favour neither.
    """
    weights = Both(*(each.weights[:_MAX_ROWS] for each in samples))
    if columns:
        fitted = samples.then.trace
        pooled = _coordinates(
            columns, bool(fitted.transformers) or fitted.metric.name in _SELF_SCALING
        )
    else:
        n_viewpoints = min(_N_VIEWPOINTS, len(weights.then) // 2)
        then, now = _distances_from_first_rows(samples, n_viewpoints)
        pooled = np.concatenate([then[n_viewpoints:], now])
        weights = Both(weights.then[n_viewpoints : len(then)], weights.now[: len(now)])
    boundary, level = [len(weights.then)], LEVEL / (2 * len(_REFINEMENTS))
    for refinement in _REFINEMENTS:
        n_regions = min(refinement * max(n_clusters, 2), _MAX_REGIONS, len(pooled) // 10 + 1)
        with quiet():  # there may be fewer distinct rows than regions
            model = KMeans(n_regions, n_init=1, max_iter=20, random_state=seed).fit(pooled)
        regions = compare_codes(Both(*np.split(model.labels_, boundary)), weights, n_regions)
        gaps = np.linalg.norm(pooled - model.cluster_centers_[model.labels_], axis=1)
        column = ColumnPair("", 0, "quantity", Both(*np.split(gaps, boundary)))
        movement = find_movement(column, weights, level)
        if regions.are_significant(level).any() or movement.is_significant:
            return True
    return False


def _coordinates(columns: list[ColumnPair], is_scaled: bool) -> NDArray:
    """The rows of both samples as numbers, reference first. Scaled, if the model may scale."""
    parts: list[NDArray] = []
    for column in columns:
        values = np.concatenate([each[:_MAX_ROWS] for each in column.values])
        if column.levels:
            parts += [values == code for code in range(min(len(column.levels), _MAX_LEVELS))]
        elif np.isfinite(values).any():
            centred = centre_columns(values)
            parts.append(standardize(centred) if is_scaled else centred)
    return np.stack(parts or [np.zeros(len(values))], axis=1, dtype=np.float32)


def _distances_from_first_rows(samples: Both[Sample], n_rows: int) -> Both[NDArray]:
    targets = np.arange(n_rows)
    if samples.then.trace.metric.is_precomputed:
        return Both(*(each[:_MAX_ROWS] for each in _precomputed_distances(samples, targets)))
    then, now = _scored_rows(samples, slice(_MAX_ROWS))
    return Both(*(distances_to(rows, then.matrix[targets]) for rows in (then, now)))
