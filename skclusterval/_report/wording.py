"""Numbers and names as people read them."""

from collections.abc import Sequence
from typing import Any

_MAX_LISTED = 5


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent at everyday sizes."""
    if value != value:
        return "-"
    rounded = float(f"{value:.{digits}g}")
    if 10 ** (digits - 1) <= abs(rounded) < 10 ** max(digits, 12):
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}" if value else "0"


def count(value: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{value:,.0f}" if value % 1 == 0 else number(value)


def one_line(name: Any, width: int | None = None) -> str:
    """A name without line breaks or control characters, shortened in the middle to `width`."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))
    if width is None or len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[-tail:]}"


def listing(names: Sequence[Any]) -> str:
    """The first few of some names: "a, b and c"."""
    words = [one_line(name, 40) for name in names[:_MAX_LISTED]]
    if len(names) > _MAX_LISTED:
        words.append(f"{len(names) - _MAX_LISTED:,} more")
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
