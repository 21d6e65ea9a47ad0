"""Open questions, which are marked by what the answer does."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from annexam.calculation.exact import Exact
from annexam.calculation.expr import as_fraction
from annexam.calculation.floats import Columns, Floats, row_count
from annexam.calculation.model import Calculation
from annexam.marking.verdicts import NONE, Answers, Codes


def with_choices(calculation: Calculation, givens: Columns, answers: Answers) -> Columns:
    """The givens and the students' free choices, with 0 for any that are missing."""
    written = zip(calculation.asked, answers.values, strict=True)
    return {**givens, **{name: np.nan_to_num(row) for name, row in written if calculation.steps[name].free}}


def first_failed_goal(calculation: Calculation, chosen: Columns) -> Codes:
    floats = Floats(row_count(chosen))
    values = floats.solve(calculation, chosen)
    met = np.array([floats.evaluate(goal.holds, values) > 0 for goal in calculation.goals])
    for student in np.flatnonzero(floats.close_calls):
        exact = Exact()
        try:
            own = exact.solve(calculation, {name: _as_meant(column[student]) for name, column in chosen.items()})
            met[:, student] = [exact.evaluate(goal.holds, own) > 0 for goal in calculation.goals]
        except ArithmeticError:
            met[:, student] = False
    return np.where(met.all(axis=0), NONE, met.argmin(axis=0)).astype(np.int16)


def _as_meant(value: float) -> Fraction:
    """A typed 1/3 is a third again, so that three of them reach a threshold of 1."""
    simple = Fraction(value).limit_denominator(10_000)
    return simple if float(simple) == value else as_fraction(value)
