"""Flags for the instructor: whose answers fit a classmate's sheet, on evidence that chance would not give."""

from __future__ import annotations

import math
from collections.abc import Mapping

import msgspec
import numpy as np

from annexam.calculation.floats import Array
from annexam.calculation.printing import print_given, print_value
from annexam.course.key import Cohort, Key
from annexam.course.results import CopyFlag
from annexam.marking.copies import Fit, Positions, find_fits
from annexam.marking.verdicts import Codes, Verdict

# The chance, at most, that anyone in a class of honest students is flagged.
_FALSE_ALARM = 0.01


class Handed(msgspec.Struct, frozen=True):
    """One problem's answers. `students` are positions among the key's records."""

    students: Positions
    values: Array
    verdict: Codes


def find_copies(key: Key, handed: Mapping[tuple[int, int], Handed]) -> list[CopyFlag]:
    """`handed` is by the number of the question and the position in its pool."""
    fits: dict[tuple[int, int], list[tuple[Cohort, Fit]]] = {}
    most_searched = 1
    for cohort in key.cohorts(key.records):
        if work := handed.get((cohort.number, cohort.choice)):
            problem, students = cohort.problem, np.searchsorted(cohort.members, work.students)
            with np.errstate(all="ignore"):
                found, searched = find_fits(
                    problem.calculation,
                    cohort.givens,
                    problem.decimals,
                    students,
                    work.values,
                    work.verdict == Verdict.CORRECT,
                )
            most_searched = max(most_searched, searched)
            for fit in found:
                fits.setdefault((cohort.members[fit.student], cohort.members[fit.source]), []).append((cohort, fit))

    needed = math.log10(most_searched * len(key.records) / _FALSE_ALARM)
    odds = {pair: sum(fit.odds for _, fit in found) for pair, found in fits.items()}
    likeliest = dict(sorted((pair for pair in fits if odds[pair] >= needed), key=odds.__getitem__))
    return [
        CopyFlag(key.records[student].student, key.records[source].student, _evidence(fits[student, source]))
        for student, source in sorted(likeliest.items())
    ]


def _evidence(fits: list[tuple[Cohort, Fit]]) -> list[tuple[str, str, str, str]]:
    return [
        (
            f"{cohort.question.id}.{name}",
            print_given(written),
            print_value(own, cohort.problem.decimals),
            print_value(theirs, cohort.problem.decimals),
        )
        for cohort, fit in fits
        for name, written, own, theirs in fit.steps
    ]
