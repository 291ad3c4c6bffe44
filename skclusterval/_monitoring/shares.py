"""Has the share of some kind of row changed by more than chance, and by enough to matter?"""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

Value = TypeVar("Value")

# The chance of a false alarm that each family of tests is allowed. Two families can raise one.
LEVEL = 0.01
# Cohen's h, three quarters of his "small" effect: from 50% to 57.5%, 10% to 15%, or 1% to 3%.
_NOTABLE_EFFECT = 0.15
# Many small changes matter once they add up to as many rows as that effect moves at most.
_NOTABLE_TOTAL = np.sin(_NOTABLE_EFFECT) / 2


class Both(NamedTuple, Generic[Value]):
    """The same thing for the reference and for the new rows."""

    then: Value
    now: Value


class Shares(NamedTuple):
    """For each of some kinds of row."""

    then: NDArray
    now: NDArray
    p_values: NDArray  # two-sided, each on its own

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
        """For kinds that divide the rows among them, whose changes can be added up."""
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
    """Given how many rows of a kind there are in all, the new rows' part of them is binomial.

    Unlike a z-test, this holds for rare kinds and for samples of very different sizes.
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
