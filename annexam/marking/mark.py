"""The verdict on every answer to one problem."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from annexam.calculation.exact import solve_class
from annexam.calculation.floats import TIE, Array, Columns, Mask, ends_within, row_count, take
from annexam.calculation.model import Calculation
from annexam.marking.bounds import Bounds, Rounding, middle, point, rounded, width
from annexam.marking.diagnose import diagnose
from annexam.marking.follow import OwnWork, follow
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
    accepted = [
        around(values[name], tolerances[name]) if name in tolerances else key[name] for name in calculation.asked
    ]
    blank = np.isnan(answers.values)
    correct = rounding.holds(np.stack(accepted, axis=1), answers.values)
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


def around(centre: Array, tolerance: Tolerance) -> Bounds:
    return np.asarray(point(centre) + np.maximum(tolerance.absolute, tolerance.relative * np.abs(centre)))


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

    own = [around(middle(work.expected[n]), tolerances[n]) if n in tolerances else work.expected[n] for n in asked]
    follows = unmarked & moved & rounding.holds(np.stack(own, axis=1), values)
    follows &= real | (values == np.rint(values))
    earned = follows & (refusal == NONE)

    stacked_key = np.stack([key[name] for name in asked], axis=1)
    answers = _without_padding(answers, inexact=width(stacked_key) > TIE)
    typed_scale = answers.typed_scale(decimals)
    # 0 is never a rounding worth a mark, and nor is a single digit with no decimals.
    short = unmarked & ~follows & real & ~filler & (typed_scale < rounding.scale)
    short &= (values != 0) & ((answers.decimals > 0) | (np.abs(values) >= 10))
    coarse = _right_but_coarse(work, stacked_key, answers, short, refusal == NONE) if short.any() else short
    wrong = unmarked & ~earned & ~coarse

    unworked = filler & (np.fmin.reduce(values) == np.fmax.reduce(values))
    mistake, suspects, doubtful = diagnose(work, stacked_key, wrong & ~unworked, coarse, typed_scale)
    if coarse.any():
        doubtful |= coarse & _is_a_given(work, key)
    wrong |= doubtful
    marks.verdict[:] = np.select(
        [wrong, earned, coarse], [Verdict.WRONG, Verdict.FOLLOW_THROUGH, Verdict.IMPRECISE], first_verdict
    )
    marks.mistake[:] = np.where(wrong, mistake, NONE)
    marks.suspects[:] = np.where(wrong, suspects, NONE)
    marks.refusal[:] = np.select([follows & wrong, doubtful & (mistake == NONE)], [refusal, Refusal.TOO_COARSE], NONE)
    return marks


def _without_padding(answers: Answers, inexact: Mask) -> Answers:
    """Whoever ends four or more unending values in zeros, and none otherwise, worked to fewer decimals than typed."""
    telling = inexact & ~np.isnan(answers.values)
    decimals = answers.decimals
    for places in range(int(min(decimals.max(), 10)) - 1, 1, -1):
        padded = (telling.sum(axis=0) >= 4) & (ends_within(answers.values, places) | ~telling).all(axis=0)
        decimals = np.where(padded, np.minimum(decimals, places), decimals)
    return Answers(answers.values, decimals, answers.unreadable)


def _is_filler(values: Array) -> Mask:
    """Whether a student gave one number for three quarters of their answers, and at least three times."""
    given = (~np.isnan(values)).sum(axis=0)
    commonest = np.take_along_axis(np.sort(values, axis=0), given[None] // 2, axis=0)
    repeats = (values == commonest).sum(axis=0)
    return np.asarray((repeats >= 3) & (4 * repeats >= 3 * given))


def _right_but_coarse(work: OwnWork, key: Bounds, answers: Answers, short: Mask, may_follow: Mask) -> Mask:
    """Whether an answer is what the right method gives when it is written, or all worked, to its few decimals."""
    holds, asked = work.rounding.holds, work.calculation.asked
    scale = answers.typed_scale(work.rounding.decimals)
    expected = np.stack([work.expected[name] for name in asked], axis=1)
    follows = holds(rounded(expected, scale), answers.values)
    # Working to one decimal can lead almost anywhere, so it is not followed.
    for decimals in range(2, work.rounding.decimals):
        typed = short & ~follows & (answers.decimals == decimals)
        students = typed.any(axis=0)
        if students.any():
            rules = {name: step.formula for name, step in work.calculation.steps.items()}
            reached = np.stack(list(work.of(students, decimals).reworked(rules).values()), axis=1)
            follows[:, students] |= typed[:, students] & holds(reached, answers.values[:, students])
    return np.asarray(short & (holds(rounded(key, scale), answers.values) | (follows & may_follow)))


def _is_a_given(work: OwnWork, key: dict[str, Bounds]) -> Mask:
    """Whether each answer equals a given that its step starts from."""
    calculation = work.calculation
    behind = {given: {given} for given in calculation.givens}
    equal = []
    for name, step in calculation.steps.items():
        used = {given for source in step.inputs for given in behind.get(source, ())}
        if name in work.written:
            answer = work.written[name]
            equal.append(
                np.any([np.isnan(answer), *(work.rounding.holds(key[given], answer) for given in used)], axis=0)
            )
        else:
            behind[name] = used
    return np.array(equal)
