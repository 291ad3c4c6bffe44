"""The labels that a fitted clusterer gives some rows, which may not be those of its fit."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.utils.validation import check_is_fitted

from .._clusterers.kmeans.assignment import kmeans_can_tell_apart, nearest_centre
from .._data.matrix import check_matrix
from .._data.rows import Rows
from .clusterer import fit_labels, takes_weights


def label_rows(clusterer: Any, X: Any, sample_weight: Any = None) -> Any:
    """The labels of X. `labels_` serves only where X is known to be the rows of the fit."""
    if hasattr(clusterer, "predict"):
        return predict_labels(clusterer, X)
    check_is_fitted(clusterer)
    if _holds_core_rows(clusterer, X):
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


def predict_labels(clusterer: Any, X: Any) -> Any:
    """`predict`, put right where KMeans' own is lost to rounding, as it is far from zero."""
    labels = clusterer.predict(X)
    if type(clusterer) in (KMeans, MiniBatchKMeans):
        centres = clusterer.cluster_centers_
        if not kmeans_can_tell_apart(centres, centres.dtype):
            return nearest_centre(Rows.of(X), centres)
    return labels


def core_rows_moved(clusterer: Any, matrix: Any, tolerance: float, step: int = 1) -> bool:
    """Whether `matrix` differs from every `step`-th core row that DBSCAN keeps from its fit."""
    kept = clusterer.components_[::step]
    difference = matrix[clusterer.core_sample_indices_[::step]] * 1.0 - kept
    return bool(abs(difference).max() > tolerance * abs(kept).max())


def _holds_core_rows(clusterer: Any, X: Any) -> bool:
    if not len(getattr(clusterer, "core_sample_indices_", ())):
        return False
    matrix = check_matrix(X)
    shape = len(clusterer.labels_), clusterer.components_.shape[1]
    return matrix.shape == shape and not core_rows_moved(clusterer, matrix, tolerance=1e-12)


def _is_held_out(clusterer: Any, fresh_labels: Any) -> bool:
    """Whether a clone's labels show that its rows were not those of the fit."""
    fitted_labels = getattr(clusterer, "labels_", fresh_labels)
    if isinstance(getattr(clusterer, "random_state", 0), (int, np.integer)):
        return not np.array_equal(fresh_labels, fitted_labels)
    return len(fresh_labels) != len(fitted_labels)
