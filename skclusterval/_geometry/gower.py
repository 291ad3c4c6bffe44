"""Gower's distance between the rows of mixed tables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .._data.blocks import spans
from .._data.columns import check_table
from .._data.metrics import Metric
from .._data.mixed import ColumnScale, with_ranges
from .._data.rows import Rows
from .._data.types import TableLike
from .._threads import map_in_threads

TILE_ROWS = 216  # a tile and its temporaries stay in the processor's cache
_UNKNOWN_DISTANCE = 0.5  # halfway between equal and opposite


def gower_distances(
    X: TableLike,
    Y: TableLike = None,
    *,
    weights: Mapping[str, float] | Sequence[float] | None = None,
    asymmetric: Iterable[str | int] | None = None,
    categorical: Iterable[str | int] | None = None,
    ranges_from: TableLike = None,
) -> NDArray[np.float64]:
    """Gower's distance between rows of numbers, dates, flags and categories.

    The distance is the mean difference over the columns that are missing in neither row. Numbers,
    dates and the ranks of ordered categories differ by a share of the column's range. Other
    categories differ by 0 or 1. For an index or a search, pass ``metric="gower"`` instead, which
    needs no distance matrix.

    Parameters
    ----------
    X : data frame or array of shape (n_rows_X, n_columns)
        The rows.
    Y : data frame or array of shape (n_rows_Y, n_columns), optional
        The rows to measure to. By default those of X.
    weights : dict or list of float, optional
        How much each column counts, by name or in order. By default 1.
    asymmetric : list of str or int, optional
        Flags, by name or position, that are ignored when they are false in both rows.
        R's ``daisy`` does this for every logical column. Here, only those listed are ignored.
    categorical : list of str or int, optional
        Numeric columns, by name or position, that hold category codes.
    ranges_from : data frame or array, optional
        The rows to take the column ranges from, such as those that a model was fitted on. By
        default X and Y together.

    Returns
    -------
    ndarray of shape (n_rows_X, n_rows_Y)
        The distances. Two rows with no column to compare get NaN, with a warning.

    Examples
    --------
    >>> gower_distances([[20, "red"], [30, "red"], [60, "blue"]])
    array([[0.   , 0.125, 1.   ],
           [0.125, 0.   , 0.875],
           [1.   , 0.875, 0.   ]])
    """
    options = {"weights": weights, "asymmetric": asymmetric, "categorical": categorical}
    X, Y = check_table(X), None if Y is None else check_table(Y)
    # The longer table is read first, since a few rows may not show what a column holds.
    reference = max(X, X if Y is None else Y, key=len) if ranges_from is None else ranges_from
    fitted = Rows.of(reference, Metric("gower", options))
    first, second = _encode_alike(X, X if Y is None else Y, reference, fitted)
    scales = fitted.metric.params["columns"]
    if ranges_from is None:
        scales = with_ranges(scales, np.concatenate([first, second]))
    gower, distances = Gower(scales), np.empty((len(first), len(second)))

    def fill(rows: slice) -> bool:
        has_gaps = False
        for columns in spans(len(second), TILE_ROWS, rows.start if Y is None else 0):
            tile = gower.distances(first[rows], second[columns])
            if Y is None:
                if rows == columns:
                    tile = np.triu(tile, 1) + np.triu(tile, 1).T
                distances[columns, rows] = tile.T
            distances[rows, columns] = tile
            has_gaps |= np.isnan(tile.max())
        return has_gaps

    if any(map_in_threads(fill, spans(len(first), TILE_ROWS))):
        message = "Some pairs of rows have no column to compare, so their distance is NaN."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return distances


def _encode_alike(
    X: TableLike, Y: TableLike, reference: TableLike, fitted: Rows
) -> tuple[NDArray, NDArray]:
    """The matrices of X and Y, in which a category that `fitted` lacks has the same code."""
    first = fitted if X is reference else Rows.of(X, fitted.metric)
    second = fitted if Y is reference else Rows.of(Y, first.metric)
    return first.checked().matrix, second.checked().matrix


class Gower:
    """Distances between blocks of an encoded table, with the ranges of a fit."""

    def __init__(self, scales: Sequence[ColumnScale]) -> None:
        weights = np.array([scale["weight"] for scale in scales])
        ranges = np.array([scale["span"] for scale in scales])
        self._weights = weights / weights.max()
        self._is_asymmetric = np.array([scale["kind"] == "asymmetric" for scale in scales])
        self._measured = np.flatnonzero((ranges > 0) & (weights > 0))
        self._lows = np.array([scale["low"] for scale in scales])[self._measured]
        self._factors = self._weights[self._measured] / ranges[self._measured]
        # Mismatches are counted in small integers, so columns of equal weight go together.
        self._matched = [
            (weight, columns)
            for weight in np.unique(self._weights[weights > 0])
            if len(columns := np.flatnonzero((ranges == 0) & (self._weights == weight)))
        ]

    def distances(self, first: NDArray, second: NDArray) -> NDArray:
        """One line for each row of `first`. NaN where two rows have no column to compare."""
        has_gaps = np.isnan(first).any(axis=0) | np.isnan(second).any(axis=0)
        total = self._sum_differences(first, second, has_gaps[self._measured])
        for weight, columns in self._matched:
            mismatches = _count_mismatches(first[:, columns], second[:, columns], has_gaps[columns])
            total += mismatches if weight == 1 else weight * mismatches
        if not (has_gaps.any() or self._is_asymmetric.any()):
            return np.divide(total, self._weights.sum(), out=total)
        with np.errstate(invalid="ignore"):
            return np.divide(total, self._compared_weight(first, second), out=total)

    def complete_distances(self, first: NDArray, second: NDArray) -> NDArray:
        """Like `distances`, but with a value for every pair, as indices and clusterers need."""
        tile = self.distances(first, second)
        if np.isnan(tile.max()):
            # If such rows both know a column, it is an asymmetric flag, and they agree on it.
            agree = (~np.isnan(first) * self._weights) @ ~np.isnan(second).T > 0
            np.copyto(tile, np.where(agree, 0, _UNKNOWN_DISTANCE), where=np.isnan(tile))
        return tile

    def _sum_differences(self, first: NDArray, second: NDArray, has_gaps: NDArray) -> NDArray:
        left, right = ((b[:, self._measured] - self._lows) * self._factors for b in (first, second))
        total = cdist(left.compress(~has_gaps, 1), right.compress(~has_gaps, 1), "cityblock")
        difference = np.empty_like(total)
        for a, b in zip(left.T[has_gaps], right.T[has_gaps]):
            np.abs(np.subtract(a[:, None], b, out=difference), out=difference)
            difference[np.isnan(a)] = 0
            difference[:, np.isnan(b)] = 0
            total += difference
        return total

    def _compared_weight(self, first: NDArray, second: NDArray) -> NDArray:
        """Per pair, the weight of the columns that both know, less the flags false in both."""
        flags = self._is_asymmetric
        is_false = (first == 0) & flags
        left = np.hstack([~np.isnan(first) & ~is_false, is_false[:, flags]])
        right = np.hstack([~np.isnan(second), second[:, flags] > 0])
        return (left * np.append(self._weights, self._weights[flags])) @ right.T.astype(np.float64)


def _count_mismatches(first: NDArray, second: NDArray, has_gaps: NDArray) -> NDArray:
    counts = np.zeros((len(first), len(second)), np.min_scalar_type(len(has_gaps)))
    for a, b, gaps in zip(first.T.copy()[:, :, None], second.T.copy(), has_gaps):
        differs = (a < b) | (a > b) if gaps else a != b  # NaN is neither less nor greater
        counts += differs.view(np.uint8)
    return counts
