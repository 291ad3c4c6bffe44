"""A search over labels that the user already has."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin

from .._criteria.information import InformationCriterion
from .._data.labels import check_labelings
from .._data.matrix import column_names, count_rows, reject_query
from .._data.order import check_same_order, has_fixed_order
from .._data.types import ColumnLike, TableLike
from .._data.weights import check_weights
from .._geometry.cross_table import adjusted_rand_index, cross_table
from .._indices.evaluate import list_labelings
from .._saving import Saved
from .cluster_search import ClusterSearch
from .scoring import check_scoring

_MAX_COMPARED_LABELS = 10**8  # summed over all pairs; beyond this, rows are evenly subsampled


class GivenLabels(Saved, ClusterMixin, BaseEstimator):
    """The estimator of `compare_labelings`: a clusterer whose labels are known beforehand.

    Parameters
    ----------
    labelings : dict of arrays
    labeling : hashable
        The key of the one that `fit` takes as ``labels_``.
    """

    def __init__(self, labelings: Mapping[Hashable, NDArray], labeling: Hashable = None) -> None:
        self.labelings = labelings
        self.labeling = labeling

    def fit(self, X: TableLike, y: ColumnLike = None, sample_weight: ColumnLike = None) -> Self:
        """Set ``labels_``. Of X, only the number of rows is looked at."""
        labels = self.labelings[self.labeling]
        if count_rows(X) != len(labels):
            raise ValueError(
                f"Inconsistent lengths: X has {count_rows(X)} rows, but the labelling has "
                f"{len(labels)}. Given labels have no clusterer that could be fitted to other rows."
            )
        self.labels_ = labels
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.labelings, self.labeling)  # all candidates share the arrays


def compare_labelings(
    X: TableLike,
    labelings: Any,
    *,
    y: ColumnLike = None,
    sample_weight: ColumnLike = None,
    **options: Any,
) -> ClusterSearch:
    """Choose among labellings that you already have, such as one per Leiden resolution.

    Parameters
    ----------
    X : array, data frame, sparse matrix or Dask collection
        The rows, or their distances with ``metric="precomputed"``.
    labelings : data frame, dict, list or 2D array
        One labelling per column or value, with labels of any type. Those in a list are named by
        their position.
    y : array-like of shape (n_samples,), optional
        Known classes, for a scorer that compares labels with them.
    sample_weight : array-like of shape (n_samples,), optional
    **options
        Parameters of `ClusterSearch`, such as ``scoring``, ``metric`` and ``noise``. Scorings that
        need the clusterer, such as "gap", "stability" and "bic", are not supported.

    Returns
    -------
    ClusterSearch
        Fitted, with its report and displays. ``best_params_`` is ``{"labeling": name}``, and
        ``labels_`` that labelling. ``adjusted_rand_`` holds the adjusted Rand index between each
        pair, in the order of ``results_``; noise counts as one more cluster there.

    Examples
    --------
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> labelings = {"halves": list("aaabbb"), "alternate": list("ababab")}
    >>> search = compare_labelings(X, labelings, scoring="silhouette")
    >>> search.best_params_, search.adjusted_rand_[0].round(2)
    ({'labeling': 'halves'}, array([ 1.  , -0.11]))
    """
    named = _name_labelings(X, labelings)
    search = ClusterSearch(GivenLabels(named), {"labeling": list(named)}, **options)
    for name, criterion in check_scoring(search.scoring).items():
        if criterion.refits or isinstance(criterion, InformationCriterion):
            raise ValueError(
                f"{name} needs the clusterer, and labellings have none. Use an index or "
                '"consensus", or pass the clusterer to ClusterSearch.'
            )
    search.fit(X, y, sample_weight=sample_weight)
    search.adjusted_rand_ = _adjusted_rand(search.candidate_labels_, sample_weight)
    return search


def _name_labelings(X: TableLike, labelings: Any) -> dict[Hashable, NDArray]:
    reject_query(X)
    n_rows = count_rows(X)
    if isinstance(labelings, np.ndarray) and labelings.ndim == 2:
        labelings = labelings if labelings.shape[1] == n_rows else labelings.T
    columns = list_labelings(labelings)
    if isinstance(labelings, Mapping):
        names = list(labelings)
    elif hasattr(labelings, "iloc"):  # only pandas has names that are not text
        names = labelings.columns.tolist()
    else:
        names = column_names(labelings) or list(range(len(columns)))
    if not has_fixed_order(X):
        raise ValueError(
            "compare_labelings pairs rows by position, and after a shuffle Dask gives them in "
            "another order each time. Call frame.persist() first, or use evaluate_many."
        )
    for name, column in zip(names, columns):
        check_same_order(X, column, f"labelings[{name!r}]")
        if len(column) != n_rows:
            raise ValueError(
                f"Inconsistent lengths: X has {n_rows} rows, but labelings[{name!r}] has "
                f"{len(column)}."
            )
    if len(set(names)) < len(names):
        raise ValueError("labelings has columns of the same name. Give each its own.")
    # If a list holds any string, NumPy would convert its numbers and NaN to strings too.
    arrays = [np.array(column) for column in columns]
    named = {
        name: np.array(column, object) if array.dtype.kind == "U" else array
        for name, column, array in zip(names, columns, arrays)
    }
    for name, array in named.items():
        try:
            check_labelings([array], array, None, "cluster")
        except ValueError as error:
            raise ValueError(f"In labelings[{name!r}]: {error}") from None
    return named


def _adjusted_rand(labels: NDArray, sample_weight: ColumnLike) -> NDArray:
    pairs = list(combinations(range(len(labels)), 2))
    rows = slice(None, None, len(pairs) * labels.shape[1] // _MAX_COMPARED_LABELS + 1)
    codes = [np.unique(each[rows].clip(min=-1), return_inverse=True)[1] for each in labels]
    weights = check_weights(sample_weight, labels.T)
    table = np.ones((len(labels), len(labels)))
    for a, b in pairs:
        overlaps = cross_table(codes[a], codes[b], None if weights is None else weights[rows])
        table[a, b] = table[b, a] = adjusted_rand_index(overlaps)
    return table
