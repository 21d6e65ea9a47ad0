"""Answers that take no work to write: 0, or a value that the step starts from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from annexam.calculation.floats import Array, Mask
from annexam.calculation.model import Calculation, Role, Step
from annexam.marking.dependencies import dependencies
from annexam.marking.precision import Precision

# Within this many units of the last place, a value is as good as 0, or as good as unchanged.
_NEAR = 5.001


def starting_values(calculation: Calculation, step: Step) -> Iterable[str]:
    """An update's old weight. For any other step, each given and answer that it is worked from."""
    return step.old if step.role is Role.UPDATE else dependencies(calculation).sources[step.name]


def is_idle(
    calculation: Calculation, table: Array, values: Mapping[str, Array], true: Array, precision: Precision
) -> Mask:
    """Which entries of a table, with a row for each asked step, are next to 0 or to a starting value in `values`.

    For a weight of 0.4 and four decimals, 0.4, 0.4001 and 0.0003 are idle, and 0.4164 is not. No decision is idle.
    """
    near = _near(true, precision)
    idle = is_next_to_zero(table, true, precision)
    for row, step in enumerate(calculation.asked_steps):
        for start in starting_values(calculation, step):
            idle[row] |= np.abs(table[row] - values[start]) <= near[row]
    return np.asarray(idle & ~dependencies(calculation).is_decision)


def is_next_to_zero(table: Array, true: Array, precision: Precision) -> Mask:
    return np.asarray(np.abs(table) <= _near(true, precision))


def _near(true: Array, precision: Precision) -> Array:
    return np.asarray(_NEAR * np.minimum(precision.unit(np.where(true, true, 1)), 1e-3) + np.zeros_like(true))
