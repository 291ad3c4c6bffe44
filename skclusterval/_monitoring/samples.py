"""The two samples, and whether a share differs between them by enough to matter."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from .._data.excerpts import draw_rows
from .._data.matrix import reject_query
from .._data.order import check_same_order
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.labels import labels_to_score
from .._estimators.pipelines import steps_of
from .._estimators.trace import Trace, is_transductive, trace

# The chance of a false alarm that each family of tests is allowed. Two families can raise one.
LEVEL = 0.01
# Cohen's h, three quarters of his "small" effect: from 50% to 57.5%, 10% to 15%, or 1% to 3%.
_NOTABLE_EFFECT = 0.15
# Small changes matter together if they move as many rows as one notable effect can (7.5%).
_NOTABLE_TOTAL = np.sin(_NOTABLE_EFFECT) / 2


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

    def relabel(self, estimator: Estimator, table: TableLike) -> Sample:
        """Replace the sample's values with `table`, and predict its labels again."""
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


class Both[Value](NamedTuple):
    """The same thing for the reference and for the new rows."""

    then: Value
    now: Value


class Shares(NamedTuple):
    """The share of each kind of row in both samples, and a test of each difference."""

    then: NDArray
    now: NDArray
    p_values: NDArray  # two-sided, not corrected for multiple testing

    @property
    def effects(self) -> NDArray:
        """Cohen's h, without its sign."""
        return 2 * abs(np.arcsin(np.sqrt(self.now)) - np.arcsin(np.sqrt(self.then)))

    def are_significant(self, level: float) -> NDArray:
        """By Bonferroni's rule, so that `level` holds for all of them together."""
        return self.p_values * len(self.p_values) < level

    def are_notable(self, level: float) -> NDArray:
        return self.are_significant(level) & (self.effects >= _NOTABLE_EFFECT)

    def are_notable_parts(self, level: float) -> NDArray:
        """Like `are_notable`, for kinds that partition the rows, so that small changes add up."""
        significant = self.are_significant(level)
        change = (self.now - self.then)[significant]
        moved = max(change[change > 0].sum(), -change[change < 0].sum())
        return significant if moved >= _NOTABLE_TOTAL else self.are_notable(level)


def compare_codes(codes: Both[NDArray], weights: Both[NDArray], n_codes: int) -> Shares:
    """The shares of the rows with each code from 0 to `n_codes` - 1."""
    return _compare(partial(np.bincount, minlength=n_codes), codes, weights)


def compare_marks(marks: Both[NDArray], weights: Both[NDArray]) -> Shares:
    """The shares of the rows that are marked in each line of a boolean matrix."""
    return _compare(np.matmul, marks, weights)


def _compare(
    add_up: Callable[..., NDArray], kinds: Both[NDArray], weights: Both[NDArray]
) -> Shares:
    """Compare the shares of each kind of row by a conditional binomial test.

    Given a kind's total count, its count among the new rows is binomial. Unlike a z-test, this
    holds for rare kinds and for samples of very different sizes.
    """
    weights = Both(*(each / each.mean() for each in weights))
    sums = np.array([*map(add_up, kinds, weights)])
    sizes = np.array([[len(each)] for each in weights])
    shares, n_rows = np.clip(sums / sizes, 0, 1), sizes.sum()
    pooled = (shares * sizes).sum(axis=0) / n_rows
    rarer = np.where(pooled > 0.5, 1 - shares, shares)

    # Uneven weights make a share less certain, as if there were fewer rows: the design effect.
    all_squares = np.array([[each @ each] for each in weights])
    inside = np.array([*map(add_up, kinds, map(np.square, weights))])
    outside = all_squares - inside
    variances = (inside * (1 - pooled) ** 2 + outside * pooled**2).sum(axis=0) / n_rows
    design_effects = np.maximum(variances / np.maximum(pooled * (1 - pooled), 1e-12), 1)
    # A sample may by chance hold no heavy row of a rare kind, so Kish's overall effect is a floor.
    kish = all_squares / sizes
    effective = sizes / kish / np.maximum(design_effects * n_rows / all_squares.sum(), 1)
    # Rows are drawn from the pool without replacement, which narrows the binomial by this much.
    then, now = rarer * effective / np.maximum(pooled, 1 - pooled)
    part = effective[1] / effective.sum(axis=0)
    tails = np.minimum(_at_least(now, then, part), _at_least(then, now, 1 - part))
    return Shares(shares[0], shares[1], np.minimum(2 * tails, 1))


def _at_least(hits: NDArray, misses: NDArray, chance: NDArray) -> NDArray:
    """The binomial's upper tail, for counts that need not be whole."""
    return betainc(np.maximum(hits, 1e-9), misses + 1, chance)
