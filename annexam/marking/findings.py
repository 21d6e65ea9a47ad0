"""How each answer stands to the key and to the student's own earlier work, before any mark is given."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec
import numpy as np

from annexam.calculation.floats import TIE, Array, Columns, Mask, ends_within
from annexam.marking.bounds import Bounds, middle, point, rounded, stacked, width
from annexam.marking.dependencies import dependencies
from annexam.marking.follow import OwnWork
from annexam.marking.idle import is_idle, is_next_to_zero
from annexam.marking.precision import Precision
from annexam.marking.tolerance import Tolerance
from annexam.marking.verdicts import Answers


class Findings(msgspec.Struct, frozen=True):
    """Tables with a row for each asked step and a column for each student.

    Every answer is one of `blank` (or unreadable), `right`, `inherited` (it follows from an error) and `error`.
    """

    values: Array
    blank: Mask
    unreadable: Mask
    right: Mask
    inherited: Mask
    error: Mask
    # It is within the sheet's tolerance of the key.
    correct: Mask
    # It is right, but an error before it leads to the same value.
    right_by_luck: Mask
    # It is right or inherited only because it was worked or written to fewer decimals.
    shortened: Mask
    # It is shortened to one decimal where three or more were asked, which fits a tenth of all values.
    rough: Mask
    # It would be shortened, but it is also 0 or an old weight, with nothing to show that it was worked out.
    too_coarse: Mask
    # The values that would have been accepted in its place.
    accepted: Bounds
    # It is next to 0 or to a value that the step starts from, and whether the key is too.
    idle: Mask
    idle_in_key: Mask
    # It is idle by being next to 0 or to an old weight, and not just equal to some input.
    unchanged: Mask
    # The step comes out in exact decimals.
    exact: Mask


def accepted(derived: dict[str, Bounds], centres: Columns, tolerances: Mapping[str, Tolerance]) -> dict[str, Bounds]:
    """The derived bounds, but an instructor's tolerance around `centres` at the steps that have one."""
    fixed = {
        name: point(centres[name]) + np.maximum(tolerance.absolute, tolerance.relative * np.abs(centres[name]))
        for name, tolerance in tolerances.items()
    }
    return {**derived, **fixed}


def examine(
    work: OwnWork,
    true: Columns,
    key: Bounds,
    answers: Answers,
    noise: Array,
    asked: Precision,
    tolerances: Mapping[str, Tolerance],
) -> Findings:
    """`true` has every given and step, and `key` is the stacked bounds within which an answer is correct."""
    calculation, holds, values = work.calculation, work.rounding.holds, answers.values
    order = dependencies(calculation)
    centres = {name: middle(work.expected[name]) for name in tolerances}
    own = stacked(calculation, accepted(work.expected, centres, tolerances))
    blank = np.isnan(values)
    correct = holds(key + noise, values) | (order.column(lambda step: step.free) & ~blank)
    # A count between two whole numbers follows only where the student's own error led there.
    fractional = order.is_whole & (values != np.rint(values)) & (own == np.rint(own)).all(axis=0)
    follows = holds(own + noise, values) & ~fractional

    true_table = np.array([true[name] for name in calculation.asked])
    carried = {name: middle(bounds) for name, bounds in work.carried.items()}
    idle = is_idle(calculation, values, carried, true_table, asked)

    is_coarse = work.precision.decimals < asked.decimals
    # An idle answer says nothing of its own precision: 0.6 may be an old weight, copied as the sheet prints it.
    typed = np.clip(answers.decimals, np.where(idle, 2, 0), work.precision.places(values))
    short = ~blank & ~correct & ~follows & ~order.is_whole & (is_coarse | (typed < work.precision.places(values)))
    # One digit with no decimals is no rounding worth a mark.
    short &= (typed > 0) | (np.abs(values) >= 10)
    near_key, near_own = (
        rounded(bounds, np.power(10.0, typed, dtype=float)) if short.any() else bounds for bounds in (key, own)
    )
    rounds_key = short & holds(near_key, values)
    rounded_off = rounds_key | (short & holds(near_own, values))
    unchanged = idle & (order.is_update | is_next_to_zero(values, true_table, asked))
    idle_in_key = is_idle(calculation, true_table, true, true_table, asked)
    too_coarse = rounded_off & unchanged & ~idle_in_key & (order.in_group(rounded_off & ~idle) == 0) & (not is_coarse)
    rounded_off &= ~too_coarse

    fits = correct | follows | rounded_off
    error = ~blank & ~fits
    after_error = order.upstream(error) > 0
    inherited = fits & ~correct & ~rounds_key & after_error
    drifted = follows & ~correct & (~inherited | (width(own) > TIE)) & is_coarse
    return Findings(
        values=values,
        blank=blank,
        unreadable=answers.unreadable,
        right=fits & ~inherited,
        inherited=inherited,
        error=error,
        correct=correct,
        right_by_luck=(correct | rounds_key) & after_error & (follows | holds(near_own, values)),
        shortened=rounded_off | drifted,
        rough=rounded_off & ends_within(values, 1) & (asked.decimals > 2),
        too_coarse=too_coarse,
        accepted=np.where(correct & (not is_coarse), key, np.where(rounded_off, near_own, own)),
        idle=idle,
        idle_in_key=idle_in_key,
        unchanged=unchanged,
        exact=width(key) < TIE,
    )
