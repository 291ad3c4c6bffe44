"""X, its metric and its weights, checked once and passed on as one object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from .blocks import cluster_sums, norms, sample_positions, squared_norms, to_dense
from .chunks import gather
from .distances import reject_graph_as_features
from .labels import Labeling, check_labelings
from .lazy import align_column, computed, is_lazy
from .matrix import column_names, count_rows
from .metrics import EUCLIDEAN, Metric, check_metric
from .order import check_same_order, has_index
from .rows import Rows
from .types import Column, ColumnLike, MetricLike, MetricParams, RowBlock, TableLike, Weights
from .weights import check_weights

PILOT_ROWS = 4_096
SMALL_TABLE = 30  # rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checked rows with their metric, and their weights."""

    rows: Rows
    weights: Weights = None
    table: TableLike = None  # X as the user holds it; None for rows made by the library
    indexed_weights: ColumnLike = None  # the user's weights, if they have an index
    is_read: bool = True  # False if the rows are only counted

    @classmethod
    def of(
        cls,
        X: TableLike,
        sample_weight: ColumnLike = None,
        metric: MetricLike | Metric = EUCLIDEAN,
        metric_params: MetricParams = None,
    ) -> Dataset:
        """Check what a user passed. NaN and infinity are found by the first pass over the rows."""
        metric = check_metric(metric, metric_params)
        check_same_order(X, sample_weight, "sample_weight")
        rows = Rows.of(X, metric)
        weights = check_weights(sample_weight, rows.matrix)
        if not metric.reads_codes and weights is not None:
            rows = rows.with_ranges_of(weights)
        if metric.name == "haversine":
            _require_radians(rows, weights)
        if rows.has_coordinates:
            reject_graph_as_features(rows.matrix)
        return cls(rows, weights, X, sample_weight if has_index(sample_weight) else None)

    @classmethod
    def unread(cls, X: TableLike, sample_weight: ColumnLike = None) -> Dataset:
        """Only count the rows, so that X may be anything that the estimator accepts."""
        if is_lazy(X):
            return replace(cls.of(X, sample_weight), is_read=False)
        rows = Rows(np.empty((count_rows(X), 0)))
        return cls(rows, check_weights(sample_weight, rows.matrix), X, is_read=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def metric(self) -> Metric:
        return self.rows.metric

    @property
    def column_names(self) -> list[str] | None:
        return column_names(self.table)

    @property
    def all_weights(self) -> NDArray:
        """The weights of rows in memory, with ones in place of None."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def size(self) -> float:
        """The weight of all rows."""
        return float(len(self) if self.weights is None else computed(self.weights.sum()))

    @cached_property
    def row_weight(self) -> float:
        """The weight that counts as one row: 1, or the mean of survey-like fractional weights."""
        if self.weights is None or not computed((self.weights % 1).any()):
            return 1.0
        n_rows = int(computed((self.weights > 0).sum()))
        return max(round(self.size / n_rows, 9), 1.0) if n_rows > SMALL_TABLE else 1.0

    def encode(self, labelings: Sequence[ColumnLike], noise: str) -> list[Labeling]:
        """Check labellings of these rows, and turn them into codes."""
        X = self.rows.matrix if self.table is None else self.table
        for labels in labelings:
            check_same_order(X, labels, "labels")
            if self.indexed_weights is not None and not has_index(X):
                check_same_order(self.indexed_weights, labels, "labels", "sample_weight")
        summed = self.rows.is_lazy and self.metric.has_centroids
        sum_rows = partial(_sum_rows, replace(self.rows, matrix=None)) if summed else None
        return check_labelings(labelings, self.rows.matrix, self.weights, noise, sum_rows)

    def subset(self, positions: NDArray) -> Dataset:
        """Some of the rows, in memory."""
        if self.rows.is_lazy:
            (matrix, weights), _ = gather([self.rows.matrix, self.weights], positions)
            return Dataset(replace(self.rows, matrix=matrix), weights)
        weights = None if self.weights is None else self.weights[positions]
        return Dataset(self.rows.subset(positions), weights)

    def mark(self, positions: NDArray) -> Column:
        """A boolean mask of the rows at these positions."""
        is_marked = np.zeros(len(self), bool)
        is_marked[positions] = True
        return align_column(is_marked, self.rows.matrix)

    def without(self, positions: NDArray) -> Dataset:
        """The same data, with zero weight on the rows at these positions."""
        if not len(positions):
            return self
        weights = 1.0 if self.weights is None else self.weights
        return replace(self, weights=~self.mark(positions) * weights)

    @cached_property
    def pilot_positions(self) -> NDArray:
        return sample_positions(len(self), PILOT_ROWS)

    @property
    def pilot(self) -> Dataset:
        """A uniform sample of at most `PILOT_ROWS` rows, in memory. It is read only once."""
        return self._first_read[0]

    def is_known_to_lie_within(self, distance: float, of: RowBlock) -> bool:
        """Whether reading the pilot proved that all rows lie within `distance` of a point."""
        balls = self._first_read[1]
        return bool(balls) and all(norms(mean - of)[0] + reach <= distance for mean, reach in balls)

    @cached_property
    def _first_read(self) -> tuple[Dataset, list[tuple[NDArray, float]]]:
        if not self.rows.is_lazy:
            return self.subset(self.pilot_positions), []
        # Reading the pilot visits every chunk anyway. Bounding each by a ball saves a later pass.
        arrays = [self.rows.matrix, self.weights]
        (matrix, weights), balls = gather(arrays, self.pilot_positions, _enclosing_ball)
        return Dataset(replace(self.rows, matrix=matrix), weights), balls

    def without_left_out(self, labelings: Sequence[Labeling]) -> Dataset:
        """The same data, with any NaN overwritten in the rows that belong to no cluster."""
        rows = self.rows.without_left_out(labelings)
        return self if rows is self.rows else replace(self, rows=rows)


def _enclosing_ball(chunk: NDArray) -> tuple[NDArray, float]:
    with np.errstate(over="ignore", invalid="ignore"):
        mean = chunk.mean(axis=0, keepdims=True, dtype=np.float64)
        return mean, Rows(chunk).map_rows(lambda rows: norms(rows - mean), like=mean[0]).max()


def _sum_rows(
    settings: Rows, chunk: NDArray, codes: NDArray, weights: Weights, n_codes: int
) -> NDArray:
    """`Labeling.sums` for one chunk."""

    @np.errstate(over="ignore", invalid="ignore")
    def add_up(block: RowBlock, codes: NDArray, weights: Weights) -> list[NDArray]:
        terms = block, squared_norms(block)
        return [cluster_sums(each, codes, weights, n_codes)[:-1] for each in terms]

    return np.column_stack(replace(settings, matrix=chunk).reduce(add_up, codes, weights))


def _require_radians(rows: Rows, weights: Weights) -> None:
    def largest(block: RowBlock, weights: Weights) -> list[NDArray]:
        angles = abs(to_dense(block if weights is None else block[weights > 0]))
        return [angles.max(axis=0, initial=0, where=np.isfinite(angles))]

    if rows.shape[1] != 2:
        raise ValueError(
            f'metric="haversine" needs two columns, latitude and longitude, not {rows.shape[1]}.'
        )
    (angles,) = rows.reduce(largest, weights, merge=np.maximum)
    if (angles > np.array([np.pi / 2, 2 * np.pi], np.float32)).any():  # float32 rounds both up
        raise ValueError(
            'metric="haversine" needs latitude and longitude in radians and in that order, but '
            f"X's columns reach {angles[0]:.4g} and {angles[1]:.4g}. If they are degrees, pass "
            "numpy.radians(X)."
        )
