"""Samples of the reference and of the new rows, as the fitted estimator reads and labels them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.lazy import header, is_lazy, is_lazy_frame
from .._data.matrix import count_rows, reject_query, take_table
from .._data.order import check_same_order
from .._data.types import ColumnLike, Estimator, TableLike
from .._data.weights import check_weights
from .._estimators.labels import labels_to_score
from .._estimators.pipelines import steps_of
from .._estimators.trace import Trace, is_transductive, trace


class Sample(NamedTuple):
    """Rows of positive weight in random order, so that the first few are a sample too."""

    trace: Trace
    labels: NDArray
    weights: NDArray
    positions: NDArray  # in X
    n_rows: int  # of X, without those that weigh nothing

    @property
    def table(self) -> TableLike:
        return self.trace.stages[0]


def check_predicts(estimator: Estimator) -> None:
    """Raise unless the estimator can label rows that it has not seen."""
    *transformers, clusterer = (step for _, step in steps_of(estimator, thaw=True))
    if hasattr(clusterer, "best_estimator_"):
        check_predicts(clusterer.best_estimator_)
    unable = [*filter(is_transductive, transformers)]
    if unable := unable or [clusterer] * (not hasattr(clusterer, "predict")):
        raise TypeError(
            f"cluster_drift must predict the clusters of new rows, and {type(unable[0]).__name__} "
            "cannot take new rows. Pass a classifier that has learnt the clusters, such as "
            "KNeighborsClassifier().fit(X_reference, labels), behind the same scaling or "
            "encoding steps. Or cluster with one that can predict, such as ClusterSearch()."
        )


def draw_sample(
    estimator: Estimator,
    X: TableLike,
    sample_weight: ColumnLike,
    size: int | None,
    rng: np.random.Generator,
    name: str,
) -> Sample:
    reject_query(X)
    if is_lazy(X):
        data = Dataset.of(X, sample_weight)
        n_rows, weights = len(data), data.weights
    else:
        check_same_order(X, sample_weight, "its weights", name)
        n_rows = count_rows(X)
        weights = check_weights(sample_weight, np.empty((n_rows, 0))) if n_rows else None
    if not n_rows:
        raise ValueError(f"{name} has no rows.")
    if weights is None or is_lazy(X):
        positions = rng.choice(n_rows, min(n_rows, size or n_rows), replace=False)
    else:
        n_rows = int(np.count_nonzero(weights))
        positions = rng.permutation(np.flatnonzero(weights))[:size]

    if is_lazy(X):
        table, weights, positions = _gather(data, positions)
    else:
        table, weights = take_table(X, positions), None if weights is None else weights[positions]
    fitted = trace(estimator, table)
    weights = np.ones(len(positions)) if weights is None else weights / weights.max()
    return Sample(fitted, np.asarray(labels_to_score(fitted)), weights, positions, n_rows)


def _gather(data: Dataset, positions: NDArray) -> tuple[TableLike, NDArray | None, NDArray]:
    """Rows of a Dask collection, with their weights and positions, from one computation."""
    subset, order = data.subset(np.sort(positions)), positions.argsort().argsort()
    kept = order if subset.weights is None else order[subset.weights[order] > 0]
    table = subset.rows.matrix[kept]
    if is_lazy_frame(data.table):
        table = type(header(data.table))(table, columns=data.table.columns)
    return table, None if subset.weights is None else subset.weights[kept], np.sort(positions)[kept]
