"""The distribution with one peak that lies nearest to a column of values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri

Floats = NDArray[np.float64]

_KNOTS = 60
_PEAKS_TRIED = 16
_MOST_LEVELS = 100
_GRID = np.linspace(-6, 6, 2_049)  # of normal scores
_EMPTY = 1e-12  # the mass given to an empty stretch, whose slope would be infinite


@dataclass(frozen=True, eq=False)
class Unimodal:
    """A piecewise-linear quantile function whose density rises to one peak and then falls.

    This is Grenander's estimate, with the peak placed where it moves the values least.
    Counts, ratings and flags stay on their few `levels`: smoothing those away would make
    every level look like a cluster.
    """

    shares: Floats
    values: Floats
    levels: Floats | None = None

    @classmethod
    def nearest_to(cls, column: Floats, weights: Floats) -> "Unimodal":
        order = np.argsort(column, kind="stable")
        column, masses = column[order], weights[order] / weights.sum()
        distinct = np.unique(column)
        if len(distinct) == 1:
            return cls(np.zeros(1), distinct)
        if len(distinct) > min(_MOST_LEVELS, len(column) / 2):
            shares, values = _row_knots(column, masses)
            return cls(shares, _with_one_peak(shares, values))
        levels = _with_holes_filled(distinct)
        shares, values = _level_knots(column, masses, levels)
        return cls(shares, _with_one_peak(shares, values), levels)

    def from_normal(self, scores: Floats) -> Floats:
        """Map standard normal scores to the values at the same quantiles."""
        if len(scores) < 2 * len(_GRID):
            values = np.interp(ndtr(scores), self.shares, self.values)
        else:  # on an even grid, a score's place needs no search
            table = np.interp(ndtr(_GRID), self.shares, self.values)
            places = (scores.clip(_GRID[0], _GRID[-2]) - _GRID[0]) / (_GRID[1] - _GRID[0])
            cells = places.astype(np.intp)
            values = table.take(cells) + (places - cells) * np.diff(table).take(cells)
        if self.levels is None:
            return values
        return self.levels[np.searchsorted(_midpoints(self.levels), values)]


def _row_knots(column: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Pick rows evenly, and more densely in the tails, where sums of squares are decided."""
    n = len(column)
    tails = ndtr(np.linspace(1, -1, _KNOTS) * ndtri(0.5 / n)) * n - 0.5
    rows = np.unique(np.r_[tails, np.linspace(0, n - 1, _KNOTS // 2)].round().astype(int))
    return (np.cumsum(masses) - masses / 2)[rows], column[rows]


def _with_holes_filled(levels: Floats) -> Floats:
    """Add levels where a step is a multiple of its neighbours: that is a valley, not a step."""
    steps = np.diff(levels)
    if len(steps) < 2:
        return levels
    neighbours = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    pieces = (steps / neighbours + 0.05).clip(1, _MOST_LEVELS).astype(int)
    ends = np.r_[0, np.cumsum(pieces)]
    return np.interp(np.arange(ends[-1] + 1), ends, levels)


def _level_knots(column: Floats, masses: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Spread each level's mass over the values that are nearest to it."""
    inner = _midpoints(levels)
    edges = np.r_[2 * levels[0] - inner[0], inner, 2 * levels[-1] - inner[-1]]
    # Only edges of occupied levels are needed, and holes may hold thousands of others.
    cells = np.searchsorted(inner, column)
    kept = np.union1d(cells, cells + 1)
    return np.r_[0, np.cumsum(masses)][np.searchsorted(cells, kept)], edges[kept]


def _midpoints(levels: Floats) -> Floats:
    return levels[:-1] + np.diff(levels) / 2


def _with_one_peak(shares: Floats, values: Floats) -> Floats:
    """The slope of a quantile function is 1 / density, so it must fall and then rise."""
    if len(values) < 4:
        return values
    masses = np.maximum(np.diff(shares), _EMPTY)
    span = values[-1] - values[0]
    unit_values = (values - values[0]) / span
    slopes = np.diff(unit_values) / masses

    def peaking_at(knot: int) -> Floats:
        before = isotonic_regression(slopes[:knot], weights=masses[:knot], increasing=False).x
        after = isotonic_regression(slopes[knot:], weights=masses[knot:]).x
        return np.r_[0, np.cumsum(np.r_[before, after] * masses)]

    peaks = np.unique(np.linspace(1, len(slopes) - 1, _PEAKS_TRIED).round().astype(int))
    fits = np.array([peaking_at(knot) for knot in peaks])
    moved = (fits - unit_values) ** 2 @ np.gradient(shares)
    return values[0] + span * fits[moved.argmin()]
