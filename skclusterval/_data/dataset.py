"""X, its metric and its weights, checked once and passed on as one object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .labels import Labeling, check_labelings
from .matrix import column_names
from .metrics import EUCLIDEAN, Metric, check_metric
from .mixed import with_ranges
from .rows import Rows
from .types import ColumnLike, MetricLike, MetricParams, TableLike, Weights
from .weights import check_weights

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checked rows with their metric, and their weights."""

    rows: Rows
    weights: Weights = None
    table: TableLike = None  # X as the user holds it; None for rows of our own making
    _computed: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        X: TableLike,
        sample_weight: ColumnLike = None,
        metric: MetricLike | Metric = EUCLIDEAN,
        metric_params: MetricParams = None,
    ) -> "Dataset":
        """Check what a user passed. NaN and infinity are found by the first pass over the rows."""
        metric = check_metric(metric, metric_params)
        rows = Rows.of(X, metric)
        weights = check_weights(sample_weight, rows.matrix)
        if metric.name == "gower" and not metric.reads_codes and weights is not None:
            scales = with_ranges(rows.metric.params["columns"], rows.matrix, weights)
            rows = replace(rows, metric=Metric("gower", {"columns": scales}))
        return cls(rows, weights, X)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def metric(self) -> Metric:
        return self.rows.metric

    @property
    def column_names(self) -> list[str] | None:
        return column_names(self.table)

    def encode(self, labelings: Sequence[ColumnLike], noise: str) -> list[Labeling]:
        """Check labellings of these rows, and turn them into codes."""
        return check_labelings(labelings, self.rows.matrix, self.weights, noise)

    def subset(self, positions: NDArray) -> "Dataset":
        """Some of the rows, in memory."""
        weights = None if self.weights is None else np.asarray(self.weights[positions])
        return Dataset(self.rows.subset(positions), weights)

    def without_left_out(self, labelings: Sequence[Labeling]) -> "Dataset":
        """The same data, safe to compute on where rows that nothing clusters hold NaN."""
        rows = self.rows.without_left_out(labelings)
        return self if rows is self.rows else replace(self, rows=rows)

    def compute(self, function: Callable[..., Value], *options: Any) -> Value:
        """`function(self, *options)`, computed once: for work that clusterers and judges share."""
        key = (function, *options)
        if key not in self._computed:
            self._computed[key] = function(self, *options)
        return self._computed[key]
