"""Dates as people write them: 2024-01-15, 15/01/2024 14:30, Jan 15, 2024, 15JAN2024."""

import contextlib
import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from fedloom_core.arrays import Flags, Floats
from fedloom_core.spec.reading import DateOrder

_NO_DATE = {"none", "nat", "-", "--", "–", "—", ".", "0000-00-00", "0000-00-00 00:00:00"}
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: k for k, name in enumerate(_NAMES.split(), 1) for n in (3, 9)} | {"sept": 9}
_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(days=1)

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?)?")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,? |:| at )(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_D, _M, _Y = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME, re.ASCII)
    for form in (
        r"(?P<y>\d{4})(?P<by>[-/.])(?P<m>\d\d?|[a-z]{3,9})(?P=by)(?P<d>\d\d?)",
        rf"(?P<a>\d\d?)(?P<by>[-/])(?P<b>\d\d?)(?P=by){_Y}",
        r"(?P<a>\d\d?)\. ?(?P<b>\d\d?)\. ?(?P<y>\d{4})",
        r"(?P<a>\d\d)\.(?P<b>\d\d)\.(?P<y>\d\d)",  # 1.2.10 is a version
        rf"{_D}\.?[-/ ]?(?:of )?{_M},?[-/ ]?{_Y}",
        rf"{_M}[-/ ]{_D}(?:, ?|[-/ ]){_Y}",
        rf"{_M},?[-/ ]?(?P<y>\d{{4}})",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<m>\d\d?)[-/](?P<y>(?:19|20)\d\d)",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    )
]


class Dates:
    """Spellings read in either order, as days since 1970. NaN where one does not fit.

    A date whose century cannot be told is infinite.
    """

    def __init__(self, spellings: Sequence[str | None]) -> None:
        self.filled: Flags = np.array([is_filled(text) for text in spellings], np.bool_)
        both = np.array([days(text or "") for text in spellings]).reshape(-1, 2)
        self._day_first, self._month_first = both.T
        self.readable: Flags = ~np.isnan(both).all(axis=1)
        self.doubtful: Flags = self.readable & (self._day_first != self._month_first)
        misfits = np.isnan(both).sum(axis=0)
        self.evident_order: DateOrder | None = None
        if misfits[0] != misfits[1]:
            self.evident_order = "day-first" if misfits[0] < misfits[1] else "month-first"

    def values(self, order: DateOrder | None) -> Floats:
        return np.asarray(self._month_first if order == "month-first" else self._day_first)


def is_filled(text: str | None) -> bool:
    return bool(text) and str(text).lower() not in _NO_DATE


def days(text: str) -> tuple[float, float]:
    """With the day first, and with the month first. A time with an offset is taken to UTC."""
    if _ISO.fullmatch(text):
        with contextlib.suppress(ValueError):
            return ((datetime.fromisoformat(text) - _EPOCH) / _DAY,) * 2
    text = " ".join(text.lower().split())
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if not match:
        return math.nan, math.nan
    parts = {name: part for name, part in match.groupdict().items() if part}
    if "a" not in parts:
        return (_days(parts, parts["m"], parts.get("d", "1")),) * 2
    return _days(parts, parts["b"], parts["a"]), _days(parts, parts["a"], parts["b"])


def _days(parts: dict[str, str], month: str, day: str) -> float:
    year, hour = int(parts["y"]), int(parts.get("hour", 0))
    is_short = len(parts["y"]) == 2
    if "half" in parts and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    offset = 60 * int(parts.get("hours", 0)) + int(parts.get("minutes", 0))
    try:
        full_year = year + is_short * (2000 if year < 70 else 1900)
        start = datetime(full_year, _MONTHS.get(month) or int(month), int(day), hour)
    except ValueError:
        return math.nan
    if is_short and 40 <= year < 70:
        return math.inf  # a birth last century, or a maturity in this one
    minutes = int(parts.get("minute", 0)) + (offset if parts.get("sign") == "-" else -offset)
    seconds = float(parts.get("second", "0").replace(",", "."))
    return (start - _EPOCH + timedelta(minutes=minutes, seconds=seconds)) / _DAY
