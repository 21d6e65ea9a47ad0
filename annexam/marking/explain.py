"""Finding the single edit of a formula that explains a wrong answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from annexam.calculation.expr import names_in
from annexam.calculation.floats import TIE, Array, Floats, Mask, ends_within
from annexam.marking.bounds import Bounds, middle, point, width
from annexam.marking.chance import other_variants
from annexam.marking.dependencies import dependencies
from annexam.marking.edits import edits_of
from annexam.marking.follow import OwnWork
from annexam.marking.precision import grain_of
from annexam.marking.slips import digit_slips
from annexam.marking.verdicts import NONE, Codes

# An edit is named where it is this many times likelier than a coincidence.
_ODDS_NEEDED = 7.0
# Each other step at which the same habit shows multiplies the odds by this.
_ODDS_OF_A_REPEAT = 5.0
_ODDS_OVER_A_BLANK = 0.005
# The share of wrong answers that are unrelated to the right one, from a student whose other work is their own.
_UNRELATED = 0.1
# The reach of a result that needs no rounding.
_EXACT = 1e-6


class _Match(NamedTuple):
    """The edit at position `edit` gives these students' answers at the asked step `row`."""

    row: int
    edit: int
    pattern: tuple[object, ...]
    students: NDArray[np.intp]
    odds: Array


def explaining_edits(work: OwnWork, errors: Mask, has_evidence: Mask) -> tuple[Codes, Mask]:
    """For each error, the likeliest edit that gives it and any close rival, and whether they are likely enough to name.

    Where `rate * delta * x` is 0.0164, an answer of 0.0298 is named as "the factor x is missing". Where
    `b + w` is 0.7, an answer of 0.3 might be `w` alone, but one wrong digit is as likely, so it is only suspected.
    """
    matches = [
        match
        for row in np.flatnonzero(errors.any(axis=1)).tolist()
        for match in _matches(work, row, np.flatnonzero(errors[row]), has_evidence)
    ]
    # An answer that rests on a blank may be wrong only because the step that was not written down was.
    blank = np.isnan(list(work.written.values()))
    trust = np.where(dependencies(work.calculation).upstream(blank) > 0, _ODDS_OVER_A_BLANK, 1)
    repeats, error_counts = _repeats(matches, errors), errors.sum(axis=0)
    edits = np.full((2, *errors.shape), NONE, dtype=np.int16)
    best, second, total = np.zeros((3, *errors.shape))
    for row, number, pattern, students, odds in matches:
        odds = (
            odds
            * trust[row, students]
            * _in_context(repeats[pattern][students] if pattern in repeats else 1, error_counts[students])
        )
        at = row, students
        leads = odds > best[at]
        edits[1][at] = np.select([leads, odds > second[at]], [edits[0][at], number], edits[1][at])
        edits[0][at] = np.where(leads, number, edits[0][at])
        second[at] = np.maximum(second[at], np.minimum(best[at], odds))
        best[at] = np.maximum(best[at], odds)
        total[at] += odds
    edits[1, second < best / 3] = NONE
    return edits, total >= _ODDS_NEEDED


def _in_context(explained: Array | int, errors: Array) -> Array:
    """What the rest of a student's errors do to the odds of an edit that explains some of them.

    One habit that explains all three of their errors is no coincidence. One that explains two of twenty is.
    """
    habit = np.where(2 * explained >= errors, _ODDS_OF_A_REPEAT ** np.minimum(np.subtract(explained, 1), 4), 1)
    return np.asarray(habit / np.maximum((errors - explained) ** 2 / 2, 1))


def _repeats(matches: list[_Match], errors: Mask) -> dict[tuple[object, ...], Array]:
    """For each pattern that fits at several steps, at how many it does so for each student."""
    by_pattern: dict[tuple[object, ...], list[_Match]] = {}
    for match in matches:
        by_pattern.setdefault(match.pattern, []).append(match)
    repeats = {}
    for pattern, alike in by_pattern.items():
        if len({match.row for match in alike}) > 1:
            fits = np.zeros_like(errors)
            for match in alike:
                fits[match.row, match.students] = True
            repeats[pattern] = fits.sum(axis=0)
    return repeats


