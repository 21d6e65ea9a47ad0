"""Naming the mistake behind a wrong answer. A wrong name is worse than none, so each is weighed against the rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from annexam.calculation.floats import TIE, Array, Mask
from annexam.calculation.model import Mistake
from annexam.marking.bounds import Bounds, middle, stacked, width
from annexam.marking.dependencies import dependencies
from annexam.marking.edits import edits_of
from annexam.marking.explain import explaining_edits
from annexam.marking.follow import OwnWork
from annexam.marking.misread import has_misread_a_given
from annexam.marking.precision import grain_of
from annexam.marking.slips import named_slip
from annexam.marking.verdicts import DECIMAL_POINT, MISREAD, NONE, SLIPS, Codes, nameable

# How many of its own widths a wrong rule's value must lie from the right one before one match can outweigh steps on
# which the student used the right rule. Nearer than that, ordinary slips land on it too often.
_TELLING_DISTANCE = 25
# A wrong answer that a rule should have predicted, and did not, is strong evidence against it.
_UNEXPLAINED_WEIGHT = 3
_UNMATCHED = -10_000


class Diagnosis(NamedTuple):
    """Tables as in Marks."""

    mistake: Codes
    suspects: Codes
    edits: Codes


class _Case(NamedTuple):
    """The tables against which each listed mistake is weighed. `credible` errors can count in a mistake's favour."""

    answers: Array
    expected: Bounds
    follows: Mask
    errors: Mask
    credible: Mask

    def at(self, rows: list[int]) -> _Case:
        return _Case(
            self.answers[rows], self.expected[:, rows], self.follows[rows], self.errors[rows], self.credible[rows]
        )


def diagnose(work: OwnWork, key: Bounds, errors: Mask, idle: Mask, has_evidence: Mask) -> Diagnosis:
    """The cause of each error: a listed mistake, a misread given, a slip of the pen, or an edit of its formula.

    `key` is the asked steps' bounds, stacked. `has_evidence` are students with some work that is clearly their own.
    """
    calculation = work.calculation
    answers, expected = np.array(list(work.written.values())), stacked(calculation, work.expected)
    follows = work.rounding.holds(expected, answers)
    # A 0 or a copied value fits many wrong rules, so it counts only from someone who shows other work.
    credible = errors & ((follows & (answers != 0)) | (errors & ~idle)).any(axis=0)
    credible &= has_evidence | (width(key) < TIE) | ~(idle & (np.abs(answers) < 10.0 ** (1 - work.precision.decimals)))
    best, sure, likely, suspects = _listed(work, _Case(answers, expected, follows, errors, credible))

    # Among 0s, 1s and -1s, every wrong answer looks like a slip.
    open_errors = errors & ~sure & ~dependencies(calculation).is_decision
    slip = named_slip(work.rounding, answers, (expected, key), open_errors & (answers != 0))
    mistake = np.select([sure, slip != NONE, likely], [best, slip + len(calculation.mistakes), best], NONE)

    misread = errors & has_misread_a_given(work, errors & ~sure.any(axis=0))
    mistake[misread] = nameable(calculation).index(MISREAD)
    open_errors &= ~misread

    # A factor of 0.1 left out moves the decimal point too, and says more.
    unexplained = open_errors & ((mistake == NONE) | (slip == SLIPS.index(DECIMAL_POINT)))
    telling = unexplained & (~idle | has_evidence)
    edits, is_named = explaining_edits(work, telling, has_evidence)
    edits[:, ~is_named & (mistake != NONE)] = NONE
    _name_edits(work, mistake, edits[0], is_named)
    return Diagnosis(mistake.astype(np.int16), np.where(mistake == NONE, suspects, NONE).astype(np.int16), edits)


def _name_edits(work: OwnWork, mistake: Codes, edit: Codes, is_named: Mask) -> None:
    """Put each named edit into `mistake`. One that is also a listed mistake takes that name, for its better advice."""
    position = {each: at for at, each in enumerate(nameable(work.calculation))}
    for row in np.flatnonzero(is_named.any(axis=1)):
        edits = edits_of(work.calculation, work.calculation.asked[row])
        names = np.array([position[each.listed or each.kind] for each in edits])
        mistake[row, is_named[row]] = names[edit[row, is_named[row]]]


def _listed(work: OwnWork, case: _Case) -> tuple[Codes, Mask, Mask, Codes]:
    """The listed mistake that fits each error best, whether it is sure or only likely, and up to two suspects."""
    mistakes = work.calculation.mistakes
    # The last two planes never match, so that there is always a best and a second best.
    score = np.full((len(mistakes) + 2, *case.answers.shape), _UNMATCHED, dtype=np.int16)
    supported, telling = np.zeros((2, *score.shape), dtype=bool)
    for index, mistake in enumerate(mistakes):
        rows, predicted = predictions(work, mistake)
        if rows:
            score[index, rows], supported[index, rows], telling[index, rows] = _weigh(work, case.at(rows), predicted)
    order = np.argsort(-score, axis=0, kind="stable")[:2]
    best, second = np.take_along_axis(score, order, axis=0)
    sure, likely = (np.take_along_axis(table, order[:1], axis=0)[0] & (best > second) for table in (supported, telling))
    suspects = np.where((best > _UNMATCHED) & (np.array([best, second]) == best), order, NONE)
    return order[0].astype(np.int16), sure, likely, suspects.astype(np.int16)


def predictions(work: OwnWork, mistake: Mistake) -> tuple[list[int], Bounds]:
    """The asked steps at which a mistake shows, and what it gives there from each student's own earlier answers."""
    calculation = work.calculation
    reached = work.reworked({name: s.wrong[mistake] for name, s in calculation.steps.items() if mistake in s.wrong})
    rows = [dependencies(calculation).row_of[name] for name in reached]
    return rows, np.stack(list(reached.values()), axis=1) if rows else np.empty(0)


def _weigh(work: OwnWork, case: _Case, predicted: Bounds) -> tuple[Array, Mask, Mask]:
    """A mistake's score at each error that it gives, whether that is above 0, and whether one match is enough.

    A rate left out of nine updates scores 9. Left out of one, with the other eight right, it scores 1 - 8.
    """
    fits = work.rounding.holds(predicted, case.answers)
    matches = fits & case.errors & ~case.follows
    contradicted = (case.follows & ~fits).sum(axis=0)
    unexplained = (case.errors & ~fits).sum(axis=0)
    balance = (matches & case.credible).sum(axis=0) - contradicted - _UNEXPLAINED_WEIGHT * unexplained
    plausible = matches & (matches.sum(axis=0) >= unexplained)
    telling = matches & case.credible & (unexplained == 0)
    if telling.any():
        telling &= _is_far_from_right(work, case, predicted)
    return np.where(plausible, balance, _UNMATCHED), matches & (balance > 0), telling


def _is_far_from_right(work: OwnWork, case: _Case, predicted: Bounds) -> Mask:
    """Whether neither a small slip nor one miscopied digit would land there: 0.0483 for 0.0118, but not 0.0123."""
    gap, blur = np.abs(case.answers - middle(case.expected)), width(case.expected)
    place = 10 ** np.floor(np.log10(gap + blur + TIE))
    one_digit = np.abs(gap - place * np.rint(gap / place)) <= blur + TIE
    grain = np.maximum(width(predicted), grain_of(case.answers, work.precision.decimals))
    return np.asarray((gap >= _TELLING_DISTANCE * grain) & ~one_digit)
