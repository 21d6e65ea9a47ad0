"""Which of one student's inputs came last."""

from __future__ import annotations

from collections.abc import Sequence

from annexam.readers.found import Found


def latest(attempts: Sequence[Found]) -> list[Found]:
    """The attempts that none is known to follow. A file's date on disk is no evidence: copying changes it."""
    newest: dict[str, list[Found]] = {}
    for attempt in attempts:
        newest.setdefault(_clock(attempt)[0], []).append(attempt)
    for clock, group in newest.items():
        times = [_clock(attempt)[1] for attempt in group]
        # The last attempt under each way of reading the dates.
        peaks = [max(reading) for reading in zip(*times, strict=True)]
        if clock:
            group[:] = [each for each, time in zip(group, times, strict=True) if any(map(float.__eq__, time, peaks))]
    return [attempt for group in newest.values() for attempt in group]


def is_later_attempt(one: Found, other: Found) -> bool:
    """Whether `one` belongs to a later attempt. Canvas's files do not: its download holds one attempt each."""
    (clock, time), (other_clock, other_time) = _clock(one), _clock(other)
    return clock == other_clock and clock not in ("", "Canvas") and any(map(float.__gt__, time, other_time))


def _clock(found: Found) -> tuple[str, tuple[float, ...]]:
    """What measured the time of an input, and that time. Times of different clocks cannot be compared."""
    if found.account and found.account.order:
        return found.account.lms, (float(found.account.order),)
    if found.sent:
        return f"form with {len(found.sent)} readings", found.sent
    return "", ()
