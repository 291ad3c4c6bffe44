"""Transform the rows for the verdict, to close artificial gaps and to reveal narrow ones."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._data.blocks import (
    centre_columns,
    cluster_means,
    column_scatter,
    standardize,
    to_dense,
    without_empty_columns,
)
from .._data.rows import Rows
from .._data.variables import FEW_LEVELS, MAX_DENSE_COLUMNS

_SMALLEST_STEP = 0.2  # in within-cluster standard deviations; finer steps make no gaps
_TELLING_SHIFT = 0.3  # same unit; clusters follow a column if their means differ by more
# Flags agree if they correlate by this much, and by so many standard errors.
_AGREEMENT, _AGREEMENT_ERRORS = 0.2, 4
_PARTING = 0.8  # a flag separates two clusters if its shares in them differ by this much
_ROWS_PER_LEVEL, _MOST_SKIPPED, _ROWS_PER_COLUMN = 5, 3, 20
_FLATTEST = 0.01  # of the widest spread; limits the stretching of a direction with no variance


class Coordinates:
    """Clustered rows as columns of numbers. There are none if the metric reads no coordinates."""

    def __init__(
        self, rows: Rows, codes: NDArray, weights: NDArray, names: Sequence[str] | None = None
    ) -> None:
        self.codes, self.weights = codes, weights / weights.sum()
        self.values, sources = _read_coordinates(rows)
        self.names = [names[at] if names else f"x{at}" for at in sources]
        self.means = self._cluster_means(self.values)

    @property
    def are_continuous(self) -> bool:
        return not self._steps.any()

    def smoothed(self, rng: np.random.Generator) -> Rows | None:
        """The rows with noise on their discrete columns, if the clusters follow one of those.

        The steps of counts, flags and categories would pass for gaps. The noise is a whole step
        where each cluster sits on one value, and half a step where it spreads over several. All
        columns are then scaled by their spread, so that the noise drowns no gap in another.
        """
        if not self._is_telling.any() or self._are_distinct_points():
            return None
        variances = np.square(self._steps) * self._is_lone
        variances = np.maximum(variances - 3 * self._own_spreads**2, variances / 4)
        values = self.values + rng.normal(0, np.sqrt(variances))
        spreads = self._spreads(values)
        return Rows(values / np.where(spreads > 0, spreads, np.inf))

    def continuous(self) -> Rows | None:
        """The rows without their discrete columns, if they have others."""
        is_kept = ~self._steps.any(axis=0)
        return Rows(self.values[:, is_kept]) if is_kept.any() else None

    def dividing_column(self, clusters: list[int] | slice) -> str:
        """The discrete column that does most to tell some clusters apart."""
        is_kept = np.isin(self.codes, np.arange(len(self.means))[clusters])
        values, weights = self.values[is_kept], self.weights[is_kept]
        centre = np.average(values, axis=0, weights=weights)
        between = weights @ np.square(self.means[self.codes[is_kept]] - centre)
        total = weights @ np.square(values - centre)
        return self.names[np.argmax(self._is_telling * between / np.where(total > 0, total, 1))]

    def sphered(self) -> Rows | None:
        """The rows, whitened so that clusters are round on average.

        This reveals gaps between long, parallel clusters. None if there are too few rows for it.
        """
        if not 0 < _ROWS_PER_COLUMN * len(self.names) <= len(self.values):
            return None
        residuals = self.values - self.means[self.codes]
        variances, axes = np.linalg.eigh(residuals.T * self.weights @ residuals)
        spreads = np.sqrt(variances.clip(min=_FLATTEST**2 * variances.max()))
        return Rows(self.values @ axes / spreads) if spreads.all() else None

    @cached_property
    def _steps(self) -> NDArray:
        """Per cell of a discrete column, the step to the next value. In other columns, 0."""
        steps = np.zeros_like(self.values)
        for at, column in enumerate(self.values.T):
            levels, level_of, counts = np.unique(column, return_inverse=True, return_counts=True)
            common = np.flatnonzero(counts >= _ROWS_PER_LEVEL)
            # Where rare values lie between two common ones, the rows taper off into a true gap.
            gaps = np.where(np.diff(common) > _MOST_SKIPPED, np.inf, np.diff(levels[common]))
            nearest = np.zeros(len(levels))
            nearest[common] = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
            steps[:, at] = np.nan_to_num(nearest, posinf=0)[level_of]
        return steps * (self.weights @ steps > _SMALLEST_STEP * self._own_spreads)

    @cached_property
    def _is_lone(self) -> NDArray:
        """Per column; False for a flag correlated with two others, as they mark a real group."""
        low, high = self.values.min(axis=0), self.values.max(axis=0)
        is_flag = (low < high) & ((self.values == low) | (self.values == high)).all(axis=0)
        flags = (self.values == high)[:, is_flag] * 1.0
        scores = standardize(flags, self.weights)
        least = max(_AGREEMENT, _AGREEMENT_ERRORS / np.sqrt(len(flags)))
        # Rare flags can correlate strongly through a row or two.
        agree = (scores.T * self.weights @ scores >= least) & (flags.T @ flags >= _ROWS_PER_LEVEL)
        # Flags may correlate overall, yet one of them alone may separate a pair of clusters.
        shares = self._cluster_means(flags)
        shifts = shares - shares[:, None]
        is_alone = (shifts > _PARTING) & ((shifts > _AGREEMENT).sum(axis=2, keepdims=True) < 3)
        is_flag[is_flag] = (agree.sum(axis=0) > 2) & ~is_alone.any(axis=(0, 1))
        return ~is_flag

    @cached_property
    def _is_telling(self) -> NDArray:
        is_shifted = np.ptp(self.means, axis=0) > _TELLING_SHIFT * self._own_spreads
        return self._is_lone & self._steps.any(axis=0) & is_shifted

    def _are_distinct_points(self) -> bool:
        """Whether each cluster is copies of one row, and these are not the corners of a grid."""
        points = np.unique(self.values, axis=0)
        points = points[:, np.ptp(points, axis=0) > 0]
        if len(points) != len(self.means):
            return False
        return len(points) == 2 or bool(points.shape[1] > 1 and np.diff(np.sort(points.T)).all())

    def _cluster_means(self, values: NDArray) -> NDArray:
        return cluster_means(values, self.codes, self.weights)

    @cached_property
    def _own_spreads(self) -> NDArray:
        return self._spreads(self.values)

    def _spreads(self, values: NDArray) -> NDArray:
        """Per column, the standard deviation within clusters."""
        return np.sqrt(self.weights @ np.square(values - self._cluster_means(values)[self.codes]))


def _read_coordinates(rows: Rows) -> tuple[NDArray, Sequence[int]]:
    """The columns with categories one-hot encoded, and the original position of each."""
    metric = rows.metric
    if metric.reads_codes:
        columns = [
            (at, each)
            for at, (column, scale) in enumerate(zip(rows.matrix.T, metric.params["columns"]))
            if scale["weight"]
            for each in (
                _one_hot(column)
                if scale["kind"] == "category" or metric.name == "hamming"
                else [column]
            )
        ]
        values = np.column_stack([each for _, each in columns])
        return centre_columns(values), [at for at, _ in columns]
    # On a globe, or under a user's function such as a clock's, distant values may be neighbours.
    if not rows.has_coordinates or callable(metric.name) or metric.name == "haversine":
        return np.empty((len(rows), 0)), []
    block, used = without_empty_columns(Rows.of(rows.matrix).take(slice(None)))
    # Only a column that varies widely can make a gap among so many others.
    scatter = column_scatter(block, np.ones(len(rows)))
    widest = np.sort(np.argsort(-scatter, kind="stable")[:MAX_DENSE_COLUMNS])
    positions = widest if used is None else used[widest]
    return centre_columns(to_dense(block[:, widest])), positions.tolist()


def _one_hot(codes: NDArray) -> NDArray:
    levels, counts = np.unique(codes, return_counts=True)
    common = np.argsort(-counts, kind="stable")[: FEW_LEVELS if len(levels) > 2 else 1]
    return (codes == levels[common, None]) * 1.0
