"""How well a row belongs to any of our own clusterers' clusters, and how surely to its own.

Both come from the row's distances to a few prototypes, which are a cluster's centre or medoid, or
several points of a cluster that has another shape. The model is plain data, so that it pickles.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .._data.blocks import (
    cluster_means,
    cluster_sums,
    group_rows,
    spans,
    squared_norms,
)
from .._data.dataset import Dataset
from .._data.metrics import Metric
from .._data.rows import Rows
from .._data.types import Estimator, RowBlock, TableLike
from .._geometry.pairs import Pairs
from .._geometry.prototypes import read_like, squared_distances
from .._threads import map_in_threads
from .candidate import Candidate
from .medoids import KMedoids
from .portfolio import PortfolioClusterer

Model = dict[str, Any]

_BELOW_ZERO = 0.01  # the share of ordinary rows whose score is negative
_ROUND = 0.85  # round clusters have at least this share of their rows nearest to their own mean
_PIECES = 64  # that clusters of other shapes are cut into, in all
_IMAGINED_ROWS = 2  # of the usual spread, so that a prototype with few rows has some
_STEPS = 15  # of the fit of a folded normal
_STRIP_ROWS = 8_192


def fit_membership(data: Dataset, winner: Candidate) -> Model:
    """The model, from the pilot sample of the rows that the winner was fitted on."""
    estimator: Estimator = winner.estimator
    if isinstance(estimator, PortfolioClusterer):
        return _fit_to_any_shape(data, winner.labels)
    counts = np.zeros(estimator.n_clusters)
    counts[winner.found.names] = winner.found.sizes
    if isinstance(estimator, KMedoids):
        rows = _with_fitted_metric(data, data.pilot_positions)
        points = _prototypes_at(data, estimator.medoid_indices_)
        weights = data.all_weights[data.pilot_positions]
        counts[:] = np.inf  # a medoid is not drawn towards each of its rows, as a mean is
    else:
        rows, points = Rows.of(data.pilot.rows.matrix), estimator.cluster_centers_
        weights = data.pilot.all_weights
    return _fit(rows, weights, points, np.arange(len(counts)), counts)


def membership_scores(model: Model, X: TableLike) -> NDArray:
    def score(squared: NDArray, strip: slice) -> NDArray:
        return model["limit"] - (squared / model["spreads"] + model["handicaps"]).min(axis=1)

    return _map_strips(score, model, X)


def probabilities(model: Model, X: TableLike, labels: NDArray) -> NDArray:
    """A column for each cluster. The largest is that of the row's label."""

    def weigh(squared: NDArray, strip: slice) -> NDArray:
        nearest, own = _by_cluster(squared, model["owners"]), labels[strip]
        logits = (nearest.min(axis=1, keepdims=True) - nearest) * model["slopes"][own, None]
        logits[np.arange(len(own)), own] = 1e-9
        return softmax(logits, axis=1)

    return _map_strips(weigh, model, X)


def _fit_to_any_shape(data: Dataset, labels: NDArray) -> Model:
    firsts = np.unique(labels, return_index=True)[1]  # the pilot may miss a small cluster
    positions = np.union1d(data.pilot_positions, firsts)
    weights = data.all_weights[positions]
    weights = np.maximum(weights, 1e-9 * weights.max() * np.isin(positions, firsts))
    positions, weights = positions[weights > 0], weights[weights > 0]
    rows, labels = _with_fitted_metric(data, positions), labels[positions].astype(np.intp)

    def means_of(codes: NDArray) -> RowBlock:
        return cluster_means(rows.take(slice(None)), codes, weights) * rows.unit

    if rows.metric.has_centroids:
        centres, counts = means_of(labels), np.bincount(labels)
        if np.mean(squared_distances(rows, centres).argmin(axis=1) == labels) >= _ROUND:
            return _fit(rows, weights, centres, np.arange(len(counts)), counts, labels)
    step = len(labels) // _PIECES + 1
    seeds = np.concatenate([members[::step] for members in group_rows(labels, labels.max() + 1)])
    points, counts = _prototypes_at(data, positions[seeds]), np.full(len(seeds), np.inf)
    if rows.metric.has_centroids:
        is_own = labels[:, None] == labels[seeds]
        pieces = np.where(is_own, squared_distances(rows, points), np.inf).argmin(axis=1)
        pieces[seeds] = range(len(seeds))
        points, counts = means_of(pieces), np.bincount(pieces)
    return _fit(rows, weights, points, labels[seeds], counts, labels)


