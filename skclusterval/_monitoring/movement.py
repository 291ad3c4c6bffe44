"""Whether one column has moved, and how."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.columns import Kind
from .._report.wording import in_units, percent, quantity
from .columns import ColumnPair
from .shares import Both, Shares, compare_codes, compare_marks

_CUTS = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])  # quantiles
# Without some slack, whole numbers plus 0.001 would have crossed every cut.
_SLACK = 0.01  # of the column's spread

Finding = tuple[float, str]  # a notable effect, and a few words on it


class Movement(NamedTuple):
    """How a column differs."""

    column: ColumnPair
    is_significant: bool
    effect: float  # the largest that is notable, or else 0
    description: str


def find_movement(column: ColumnPair, weights: Both[NDArray], level: float) -> Movement:
    """Test the share of missing cells, and among the others the shares of levels or of ranges."""
    findings: list[Finding] = []
    is_known = Both(*(~np.isnan(values) for values in column.values))
    is_significant = False
    if not all(map(np.all, is_known)):
        level /= 2
        missing = compare_marks(Both(*(~known[None] for known in is_known)), weights)
        is_significant = bool(missing.are_significant(level).any())
        findings += _strongest(missing, missing.are_notable(level), ["missing"])
    if all(map(np.any, is_known)):
        values = Both(*map(np.extract, is_known, column.values))
        weights = Both(*map(np.extract, is_known, weights))
        if column.levels:
            codes = Both(*(each.astype(np.intp) for each in values))
            shares = compare_codes(codes, weights, len(column.levels))
            findings += _strongest(shares, shares.are_notable_parts(level), column.levels)
        else:
            shares, found = _compare_quantities(column.kind, values, weights, level)
            findings += found
        is_significant |= bool(shares.are_significant(level).any())
    findings.sort(reverse=True)
    effect = findings[0][0] if findings else 0.0
    return Movement(column, is_significant, effect, "; ".join(words for _, words in findings))


def _compare_quantities(
    kind: Kind, values: Both[NDArray], weights: Both[NDArray], level: float
) -> tuple[Shares, list[Finding]]:
    """Whether more of the new rows lie above, or below, some quantile of all the rows."""
    pooled = np.sort(np.concatenate(values))
    cuts = pooled[(_CUTS * len(pooled)).astype(np.intp)]
    cuts, spread = np.unique(cuts[np.isfinite(cuts)])[:, None], _spread(values.then)
    slack = _SLACK * spread
    then = np.concatenate([values.then > cuts, values.then < cuts])
    now = np.concatenate([values.now > cuts + slack, values.now < cuts - slack])
    shares = compare_marks(Both(then, now), weights)
    shares = shares._replace(p_values=np.where(shares.now > shares.then, shares.p_values / 2, 1))
    if not (is_notable := shares.are_notable(level)).any():
        return shares, []

    best = np.where(is_notable, shares.effects, 0).argmax()
    medians = Both(*map(_median, values, weights))
    notable_cuts = np.tile(cuts[:, 0], 2)[is_notable]
    has_crossed = ((min(medians) <= notable_cuts) & (notable_cuts <= max(medians))).any()
    if has_crossed and abs(medians.now - medians.then) > slack:
        words = "median {} -> {}".format(*_spell(np.array(medians), kind, spread))
    else:
        is_above, cut = best < len(cuts), cuts[best % len(cuts)]
        beyond = np.average(values.now > cut if is_above else values.now < cut, weights=weights.now)
        words = f"{'above' if is_above else 'below'} {_spell(cut, kind, spread)[0]}"
        words += f": {percent(shares.then[best])} -> {percent(beyond)}"
    return shares, [(shares.effects[best], words)]


def _spread(values: NDArray) -> float:
    """The range of the middle 90% of the distinct values: neither outliers nor zeros set it."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return float(abs(distinct).sum())
    low, high = np.quantile(distinct, [0.05, 0.95], method="lower")
    return float(high - low or np.ptp(distinct))


def _median(values: NDArray, weights: NDArray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _spell(values: NDArray, kind: Kind, spread: float) -> list[str]:
    """With enough digits to show a change, however far from zero the column lies."""
    size = np.nan_to_num(abs(values).max() / spread) if spread else 1
    digits = int(np.clip(np.log10(size or 1) + 3, 3, 15))
    return [quantity(value, digits) for value in in_units(values, kind)]


def _strongest(shares: Shares, is_notable: NDArray, names: Sequence[str]) -> list[Finding]:
    """The notable change that is largest, of those that are gains if there are any."""
    is_gain = is_notable & (shares.now > shares.then)
    best = np.where(is_gain if is_gain.any() else is_notable, shares.effects, 0).argmax()
    words = f"{names[int(best)]}: {percent(shares.then[best])} -> {percent(shares.now[best])}"
    return [(shares.effects[best], words)] if is_notable.any() else []
