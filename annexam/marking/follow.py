"""Follow-through: each step worked again from the student's own earlier answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from annexam.calculation.expr import Expr
from annexam.calculation.floats import TIE, Array, Columns, Mask, take
from annexam.calculation.model import Calculation, Step
from annexam.marking.bounds import Bounds, Rounding, point, width
from annexam.marking.shapes import starting_points
from annexam.marking.verdicts import Answers, Codes, Refusal


@dataclass(frozen=True)
class OwnWork:
    """Students' work, step by step.

    `expected` is where the right rule leads from their earlier answers. `carried` is the value that they then took on.
    """

    calculation: Calculation
    rounding: Rounding
    written: Columns
    expected: dict[str, Bounds]
    carried: dict[str, Bounds]

    def of(self, students: Mask, decimals: int | None = None) -> OwnWork:
        rounding = Rounding(decimals or self.rounding.decimals, int(students.sum()))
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


def follow(
    calculation: Calculation, rounding: Rounding, key: dict[str, Bounds], answers: Answers
) -> tuple[OwnWork, dict[str, Mask], dict[str, Codes]]:
    """The students' own work; where it has left the key's path; and where that path earns nothing, and why."""
    written = dict(zip(calculation.asked, answers.values, strict=True))
    work = OwnWork(calculation, rounding, written, {}, dict(key))
    nobody = np.zeros(rounding.rows, dtype=bool)
    astray: dict[str, Mask] = {}
    impossible: dict[str, Mask] = {}
    zero: dict[str, Mask] = {}
    moved, refusals = {}, {}
    for name, step in calculation.steps.items():
        for flags in (astray, impossible, zero):
            flags[name] = reduce(np.logical_or, [flags[used] for used in step.inputs if used in flags], nobody)
        expected = key[name]
        if step.free:
            astray[name] = nobody
        if astray[name].any():
            expected = np.where(astray[name], rounding.evaluate(step.formula, work.carried), expected)
        work.carried[name] = work.expected[name] = expected
        if name not in written or step.free:
            moved[name] = astray[name]
            continue

        answer, exact = written[name], width(key[name]) < TIE
        blank = np.isnan(answer)
        trivial = _trivial(step, work, key, exact) | (zero[name] & ~exact)
        refusals[name] = np.where(impossible[name], Refusal.IMPOSSIBLE, np.where(trivial, Refusal.TRIVIAL, -1))
        moved[name] = astray[name]

        follows = blank | rounding.holds(expected, answer)
        right = rounding.holds(key[name], answer)
        own = np.where(follows, expected, np.where(right, key[name], _as_written(answer, exact, rounding)))
        work.carried[name] = np.where(blank, expected, point(answer)) if step.whole else own
        astray[name] = np.where(follows, astray[name], ~right)
        low, high = step.possible
        # An edge of the range that the right rule leads to, such as a loss of 0.0000, is not the student's doing.
        outside = ((answer <= low) | (answer >= high)) & (~follows | impossible[name])
        if step.whole:
            outside |= (answer != np.rint(answer)) & ~blank
        impossible[name] = np.where(blank, impossible[name], ~right & outside)
        zero[name] = np.where(blank, zero[name], ~right & (answer == 0) & (not step.whole))
    return work, moved, refusals


def _as_written(answer: Array, exact: Mask, rounding: Rounding) -> Bounds:
    """A student may carry more decimals than they write, unless the step is one that comes out exactly."""
    shorter = answer * rounding.scale / 10
    ends_early = exact & (np.abs(shorter - np.rint(shorter)) < 1e-7)
    return np.asarray(point(answer) + np.where(ends_early, 0, 1 / rounding.scale))


def _trivial(step: Step, work: OwnWork, key: dict[str, Bounds], exact: Mask) -> Mask:
    """Whether the answer is 0 or an operand copied out, where the true answer is not."""
    answer, holds = work.written[step.name], work.rounding.holds
    starts = starting_points(step.formula)
    # Short decimals cancel by chance, so for an exact sum 0 is a value like any other.
    trivial = (np.abs(answer) < 0.5 / work.rounding.scale) & ~(exact & bool(starts)) & (not step.whole)
    for start in starts:
        unchanged = np.abs(key[step.name] - key[start]).max(axis=0) < TIE
        trivial |= holds(work.carried[start], answer) & ~unchanged
    return np.asarray(trivial)
