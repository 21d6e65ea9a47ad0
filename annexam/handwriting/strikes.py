"""Finds a line through a number. Cell by cell it can hide, as the bar of a 4 or 7 or the slash of a 0."""

import numpy as np

from annexam.handwriting.cells import CELL_HEIGHT, CELL_WIDTH, MARGIN, Grey

# The rows of a strip that are clear of its printed lines.
_ROWS = slice(2 * MARGIN, CELL_HEIGHT)
# Grey levels: the palest pen, and the palest pencil.
_PEN, _PENCIL = 186, 230
# A stroke across so many cells is a strike. Digits that touch can make a shorter one, but not a straight one.
_ANY_STRIKE, _STRAIGHT_STRIKE = round(2.4 * CELL_WIDTH), round(1.5 * CELL_WIDTH)
_STEEPEST = 0.7
_NARROWEST_CHARACTER = 8  # pixels, which is wider than a printed line
# Pixels: those that a faint line may miss, and those along which there must be paper so far above and below it.
_MOST_MISSED, _LEAST_THIN, _BESIDE = 5, 12, 4


def is_struck_through(strip: Grey, is_suspected: bool = False) -> bool:
    """Return whether a stroke crosses more than two cells, or a straight line joins every character.

    Where the network suspects a crossing-out, ink of any shape across so many cells is enough.
    """
    rows = strip[_ROWS]
    darkest = rows.min(axis=0)
    long_runs = _runs(darkest <= _PEN, _ANY_STRIKE)
    if any(is_suspected or _longest_stroke(rows[:, run] <= _PEN) >= _ANY_STRIKE for run in long_runs):
        return True
    # A strike joins all the characters, which large writing seldom does.
    runs = _runs(darkest <= _PENCIL, _NARROWEST_CHARACTER)
    return len(runs) == 1 and (bool(long_runs) or _has_straight_line(rows[:, runs[0]] <= _PENCIL))


def _longest_stroke(inked: np.ndarray) -> int:
    """Return how many columns a stroke can be followed across, if it rises or falls by at most a row in each.

    Wide zeros leave no column clear either, but they meet where they are upright.
    """
    lengths, longest = np.zeros(len(inked) + 2, int), 0
    for column in inked.T:
        lengths[1:-1] = (np.maximum.reduce([lengths[:-2], lengths[1:-1], lengths[2:]]) + 1) * column
        longest = max(longest, int(lengths.max()))
    return longest


def _runs(inked: np.ndarray, shortest: int) -> list[slice]:
    """Return the stretches of inked columns that are at least so long."""
    clear = np.flatnonzero(~np.concatenate([[False], inked, [False]]))
    return [slice(clear[gap], clear[gap + 1] - 1) for gap in np.flatnonzero(np.diff(clear) > shortest)]


def _has_straight_line(inked: np.ndarray) -> bool:
    """Return whether some line of a strike's length is inked all the way, and has paper on both sides for part."""
    height, width = inked.shape
    if width < _STRAIGHT_STRIKE:
        return False
    padded = np.pad(inked, ((_BESIDE, _BESIDE), (0, 0)))
    is_thin = inked & ~padded[: -2 * _BESIDE] & ~padded[2 * _BESIDE :]
    starts, ends = np.divmod(np.arange(height * height), height)
    is_level_enough = np.abs(ends - starts) <= _STEEPEST * _STRAIGHT_STRIKE
    lines = np.rint(np.linspace(starts[is_level_enough], ends[is_level_enough], _STRAIGHT_STRIKE, axis=1)).astype(int)
    for left in range(0, width - _STRAIGHT_STRIKE + 1, 3):
        columns = left + np.arange(_STRAIGHT_STRIKE)
        unbroken = lines[(~inked[lines, columns]).sum(axis=1) <= _MOST_MISSED]
        if (is_thin[unbroken, columns].sum(axis=1) >= _LEAST_THIN).any():
            return True
    return False
