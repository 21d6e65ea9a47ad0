"""Put a form's responses in order of time, without guessing what 10/5/2026 means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

_STAMP = re.compile(
    r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4}),?[ T]+([0-9]{1,2})[:.]([0-9]{2})(?:[:.]([0-9]{2}(?:\.[0-9]+)?))?"
    r"\s*(?:([ap])\.?m\.?)?\s*(?:[a-z]{0,5}(?:([+-])([0-9]{1,2}):?([0-9]{2})?)?)",
    re.IGNORECASE,
)
_DAY_COUNT = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_NAMED_MONTH = re.compile(r"(?:([0-9]{1,2})[ -])?([a-z]{3})[a-z.]*[ -](?:([0-9]{1,2}),? (?=[0-9]{4}))?([0-9]{2,4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_times(stamps: Sequence[str]) -> list[tuple[float, ...]]:
    """Each stamp as seconds, under every order of day and month that fits the whole table; () if unreadable."""
    matches = [_STAMP.fullmatch(_in_digits(stamp[:100])) for stamp in stamps]
    readings = [[match and _seconds(match, day_first) for match in matches] for day_first in (True, False)]
    fewest_faults = min(reading.count(None) for reading in readings)
    fitting = [reading for reading in readings if reading.count(None) == fewest_faults]
    return [tuple(filter(None, times)) if all(times) else () for times in zip(*fitting, strict=True)]


def _in_digits(stamp: str) -> str:
    """A spreadsheet's count of days, or a date with an English month's name, as year-month-day."""
    if _DAY_COUNT.fullmatch(stamp):
        return f"{datetime(1899, 12, 30) + timedelta(days=float(stamp.replace(',', '.'))):%Y-%m-%d %H:%M:%S.%f}"
    named = _NAMED_MONTH.match(stamp.lower())
    if named and named[2] in _MONTHS and bool(named[1]) != bool(named[3]):
        return f"20{named[4][-2:]}-{_MONTHS.index(named[2]) + 1}-{named[1] or named[3]}{stamp[named.end() :]}"
    return stamp


def _seconds(stamp: re.Match[str], day_first: bool) -> float | None:
    first, mark, second, third, hour, minute, seconds, half, sign, zone_hours, zone_minutes = stamp.groups("")
    if len(first) == 4:
        year, month, day = first, second, third
    elif day_first or mark == ".":
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    try:
        time = datetime(int(year) + 2000 * (len(year) < 4), int(month), int(day), hours, int(minute))
    except ValueError:
        return None
    zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return (time - datetime(1970, 1, 1) - zone).total_seconds() + float(seconds or 0)
