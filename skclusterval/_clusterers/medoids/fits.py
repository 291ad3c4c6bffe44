"""From checked data to medoids and labels, as plain data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import spans
from ..._data.dataset import Dataset
from ..._data.metrics import Metric
from ..._data.rows import Rows
from ..._data.types import RowBlock
from ..._geometry.copies import find_copies
from ..._geometry.pairs import Pairs, distances_to
from ..._threads import single_threaded_blas
from .search import MAX_K, choose_medoids

_STRIP_CELLS = 2**22


class MedoidFit(NamedTuple):
    """The clustering for one k."""

    medoids: NDArray  # positions in X
    points: RowBlock  # their rows; None for a distance matrix
    metric: Metric  # with the ranges or variances that it took from the rows
    labels: NDArray
    loss: float


def reason_to_refuse(k: int, n_rows: int) -> str | None:
    """Why there can be no k medoids, if so."""
    if k > n_rows:
        return f"n_samples={n_rows} should be >= n_clusters={k}."
    if k > MAX_K:
        return f"k-medoids finds at most {MAX_K:,} clusters. For more, use TableEncoder and KMeans."
    return None


def fit_medoids(data: Dataset, ks: Sequence[int], seed: int) -> dict[int, MedoidFit]:
    """A fit for each of the rising `ks`. Rows of zero weight get labels, and have no say."""
    if data.rows.is_lazy:
        raise ValueError("k-medoids needs X in memory. Pass X.compute(), or that of a sample.")
    rows = data.rows.checked()
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    pairs = Pairs(rows, weights)
    rows = replace(rows, metric=Metric(rows.metric.name, {**rows.metric.params, **pairs.params}))
    with single_threaded_blas():
        found = choose_medoids(pairs, *_distinct_rows(rows, weights), ks, seed)

    def label(medoids: NDArray) -> MedoidFit:
        if rows.metric.is_precomputed:
            points, distances = None, rows.matrix[:, medoids]
            labels, nearest = distances.argmin(axis=1), distances.min(axis=1)
        else:
            points = rows.matrix[medoids]
            labels, nearest = nearest_medoids(rows, points)
        labels = labels.astype(np.min_scalar_type(-len(medoids)))
        return MedoidFit(medoids, points, rows.metric, labels, float((weights * nearest).sum()))

    return {k: label(medoids) for k, medoids in found.items()}


def nearest_medoids(rows: Rows, points: RowBlock) -> tuple[NDArray, NDArray]:
    """Each row's nearest point, and its distance to it."""
    labels, nearest = np.empty(len(rows), np.int32), np.empty(len(rows))
    for strip in spans(len(rows), _STRIP_CELLS // points.shape[0]):
        distances = distances_to(replace(rows, matrix=rows.matrix[strip]), points)
        labels[strip], nearest[strip] = distances.argmin(axis=1), distances.min(axis=1)
    return labels, nearest


def _distinct_rows(rows: Rows, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Positions and weights of the rows that count, with copies merged where that is cheap."""
    present = np.flatnonzero(weights)
    if rows.metric.is_precomputed or rows.holds_cells:
        return present, weights[present]
    originals, sets = find_copies(rows, present)
    return originals, np.bincount(sets, weights[present])
