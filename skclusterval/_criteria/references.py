"""Distributions that resemble the data but hold no clusters, for the gap statistic."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import factorial

from .._data.blocks import spans
from .._threads import map_in_threads
from .copies import copied_rows
from .unimodal import Floats, Unimodal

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


class PCAReference:
    """Uniform over a box aligned with the principal components."""

    def __init__(self, X: Floats, weights: Floats, max_k: int = 0) -> None:
        self.mean = np.average(X, axis=0, weights=weights)
        centred = X - self.mean
        self.axes = np.linalg.svd(centred * np.sqrt(weights)[:, None], full_matrices=False).Vh
        self.box = BoxReference(centred @ self.axes.T, weights)

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.box.draw(rng) @ self.axes + self.mean


class UnimodalReference:
    """The nearest one-peaked distribution per column, joined by a Gaussian copula.

    It keeps skew, long tails and correlation, which a box can mistake for clusters, and fills
    in the valleys, which shuffled columns would keep.
    """

    def __init__(self, X: Floats, weights: Floats, max_k: int = 0) -> None:
        originals, self.copies = copied_rows(X, max_k + 1)
        X, weights = X[originals], np.bincount(self.copies, weights).astype(np.float64)
        self.shape = X.shape
        self.columns = [Unimodal.nearest_to(column, weights) for column in X.T]
        self.mixing = _unit_root(_normal_correlations(self.columns, _correlations(X, weights)))

    def draw(self, rng: np.random.Generator) -> Floats:
        scores = self.mixing.T @ rng.standard_normal(self.shape).T

        def bend(span: slice) -> None:
            for own, column in zip(scores[span], self.columns[span]):
                own[:] = column.from_normal(own)

        map_in_threads(bend, spans(len(scores), _TASK_CELLS // self.shape[0] + 1))
        return np.ascontiguousarray(scores.T).take(self.copies, axis=0)


REFERENCES: dict[str, Callable[..., Reference]] = {
    "unimodal": UnimodalReference,
    "box": BoxReference,
    "pca": PCAReference,
}


def _standardized(X: Floats, weights: Floats) -> Floats:
    """Columns with mean 0 and length 1 once the weights are folded in; constant ones are 0."""
    X = X - X[0]
    X /= np.where(X.any(axis=0), np.ptp(X, axis=0), 1)
    X -= np.average(X, axis=0, weights=weights)
    X *= np.sqrt(weights)[:, None]
    X /= np.where(X.any(axis=0), np.linalg.norm(X, axis=0), 1)
    return X


def _correlations(X: Floats, weights: Floats) -> Floats:
    standard = _standardized(X, weights)
    return standard.T @ standard


def _normal_correlations(columns: list[Unimodal], wanted: Floats) -> Floats:
    """The correlations of normal scores that give the columns the wanted correlations.

    Bending or rounding normal scores weakens their correlation. Left so, the reference would be
    rounder than the data, and a long cloud would pass for a row of clusters. By Mehler's
    formula, the weakened value is a power series in the original, with the products of the two
    columns' Hermite coefficients as its own.
    """
    scores = np.linspace(-5, 5, 1001)
    density = np.exp(-(scores**2) / 2)
    values = _standardized(np.column_stack([c.from_normal(scores) for c in columns]), density)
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
