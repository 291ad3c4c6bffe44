"""Numbers and names as people read them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

NAME_WIDTH = 40
_MAX_LISTED = 5
_TIME_UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}

Value = float | np.datetime64 | np.timedelta64


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent at everyday sizes."""
    if value != value:
        return "-"
    rounded = float(f"{value:.{digits}g}")
    if 10 ** (digits - 1) <= abs(rounded) < 10 ** max(digits, 12):
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}" if value else "0"


def in_units(values: NDArray, kind: str) -> NDArray:
    """Seconds as dates or durations, if that is their kind. NaN becomes NaT."""
    if kind not in ("date", "duration"):
        return values
    spans = np.asarray(np.round(values * 1e6)).astype("timedelta64[us]")
    return np.asarray(spans + np.datetime64(0, "us") if kind == "date" else spans)


def quantity(value: Value, digits: int = 3) -> str:
    """A number, a date or a duration."""
    if value != value:
        return "-"
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "D"))
    if not isinstance(value, np.timedelta64):
        return number(value, digits)
    amounts = {name: float(value / np.timedelta64(unit, "s")) for name, unit in _TIME_UNITS.items()}
    name = next((name for name, amount in amounts.items() if abs(amount) >= 1), "seconds")
    return f"{number(amounts[name], digits)} {name}"


def percent(share: float) -> str:
    """To a tenth of a point, but never 0% or 100% for a share that is not."""
    if share != share:
        return "-"
    if 0 < min(share, 1 - share) < 0.0005 and 1 - share > 1e-12:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def count(value: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{value:,.0f}" if value % 1 == 0 else number(value)


def one_line(name: object, width: int | None = None) -> str:
    """A name without line breaks or control characters, shortened in the middle to `width`."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))
    if width is None or len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[-tail:]}"


def listing(names: Sequence[object] | NDArray) -> str:
    """The first few of some names: "a, b and c"."""
    words = [one_line(name, NAME_WIDTH) for name in names[:_MAX_LISTED]]
    if len(names) > _MAX_LISTED:
        words.append(f"{len(names) - _MAX_LISTED:,} more")
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
