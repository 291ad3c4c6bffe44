"""The labels that a fitted estimator gives some rows, which may not be those of its fit."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.utils.validation import validate_data

from .._clusterers.kmeans import PreciseKMeans, predict_kmeans
from .._data.lazy import like_input
from .._data.matrix import check_matrix
from .._data.rows import Rows
from .._data.types import Column, ColumnLike, Estimator, TableLike
from .._geometry.neighbors import NeighborSearch
from .._geometry.pairs import Pairs
from .clusterer import fit_labels
from .routing import takes_weights
from .trace import Trace, is_transductive, other_rows

_PROBED_ROWS = 200
_TELLING_COUNT = 10  # of neighbours that chance would put in different clusters


def predict_labels(clusterer: Estimator, X: TableLike, **arguments: Any) -> Column:
    """`predict`, but avoiding the rounding errors that KMeans makes on data far from zero."""
    if type(clusterer) in (KMeans, MiniBatchKMeans, PreciseKMeans):
        return predict_kmeans(clusterer, X)
    return clusterer.predict(X, **arguments)


def predict_like_input(clusterer: Estimator, X: TableLike) -> Column:
    """`predict_labels`, for any X that a search takes."""
    check_header = partial(validate_data, clusterer, reset=False, skip_check_array=True)
    return like_input(partial(predict_labels, clusterer), X, check_header=check_header)


def known_labels(trace: Trace) -> Column:
    """The labels of X without any fitting, or an error: for reports and displays."""
    clusterer, X = trace.clusterer, trace.stages[-1]
    if trace.search and trace.has_candidate_labels:
        return trace.search.labels
    if hasattr(clusterer, "predict") and (trace.search or not trace.metric.is_precomputed):
        trace.reject_unprepared_rows()
        return _predict(trace)
    if trace.search:
        raise other_rows(clusterer, "X does not hold")
    if not hasattr(clusterer, "labels_"):
        raise TypeError(f"{type(clusterer).__name__} is not a clusterer: it has no labels_.")
    rows, labels = Rows.of(X, trace.metric), np.asarray(clusterer.labels_)
    if rows.shape != (len(labels), getattr(clusterer, "n_features_in_", rows.shape[1])):
        raise other_rows(clusterer, "X does not have the shape of")
    rows.require_finite()
    if _core_rows_change(clusterer, X) > 1e-5 or not _neighbours_agree(rows, labels):
        raise other_rows(clusterer, "X does not look like")
    return _unless_embedded_from_other_rows(trace, labels)


def labels_to_score(trace: Trace, sample_weight: ColumnLike = None) -> Column:
    """The labels of X. A clusterer without `predict` is refitted, unless it was fitted on X."""
    clusterer, X = trace.clusterer, trace.stages[-1]
    is_inductive = not any(is_transductive(step) for _, step in trace.transformers)
    if hasattr(clusterer, "predict") and is_inductive:
        return _predict(trace)
    if trace.is_searched or not is_inductive:
        return known_labels(trace)
    if _core_rows_change(clusterer, X) <= 1e-12:
        return clusterer.labels_
    is_weighted = sample_weight is not None and takes_weights(clusterer)
    weights = {"sample_weight": sample_weight} if is_weighted else {}
    labels = fit_labels(clone(clusterer), X, **weights)
    if _is_held_out(clusterer, labels):
        warnings.warn(
            f"{type(clusterer).__name__} has no predict, so these held-out rows were clustered "
            "afresh. Settings such as eps do not carry over to fewer rows: pass "
            "cv=FullDataSplit() to train and score on all of them.",
            UserWarning,
            stacklevel=3,
        )
    return labels


def _predict(trace: Trace) -> Column:
    arguments = trace.search.predict_arguments if trace.search else {}
    labels = predict_labels(trace.clusterer, trace.stages[-1], **arguments)
    return _unless_embedded_from_other_rows(trace, labels)


def _unless_embedded_from_other_rows(trace: Trace, labels: Column) -> Column:
    """A step such as TSNE can only return its fitted embedding, so X must be the same rows."""
    for stage, (_, step) in enumerate(trace.transformers):
        if is_transductive(step):
            is_inside_search = trace.search and stage >= trace.search_stage
            if is_inside_search or not _neighbours_agree(Rows.of(trace.stages[stage]), labels):
                raise other_rows(step, "X does not look like")
    return labels


def _core_rows_change(clusterer: Estimator, X: TableLike) -> float:
    """How far X is from the core rows that DBSCAN keeps of its fit; NaN for other clusterers."""
    if not len(getattr(clusterer, "core_sample_indices_", ())):
        return np.nan
    matrix, kept = check_matrix(X), clusterer.components_
    if matrix.shape != (len(clusterer.labels_), kept.shape[1]):
        return np.inf
    difference = matrix[clusterer.core_sample_indices_] * 1.0 - kept
    return abs(difference).max() / (abs(kept).max() or 1)


def _is_held_out(clusterer: Estimator, fresh_labels: NDArray) -> bool:
    """Whether a clone's labels show that its rows were not those of the fit."""
    fitted_labels = getattr(clusterer, "labels_", fresh_labels)
    if isinstance(getattr(clusterer, "random_state", 0), (int, np.integer)):
        return not np.array_equal(fresh_labels, fitted_labels)
    return len(fresh_labels) != len(fitted_labels)


def _neighbours_agree(rows: Rows, labels: NDArray) -> bool:
    """Whether nearest neighbours share a label clearly more often than in shuffled rows."""
    probes = np.linspace(0, len(rows) - 1, min(len(rows), _PROBED_ROWS)).astype(np.intp)
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    by_chance = ((len(rows) - counts[codes[probes]]) / max(len(rows) - 1, 1)).sum()
    if by_chance < _TELLING_COUNT or np.median(counts[codes]) < 2:
        return True
    search = NeighborSearch(Pairs(rows, np.ones(len(rows))), ordered_ties=True)
    nearest = search.nearest_others(probes)[1][:, 0]
    return (codes[nearest] != codes[probes]).sum() < 0.75 * by_chance
