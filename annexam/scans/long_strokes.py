"""Finds a stroke so long that it may cross out a whole problem. It can miss every box, or pass for a tick in one."""

from __future__ import annotations

import numpy as np

from annexam.scans.greyscale import Mask
from annexam.scans.unprinted import SCALE, UnprintedInk

CROSSED_OUT = "A long stroke crosses this problem, which may be withdrawn or redone. Look at the whole page."

# Pixels that such a stroke goes both down and across, on paper that was left white. No character is so large.
_LEAST_REACH = 12 * SCALE


def has_long_stroke(ink: UnprintedInk) -> bool:
    """Return whether an unbroken stroke slants far, either way. It may bend, and pass through print."""
    rows = np.flatnonzero(ink.inked.any(axis=1))
    if len(rows) < _LEAST_REACH:
        return False
    span = slice(rows[0], rows[-1] + 1)
    return _longest_slant(_with_mirror_image(ink.with_print[span]), _with_mirror_image(ink.inked[span])) >= _LEAST_REACH


def _with_mirror_image(mask: Mask) -> Mask:
    return np.hstack([mask, np.zeros_like(mask[:, :1]), mask[:, ::-1]])


def _longest_slant(passable: Mask, counted: Mask) -> int:
    """Return the most diagonal steps onto `counted` pixels of any path that goes down and right on `passable` ones."""
    # Each run of a row is raised above the one before it, so that a running maximum stays within its run.
    floors = np.cumsum(~passable, axis=1, dtype=np.int32) * (len(passable) + 1)
    steps = np.zeros(floors.shape, np.int32)
    for row in range(1, len(passable)):
        above, here = steps[row - 1], steps[row]
        here[1:] = np.maximum(above[1:], above[:-1] + counted[row, 1:]) * passable[row, 1:]
        here[:] = np.maximum.accumulate(here + floors[row]) - floors[row]
    return int(steps.max())
