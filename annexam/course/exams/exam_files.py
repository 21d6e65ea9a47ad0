"""Where a release keeps the PDF of each sheet of an exam, and which layout that PDF has."""

from __future__ import annotations

import re
from pathlib import Path

from annexam.course.exams.paper_layout import LAYOUTS
from annexam.course.keys.key import Record
from annexam.course.people.file_names import safe_name
from annexam.course.sheet import Sheet

STUDENTS, UNNAMED = "students", "unnamed"
# What exam_codes.typ.j2 puts among a PDF's keywords.
_LAYOUT_IN_PDF = re.compile(rb"annexam layout ([0-9A-Z]+)")


def exam_path(record: Record | Sheet) -> str:
    """Return the path of a sheet's PDF within the release."""
    stem = safe_name(record.student.id)
    return f"{UNNAMED}/{stem}.pdf" if record.is_unnamed else f"{STUDENTS}/{stem}/sheet.pdf"


def earlier_printing_path(release: Path, sheet: str, layout_id: str) -> Path:
    """Return where a release keeps the PDF of the sheet with this code, once an edit has moved its boxes."""
    return release / LAYOUTS / layout_id / f"{sheet}.pdf"


def layout_id_in(pdf: bytes) -> str | None:
    """Return the id of the layout that a sheet's PDF was made with.

    An earlier printing of the sheet may have had another.
    """
    found = _LAYOUT_IN_PDF.search(pdf)
    return found[1].decode() if found else None