def _fit(
    rows: Rows,
    weights: NDArray,
    points: RowBlock,
    owners: NDArray,
    counts: NDArray,
    labels: NDArray | None = None,
) -> Model:
    """`owners` is each prototype's cluster, and `counts` the rows that it is the mean of."""
    lengths = _squared_lengths(rows)[weights > 0] if rows.metric.has_centroids else np.zeros(1)
    has_length_1 = bool(lengths.any() and np.allclose(lengths[lengths > 0], 1, atol=0.01))
    squared, weights = _measure(rows, points, has_length_1)[weights > 0], weights[weights > 0]
    nearest, by_cluster = squared.argmin(axis=1), _by_cluster(squared, owners)
    slopes = _fit_slopes(by_cluster, owners[nearest] if labels is None else labels, weights)

    # A mean is drawn towards each of its rows. A new row lies as far as if it were not.
    own = np.arange(len(squared)), nearest
    squared[own] *= (1 + 1 / np.maximum(counts - 1, 1))[nearest] ** 2
    shares = weights / weights.mean()
    usual = np.median(squared[own]) or squared[own].mean() or 1e-12 * squared.max() or 1.0
    totals = np.bincount(nearest, shares * squared[own], len(owners)) + _IMAGINED_ROWS * usual
    spreads = totals / (np.bincount(nearest, shares, len(owners)) + _IMAGINED_ROWS)
    # Minus the log-density of a round Gaussian has one log of the spread. Off-topic rows gather in
    # wide or small clusters of their own, so those are handicapped further.
    handicaps = 2 * np.log(spreads) + 2 / np.maximum(counts, 1)
    # Nor has a new row widened its prototype's spread.
    squared[own] /= np.maximum(1 - shares.clip(max=1) * squared[own] / totals[nearest], 0.01)
    misfits = (squared / spreads + handicaps).min(axis=1)
    level = min((1 - _BELOW_ZERO) * (1 + 1 / len(squared)), 1)
    limit = np.quantile(misfits, level, weights=shares, method="inverted_cdf")
    return {
        "metric": (rows.metric.name, dict(rows.metric.params)),
        "unit": rows.unit,
        "has_length_1": has_length_1,
        "points": points,
        "owners": owners,
        "slopes": slopes,
        "spreads": spreads,
        "handicaps": handicaps,
        "limit": limit,
    }


def _fit_slopes(squared: NDArray, labels: NDArray, weights: NDArray) -> NDArray:
    """Per cluster, the log-odds for it that a row gains for each unit of its margin.

    The margin is how much nearer a row is to its cluster than to that cluster's nearest rival. For
    overlapping Gaussians the margins are a normal distribution that the border folds over at 0.
    Fitting that undoes the cut, which makes the clusters look tighter and farther apart.
    """
    k = squared.shape[1]
    sizes, each = np.bincount(labels, weights, k), np.arange(len(labels))
    mean_squares = cluster_sums(squared, labels, weights, k)[:-1] + np.diag(np.full(k, np.inf))
    margins = abs(squared[each, mean_squares.argmin(axis=1)[labels]] - squared[each, labels])

    def average(values: NDArray) -> NDArray:
        return np.bincount(labels, weights * values, k) / np.where(sizes, sizes, 1)

    scales = average(margins) + np.finfo(float).tiny
    margins /= scales[labels]
    means, squares = np.ones(k), average(margins**2)
    for _ in range(_STEPS):
        slopes = means / np.maximum(squares - means**2, 1e-3)
        means = average(margins * np.tanh(slopes[labels] * margins))
    is_known = (np.bincount(labels, minlength=k) > 2) & (means > 0)
    slopes = 2 * slopes[is_known] / scales[is_known]
    result = np.full(k, np.median(slopes) if len(slopes) else 1e3 / (squared.max() or 1))
    result[is_known] = slopes
    return result


def _by_cluster(squared: NDArray, owners: NDArray) -> NDArray:
    """From each row to the nearest prototype of each cluster. `owners` is sorted."""
    if len(owners) == owners[-1] + 1:
        return squared
    return np.minimum.reduceat(squared, np.unique(owners, return_index=True)[1], axis=1)


def _map_strips(work: Callable[[NDArray, slice], NDArray], model: Model, X: TableLike) -> NDArray:
    """`work` on the squared distances to the prototypes, for a strip of the rows at a time."""
    rows = read_like(X, Metric(*model["metric"]), model["unit"])

    def measure(strip: slice) -> NDArray:
        part = replace(rows, matrix=rows.matrix[strip])
        return work(_measure(part, model["points"], model["has_length_1"]), strip)

    return np.concatenate(map_in_threads(measure, spans(len(rows), _STRIP_ROWS)))


def _measure(rows: Rows, points: RowBlock, has_length_1: bool) -> NDArray:
    """Squared distances. Among rows of length 1, a shorter one has the rest in unknown words.

    Otherwise an empty document would lie nearer to every centre than any real one does.
    """
    squared = squared_distances(rows, points)
    return squared + (1 - _squared_lengths(rows)).clip(0)[:, None] if has_length_1 else squared


def _squared_lengths(rows: Rows) -> NDArray:
    with np.errstate(over="ignore"):  # infinity is as far from length 1 as is needed
        return rows.map_rows(squared_norms, like=np.empty(0)) * rows.unit * rows.unit


def _with_fitted_metric(data: Dataset, positions: NDArray) -> Rows:
    """Some rows, with any variances that the metric took from all. A distance matrix stays wide."""
    metric = Metric(data.metric.name, Pairs(data.rows, data.all_weights).params)
    return replace(data.rows, matrix=data.rows.matrix[positions], metric=metric, origin=None)


def _prototypes_at(data: Dataset, positions: NDArray) -> RowBlock:
    if data.metric.has_centroids:
        return replace(data.rows, origin=None).take(positions) * data.rows.unit
    return positions if data.metric.is_precomputed else data.rows.matrix[positions]
