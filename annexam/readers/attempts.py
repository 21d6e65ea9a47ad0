"""Which of one student's inputs were handed in together, and which came last."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from annexam.readers.directory import Directory
from annexam.readers.found import Found

_FOLDER_BREAK = re.compile(r"[/\\]")


def submission_of(found: Found, student: str, directory: Directory) -> Hashable:
    """A value that the files of one submission share. A loose file or a table's row is a submission by itself."""
    if account := found.account:
        if account.lms in ("Blackboard", "Brightspace"):
            return account.lms, account.user, account.order, account.stamp
        # A download of Canvas or Moodle holds each student's current submission, and no earlier one.
        return account.lms, account.user, _place(found, account.depth)
    for depth, folder in enumerate(found.parts[:-1]):
        if directory.by_path((folder, "")) == student:
            return folder, _place(found, depth)
    return id(found)


def _place(found: Found, depth: int) -> tuple[str, ...]:
    """The folder or zip in which one of the parts of an input's path lies."""
    return tuple(_FOLDER_BREAK.split(found.source)[: depth - len(found.parts)])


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
    """Whether `one` belongs to a later attempt."""
    (clock, time), (other_clock, other_time) = _clock(one), _clock(other)
    return clock == other_clock and bool(clock) and any(map(float.__gt__, time, other_time))


def _clock(found: Found) -> tuple[str, tuple[float, ...]]:
    """What measured the time of an input, and that time. Times of different clocks cannot be compared."""
    if found.account and found.account.order:
        return found.account.lms, (float(found.account.order),)
    if found.sent:
        return f"form with {len(found.sent)} readings", found.sent
    return "", ()
