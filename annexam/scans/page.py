"""Read one scanned page or photo."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from annexam.course.exams.exam_files import earlier_printing_path
from annexam.course.exams.paper_layout import PageCode, PaperLayout, Rectangle, read_layout
from annexam.scans import unprinted
from annexam.scans.codes import Codes, find_codes, rough_homography, with_missed_codes
from annexam.scans.files import TWO_TONE
from annexam.scans.geometry import Points, bounds, pixels_per_millimetre
from annexam.scans.greyscale import levelled
from annexam.scans.model import OTHER_EXAM, PageScan
from annexam.scans.page_boxes import PageBoxes
from annexam.scans.pictures import jpeg
from annexam.scans.registration import SCALE, Registration

NO_CODES = "No corner code can be read on this page. If it belongs to the exam, scan it again with all four corners."
_CRUMPLED = "The corner codes of this page do not lie as on a flat sheet. Smooth it out, and scan it again."

# The least share of a corner code's pixels that are grey in a grey scan.
_FEWEST_GREYS = 0.02
# The side in pixels of the picture that is kept of a page with no codes, and at which it is searched for writing.
_PREVIEW = 1200
# In millimetres: the long side of A4, and the border of a page in which holes are punched.
_PAGE_LENGTH, _BORDER = 297, 15
# Grey levels: the least mean of a blank page, and the lightest that is writing and not show-through.
_DIMMEST_BLANK, _PALEST_WRITING = 190, 170
# Square millimetres of dirt that a blank page may have.
_MOST_DIRT = 8


class PictureRead(NamedTuple):
    """The pages that one picture shows, and a JPEG of it to keep, which is empty if the picture is blank."""

    pages: list[PageScan]
    jpeg: bytes


class PageReader:
    """Reads the pages of one release. `sheets` finds the PDF of a sheet from its code."""

    def __init__(self, release: Path, sheets: Callable[[str], Path | None]) -> None:
        self._layout = cache(partial(read_layout, release))
        self._release, self._sheets = release, sheets

    def read(self, picture: Image.Image, page_id: str) -> PictureRead:
        """Read each page that the picture shows. One that cannot be read is returned with its `problem`."""
        try:
            with np.errstate(all="ignore"):
                return self._read(picture, page_id)
        except (ArithmeticError, ValueError, IndexError):
            # Codes in places that no sheet of paper could put them give a homography that maps nothing.
            return PictureRead([PageScan(page_id, problem=_CRUMPLED)], jpeg(_preview(picture)))

    def _read(self, picture: Image.Image, page_id: str) -> PictureRead:
        found = find_codes(picture)
        known = [(codes, layout) for codes in found if (layout := self._layout(next(iter(codes)).layout))]
        if not known:
            return _unknown_page(_preview(picture), page_id, found)
        known = [(with_missed_codes(picture, codes, layout), layout) for codes, layout in known]
        codes, layout = known[0]
        scale = pixels_per_millimetre(rough_homography(codes, layout), Rectangle(0, 0, layout.width, layout.height))
        # A picture with a multiple of the pixels that are needed is shrunk first, which saves time and storage.
        if (surplus := int(scale / SCALE + 0.2)) > 1:
            picture = picture.reduce(surplus)
            known = [({code: at / surplus for code, at in codes.items()}, layout) for codes, layout in known]
        pages = [
            self._page(picture, codes, layout, f"{page_id}+{position}" if position else page_id)
            for position, (codes, layout) in enumerate(known)
        ]
        return PictureRead(pages, jpeg(picture))

    def _page(self, picture: Image.Image, codes: Codes, layout: PaperLayout, page_id: str) -> PageScan:
        code = next(iter(codes))
        registration = Registration(picture, codes, layout)
        is_two_tone = bool(picture.info.get(TWO_TONE)) or _has_no_greys(picture, codes[code])
        printed = cache(partial(self._printed, code))
        boxes, doubt_of_blanks = PageBoxes(page_id, layout, code.page, registration, printed).read(is_two_tone)
        return PageScan(
            page_id,
            sheet=code.sheet,
            layout=code.layout,
            number=code.page,
            boxes=boxes,
            transform=tuple(registration.homography.ravel().tolist()),
            size=(layout.width, layout.height),
            doubt_of_blanks=doubt_of_blanks,
            is_two_tone=is_two_tone,
        )

    def _printed(self, code: PageCode) -> Image.Image | None:
        if not (pdf := self._sheets(code.sheet)):
            return None
        earlier = earlier_printing_path(self._release, code.sheet, code.layout)
        return unprinted.printed_page(pdf, code) or unprinted.printed_page(earlier, code)


def _unknown_page(picture: Image.Image, page_id: str, found: list[Codes]) -> PictureRead:
    """Describe a picture with no page of this release: it is of another exam, is blank, or has lost its codes."""
    if found:
        return PictureRead([PageScan(page_id, sheet=next(iter(found[0])).sheet, problem=OTHER_EXAM)], jpeg(picture))
    if _is_blank(picture):
        return PictureRead([PageScan(page_id, is_blank=True, has_picture=False)], b"")
    return PictureRead([PageScan(page_id, problem=NO_CODES)], jpeg(picture))


def _preview(picture: Image.Image) -> Image.Image:
    return picture.reduce(max(1, round(max(picture.size) / _PREVIEW)))


def _has_no_greys(picture: Image.Image, code: Points) -> bool:
    """Return whether a corner code is pure black and white. In a grey scan, its modules have grey edges."""
    counts = picture.crop(bounds(code)).histogram()
    return sum(counts[64:192]) < _FEWEST_GREYS * sum(counts)


def _is_blank(picture: Image.Image) -> bool:
    """Return whether this is the back of a page: bright, with only dirt, punched holes and show-through on it."""
    scale = max(picture.size) / _PAGE_LENGTH
    edge = round(_BORDER * scale)
    if min(picture.size) < 4 * edge or not edge:
        return False
    inner = picture.crop((edge, edge, picture.width - edge, picture.height - edge))
    inked = levelled(inner, scale) < _PALEST_WRITING
    in_strokes = inked[1:-1, 1:-1] & (inked[:-2, 1:-1] & inked[2:, 1:-1] | inked[1:-1, :-2] & inked[1:-1, 2:])
    return bool(np.asarray(inner).mean() > _DIMMEST_BLANK and np.count_nonzero(in_strokes) < _MOST_DIRT * scale**2)
