"""The verdict on every answer to one problem."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from annexam.calculation.exact import solve_class
from annexam.calculation.floats import TIE, Array, Columns, Mask, row_count, take
from annexam.calculation.model import Calculation
from annexam.marking.bounds import Bounds, Rounding, middle, point, stacked, width
from annexam.marking.coarse import is_a_given, right_but_coarse, without_padding
from annexam.marking.diagnose import diagnose
from annexam.marking.follow import follow
from annexam.marking.goals import first_failed_goal, with_choices
from annexam.marking.shapes import batches, decisions
from annexam.marking.tolerance import Tolerance
from annexam.marking.verdicts import NONE, Answers, Codes, Marks, Refusal, Verdict


def mark(
    calculation: Calculation, givens: Columns, answers: Answers, decimals: int, tolerances: Mapping[str, Tolerance] = {}
) -> Marks:
    """`tolerances` replace the derived one at the steps that they name."""
    marks = Marks.empty(len(calculation.asked), row_count(givens))
    for batch in batches(calculation, row_count(givens)):
        with np.errstate(all="ignore"):
            marks.put(batch, _mark_batch(calculation, take(givens, batch), answers.of(batch), decimals, tolerances))
    return marks


def _mark_batch(
    calculation: Calculation, givens: Columns, answers: Answers, decimals: int, tolerances: Mapping[str, Tolerance]
) -> Marks:
    chosen = with_choices(calculation, givens, answers)
    values = solve_class(calculation, chosen, decimals)
    rounding = Rounding(decimals, row_count(givens))
    key = rounding.key(calculation, values)
    blank = np.isnan(answers.values)
    correct = rounding.holds(stacked(calculation, accepted(key, values, tolerances)), answers.values)
    free = [row for row, name in enumerate(calculation.asked) if calculation.steps[name].free]
    correct[free] = ~blank[free]

    marks = Marks.empty(*blank.shape)
    marks.verdict[:] = np.where(
        correct, Verdict.CORRECT, np.where(answers.unreadable, Verdict.UNREADABLE, Verdict.BLANK)
    )
    # Most students have nothing wrong, and need no more work than this.
    doubted = np.flatnonzero((~correct & ~blank).any(axis=0))
    if len(doubted):
        closer = _look_closer(
            calculation, take(key, doubted), answers.of(doubted), marks.verdict[:, doubted], decimals, tolerances
        )
        marks.put(doubted, closer)
    if calculation.goals:
        complete = ~blank[free].any(axis=0)
        marks.failed_goal[:] = np.where(complete, first_failed_goal(calculation, chosen), NONE)
        fails = ~blank[free] & (~complete | (marks.failed_goal != NONE))
        marks.verdict[free] = np.where(fails, Verdict.WRONG, marks.verdict[free])
    return marks


def accepted(derived: dict[str, Bounds], centres: Columns, tolerances: Mapping[str, Tolerance]) -> dict[str, Bounds]:
    """The derived bounds, but an instructor's tolerance around `centres` at the steps that have one."""
    fixed = {
        name: point(centres[name]) + np.maximum(tolerance.absolute, tolerance.relative * np.abs(centres[name]))
        for name, tolerance in tolerances.items()
    }
    return {**derived, **fixed}


def _look_closer(
    calculation: Calculation,
    key: dict[str, Bounds],
    answers: Answers,
    first_verdict: Codes,
    decimals: int,
    tolerances: Mapping[str, Tolerance],
) -> Marks:
    """Follow-through, too few decimals and diagnosis, for students with an answer that is not the key's."""
    asked, values = calculation.asked, answers.values
    marks = Marks.empty(*values.shape)
    rounding = Rounding(decimals, values.shape[1])
    work, moved, refusal = follow(calculation, rounding, key, answers)
    unmarked = ~np.isnan(values) & (first_verdict != Verdict.CORRECT)
    real = np.array([[not calculation.steps[name].whole] for name in asked])
    picks = decisions(calculation)
    filler = _is_filler(np.where([[name in picks] for name in asked], np.nan, values))
    refusal[:, filler] = Refusal.FILLER

    own = accepted(work.expected, {name: middle(work.expected[name]) for name in tolerances}, tolerances)
    follows = unmarked & moved & rounding.holds(stacked(calculation, own), values)
    follows &= real | (values == np.rint(values))
    earned = follows & (refusal == NONE)

    stacked_key = stacked(calculation, key)
    answers = without_padding(answers, inexact=width(stacked_key) > TIE)
    typed_scale = answers.typed_scale(decimals)
    # 0 is never a rounding worth a mark, and nor is a single digit with no decimals.
    short = unmarked & ~follows & real & ~filler & (typed_scale < rounding.scale)
    short &= (values != 0) & ((answers.decimals > 0) | (np.abs(values) >= 10))
    coarse = right_but_coarse(work, stacked_key, answers, short, refusal == NONE) if short.any() else short
    wrong = unmarked & ~earned & ~coarse

    unworked = filler & (np.fmin.reduce(values) == np.fmax.reduce(values))
    mistake, suspects, doubtful = diagnose(work, stacked_key, wrong & ~unworked, coarse, typed_scale)
    if coarse.any():
        doubtful |= coarse & is_a_given(work, key)
    wrong |= doubtful
    marks.verdict[:] = np.select(
        [wrong, earned, coarse], [Verdict.WRONG, Verdict.FOLLOW_THROUGH, Verdict.IMPRECISE], first_verdict
    )
    marks.mistake[:] = np.where(wrong, mistake, NONE)
    marks.suspects[:] = np.where(wrong, suspects, NONE)
    marks.refusal[:] = np.select([follows & wrong, doubtful & (mistake == NONE)], [refusal, Refusal.TOO_COARSE], NONE)
    return marks


def _is_filler(values: Array) -> Mask:
    """Whether a student gave one number for three quarters of their answers, and at least three times."""
    given = (~np.isnan(values)).sum(axis=0)
    commonest = np.take_along_axis(np.sort(values, axis=0), given[None] // 2, axis=0)
    repeats = (values == commonest).sum(axis=0)
    return np.asarray((repeats >= 3) & (4 * repeats >= 3 * given))
