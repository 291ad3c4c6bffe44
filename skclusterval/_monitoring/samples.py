"""Samples of the reference and of the new rows, as the fitted estimator reads and labels them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.excerpts import draw_rows
from .._data.matrix import reject_query
from .._data.order import check_same_order
from .._data.types import ColumnLike, Estimator, TableLike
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

    def relabel(self, estimator: Estimator, table: TableLike) -> "Sample":
        """The same rows with other cells."""
        fitted = trace(estimator, table)
        return self._replace(trace=fitted, labels=np.asarray(labels_to_score(fitted)))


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
    check_same_order(X, sample_weight, "its weights", name)
    table, weights, positions, n_rows = draw_rows(X, sample_weight, size, rng, name)
    weights = np.ones(len(positions)) if weights is None else weights / weights.max()
    fitted = trace(estimator, table)
    return Sample(fitted, np.asarray(labels_to_score(fitted)), weights, positions, n_rows)
