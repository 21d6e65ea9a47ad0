"""Finds a line through a number. Cell by cell it can hide, as the bar of a 4 or 7 or the slash of a 0."""

import numpy as np

from annexam.handwriting.cells import CELL_HEIGHT, CELL_WIDTH, MARGIN, Grey

# The rows of a strip that are clear of its printed lines.
_ROWS = slice(2 * MARGIN, CELL_HEIGHT)
# Grey levels: the palest pen, and the palest pencil.
_PEN, _PENCIL = 186, 230
# Ink that runs unbroken across so many cells is a strike. Digits that touch can do so for less, but not straight.
_ANY_STRIKE, _STRAIGHT_STRIKE = round(2.4 * CELL_WIDTH), round(1.5 * CELL_WIDTH)
_STEEPEST = 0.7
_NARROWEST_CHARACTER = 8  # pixels, which is wider than a printed line
# Pixels: those that a faint line may miss, and those along which there must be paper so far above and below it.
_MOST_MISSED, _LEAST_THIN, _BESIDE = 5, 12, 4


def is_struck_through(strip: Grey) -> bool:
    """Return whether ink runs unbroken across more than two cells, or in a straight line that joins every character."""
    rows = strip[_ROWS]
    darkest = rows.min(axis=0)
    if any(_runs(darkest <= _PEN, _ANY_STRIKE)):
        return True
    # A strike joins all the characters, which large writing seldom does.
    runs = _runs(darkest <= _PENCIL, _NARROWEST_CHARACTER)
    return len(runs) == 1 and _has_straight_line(rows[:, runs[0]] <= _PENCIL)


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
