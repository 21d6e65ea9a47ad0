"""Follow-through: each step worked again from the student's own earlier answers."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import msgspec
import numpy as np

from annexam.calculation.expr import Expr
from annexam.calculation.floats import TIE, Array, Columns, Mask, ends_within, take
from annexam.calculation.model import Calculation, Step
from annexam.marking.bounds import Bounds, Rounding, point, width
from annexam.marking.shapes import decisions, starting_points
from annexam.marking.verdicts import NONE, Answers, Codes, Refusal


class OwnWork(msgspec.Struct, frozen=True):
    """Students' work, step by step.

    `expected` is where the right rule leads from their earlier answers. `carried` is the value that they then took on.
    """

    calculation: Calculation
    rounding: Rounding
    written: Columns
    expected: dict[str, Bounds]
    carried: dict[str, Bounds]

    def of(self, students: Mask, decimals: int) -> OwnWork:
        rounding = Rounding(decimals, int(students.sum()))
        tables = (take(table, students) for table in (self.written, self.expected, self.carried))
        return OwnWork(self.calculation, rounding, *tables)

    def reworked(self, rules: Mapping[str, Expr]) -> dict[str, Bounds]:
        """Where these rules lead, at each asked step on which they act directly or through steps not written down."""
        rounding = self.rounding.branch()
        values, changed, reached = dict(self.carried), set[str](), {}
        for name, step in self.calculation.steps.items():
            if name not in rules and changed.isdisjoint(step.inputs):
                continue
            result = rounding.evaluate(rules.get(name, step.formula), values)
            if name in self.written:
                reached[name] = result
                blank = np.isnan(self.written[name])
                if not blank.any():
                    continue
                result = np.where(blank, result, values[name])
            values[name] = result
            changed.add(name)
        return reached


class _Trail(msgspec.Struct, frozen=True):
    """What a value passes on to the steps that use it, for each student."""

    # It is not the key's value.
    astray: Mask
    # It is wrong, and outside the step's range.
    impossible: Mask
    # It is wrong, and 0.
    zero: Mask
    # It is a wrong decision, such as an output that was made to equal its target.
    misjudged: Mask
    # It is, or follows from, a wrong round number where the true value does not end.
    guessed: Mask

    def joined(self, other: _Trail) -> _Trail:
        return _Trail(*map(np.logical_or, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))


def follow(
    calculation: Calculation, rounding: Rounding, key: dict[str, Bounds], answers: Answers
) -> tuple[OwnWork, Mask, Codes]:
    """The students' own work; and for each asked step, who is off the key's path, and why that earns nothing."""
    row_of = {name: row for row, name in enumerate(calculation.asked)}
    work = OwnWork(calculation, rounding, dict(zip(row_of, answers.values, strict=True)), {}, dict(key))
    picks = decisions(calculation)
    clean = _Trail(*[np.zeros(rounding.rows, dtype=bool)] * 5)
    trails: dict[str, _Trail] = {}
    moved, impossible, trivial, by_chance, worked, guess, from_guess = np.zeros((7, *answers.values.shape), dtype=bool)
    for name, step in calculation.steps.items():
        inherited = [trails[used] for used in step.inputs if used in trails and not step.free]
        trails[name] = trail = reduce(_Trail.joined, inherited) if inherited else clean
        expected = key[name]
        if trail.astray.any():
            expected = np.where(trail.astray, rounding.evaluate(step.formula, work.carried), expected)
        work.carried[name] = work.expected[name] = expected
        if name not in row_of or step.free:
            continue

        row, answer, exact = row_of[name], work.written[name], width(key[name]) < TIE
        blank, follows, right = np.isnan(answer), rounding.holds(expected, answer), rounding.holds(key[name], answer)
        idle = is_idle(step, work) & (name not in picks)
        moved[row], impossible[row], worked[row] = trail.astray, trail.impossible, (follows | right) & ~idle
        trivial[row] = (idle & ~_is_idle_in_key(step, key)) | (trail.zero & ~exact)
        guess[row] = ~follows & ~right & ~exact & ends_within(answer, 1) & (rounding.decimals > 1)
        from_guess[row] = trail.guessed
        by_chance[row] = exact & ~trail.zero & ~trail.misjudged

        own = np.where(follows, expected, np.where(right, key[name], _as_written(answer, exact, rounding)))
        work.carried[name] = np.where(blank, expected, point(answer) if step.whole else own)
        outside = (answer <= step.possible[0]) | (answer >= step.possible[1])
        outside |= step.whole & (answer != np.rint(answer))
        trails[name] = _Trail(
            np.where(blank | follows, trail.astray, ~right),
            # An edge of the range that the right rule leads to, such as a loss of 0.0000, is not the student's doing.
            np.where(blank, trail.impossible, ~right & outside & (~follows | trail.impossible)),
            np.where(blank, trail.zero, ~right & (answer == 0) & (not step.whole)),
            np.where(blank, trail.misjudged, ~right & ~follows & (name in picks)),
            np.where(blank | follows, trail.guessed, guess[row]),
        )

    # With short decimals, a slip often cancels a term or takes the branch with no update. That is no trick, provided
    # that the student shows the rule on another step of the same sort.
    groups = np.array([calculation.steps[name].group for name in row_of])
    for group in set(groups):
        trivial[groups == group] &= ~(by_chance[groups == group] & worked[groups == group].any(axis=0))
    # One round number may be a slip. Several were chosen to spare the work.
    made_up = from_guess & (guess.sum(axis=0) > 1)
    refusal = np.select([impossible, trivial, made_up], [Refusal.IMPOSSIBLE, Refusal.TRIVIAL, Refusal.MADE_UP], NONE)
    return work, moved, refusal.astype(np.int16)


def _as_written(answer: Array, exact: Mask, rounding: Rounding) -> Bounds:
    """A student may carry more decimals than they write, unless the step is one that comes out exactly."""
    ends_early = exact & ends_within(answer, rounding.decimals - 1)
    return np.asarray(point(answer) + np.where(ends_early, 0, 1 / rounding.scale))


def is_idle(step: Step, work: OwnWork) -> Mask:
    """Whether the answer takes no work: it is 0, or the value that the step should have added to."""
    answer = work.written[step.name]
    idle = np.abs(answer) < 0.5 / work.rounding.scale
    for start in starting_points(step.formula):
        idle |= work.rounding.holds(work.carried[start], answer)
    return np.asarray(idle)


def _is_idle_in_key(step: Step, key: dict[str, Bounds]) -> Mask:
    """Whether the true answer is just as idle, as the weight on an input of 0 is."""
    same = [np.abs(key[step.name] - key[start]).max(axis=0) < TIE for start in starting_points(step.formula)]
    return np.asarray(np.any([np.abs(key[step.name]).max(axis=0) < TIE, *same], axis=0))
