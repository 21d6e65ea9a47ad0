"""What a scan has that the printed page has not: writing in an open space, or near a box that was left empty."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from annexam.course.exams.exam_files import layout_id_in
from annexam.course.exams.paper_layout import PageCode, Rectangle
from annexam.scans.files import render
from annexam.scans.greyscale import Mask, darkness, faintest_ink, grown, strokes
from annexam.scans.registration import SURROUNDINGS, Registration

# Pixels to the millimetre.
SCALE = 3
# Paper bends, so each tile of an area is laid on the print by itself. These are pixels: its side, how far it is
# moved, and how far its print may then still be out.
_TILE, _SEARCH, _SLACK = 150, 6, 3
# Every other offset within the search, the smallest move first.
_SHIFTS = sorted(product(range(0, 2 * _SEARCH + 1, 2), repeat=2), key=lambda at: math.dist(at, (_SEARCH, _SEARCH)))
_PALEST_PRINT = 245
# Millimetres of white, across the whole page, that are room for working.
_ROOM = 12.0
_POINTS_PER_MILLIMETRE = 72 / 25.4


class UnprintedInk(NamedTuple):
    """The pixels that are `inked` where the page was left white, and those where any scan is `sure` to show ink."""

    inked: Mask
    sure: Mask
    with_print: Mask


def printed_page(pdf: Path, code: PageCode) -> Image.Image | None:
    """Return a page of a sheet at SCALE, or None if the release has lost it or has since printed it otherwise."""
    import pypdfium2

    try:
        if layout_id_in(data := pdf.read_bytes()) != code.layout:
            return None
        with closing(pypdfium2.PdfDocument(data)) as document:
            return render(document[code.page - 1], SCALE / _POINTS_PER_MILLIMETRE)
    except (OSError, pypdfium2.PdfiumError):
        return None


def print_round_box(printed: Image.Image | None, area: Rectangle) -> Mask:
    """Return where print may darken an area that a box's own lines have placed, at SCALE and up to a pixel larger."""
    left, top, width, height = (round(length * SCALE) for length in area)
    if not printed:
        # Captions lie above every box, so only the paper at its sides can be taken for white.
        is_print = np.ones((height + 1, width + 1), dtype=bool)
        is_print[round(SURROUNDINGS * SCALE) : -round(SURROUNDINGS * SCALE)] = False
        return is_print
    return grown(_print_mask(printed, left, top, width + 1, height + 1), _SLACK - 1)


def problem_parts(printed: Image.Image, problems: Sequence[Rectangle], body: Rectangle) -> list[Rectangle]:
    """Share the `body` of a page among its problems, given the outline of each one's boxes from the top down.

    A problem starts where the white room for working on the one before it ends.
    """
    rows = np.flatnonzero(np.asarray(printed).min(axis=1) < _PALEST_PRINT) / SCALE
    after_room = rows[1:][np.diff(rows) > _ROOM]
    starts = [body.y]
    for before, problem in pairwise(problems):
        foot = before.y + before.height
        titles = after_room[(foot < after_room) & (after_room < problem.y)]
        starts.append(float(min(titles - _ROOM / 3, default=foot)))
    edges = pairwise([*starts, body.y + body.height])
    return [body._replace(y=top, height=max(bottom - top, _ROOM)) for top, bottom in edges]


def unprinted_ink(
    registration: Registration, printed: Image.Image, area: Rectangle, apart_from: Iterable[Rectangle] = ()
) -> UnprintedInk:
    """Subtract the printed page, and the areas `apart_from`, from an area of the scan, at SCALE."""
    dark = darkness(registration.look_at(area, SCALE))
    height, width = dark.shape
    left, top = round(area.x * SCALE) - _SEARCH, round(area.y * SCALE) - _SEARCH
    is_print = _print_mask(printed, left, top, width + 2 * _SEARCH, height + 2 * _SEARCH)
    for x, y, across, down in apart_from:
        edges = (x * SCALE - left, y * SCALE - top, (x + across) * SCALE - left, (y + down) * SCALE - top)
        first_column, first_row, last_column, last_row = (max(0, round(edge)) for edge in edges)
        is_print[first_row:last_row, first_column:last_column] = True
    is_print = grown(is_print, _SLACK)
    inked = strokes(dark, np.ones_like(dark, dtype=bool), faintest_ink(dark))
    hidden = np.empty_like(inked)
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        tile = np.s_[top : top + _TILE, left : left + _TILE]
        hidden[tile] = _aligned(is_print[top:, left:], inked[tile])
    heavy = dark > 0.5 * dark[inked & ~hidden].max(initial=0)
    return UnprintedInk(inked & ~hidden, heavy & ~grown(hidden, _SLACK), inked)


def _print_mask(printed: Image.Image, left: int, top: int, width: int, height: int) -> Mask:
    # Cropping past the page's edge gives black, so the desk that it lies on counts as print.
    return np.asarray(printed.crop((left, top, left + width, top + height))) < _PALEST_PRINT


def _aligned(is_print: Mask, inked: Mask) -> Mask:
    """Return the part of `is_print` that covers the most ink. It is shifted no further than need be."""
    height, width = inked.shape
    best, most, total = is_print[:height, :width], -1, np.count_nonzero(inked)
    for top, left in _SHIFTS:
        shifted = is_print[top : top + height, left : left + width]
        if (covered := int(np.count_nonzero(shifted & inked))) > most:
            best, most = shifted, covered
        if most == total:
            break
    return best
