"""Cells that the network reads as a plain digit, though they hold more: a squeezed minus sign, or a second digit."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from annexam.handwriting.reading import SUSPECTED
from annexam.scans.greyscale import Grey, Mask, grown
from annexam.scans.registration import SCALE

SQUEEZED_SIGN = "There may be a minus sign in the first digit's cell."
OVERWRITTEN = "One digit has far more ink than the others, so it may be written over another."
CROSSED_ZERO = "A stroke runs through this 0, so a 1 may be written over it."

# In pixels: the thickest and the shortest that a minus sign is, and how much higher one end may be.
_THICKEST_SIGN, _SHORTEST_SIGN, _SIGN_TILT = SCALE, SCALE // 2, 2
# The rounded or pointed side of a digit is level for a few pixels too.
_SHORTEST_JOINED_SIGN = 5
# The shares of the digit's height between which a sign lies.
_HIGHEST_SIGN, _LOWEST_SIGN = 0.25, 0.75
# These may have a level stroke of their own on the left, so only one that stands apart is a sign.
_BARRED = "1479"
_FEWEST_TO_COMPARE = 4
# The share of a 0's rows that may cross a third stroke, where its ends overlap.
_MOST_OVERLAP = 0.1


class _Heaviness(NamedTuple):
    """Strokes of `ratio` times the page's usual weight, and at least `deviations` standard deviations from it."""

    ratio: float
    deviations: float

    def is_exceeded(self, log_ratio: float, deviation: float) -> bool:
        return log_ratio > max(math.log(self.ratio), self.deviations * deviation)


_HEAVY, _VERY_HEAVY = _Heaviness(1.3, 3), _Heaviness(1.5, 5)
# The standard deviation of a normal distribution, in median absolute deviations.
_NORMAL_DEVIATION = 1.48


class Digit(NamedTuple):
    """A cell that is read as a digit: the darkness inside it, and the network's probability that it is unreadable."""

    darkness: Grey
    unreadable: float


def has_squeezed_sign(dark: Grey, digit: str) -> bool:
    """Return whether the ink inside a digit's cell starts with a short level stroke at half the digit's height."""
    inked = dark > 0.5 * dark.max()
    if not inked.any():
        return False
    top, bottom = np.flatnonzero(inked.any(axis=1))[[0, -1]]
    inked = inked[top : bottom + 1]
    # A wide digit may overhang its sign.
    waist = inked.copy()
    waist[: len(inked) // 5] = waist[len(inked) - len(inked) // 5 :] = False
    start = int(waist.any(axis=0).argmax())
    # The cell's left line may hide all but the end of a sign.
    is_at_line = start == 0
    length = _level_length(waist[:, start:])
    if not length or (not is_at_line and inked[:, :start].any()):
        return False
    stroke = waist & (np.arange(waist.shape[1]) < start + length)
    if _stands_apart(stroke, inked):
        return is_at_line or length >= _SHORTEST_SIGN
    length = _level_length(inked[:, start:])
    if is_at_line:
        return digit != "4" and length >= _SHORTEST_SIGN - 1 and not _widens(inked[:, : min(length, 3)])
    return digit not in _BARRED and length >= _SHORTEST_JOINED_SIGN


def _widens(inked: Mask) -> bool:
    """Return whether ink spreads from its first column to its last, as it does from the side of a digit."""
    return bool(np.count_nonzero(inked.any(axis=1)) > np.count_nonzero(inked[:, 0]) + 1)


def _stands_apart(stroke: Mask, inked: Mask) -> bool:
    """Return whether the ink that a stroke runs on into is still as flat as a sign."""
    for _ in range(2 * _THICKEST_SIGN):
        stroke = grown(stroke, 1) & inked
    return bool(np.count_nonzero(stroke.any(axis=1)) <= _THICKEST_SIGN + _SIGN_TILT)


def _level_length(inked: Mask) -> int:
    """Return how many of the first columns hold only a level stroke at about half height."""
    tops, bottoms = inked.argmax(axis=0), len(inked) - inked[::-1].argmax(axis=0)
    middles = (tops + bottoms) / 2
    is_level = (bottoms - tops <= _THICKEST_SIGN) & (np.abs(middles - middles[0]) <= _SIGN_TILT)
    length = int(is_level.argmin())
    return length if _HIGHEST_SIGN < middles[0] / len(inked) < _LOWEST_SIGN else 0


def has_stroke_inside(dark: Grey) -> bool:
    """Return whether a stroke runs between the two sides of a 0. The network takes it for a slash."""
    inked = dark > 0.5 * dark.max()
    strokes_met = np.diff(inked, axis=1, prepend=False, append=False).sum(axis=1) // 2
    return bool(np.count_nonzero(strokes_met > 2) > _MOST_OVERLAP * np.count_nonzero(strokes_met))


def overwritten(boxes: Mapping[str, Sequence[Digit]]) -> set[str]:
    """Return the names of a page's boxes in which one digit may be written over another.

    People press harder on some digits, so a heavy one counts only if the network suspects it too, or it is very heavy.
    """
    digits = [(name, digit) for name, cells in boxes.items() for digit in cells]
    if len(digits) < _FEWEST_TO_COMPARE:
        return set()
    log_weights = np.log([_weight(digit.darkness) for _, digit in digits])
    log_ratios = log_weights - np.median(log_weights)
    deviation = _NORMAL_DEVIATION * float(np.median(np.abs(log_ratios)))
    names = set()
    for (name, digit), log_ratio in zip(digits, log_ratios.tolist(), strict=True):
        limit = _HEAVY if digit.unreadable > SUSPECTED else _VERY_HEAVY
        if limit.is_exceeded(log_ratio, deviation):
            names.add(name)
    return names


def _weight(dark: Grey) -> float:
    """Return the ink for each length of the strokes' edges, which is much the same for every digit of one pen."""
    levels, darkest = dark.astype(np.float32), max(1, int(dark.max()))
    edges = np.hypot(levels[2:, 1:-1] - levels[:-2, 1:-1], levels[1:-1, 2:] - levels[1:-1, :-2]).sum() / (2 * darkest)
    return float((1 + levels[levels > 0.3 * darkest].sum()) / (1 + edges))
