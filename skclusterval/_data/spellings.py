"""One cell of text as a number, a date, a time or a category's level, however it is spelled.

"1.234" and "03/04/2021" each have two meanings. So a parser gives the value in both notations,
with NaN for one that does not fit, and the rest of the column must settle which is meant.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from math import nan
from numbers import Number
from typing import NamedTuple

_PLAIN_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{EM DASH}": "-"}
    | {"\N{RIGHT SINGLE QUOTATION MARK}": "'"}
    | dict.fromkeys("\u200b\u200e\u200f\ufeff", "")  # these cannot be seen
)
_TRUTHS = {"false": 0, "true": 1}
_WHOLE = re.compile(r"(-?\d{1,30})(\.0*)?")

CURRENCY = re.compile(
    r"[a-z]{0,2}[$¢£¥\u20a0-\u20bf]|kr\.?|zł|kč|rs\.?"
    r"|usd|eur|gbp|chf|jpy|cny|inr|aud|cad|sek|nok|dkk|pln|brl",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?P<before>(?:Rs\.|\D)*?)(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d))*)(?P<exponent>[eE][-+]?\d+)?"
    r"(?:(?<=[.,])-+)?(?P<size>(?:[kKMB]|bn)\b)?(?P<after>.*)"
)
# A single capital right after the digits makes a name, as in seat 12A or 4G.
_UNIT = re.compile(r"(?![A-Z]$) ?(?:[^\W\d_]|[%‰°/]){1,12}[23.]?")
_WITH_POINT = re.compile(r"(\d*|[^\D0]\d{0,2}([, ']\d{2,3})*[, ']\d{3})(\.\d*)?")
_SWAP_MARKS, _DROP_GROUPING = str.maketrans(".,", ",."), str.maketrans("", "", ", '")
_SIZES = {None: "", "k": "e3", "K": "e3", "M": "e6", "B": "e9", "bn": "e9"}

_EPOCH = datetime(1970, 1, 1)
_CLOCK = re.compile(
    r"t?(?P<hours>\d+)(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"|(?= ?[ap]\.?m)) ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?:z|utc|gmt|[a-z]{1,2}[sde]t)?"
    r" ?(?:(?P<sign>[-+])(?P<offset_hours>\d\d):?(?P<offset_minutes>\d\d)?)?"
)
_DAYS = re.compile(r" days?,? \+?")
_FILLERS = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b")
_DAY_PARTS = re.compile(r"\d+|[^\s\d/.,'年月日-]+")
_MONTH = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_YEAR = re.compile(r"(1[6-9]|2[0-2])\d\d|9999|0001")
_LAST_SHORT_YEAR = 35  # strptime would put a birth in '65 a century late
_SHORT_DATE = re.compile(r"(\d\d)[/.-](\d\d?)[/.-](\d\d)\b")
_QUARTER = re.compile(r"q([1-4])")
# By the shape of a day's parts (a Year, a month's naMe or a small Number): its format with the day
# first, and with the month first where that differs.
_DAY_FORMATS = {
    "NNY": ("%d %m %Y", "%m %d %Y"),
    "YNN": ("%Y %m %d",),
    "NMY": ("%d %b %Y",),
    "MNY": ("%b %d %Y",),
    "YMN": ("%Y %b %d",),
    "MY": ("%b %Y",),
    "YM": ("%Y %b",),
    "NY": ("%m %Y",),
    "YN": ("%Y %m",),
    "Y": ("%Y",),
}


class Parsed(NamedTuple):
    first: float = nan  # with a decimal point, or with the day first
    second: float = nan  # with a decimal comma, or with the month first
    unit: str = ""


def tidy(cell: object) -> str:
    """The cell as text, with plain digits and signs, and single spaces."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_SIGNS)
    return " ".join(text.split()).rstrip("\0")


def level_key(level: object) -> str | int:
    """What all spellings of a level share: "web" and "WEB ", "01" and 1.0, "TRUE" and True."""
    text = tidy(level).casefold()
    return int(whole[1]) if (whole := _WHOLE.fullmatch(text)) else _TRUTHS.get(text, text)


