"""Format numbers and names for people to read."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

NAME_WIDTH = 40
_MAX_LISTED = 5
_TIME_UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
# Thai, Lao, Burmese, Khmer and Chinese characters leave no spaces between words.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3400-\u9fff"
_HIRAGANA = r"\u3040-\u309f"  # mostly the grammar between Japanese words

Names = Mapping[Any, str] | None  # from a cluster's label to its name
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


def quantities(values: NDArray, scale: float | None = None) -> list[str]:
    """Numbers, dates or durations that are read together, precise enough to tell them apart.

    `scale` is the size of a difference that must show. By default it is their range.
    """
    known = np.unique(values[np.isfinite(values)])
    if values.dtype.kind == "M":
        gap = min([*np.diff(known), np.timedelta64(1, "D")])
        unit: Any = next((u for u in ("D", "m", "s", "ms") if gap >= np.timedelta64(1, u)), "us")
        texts = np.datetime_as_string(values, unit)
        return [text.replace("NaT", "-").replace("T", " ") for text in texts.tolist()]
    is_duration = values.dtype.kind == "m"
    if is_duration:
        values, known = (each / np.timedelta64(1, "s") for each in (values, known))
    size, scale = abs(known).max(initial=0), scale or (np.ptp(known) if len(known) else 0)
    digits = int(np.clip(np.log10(size / scale) + 2, 3, 17)) if size and scale else 3
    return [(_duration if is_duration else number)(value, digits) for value in values.tolist()]


def _duration(seconds: float, digits: int) -> str:
    name = next((name for name, unit in _TIME_UNITS.items() if abs(seconds) >= unit), "seconds")
    return f"{number(seconds / _TIME_UNITS[name], digits)} {name}" if seconds == seconds else "-"


def percent(share: float) -> str:
    """A percentage with one decimal. Only exactly 0 or 1 is shown as 0.0% or 100.0%."""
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


def direction(greater_is_better: bool) -> str:
    return f"{'higher' if greater_is_better else 'lower'} is better"


def check_names(names: Names, labels: NDArray) -> dict[Any, str]:
    """The names that a user gave to some of the clusters."""
    if names is None:
        return {}
    if not hasattr(names, "items"):
        raise TypeError(f"names must be a dict from label to name, not {type(names).__name__}.")
    present = set(labels.tolist())
    known = {label: str(name) for label, name in names.items() if label in present}
    if unknown := [repr(label) for label, _ in names.items() if label not in present]:
        message = (
            f"names has {listing(unknown)}, but the clusters' labels are "
            f"{listing([*map(repr, labels.tolist())])}."
        )
        if not known:
            raise ValueError(message)
        warnings.warn(message, UserWarning, stacklevel=4)
    return known


def split_words(text: str) -> list[str]:
    """The words of a text. In a script without spaces, any two letters in a row stand for one."""
    spaced, unspaced = _word_patterns()
    return spaced.findall(text) + unspaced.findall(text)


@cache
def _word_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    # To `re`, vowel signs such as Hindi's are no part of a word.
    marks = "".join(c for c in map(chr, range(0x3100)) if unicodedata.category(c)[0] == "M")
    spaced, unspaced = rf"[^\W{_UNSPACED}{_HIRAGANA}]", rf"(?=\w)[{_UNSPACED}][{marks}]*+"
    return re.compile(rf"{spaced}(?:{spaced}|[{marks}])+"), re.compile(rf"(?=({unspaced * 2}))")
