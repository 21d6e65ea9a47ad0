"""Ask what is written on one page outside its combs and squares, and in which problem's part of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from annexam.course.exams.paper_layout import CODE_INSET, CODE_SIDE, PaperLayout, Rectangle
from annexam.scans.greyscale import grown
from annexam.scans.ink import ROUGHLY_PLACED, likeness
from annexam.scans.long_strokes import has_long_stroke
from annexam.scans.registration import Registration
from annexam.scans.unprinted import SCALE, UnprintedInk, problem_parts, unprinted_ink

# Millimetres at the sides of a page that are not searched, since a scanner leaves shadows there.
_EDGE = 9.0
# Square millimetres of ink that are more than dirt, where the print is subtracted.
_WRITING = 3.0


class PageWriting:
    """Searches areas of a page, `apart_from` others. `printed` gives the page as it was before anyone wrote on it."""

    def __init__(
        self, layout: PaperLayout, registration: Registration, printed: Callable[[], Image.Image | None]
    ) -> None:
        self._layout, self._registration, self._printed = layout, registration, printed
        top = CODE_INSET + CODE_SIDE + 2
        self.body = Rectangle(_EDGE, top, layout.width - 2 * _EDGE, layout.height - 2 * top)

    def parts(self, problems: Sequence[Rectangle]) -> list[Rectangle]:
        """Return each problem's part of the page, given the outline of its boxes."""
        return problem_parts(self._printed_or_white(), problems, self.body) if problems else []

    def likeness_in(self, area: Rectangle, apart_from: Sequence[Rectangle] = ()) -> str:
        """Return the likeness of what is written in an area, or "" if nothing is."""
        ink = self._ink_in(area, apart_from)
        return likeness(ink.inked & ink.sure, grown(ink.inked, 1), SCALE, ROUGHLY_PLACED) if _is_writing(ink) else ""

    def extent_in(self, area: Rectangle, apart_from: Sequence[Rectangle]) -> Rectangle | None:
        """Return the rectangle round what is written in an area, if anything is."""
        if not _is_writing(ink := self._ink_in(area, apart_from)):
            return None
        pixels = np.argwhere(ink.inked) / SCALE
        (top, left), (height, width) = pixels.min(axis=0).tolist(), np.ptp(pixels, axis=0).tolist()
        return Rectangle(area.x + left, area.y + top, width, height)

    def is_crossed_out(self, area: Rectangle, apart_from: Sequence[Rectangle]) -> bool:
        # Without the printed page, the edges of a network's diagram would pass for strokes.
        return bool(self._printed()) and has_long_stroke(self._ink_in(area, apart_from))

    def _ink_in(self, area: Rectangle, apart_from: Sequence[Rectangle]) -> UnprintedInk:
        return unprinted_ink(self._registration, self._printed_or_white(), area, apart_from)

    def _printed_or_white(self) -> Image.Image:
        """Return the page as printed, or a white one if that is lost. Print then counts as writing, and is shown."""
        size = round(self._layout.width * SCALE), round(self._layout.height * SCALE)
        return self._printed() or Image.new("L", size, 255)


def _is_writing(ink: UnprintedInk) -> bool:
    return bool(np.count_nonzero(ink.inked) > _WRITING * SCALE**2)