def _matches(work: OwnWork, row: int, students: NDArray[np.intp], has_evidence: Mask) -> Iterator[_Match]:
    calculation = work.calculation
    step = calculation.asked[row]
    edits = edits_of(calculation, step)
    if not edits:
        return
    answers, expected = work.written[step][students], work.expected[step][:, students]
    values = {used: _as_used(work, used, students) for used in _names_used(work, step)}
    floats = Floats(len(students))
    predicted = np.array([floats.evaluate(edit.formula, values) for edit in edits])
    reach = _reach(predicted, expected, work)
    fits = np.abs(predicted - answers) <= reach
    # An edit that changes nothing on this sheet, as dropping a factor of 1 does, was not the one.
    likelihoods = np.array([[edit.likelihood] for edit in edits]) * (np.abs(predicted - middle(expected)) > reach)
    unrelated = np.where(has_evidence[students], _UNRELATED, 1)
    others = other_variants(calculation)
    frequency = others.share_at(row, point(answers) + work.precision.unit(answers))
    odds = (
        likelihoods
        / np.maximum(likelihoods.sum(axis=0), 1)
        / _coincidence(work, answers, expected, reach, unrelated, others.spread[row], frequency)
    )
    # Most rounding lands well inside its reach.
    odds *= np.where(reach == _EXACT, 1, 2 * (1 - np.abs(predicted - answers) / reach) ** 2)
    for number in np.flatnonzero(fits.any(axis=1)).tolist():
        yield _Match(row, number, edits[number].pattern, students[fits[number]], odds[number, fits[number]])


def _names_used(work: OwnWork, step: str) -> set[str]:
    return {used for edit in edits_of(work.calculation, step) for used in names_in(edit.formula)}


def _as_used(work: OwnWork, used: str, students: NDArray[np.intp]) -> Array:
    """What the students wrote for a value or, where they wrote nothing, what they would have had."""
    carried = middle(work.carried[used][:, students])
    written = work.written[used][students] if used in work.written else carried
    return np.where(np.isnan(written), carried, written)


def _reach(predicted: Array, expected: Bounds, work: OwnWork) -> Array:
    """How far rounding can move an edit's result. It grows with the result, as it would for the right formula."""
    unit = work.precision.unit(predicted)
    growth = np.clip(np.abs(predicted) / np.maximum(np.abs(middle(expected)), unit), 1, 1000)
    exact = (width(expected) < TIE) & ends_within(predicted, work.precision.decimals - 1)
    return np.where(exact, _EXACT, width(expected) / 2 * growth + 1.5 * unit)


def _coincidence(
    work: OwnWork, answers: Array, expected: Bounds, reach: Array, unrelated: Array, spread: float, frequency: Array
) -> Array:
    """The chance that an ordinary wrong answer lands this near an edit's result.

    Such an answer has one wrong digit or two exchanged, is out by up to a half, or is unrelated to the right one.
    """
    right = middle(expected)
    own_grain = np.minimum(grain_of(answers, work.precision.decimals), grain_of(right, work.precision.decimals))
    grain = np.where(width(expected) < TIE, own_grain, work.precision.unit(answers))
    window = np.maximum(2 * reach, grain)
    digits = np.floor(np.log10(np.maximum(np.abs(right) / grain, 1)) + 1e-9) + 1
    gap = np.abs(answers - right)
    place = np.maximum(10 ** np.floor(np.log10(gap + TIE)), grain)
    wrong_digit, exchanged, _ = digit_slips(answers, expected, grain)
    by_digit = (wrong_digit / 9 + exchanged / 3) * np.maximum(window / place, 1) / digits
    by_share = (gap <= np.abs(right) / 2 + grain) * window / np.maximum(np.abs(right), window)
    by_accident = window / np.maximum(spread, np.maximum(np.abs(answers), window))
    # A step of few values, such as e^z for z in tenths, lands on another sheet's value far more often than that.
    return np.asarray((by_digit + by_share) / 2 + unrelated * np.maximum(by_accident, frequency))
