"""Naming the mistake behind a wrong answer. A wrong name is worse than none, so each is weighed against the rest."""

from __future__ import annotations

import numpy as np

from annexam.calculation.floats import TIE, Array, Mask
from annexam.marking.bounds import Bounds, Rounding, apart, middle, rounded, stacked, width
from annexam.marking.follow import OwnWork, is_idle
from annexam.marking.shapes import decisions
from annexam.marking.verdicts import NONE, Codes

# How many of its own widths a wrong rule's value must lie from the right one before one match can outweigh steps on
# which the student used the right rule. Nearer than that, ordinary slips land on it too often.
_TELLING_DISTANCE = 25
# A wrong answer that a rule should have predicted, and did not, is strong evidence against it.
_UNEXPLAINED_WEIGHT = 3
_UNMATCHED = -10_000


def diagnose(work: OwnWork, key: Bounds, wrong: Mask, coarse: Mask, typed_scale: Array) -> tuple[Codes, Codes, Mask]:
    """The mistake, the suspects, and which `coarse` answers a wrong rule would give just as well.

    `key` is the asked steps' bounds, stacked. `coarse` answers are right but for having too few decimals.
    """
    calculation, holds = work.calculation, work.rounding.holds
    row_of = {name: row for row, name in enumerate(calculation.asked)}
    answers = np.array(list(work.written.values()))
    expected = stacked(calculation, work.expected)
    follows = holds(expected, answers)
    idle = np.array([is_idle(step, work) for step in calculation.asked_steps])
    shows_work = (follows & ~idle).any(axis=0)
    mistakes = calculation.mistakes
    # The last two planes never match, so that there is always a best and a second best.
    score = np.full((len(mistakes) + 2, *answers.shape), _UNMATCHED, dtype=np.int16)
    supported, telling = np.zeros((2, *score.shape), dtype=bool)
    doubtful = np.zeros_like(wrong)
    for index, mistake in enumerate(mistakes):
        reached = work.reworked({name: s.wrong[mistake] for name, s in calculation.steps.items() if mistake in s.wrong})
        if not reached:
            continue
        rows = [row_of[name] for name in reached]
        predicted, answer = np.stack(list(reached.values()), axis=1), answers[rows]
        fits = holds(predicted, answer)
        if coarse.any():
            distinct = apart(predicted, expected[:, rows])
            doubtful[rows] |= coarse[rows] & distinct & holds(rounded(predicted, typed_scale[rows]), answer)
        matches = fits & (wrong[rows] | coarse[rows]) & ~follows[rows]
        # The right value cut short is no evidence, and nor is a 0 or a copy from someone who shows no work.
        evidence = matches & wrong[rows] & (~idle[rows] | shows_work)
        contradicted = ((follows[rows] | coarse[rows]) & ~fits).sum(axis=0)
        unexplained = (wrong[rows] & ~follows[rows] & ~fits).sum(axis=0)
        balance = evidence.sum(axis=0) - contradicted - _UNEXPLAINED_WEIGHT * unexplained
        plausible = matches & (matches.sum(axis=0) >= unexplained)
        score[index, rows] = np.where(plausible, balance, _UNMATCHED)
        supported[index, rows] = matches & (balance > 0)
        gap = np.abs(answer - middle(expected[:, rows]))
        grain = np.maximum(width(predicted), 1 / np.minimum(typed_scale[rows], work.rounding.scale))
        one_digit = _is_one_digit(gap, width(expected[:, rows]))
        telling[index, rows] = evidence & (unexplained == 0) & (gap >= _TELLING_DISTANCE * grain) & ~one_digit

    order = np.argsort(-score, axis=0, kind="stable")[:2]
    best, second = np.take_along_axis(score, order, axis=0)
    sure, likely = (np.take_along_axis(table, order[:1], axis=0)[0] for table in (supported, telling))
    slip = _slip(work, answers, (expected, key), wrong & ~follows & ~sure & (answers != 0))
    named = (best > second) & (sure | (likely & (slip == NONE)))
    mistake_found = np.where(named, order[0], np.where(slip == NONE, NONE, slip + len(mistakes)))
    suspects = np.where((mistake_found == NONE) & (best > _UNMATCHED) & (np.array([best, second]) == best), order, NONE)
    return mistake_found.astype(np.int16), suspects.astype(np.int16), doubtful


def _is_one_digit(gap: Array, blur: Array) -> Mask:
    """Whether one miscopied digit would explain the gap."""
    unit = 10 ** np.floor(np.log10(gap + blur + TIE))
    return np.asarray(np.abs(gap - unit * np.rint(gap / unit)) <= blur + TIE)


def _slip(work: OwnWork, answers: Array, targets: tuple[Bounds, Bounds], wrong: Mask) -> Codes:
    """The position in SLIPS of the one slip of the pen that fits, if only one does."""
    found = np.full(answers.shape, NONE, dtype=np.int16)
    picks = decisions(work.calculation)
    # Among 0s, 1s and -1s, every wrong answer looks like a slip.
    wrong = wrong & np.array([[name not in picks] for name in work.calculation.asked])
    students = np.flatnonzero(wrong.any(axis=0))
    answers, wrong = answers[:, students], wrong[:, students]
    fits = np.any([_slips_from(work.rounding, answers, target[..., students], wrong) for target in targets], axis=0)
    found[:, students] = np.where(wrong & (fits.sum(axis=0) == 1), fits.argmax(axis=0), NONE)
    return found


def _slips_from(rounding: Rounding, answers: Array, target: Bounds, wrong: Mask) -> list[Mask]:
    holds = rounding.holds
    # One digit matches by chance too often, unless the value is exact.
    enough_digits = (np.abs(answers) >= 10 / rounding.scale) & (width(target) <= np.abs(middle(target)) / 4)
    shifts = [holds(rounding.round(target * 10.0**places), answers) for places in (-3, -2, -1, 1, 2, 3, 4)]
    swapped = np.zeros_like(wrong)
    several = np.flatnonzero(wrong.sum(axis=0) > 1)
    values, places, open_rows = answers[:, several], target[..., several], wrong[:, several]
    for row in np.flatnonzero(open_rows.any(axis=1)):
        partners = open_rows & holds(places, values[row]) & holds(places[:, row], values)
        swapped[row, several] = partners.any(axis=0)
    return [holds(target, -answers), enough_digits & np.any(shifts, axis=0), swapped]
