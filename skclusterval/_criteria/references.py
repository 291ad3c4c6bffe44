"""Distributions that resemble the data but hold no clusters, for the gap statistic."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import factorial, ndtr, ndtri

from .._data.blocks import spans, standardize
from .._geometry.copies import copied_rows
from .._geometry.projection import principal_axes, project, project_back
from .._threads import map_in_threads

Floats = NDArray[np.float64]

_HERMITE_TERMS = 20
_BISECTIONS = 16
_TASK_CELLS = 2**17  # a few milliseconds of work for a thread


class Reference(Protocol):
    """A distribution fitted to weighted rows, which draws as many rows."""

    def draw(self, rng: np.random.Generator) -> Floats: ...


class BoxReference:
    """Uniform over the range of each column."""

    def __init__(self, X: Floats, weights: Floats, max_k: int = 0) -> None:
        self.low, self.high, self.shape = X.min(axis=0), X.max(axis=0), X.shape

    def draw(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(self.low, self.high, self.shape)


class AlongAxes:
    """Another reference, fitted along some principal axes."""

    def __init__(
        self,
        kind: Callable[..., Reference],
        n_axes: int,
        X: Floats,
        weights: Floats,
        max_k: int = 0,
    ) -> None:
        self.axes, self.n_columns = principal_axes(X, min(n_axes, X.shape[1]), weights), X.shape[1]
        self.inner = kind(project(X, self.axes), weights, max_k)

    def draw(self, rng: np.random.Generator) -> Floats:
        return project_back(self.inner.draw(rng), self.axes, self.n_columns)

    def flatten(self, X: Floats) -> Floats:
        """Project the rows onto the axes and back, so that they can be compared with the draws."""
        return project_back(project(X, self.axes), self.axes, self.n_columns)


class UnimodalReference:
    """The nearest one-peaked distribution per column, joined by a Gaussian copula.

    It keeps skew, long tails and correlation, which a box can mistake for clusters, and fills
    in the valleys, which shuffled columns would keep.
    """

    def __init__(self, X: Floats, weights: Floats, max_k: int = 0) -> None:
        originals, self.copies = copied_rows(X, max_k + 1)
        X, weights = X[originals], np.bincount(self.copies, weights).astype(np.float64)
        X, self.categories = _fold_one_hot(X, weights)
        self.shape = X.shape
        self.columns = [Unimodal.nearest_to(column, weights) for column in X.T]
        correlations = _correlations(X, weights)
        unordered = [j for j, levels in self.categories.items() if len(levels) > 2]
        correlations[unordered] = correlations[:, unordered] = 0  # their numbers mean nothing
        self.mixing = _unit_root(_normal_correlations(self.columns, correlations))

    def draw(self, rng: np.random.Generator) -> Floats:
        scores = self.mixing.T @ rng.standard_normal(self.shape).T

        def bend(span: slice) -> None:
            for own, column in zip(scores[span], self.columns[span]):
                own[:] = column.from_normal(own)

        map_in_threads(bend, spans(len(scores), _TASK_CELLS // self.shape[0] + 1))
        columns = [
            self.categories[j][column.astype(np.intp)] if j in self.categories else column
            for j, column in enumerate(scores)
        ]
        return np.column_stack(columns).take(self.copies, axis=0)


REFERENCES: dict[str, Callable[..., Reference]] = {
    "unimodal": UnimodalReference,
    "box": BoxReference,
    "pca": partial(AlongAxes, BoxReference, sys.maxsize),
}


def _fold_one_hot(X: Floats, weights: Floats) -> tuple[Floats, dict[int, Floats]]:
    """Fold each run of one-hot columns into one. Also return each level's one-hot row, by column.

    Drawn one by one, such columns would put a row in several levels, and the data would look more
    clustered than its reference. Levels are numbered by frequency, which gives them one peak.
    """
    is_high = X.max(axis=0) == X
    is_flag = (is_high | (X.min(axis=0) == X)).all(axis=0) & ~is_high.all(axis=0)
    columns, categories, start = list[Floats](), {}, 0
    while start < X.shape[1]:
        stop, n_high = start + 1, is_high[:, start].astype(int)
        while (
            stop < X.shape[1] and is_flag[[start, stop]].all() and n_high.max() == 1 > n_high.min()
        ):
            stop, n_high = stop + 1, n_high + is_high[:, stop]
        if stop > start + 1 and (n_high == 1).all():
            by_frequency = start + np.argsort(-weights @ is_high[:, start:stop], kind="stable")
            categories[len(columns)] = X[is_high[:, by_frequency].argmax(axis=0), start:stop]
            columns.append(is_high[:, by_frequency].argmax(axis=1).astype(float))
        else:
            columns.append(X[:, start])
            stop = start + 1
        start = stop
    return np.column_stack(columns), categories


def _unit_columns(X: Floats, weights: Floats) -> Floats:
    """Columns whose products are their weighted correlations."""
    return standardize(X, weights) * np.sqrt(weights / weights.sum())[:, None]


def _correlations(X: Floats, weights: Floats) -> Floats:
    standard = _unit_columns(X, weights)
    return standard.T @ standard


def _normal_correlations(columns: list[Unimodal], wanted: Floats) -> Floats:
    """The correlations of normal scores that give the columns the wanted correlations.

    Transforming or rounding normal scores weakens their correlation. Uncorrected, the reference
    would be rounder than the data, and a long cloud would look like a row of clusters. By Mehler's
    formula, the weakened value is a power series in the original. Its coefficients are the
    products of the two columns' Hermite coefficients.
    """
    scores = np.linspace(-5, 5, 1001)
    density = np.exp(-(scores**2) / 2)
    values = _unit_columns(np.column_stack([c.from_normal(scores) for c in columns]), density)
    orders = np.arange(1, _HERMITE_TERMS + 1)
    basis = hermevander(scores, _HERMITE_TERMS)[:, 1:] / np.sqrt(factorial(orders))
    coefficients = (basis.T * np.sqrt(density / density.sum())) @ values

    found = np.zeros_like(wanted)
    for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
        reached = np.zeros_like(wanted)
        for term in coefficients[::-1]:
            reached += np.outer(term, term)
            reached *= found
        found += step * np.sign(wanted - reached)
    np.fill_diagonal(found, 1)
    return found


def _unit_root(correlations: Floats) -> Floats:
    """A matrix that mixes independent normal scores into ones with about these correlations."""
    variances, axes = np.linalg.eigh(correlations)
    root = (axes * np.sqrt(variances.clip(min=0))) @ axes.T
    return root / np.linalg.norm(root, axis=0)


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
    def nearest_to(cls, column: Floats, weights: Floats) -> Unimodal:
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
    """Add the missing levels where a step is a multiple of its neighbours: that gap is a valley."""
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
