"""What is read from scans and photos, as `grade` stores it under DIR/scanned-pages."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from annexam.course.exams.paper_layout import ID_BOX, NAME_BOX

FOLDER = "scanned-pages"
INDEX = "pages.json"
READINGS = "readings.csv"
NOT_LOCATED = "The box's printed lines were not found, so look at the whole page."
OTHER_EXAM = "This page is of another exam: this release printed no such sheet."
FADED = (
    "Some boxes look empty, but this is a black-and-white scan, which can lose pencil altogether. "
    "Look at the paper itself, or scan it again in grey."
)
WRITTEN_ELSEWHERE = "Some boxes are empty, but there is writing elsewhere in their problem, which may be their answers."
UNANSWERED = "See that no answer is faint, circled or written elsewhere before these count as blank."

BoxKind = Literal["comb", "ticks", "written", "id"]


class BoxScan(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One box on one scanned page. `name` is the answer's, such as "q2.y".

    `text` is what a student would type for it, or "" if it is empty. For a written answer it is ON_PAPER.
    `rivals` are other likely readings, each with its probability.
    `doubt` says why a person must look at it, whatever it would earn.
    `ink` is a small likeness of the handwriting, which `ink.is_same_ink` compares. Where the box was not found, it is
    the page's id, so that what a person reads there is never taken for another picture's.
    `region` is the x, y, width and height to show, in millimetres on the sheet.
    """

    name: str
    kind: BoxKind
    text: str
    confidence: float
    ink: str
    region: tuple[float, float, float, float]
    doubt: str = ""
    rivals: tuple[tuple[str, float], ...] = ()

    @property
    def is_answer(self) -> bool:
        return self.name not in (ID_BOX, NAME_BOX)

    @property
    def is_written_answer(self) -> bool:
        return self.is_answer and self.kind == "written"

    @property
    def is_empty(self) -> bool:
        """Tell whether there is surely no ink in or near the box."""
        return not (self.text or self.doubt)


class PageScan(msgspec.Struct, frozen=True, omit_defaults=True):
    """One page of a scan, or one photo.

    `id` comes from the file's bytes and the page's position in it, so a rescan has another.
    `sheet`, `layout` and `number` are from the corner codes. `problem` says why the page cannot be read.
    `doubt_of_blanks` says why a person must see the page before its empty boxes count as blank.
    `transform` takes millimetres on the sheet to pixels of the stored picture: a homography, row by row.
    """

    id: str
    source: str = ""
    sheet: str = ""
    layout: str = ""
    number: int = 0
    problem: str = ""
    boxes: tuple[BoxScan, ...] = ()
    transform: tuple[float, ...] = ()
    # The sheet's width and height in millimetres.
    size: tuple[float, float] = (210.0, 297.0)
    doubt_of_blanks: str = ""
    # Whether it was scanned in black and white.
    is_two_tone: bool = False
    is_blank: bool = False
    has_picture: bool = True
    # The student whose LMS account handed the file in.
    uploader: str = ""
    # The student whom the file's name or folder suggests. A camera's counter can look like an id, so it is only a hint.
    named_after: str = ""

    @property
    def picture(self) -> str:
        """Return the name of the stored picture. Two pages side by side in one scan share it."""
        return f"{self.id.partition('+')[0]}.jpg"

    def box(self, name: str) -> BoxScan | None:
        return next((box for box in self.boxes if box.name == name), None)


class BoxOnPage(NamedTuple):
    """A box, and the scan that it was read from."""

    page: PageScan
    box: BoxScan


def read_index(out: Path) -> list[PageScan]:
    """Return the pages of the last grading into `out`, or none if it had no scans."""
    path = out / FOLDER / INDEX
    return msgspec.json.decode(path.read_bytes(), type=list[PageScan]) if path.exists() else []
