"""Numbers that measure nothing: IDs, postcodes, and codes such as -999 for a missing cell."""

import re

import numpy as np
from numpy.typing import NDArray

from .columns import Kind

# Random integers are equal half as often as they are consecutive. So this many consecutive pairs
# without a repeat occur by chance about once in 20,000 times.
_MIN_SUCCESSORS = 20
_CODE_WORDS = {"id", "zip", "zipcode", "postcode", "postal", "postalcode", "uuid"}
_NUMBER_WORDS = {"key", "no", "nr", "num", "number", "phone"}
_MEASURE_WORDS = {"in", "of", "on", "per", "with"}  # as in minutes_on_phone
_LONG_CODE = 1e5
# How far a missing-value code lies beyond all other values, in standard deviations. The smaller
# distance applies if the code is common and the other values are continuous.
_FAR, _APART = 3, 0.5
_MIN_NEIGHBOURS = 3

_NINES = [10**n - 1 for n in range(2, 13)]
_GAP_NUMBERS = [
    *(77, 88),
    *(nines - less for nines in _NINES for less in (0, 1, 2)),  # 999, 998, 997
    *(nines // 9 * digit for nines in _NINES[1:] for digit in range(1, 9)),  # 777, 1111
    *(float(f"{nines}.{end}") for nines in _NINES[:5] for end in (9, 99, 999)),
    *(2**bits - less for bits in (15, 16, 31) for less in (0, 1)),  # the limits of integers
]
_NEGATIVE_ONLY = [1, 7, 8, 9, 200, *(nines + 1 for nines in _NINES)]
_GAP_DAYS = ["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"]
_GAP_DAYS += ["2099-12-31", "2999-12-31", "9999-01-01", "9999-09-09", "9999-12-31"]
_GAP_CODES = {
    "quantity": {*_GAP_NUMBERS, *(-number for number in _GAP_NUMBERS + _NEGATIVE_ONLY)},
    "date": set(np.array(_GAP_DAYS, "M8[s]").astype(float).tolist()),
}


def is_named_as_id(name: str) -> bool:
    """Whether the name suggests an ID or a code, for values that look like one too."""
    return _last_word(name) in _CODE_WORDS | _NUMBER_WORDS


def holds_codes(name: str, values: NDArray) -> bool:
    """Whether the column's name shows that its integers are labels, as of shops or places."""
    if not is_named_as_id(name) or not is_whole(known := values[np.isfinite(values)]):
        return False
    return _last_word(name) in _CODE_WORDS or bool(np.median(known) >= _LONG_CODE)


def is_identifier(name: str, values: NDArray) -> bool:
    """Whether the numbers are IDs: named as such, consecutive, or drawn uniformly at random."""
    known = np.sort(values[np.isfinite(values)]).astype(np.float64)
    gaps = np.diff(known)
    n_repeats = np.sum(gaps == 0)
    if not is_whole(known) or 2 * n_repeats >= len(gaps):
        return False
    if holds_codes(name, known):
        return True
    # Consecutive numbers, even if rows were dropped or shuffled afterwards.
    n_successors = np.sum(gaps == gaps[gaps > 0].min())
    if n_successors >= min(_MIN_SUCCESSORS, len(gaps)) + 10 * n_repeats:
        return True
    # Random IDs, such as any ten digits. Time stamps differ in that they fill only a narrow band.
    is_long = (
        len(known) >= (50 if known[0] >= 1e9 else 200)
        and known[0] >= 1e8
        and 2 * known[0] < known[-1] < 10 * known[0]
    )
    return bool((is_long or is_named_as_id(name)) and is_even(known, 2 / np.sqrt(len(known))))


def is_whole(values: NDArray) -> bool:
    return bool(len(values)) and np.array_equal(values, values.round())


def is_even(rising: NDArray, tolerance: float) -> bool:
    """Whether values fill their range evenly, without the tails that a quantity has."""
    shares = (rising - rising[0]) / (rising[-1] - rising[0])
    return abs(shares - np.linspace(0, 1, len(shares))).max() < tolerance


@np.errstate(over="ignore", invalid="ignore")
def code_bounds(values: NDArray, kind: Kind) -> list[float]:
    """The lower and upper bounds beyond which a value such as -999 is taken as missing."""
    known, codes = values[np.isfinite(values)], _GAP_CODES.get(kind, set())
    rest = known
    for extreme in (np.min, np.max):
        while len(rest) and (end := extreme(rest)) in codes:
            if abs(end) < 900 and np.sum(rest == end) == 1:  # a single 88 may be real
                break
            rest = rest[rest != end]
    if not (codes and len(rest)) or (low := rest.min()) == (high := rest.max()):
        return [-np.inf, np.inf]
    n_coded = np.array([np.sum(known < low), np.sum(known > high)])
    is_common = n_coded > max(2, len(known) / 100)
    is_common &= is_common.any() and len(np.unique(rest)) > 20
    below, above = np.maximum(np.where(is_common, _APART, _FAR) * rest.std(), 3)
    if kind == "quantity" and low >= 0:
        below = min(below, low + 90)  # among amounts that are never negative, -99 is far
        if low > 0 and np.mean(np.floor(rest[:: len(rest) // 1000 + 1]) % 10 == 9) > 0.6:
            above = np.inf  # among 199 and 499, 999 is one more price
    return [float(low - below), float(high + above)]


def is_missing_code(values: NDArray, kind: Kind, bounds: list[float]) -> NDArray:
    is_code = (values < bounds[0]) | (values > bounds[1])
    is_code[is_code] = np.isin(values[is_code], [*_GAP_CODES.get(kind, ())])
    return is_code


def is_among_others(code: float, values: NDArray, kind: Kind, bounds: list[float]) -> bool:
    """Whether ordinary values lie about as far out as the code, as when a later batch drifts."""
    bound = bounds[0] if code < bounds[0] else bounds[1]
    beyond = values[(values - bound) / (code - bound) > 0.5]
    return np.sum(~is_missing_code(beyond, kind, bounds)) >= _MIN_NEIGHBOURS


def _last_word(name: str) -> str:
    """The last word of a column's name, or "" for a measurement such as minutes_on_phone."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if len(words) > 1 and words[-1] in ("code", "number") and words[-2] in _CODE_WORDS:
        words.pop()
    return words[-1] if words and not _MEASURE_WORDS & {*words[-2:]} else ""
