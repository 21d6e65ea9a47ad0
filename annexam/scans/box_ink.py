"""What is written in and round one box: stray ink, and the strip that the network reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from annexam.course.exams.paper_layout import Box, Rectangle
from annexam.handwriting.cells import CELL_HEIGHT, CELL_WIDTH, MARGIN, strip_shape
from annexam.scans import unprinted
from annexam.scans.geometry import around, outline
from annexam.scans.greyscale import FAINTEST_INK, Grey, Mask, darkness, faintest_ink, strokes
from annexam.scans.ink import likeness
from annexam.scans.registration import CLEAR, SCALE, View

# Millimetres on each side of a printed line that its blur may darken, and that a second scan's might.
_LINE, _WIDE_LINE = 0.83, 1.17
# Millimetres that are cut off the inside of a cell where a line's faint edge does no harm: averaged, and not.
_BLURRED_LINE, _SHARP_LINE = 0.7, 0.5
# The tail of a digit may reach this many millimetres into the row for corrections.
_TAIL = 2.0
# Millimetres above and below a comb in which writing may be a correction. The room for working starts there.
_ABOVE_AND_BELOW = 4.0
_PRINT_STEP = SCALE // unprinted.SCALE
# The grey level of a single black pixel, once the page is straightened.
_TRACE = 190
# Square millimetres of ink. A minus sign has about 1.5, and a digit 5.
A_MARK, A_DIGIT = 0.5, 3.0

CORRECTED = "The row for corrections is used."
OUTSIDE = "There is ink outside the cells, such as a sign or a correction."


class _Edges(NamedTuple):
    """The edges of a cell, in the pixels of a view."""

    top: int
    bottom: int
    left: int
    right: int


class BoxInk:
    """The handwriting in a view of one box, which is all the ink that is off the box's printed lines."""

    def __init__(self, box: Box, view: View) -> None:
        self.box = box
        # The wide view has the box's surroundings, where there may be print. `view` has only the clear paper round it.
        self._wide, self._wide_dark = view, darkness(view.grey)
        area = outline(box, CLEAR)
        self.view = View(view.grey[view.pixels(area)], area, view.is_located)
        self._dark = self._wide_dark[view.pixels(area)]
        cells = map(self.view.pixels, (*box.cells, *box.correction))
        self._edges = tuple(_Edges(rows.start, rows.stop, columns.start, columns.stop) for rows, columns in cells)
        self._faintest = faintest_ink(self._dark)
        self._inked = strokes(self._dark, self._off_lines(_LINE), self._faintest)

    @property
    def is_empty(self) -> bool:
        return self._area(self._inked) < A_MARK

    @property
    def has_trace(self) -> bool:
        """Tell whether the cells have any speck, which may be all that a black-and-white scan kept of pencil."""
        return any(self.view.grey[self.view.pixels(cell, -_LINE)].min() < _TRACE for cell in self.box.cells)

    @cached_property
    def is_corrected(self) -> bool:
        """Tell whether the row for corrections is written in."""
        if not self.box.correction:
            return False
        x, y, width, height = around(self.box.correction)
        return self.area_in(Rectangle(x, y + _TAIL, width, height - _TAIL)) > 2 * A_MARK

    @property
    def has_ink_outside(self) -> bool:
        """Tell whether there is more just outside a comb than the ends of its digits: a sign, say, or a last digit."""
        rows, columns = self.view.pixels(outline(self.box))
        beside = self._area(self._inked[:, : columns.start]) + self._area(self._inked[:, columns.stop :])
        above, below = self._inked[: rows.start, columns], self._inked[rows.stop :, columns]
        # Only the tip of a sign is in view.
        return beside > A_MARK / 2 or self._area(above) + self._area(below) > A_DIGIT

    def has_writing_beside(self, others: Sequence[Rectangle], print_in: Callable[[Rectangle], Mask]) -> bool:
        """Return whether a comb's surroundings have ink that was not printed, and is not in the `others` boxes.

        It may be a sign, a power of ten or a correction. `print_in` is slow, and is called only if there is any ink.
        """
        view, whole = self._wide, outline(self.box)
        found = self._wide_dark > self._faintest
        for x, y, width, height in (whole, *others):
            # The ends of a box's digits stand out above and below it.
            found[view.pixels(Rectangle(x - _LINE, y - CLEAR, width + 2 * _LINE, height + 2 * CLEAR))] = False
        rows, columns = view.pixels(whole)
        first_row, _ = view.pixels(around(self.box.cells))
        reach, _ = view.pixels(whole, _ABOVE_AND_BELOW)

        def is_writing(inked: Mask) -> bool:
            before, after = inked[rows, : columns.start], inked[rows, columns.stop :]
            return (
                # Print or another box may hide all but the tip of a sign.
                self._area(inked[first_row, : columns.start]) > A_MARK / 2
                or self._area(before) + self._area(after) > 2 * A_MARK
                or self._area(inked[reach, columns]) > A_DIGIT
            )

        if not is_writing(found):
            return False
        is_print = print_in(view.area).repeat(_PRINT_STEP, axis=0).repeat(_PRINT_STEP, axis=1)
        found &= ~is_print[: found.shape[0], : found.shape[1]]
        return is_writing(found) and is_writing(strokes(self._wide_dark, found, self._faintest))

    def inside(self, cell: Rectangle) -> Grey:
        """Return the darkness within a cell, averaged over neighbouring pixels."""
        return self._dark[self.view.pixels(cell, -_BLURRED_LINE)]

    def sharp_inside(self, cell: Rectangle) -> Grey:
        """Return the darkness within a cell, not averaged, and so nearer to its lines."""
        return 255 - self.view.grey[self.view.pixels(cell, -_SHARP_LINE)]

    @property
    def has_ink_at_end(self) -> bool:
        """Tell whether the second half of the comb's last cell, or the paper just after it, is marked."""
        rows, columns = self.view.pixels(self.box.cells[-1])
        return self._area(self._inked[rows, (columns.start + columns.stop) // 2 :]) > A_MARK / 2

    def strip(self, cells: Sequence[Rectangle]) -> Grey:
        """Return a row of cells as the network takes it."""
        rows, columns = self.view.pixels(around(cells))
        across = MARGIN * (columns.stop - columns.start) / (CELL_WIDTH * len(cells))
        down = MARGIN * (rows.stop - rows.start) / CELL_HEIGHT
        window = columns.start - across, rows.start - down, columns.stop + across, rows.stop + down
        size = strip_shape(len(cells))[::-1]
        return np.asarray(Image.fromarray(self.view.grey).resize(size, Image.Resampling.BILINEAR, window))

    def likeness(self, text: str) -> str:
        """Return a likeness of the handwriting, for `ink.is_same_ink`. `text` is the reading, if it is beyond doubt."""
        heaviest = int((self._dark * self._inked).max())
        sure = self._inked & self._off_lines(_WIDE_LINE) & (self._dark > max(2 * FAINTEST_INK, heaviest // 2))
        return likeness(sure, self._inked & (self._dark > heaviest // 4), SCALE // 3, text)

    def cover(self, cell: Rectangle) -> float:
        """Return the share of a cell's inside that is inked. A stroke's blurred edge does not count."""
        inside = self.view.pixels(cell, -_LINE)
        dark = self._dark[inside]
        return float((self._inked[inside] & (dark > 0.45 * dark.max())).mean())

    def area_in(self, area: Rectangle) -> float:
        """Return the square millimetres of handwriting in a part of the view."""
        return self._area(self._inked[self.view.pixels(area)])

    @staticmethod
    def _area(inked: Mask) -> float:
        """Return the inked area in square millimetres."""
        return np.count_nonzero(inked) / SCALE**2

    def _off_lines(self, distance: float) -> Mask:
        """Return the pixels further than `distance` millimetres from the box's lines, and off any printed words."""
        return _mask_off_lines(self.view.grey.shape, self._edges, round(distance * SCALE), self.box.kind == "comb")


@lru_cache(maxsize=256)
def _mask_off_lines(shape: tuple[int, ...], cells: tuple[_Edges, ...], distance: int, is_comb: bool) -> Mask:
    off = np.full(shape, is_comb)
    # Paint from the outside in: the clear paper round each cell, then its line, then its inside.
    for margin, is_off in ((round(CLEAR * SCALE), True), (distance, False), (-distance, True)):
        for top, bottom, left, right in cells:
            off[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin] = is_off
    return off