def parse_number(cell: object) -> Parsed:
    """Such as "$1,234.50", "1.234,50 €", "(12)", "41%", "12 kg" or "3.5K"."""
    if hasattr(cell, "start_time"):  # a pandas Period, which may print as a year
        return Parsed()
    text = tidy(cell)
    with suppress(ValueError, TypeError):
        if isinstance(cell, Number):
            return Parsed(float(text), float(text))
    if not (match := _NUMBER.fullmatch(text)):
        value = {"inf": float("inf"), "-inf": -float("inf"), **_TRUTHS}.get(text.lower(), nan)
        return Parsed(value, value)
    before, digits, exponent, size, after = match.groups()
    prefix, suffix = before.strip("+-( '"), after.rstrip(")- ").lstrip(")")
    if (prefix and not CURRENCY.fullmatch(prefix)) or (
        suffix and not (_UNIT.fullmatch(suffix) or CURRENCY.fullmatch(suffix.strip()))
    ):
        return Parsed()
    if after.endswith("-") and digits.isdigit():  # "50-" may be a band of ages
        return Parsed()
    sign = "-" if "-" in before or "(" in before or after.endswith("-") else ""
    first, second = (
        float(sign + spelling.translate(_DROP_GROUPING) + (exponent or _SIZES[size]))
        if _WITH_POINT.fullmatch(spelling)
        else nan
        for spelling in (digits, digits.translate(_SWAP_MARKS))
    )
    return Parsed(first, second, (prefix + suffix.strip()).lower().removesuffix("s"))


def parse_date(cell: object) -> Parsed:
    """Seconds since 1970, from such as "15/03/2021 2:30 PM", "15 Mar 2021" or a pandas Period."""
    text = tidy(getattr(cell, "start_time", cell))
    try:
        seconds = to_seconds(datetime.fromisoformat(text))
        return Parsed(seconds, seconds)
    except ValueError:
        text, seconds = text.lower(), 0.0
    if clock := _CLOCK.search(text):
        text, seconds = f"{text[: clock.start()]} {text[clock.end() :]}", _clock_seconds(clock)
    days = _parse_day(text)
    return Parsed(days[0] + seconds, days[-1] + seconds)


def may_start_with_year(cells: Iterable[object]) -> bool:
    """Whether the last numbers of dates like "21/03/15" look more like days than the first do."""
    dates = [date for cell in cells if (date := _SHORT_DATE.match(tidy(cell)))]
    years, months, days = ({int(date[part]) for date in dates} for part in (1, 2, 3))
    return len(days) > 2 * len(years) and max(months) <= 12 and 0 < min(days) < 28 <= max(days) < 32


def parse_time(cell: object) -> Parsed:
    """Seconds, from a time of day or a duration, such as "2:30 PM" or "3 days 04:00:00"."""
    days, _, time = _DAYS.sub("|", tidy(cell).lower()).rpartition("|")
    if not ((clock := _CLOCK.fullmatch(time)) and _WHOLE.fullmatch(days or "0")):
        return Parsed()
    seconds = 86_400 * float(days or 0) + _clock_seconds(clock)
    return Parsed(seconds, seconds)


def to_seconds(moment: datetime) -> float:
    """Since 1970. A time without a zone counts as UTC."""
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


def _clock_seconds(clock: re.Match[str]) -> float:
    hours, minutes, seconds, offset_hours, offset_minutes = (
        float((clock[part] or "0").replace(",", "."))
        for part in ("hours", "minutes", "seconds", "offset_hours", "offset_minutes")
    )
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] == "p")
    offset = (60 * offset_hours + offset_minutes) * (-1 if clock["sign"] == "-" else 1)
    return 60 * (60 * hours + minutes - offset) + seconds


@lru_cache(2**14)  # many moments share a day
def _parse_day(text: str) -> list[float]:
    text = _QUARTER.sub(lambda quarter: f" {3 * int(quarter[1]) - 2} ", _FILLERS.sub(" ", text))
    parts = [part[:3] if _MONTH.match(part) else part for part in _DAY_PARTS.findall(text)]
    if len(parts) == 3 and len(parts[0]) < 4 and len(year := parts[2]) == 2 and year.isdigit():
        parts[2] = ("19" if int(year) > _LAST_SHORT_YEAR else "20") + year
    shape = "".join("Y" if _YEAR.fullmatch(p) else "N" if p.isdigit() else "M" for p in parts)
    return [_strptime(" ".join(parts), each) for each in _DAY_FORMATS.get(shape, ())] or [nan]


def _strptime(text: str, day_format: str) -> float:
    try:
        return to_seconds(datetime.strptime(text, day_format))
    except ValueError:
        return nan
