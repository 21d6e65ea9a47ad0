"""Slips of the pen: wrong answers that are a small step from the right one."""

from __future__ import annotations

import numpy as np

from annexam.calculation.floats import Array, Mask
from annexam.marking.bounds import Bounds, Rounding, middle, width
from annexam.marking.verdicts import NONE, Codes

_MOST_DIGITS = 12
# In units of the last place.
_NOISE = 1e-4


def digit_slips(answers: Array, target: Bounds, unit: Array | float) -> Mask:
    """Three tables: one digit is wrong, two are exchanged, or a carry is lost or gained.

    For 0.9527, those are 0.9727, 0.9572 and 1.0527. `unit` is one in the last place.
    """
    size = np.abs(answers) / unit + _NOISE
    low, high = np.where(answers < 0, [-target[1], target[0]], [-target[0], target[1]]) / unit
    high = high + 2 * _NOISE
    largest = np.nanmax(np.fmax(size, high), initial=1)
    found = np.zeros((3, *answers.shape), dtype=bool)
    for power in range(int(min(np.log10(largest), _MOST_DIGITS)) + 1):
        place = 10.0**power
        digit, next_digit = size // place % 10, size // (10 * place) % 10
        others = size - digit * place
        mended = others + np.clip(np.ceil((low - others) / place), 0, 9) * place
        exchanged = size + 9 * (digit - next_digit) * place
        for sort, candidate in ((0, mended), (1, exchanged), (2, size + place), (2, size - place)):
            found[sort] |= (candidate >= low) & (candidate <= high)
    return found


def is_near_slip(answers: Array, target: Bounds, rounding: Rounding, unit: Array | float) -> Mask:
    """One digit, a transposition or the sign. For 0.5227 that is 0.5727, 0.5272 or -0.5227, but not 0.6203."""
    return np.asarray(digit_slips(answers, target, unit).any(axis=0) | rounding.holds(target, -answers))


def named_slip(rounding: Rounding, answers: Array, targets: tuple[Bounds, ...], errors: Mask) -> Codes:
    """The position in SLIPS of the one slip that fits each error, if only one does.

    For 0.5227, -0.5227 is a flipped sign and 0.0523 a moved decimal point.
    """
    found = np.full(answers.shape, NONE, dtype=np.int16)
    students = np.flatnonzero(errors.any(axis=0))
    answers, errors = answers[:, students], errors[:, students]
    fits = np.zeros((3, *errors.shape), dtype=bool)
    for target in (each[..., students] for each in targets):
        fits[0] |= rounding.holds(target, -answers)
        fits[1, errors] |= _has_moved_point(rounding, answers[errors], target[:, errors])
        fits[2] |= _is_in_anothers_place(rounding, answers, target, errors)
    found[:, students] = np.where(errors & (fits.sum(axis=0) == 1), fits.argmax(axis=0), NONE)
    return found


def _has_moved_point(rounding: Rounding, answers: Array, target: Bounds) -> Mask:
    # One digit matches by chance too often, unless the value is exact.
    enough_digits = (np.abs(answers) >= 10 / rounding.scale) & (width(target) <= np.abs(middle(target)) / 4)
    shifts = [rounding.holds(rounding.round(target * 10.0**places), answers) for places in (-3, -2, -1, 1, 2, 3, 4)]
    return np.asarray(enough_digits & np.any(shifts, axis=0))


def _is_in_anothers_place(rounding: Rounding, answers: Array, target: Bounds, errors: Mask) -> Mask:
    swapped = np.zeros_like(errors)
    several = np.flatnonzero(errors.sum(axis=0) > 1)
    values, places, open_rows = answers[:, several], target[..., several], errors[:, several]
    for row in np.flatnonzero(open_rows.any(axis=1)):
        partners = open_rows & rounding.holds(places, values[row]) & rounding.holds(places[:, row], values)
        swapped[row, several] = partners.any(axis=0)
    return swapped
