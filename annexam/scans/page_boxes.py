"""Read the boxes of one page that has been found in a picture, and say which of them a person must see."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PIL import Image

from annexam.course.exams.paper_layout import ID_BOX, NAME_BOX, Box, PaperLayout, Rectangle
from annexam.handwriting.reading import ACCEPT_BLANK, BoxReading, Grammar, read_boxes
from annexam.readers.answers.answer_file import ON_PAPER
from annexam.scans import unprinted
from annexam.scans.box_ink import CORRECTED, OUTSIDE, BoxInk
from annexam.scans.geometry import around, outline, overlap
from annexam.scans.long_strokes import CROSSED_OUT
from annexam.scans.model import FADED, NOT_LOCATED, UNANSWERED, WRITTEN_ELSEWHERE, BoxKind, BoxScan
from annexam.scans.odd_cells import (
    CROSSED_ZERO,
    OVERWRITTEN,
    SQUEEZED_SIGN,
    Digit,
    has_squeezed_sign,
    has_stroke_inside,
    overwritten,
)
from annexam.scans.page_writing import PageWriting
from annexam.scans.registration import CLEAR, SURROUNDINGS, Registration
from annexam.scans.ticks import read_ticks

NEAR_BLANK = "The box looks empty, but there is ink in it or near it."
NOTE_BESIDE = "There is writing beside the squares."
GAP = "A cell between two digits looks empty, but may be meant for a point."
LEADING_ZERO = "It starts with 0 and another digit, so it may be two answers, or have lost its point."

# Millimetres round an empty box in which writing may be its answer, and round any box that a person is shown.
_NEAR, _SHOWN = 12.0, 3.0
# Millimetres that are shown before and after any comb, where a sign may be.
_BESIDE = 7.0
# Millimetres between two combs that are too few to hold a sign.
_GAP = 4.5
# Millimetres that are shown after the last tick box, for its word.
_LABEL = 18.0
# Millimetres round a square in which ink may be the tail of its tick.
_TAIL = 2.0
# The confidence in ticks that are not plain: enough to earn a mark, and too little to lose one.
_UNUSUAL_TICKS = 0.7
# A reading this sure is part of the ink's likeness.
_CERTAIN = 0.99
# Probabilities are stored to this many decimals.
_DECIMALS = 5


class BoxesRead(NamedTuple):
    """The boxes of a page, and why a person must see the page before its empty ones count as blank, if one must."""

    boxes: tuple[BoxScan, ...]
    doubt_of_blanks: str


class PageBoxes:
    """Reads the boxes of one page. `printed` gives that page as it was before anyone wrote on it."""

    def __init__(
        self,
        page_id: str,
        layout: PaperLayout,
        number: int,
        registration: Registration,
        printed: Callable[[], Image.Image | None],
    ) -> None:
        self._page_id = page_id
        self._boxes, self._registration = layout.on_page(number), registration
        self._printed, self._writing = printed, PageWriting(layout, registration, printed)
        self._outlines = {box.name: outline(box) for box in self._boxes}

    def read(self, is_two_tone: bool) -> BoxesRead:
        """Read every box. `is_two_tone` says that the page was scanned in black and white."""
        ruled = [box for box in self._boxes if box.kind != "written"]
        views = self._registration.locate(ruled)
        inks = {box.name: BoxInk(box, views[box.name]) for box in ruled}
        combs = [ink for ink in inks.values() if ink.box.kind == "comb"]
        readings = _read_combs([ink for ink in combs if ink.box.name != ID_BOX], Grammar.NUMBER)
        readings |= _read_combs([ink for ink in combs if ink.box.name == ID_BOX], Grammar.ID)
        doubts = self._comb_doubts(inks, readings)
        scans = {}
        for box in self._boxes:
            if box.kind == "comb":
                scans[box.name] = self._scan_of_ruled_box(inks[box.name], readings[box.name], doubts[box.name])
            elif box.kind == "ticks":
                scans[box.name] = self._scan_of_ticks(inks[box.name])
            else:
                scans[box.name] = self._scan_of_open_space(box)
        doubt = ""
        for names, part in self._problems(scans):
            self._look_for_crossing_out(scans, names, part)
            self._look_round_choice(scans, names, part)
            self._look_under_frames(scans, names, part)
            doubt = self._look_round_blanks(scans, names, part, is_two_tone) or doubt
        if is_two_tone and any(scans[name].is_empty and ink.has_trace for name, ink in inks.items() if name != ID_BOX):
            doubt = FADED
        # Ink on print, such as a ring round an option, and pencil on a frame's dotted lines are easily missed.
        if any(scan.is_answer and scan.is_empty and scan.kind != "comb" for scan in scans.values()):
            doubt = doubt or UNANSWERED
        return BoxesRead(tuple(scans.values()), doubt)

    def _problems(self, scans: Mapping[str, BoxScan]) -> list[tuple[list[str], Rectangle]]:
        """Return the names of each problem's answers and its part of the page, from the top down."""
        problems: dict[str, list[str]] = defaultdict(list)
        for name in sorted(scans, key=lambda name: self._outlines[name].y):
            if scans[name].is_answer:
                problems[name.partition(".")[0]].append(name)
        parts = self._writing.parts([around(self._outlines[name] for name in names) for names in problems.values()])
        return list(zip(problems.values(), parts, strict=True))

    def _look_for_crossing_out(self, scans: dict[str, BoxScan], names: Sequence[str], part: Rectangle) -> None:
        """Doubt each answer of a problem that is crossed out. Crossing out the working below it takes nothing back."""
        boxes = around((self._outlines[name] for name in names), _SHOWN)
        question = part._replace(height=max(boxes.height, boxes.y + boxes.height - part.y))
        answered = [name for name in names if scans[name].kind != "written" and not scans[name].is_empty]
        cells = [around(box.cells) for box in self._boxes if box.kind != "ticks"]
        if answered and self._writing.is_crossed_out(question, cells):
            for name in answered:
                if scans[name].doubt != NOT_LOCATED:
                    scans[name] = replace(scans[name], doubt=CROSSED_OUT)

    def _look_round_choice(self, scans: dict[str, BoxScan], names: Sequence[str], part: Rectangle) -> None:
        """Trust a plain cross less if it is its problem's only answer, and the problem has other writing.

        That may be working or a correction. A person sees it before the cross loses a mark.
        """
        scan = scans[names[0]]
        is_plain = scan.kind == "ticks" and scan.text and scan.confidence == 1 and not scan.doubt
        if is_plain and len(names) == 1 and self._writing.extent_in(part, self._places_to_answer):
            scans[scan.name] = replace(scan, confidence=_UNUSUAL_TICKS, region=self._stored_region(part))

    def _look_under_frames(self, scans: dict[str, BoxScan], names: Sequence[str], part: Rectangle) -> None:
        """Show a written answer with whatever is written between its frame and the next box or problem."""
        for name, following in zip_longest(names, names[1:]):
            if scans[name].kind == "written" and scans[name].text:
                frame = around([self._outlines[name]], _NEAR)
                end = self._outlines[following].y if following else part.y + part.height
                under = part._replace(y=frame.y, height=max(end - frame.y, frame.height))
                if more := self._writing.extent_in(under, self._places_to_answer):
                    shown = around([self._outlines[name], more], _SHOWN)
                    scans[name] = replace(scans[name], region=self._stored_region(shown))

    def _look_round_blanks(
        self, scans: dict[str, BoxScan], names: Sequence[str], part: Rectangle, is_two_tone: bool
    ) -> str:
        """Look for the answers to a problem's empty boxes, and return any doubt of the page's blanks.

        If writing is found for a problem that has only one box, that box shows it.
        """
        own = [scans[name] for name in names]
        if not any(scan.is_empty for scan in own):
            return ""
        ink = self._writing.likeness_in(part, [outline(box, 1) for box in self._boxes])
        if ink and len(own) == 1:
            found = replace(own[0], ink=ink, region=self._stored_region(part))
            is_written = found.kind == "written"
            scans[found.name] = replace(found, text=ON_PAPER) if is_written else replace(found, doubt=NEAR_BLANK)
            return ""
        if is_two_tone and 2 * sum(not scan.text for scan in own) >= len(own):
            return FADED
        return WRITTEN_ELSEWHERE if ink else ""

    def _comb_doubts(self, inks: Mapping[str, BoxInk], readings: Mapping[str, BoxReading]) -> dict[str, str]:
        """Return why a person must see each comb however sure the network is, or "" for no reason."""
        # A sign in a narrow gap may lie on the end of the comb before.
        marked_ends = [
            self._outlines[name]
            for name, reading in readings.items()
            if not reading.cells[-1].text.isdigit() and inks[name].has_ink_at_end
        ]
        doubts, digits = dict.fromkeys(readings, ""), {}
        for name, reading in readings.items():
            ink = inks[name]
            follows_mark = any(_is_just_after(self._outlines[name], before) for before in marked_ends)
            if ink.is_corrected:
                doubts[name] = CORRECTED
            elif self._has_ink_outside(ink, reading.text) or (reading.text and follows_mark):
                doubts[name] = OUTSIDE
            elif name != ID_BOX:
                digits[name] = _digits_of(ink, reading)
                if _starts_with_squeezed_sign(ink, reading):
                    doubts[name] = SQUEEZED_SIGN
                elif _has_gap_for_a_point(reading):
                    doubts[name] = GAP
                elif re.match(r"[-+]?0\d", reading.text):
                    doubts[name] = LEADING_ZERO
                elif _is_crossed_zero(ink, reading):
                    doubts[name] = CROSSED_ZERO
        for name in overwritten(digits):
            doubts[name] = doubts[name] or OVERWRITTEN
        return doubts

    def _scan_of_ticks(self, ink: BoxInk) -> BoxScan:
        """Describe a row of squares. Writing on the same line as a tick may take it back."""
        box, (text, doubt, is_plain) = ink.box, read_ticks(ink)
        confidence = _UNUSUAL_TICKS if text and not is_plain else 1.0
        scan = self._scan_of_ruled_box(ink, BoxReading(text, confidence, ()), doubt)
        body = self._writing.body
        line = outline(box, SURROUNDINGS)._replace(x=body.x, width=body.width)
        if text and not scan.doubt and (note := self._writing.extent_in(line, self._places_to_answer)):
            # The note may stand partly above or below the line.
            shown = around([_area_to_show(box, 0), note], SURROUNDINGS)
            return replace(scan, doubt=NOTE_BESIDE, region=self._stored_region(shown))
        return scan

    @cached_property
    def _places_to_answer(self) -> list[Rectangle]:
        """Return where ink is an answer's own: in each square or other box, and a little beyond."""
        squares = [around([cell], _TAIL) for box in self._boxes if box.kind == "ticks" for cell in box.cells]
        return squares + [outline(box, _TAIL) for box in self._boxes if box.kind != "ticks"]

    def _scan_of_ruled_box(self, ink: BoxInk, reading: BoxReading, doubt: str) -> BoxScan:
        """Describe a comb or a row of ticks. It is also doubted if it was not found, or is blank with ink near it."""
        box, text, confidence = ink.box, reading.text, reading.confidence
        margin = _NEAR if doubt == OUTSIDE else _SHOWN
        # In a likeness, a square that has since been filled in looks much like its cross.
        is_certain = box.kind == "ticks" or (confidence >= _CERTAIN and not doubt)
        ink_likeness = ink.likeness(text if is_certain else "")
        # An empty space with no lines round it may be a fold or a slip of paper that hides the answer.
        if not (ink.view.is_located or (text and self._registration.is_flat)):
            doubt, margin, ink_likeness = NOT_LOCATED, _NEAR, self._page_id
        elif not text and (nearby := self._writing_near(box)):
            doubt, margin, ink_likeness = doubt or NEAR_BLANK, _NEAR, nearby
        elif not text and (confidence < ACCEPT_BLANK or not ink.is_empty):
            doubt = doubt or NEAR_BLANK
        return BoxScan(
            name=box.name,
            kind="id" if box.name == ID_BOX else box.kind,
            text=text,
            confidence=round(confidence, _DECIMALS),
            ink=ink_likeness,
            region=self._stored_region(_area_to_show(box, margin)),
            doubt=doubt,
            rivals=tuple((rival.text, round(rival.probability, _DECIMALS)) for rival in reading.alternatives),
        )

    def _has_ink_outside(self, ink: BoxInk, text: str) -> bool:
        if ink.has_ink_outside:
            return True
        if not text or ink.box.name == ID_BOX:
            return False
        near = around([self._outlines[ink.box.name]], SURROUNDINGS + CLEAR)
        others = [area for name, area in self._outlines.items() if name != ink.box.name and overlap(area, near)]
        return ink.has_writing_beside(others, lambda area: unprinted.print_round_box(self._printed(), area))

    def _scan_of_open_space(self, box: Box) -> BoxScan:
        """Describe the space for a written answer, a name or an id in letters. Only a person can read it."""
        area = outline(box, _SHOWN)
        ink = self._writing.likeness_in(area)
        if not ink and box.name not in (ID_BOX, NAME_BOX) and (ink := self._writing_near(box)):
            area = outline(box, _NEAR)
        kind: BoxKind = "id" if box.name == ID_BOX else "written"
        return BoxScan(box.name, kind, ON_PAPER if ink else "", 1.0, ink, self._stored_region(area))

    def _writing_near(self, box: Box) -> str:
        others = [outline(other, 1) for other in self._boxes if other is not box]
        return self._writing.likeness_in(outline(box, _NEAR), others)

    def _stored_region(self, area: Rectangle) -> tuple[float, float, float, float]:
        """Move an area so that the whole page's homography finds it on curled paper, since only that one is stored."""
        registration = self._registration
        middle = np.array([area.x + area.width / 2, area.y + area.height / 2, 1])
        if not registration.is_flat:
            middle = np.linalg.solve(registration.homography, registration.near(area) @ middle)
        x, y, weight = middle.tolist()
        left, top = x / weight - area.width / 2, y / weight - area.height / 2
        return round(left, 1), round(top, 1), round(area.width, 1), round(area.height, 1)


