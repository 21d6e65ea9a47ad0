"""Read a row of squares to cross."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from annexam.course.exams.paper_layout import Rectangle
from annexam.scans.box_ink import A_DIGIT, A_MARK, BoxInk
from annexam.scans.geometry import around
from annexam.scans.registration import CLEAR, SCALE

# The least and the most of a square's inside that a tick covers, and the least that filling it in does.
_LEAST_TICK, _MOST_TICK, _LEAST_FILLED = 0.08, 0.62, 0.85
# In millimetres.
_SHORTEST_TICK = 2.0
# A mark's arms are found where they pass a ring of this radius in millimetres.
_RING, _DIRECTIONS = 1.5, np.arange(0, 360, 5)
# The share of a mark's darkness below which the paper is clear, and the degrees within which an arm is level.
_CLEAR_OF_INK, _LEVEL = 0.2, 22
# Grey levels. A fainter cross may have been rubbed out, and so may one with under this share of another's darkness.
_FIRM, _GHOST = 90, 0.5


class Ticks(NamedTuple):
    """The choices that are ticked, as they would be typed, and why a person must check them, if one must.

    Only a row that `is_plain` may lose its mark unseen. It takes one answer, and has one firm cross.
    """

    text: str
    doubt: str = ""
    is_plain: bool = False


def read_ticks(ink: BoxInk) -> Ticks:
    """Read a box of ticks. A square that is filled in counts only if none is ticked."""
    box = ink.box
    covers = {cell: ink.cover(cell) for cell in box.cells}
    ticked = [cell for cell, cover in covers.items() if _LEAST_TICK <= cover < _LEAST_FILLED]
    filled = [cell for cell, cover in covers.items() if cover >= _LEAST_FILLED]
    text = ", ".join(box.choices[box.cells.index(cell)] for cell in ticked or filled)
    peaks = [int(ink.sharp_inside(cell).max()) for cell in ticked]
    if max(covers.values()) > _MOST_TICK or any(_is_struck_out(ink, cell) for cell in ticked):
        return Ticks(text, "A box is filled in or scribbled over, which may take a tick back.")
    if len(ticked) > 1 and not box.several:
        return Ticks(text, "More than one box is ticked.")
    is_unclear = any(_has_unclear_mark(ink, cell, cover) for cell, cover in covers.items())
    if is_unclear or any(_is_dot(ink, cell) or _is_passed_through(ink, cell) for cell in ticked):
        return Ticks(text, "A box is circled, or has a mark that is no clear tick.")
    if peaks and min(peaks) < _GHOST * max(peaks):
        return Ticks(text, "One tick is far fainter than another, so it may have been rubbed out.")
    is_plain = bool(ticked) and not box.several and peaks[0] >= _FIRM and _is_cross(_arms(ink, ticked[0]))
    return Ticks(text, is_plain=is_plain)


def _arms(ink: BoxInk, cell: Rectangle) -> list[int]:
    """Return the direction of each stroke that leads out from the middle of a square, in degrees from the right."""
    dark = ink.sharp_inside(cell)
    rows, columns = (
        np.rint((side - 1) / 2 + _RING * SCALE * wave(np.radians(_DIRECTIONS))).astype(int)
        for side, wave in zip(dark.shape, (np.sin, np.cos), strict=True)
    )
    shares = dark[rows, columns] / max(1, dark.max())
    # Start on clear paper. A stroke that grazes the ring flickers, so only clear paper parts two arms.
    order = np.roll(np.arange(len(shares)), -shares.argmin())
    runs = np.split(order, np.flatnonzero(shares[order] < _CLEAR_OF_INK))
    inked = (run[shares[run] > 0.5] for run in runs)
    return [int(_DIRECTIONS[run[len(run) // 2]]) for run in inked if len(run)]


def _is_cross(arms: list[int]) -> bool:
    return sorted(arm // 90 for arm in arms) == [0, 1, 2, 3]


def _is_struck_out(ink: BoxInk, cell: Rectangle) -> bool:
    """Return whether a square has more strokes than a cross, or a line that leaves it on both sides."""
    x, y, width, height = cell
    sides = (Rectangle(left, y + height / 4, CLEAR, height / 2) for left in (x - CLEAR, x + width))
    arms = _arms(ink, cell)
    level = [arm for arm in arms if abs(arm % 180 - 90) > 90 - _LEVEL]
    has_level_line = len(arms) > len(level) > 1 and _has_ink_at_middle(ink, cell)
    return len(arms) > 4 or has_level_line or all(ink.area_in(side) for side in sides)


def _is_dot(ink: BoxInk, cell: Rectangle) -> bool:
    """Return whether a mark is so small that the pen may only have rested there."""
    dark = ink.sharp_inside(cell)
    return bool(np.ptp(np.argwhere(dark >= 0.5 * dark.max()), axis=0).max() < _SHORTEST_TICK * SCALE)


def _is_passed_through(ink: BoxInk, cell: Rectangle) -> bool:
    """Return whether a mark that is no cross goes on both above and below its square."""
    x, y, width, height = around([cell], CLEAR)
    ends = (Rectangle(x, top, width, CLEAR) for top in (y, y + height - CLEAR))
    return all(ink.area_in(end) for end in ends) and not _is_cross(_arms(ink, cell))


def _has_ink_at_middle(ink: BoxInk, cell: Rectangle) -> bool:
    """Return whether a stroke passes through the middle of a square. The two arms of a tick pass below it."""
    dark = ink.sharp_inside(cell)
    row, column = (side // 2 for side in dark.shape)
    return bool(dark[row - SCALE // 2 : row + SCALE // 2, column].max() > 0.5 * dark.max())


def _has_unclear_mark(ink: BoxInk, cell: Rectangle, cover: float) -> bool:
    """Return whether a square has ink that is too little for a tick, or has a ring round it."""
    near = ink.area_in(around([cell], CLEAR))
    if cover < _LEAST_TICK:
        return near > A_MARK
    # The tail of a tick often leaves its square, but a ring has more ink than that.
    return near - ink.area_in(cell) > 1.5 * A_DIGIT