def _read_combs(inks: Sequence[BoxInk], grammar: Grammar) -> dict[str, BoxReading]:
    """Read each comb by its name, from its row for corrections if that is used."""
    strips = [ink.strip(ink.box.correction if ink.is_corrected else ink.box.cells) for ink in inks]
    return {ink.box.name: reading for ink, reading in zip(inks, read_boxes(strips, grammar), strict=True)}


def _digits_of(ink: BoxInk, reading: BoxReading) -> list[Digit]:
    cells = zip(reading.cells, ink.box.cells, strict=True)
    return [Digit(ink.inside(cell), read.unreadable) for read, cell in cells if read.text.strip(".").isdigit()]


def _starts_with_squeezed_sign(ink: BoxInk, reading: BoxReading) -> bool:
    for read, cell in zip(reading.cells, ink.box.cells, strict=True):
        if read.text:
            return read.text[0].isdigit() and has_squeezed_sign(ink.sharp_inside(cell), read.text[0])
    return False


def _is_crossed_zero(ink: BoxInk, reading: BoxReading) -> bool:
    """Return whether a lone 0 may have been changed to 1, as a unit's output often is."""
    cells = (cell for read, cell in zip(reading.cells, ink.box.cells, strict=True) if read.text)
    return reading.text == "0" and any(has_stroke_inside(ink.sharp_inside(cell)) for cell in cells)


def _has_gap_for_a_point(reading: BoxReading) -> bool:
    spaced = "".join(cell.text or " " for cell in reading.cells)
    return "." not in reading.text and bool(re.search(r"\d +\d", spaced))


def _is_just_after(comb: Rectangle, before: Rectangle) -> bool:
    """Return whether a comb follows another in the same row, with too little room between them for a sign."""
    return abs(before.y - comb.y) < before.height / 2 and 0 < comb.x - before.x - before.width < _GAP


def _area_to_show(box: Box, margin: float) -> Rectangle:
    """Return a box with a margin, and with room for the last tick's word or for a sign beside a comb."""
    area = outline(box, margin)
    if box.kind == "ticks":
        return area._replace(width=area.width + _LABEL)
    more = max(0.0, _BESIDE - margin)
    return area._replace(x=area.x - more, width=area.width + 2 * more)
