"""Fill scores into the sheet that an instructor downloaded, so that their LMS imports it as it is."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import msgspec

from annexam.course.student import Student
from annexam.errors import AnnexamError
from annexam.readers.columns import BLACKBOARD_COLUMN, People
from annexam.readers.directory import Directory, open_gradebook
from annexam.readers.numbers import read_number
from annexam.readers.tables import Table, cell_text, key, table_bytes
from annexam.readers.text import quoted
from annexam.writers.spreadsheet import as_text, delimited

_CANVAS_COLUMN = re.compile(r"\([0-9]+\)\s*$")
# Canvas imports these in this order only.
_CANVAS_IDENTITIES = (
    "student",
    "lastname",
    "firstname",
    "id",
    "sisuserid",
    "sisloginid",
    "integrationid",
    "rootaccount",
    "section",
)
_BLACKBOARD_MAXIMUM = re.compile(r"\[[^\[\]:]*:[^\[\]0-9]*([0-9]+(?:[.,][0-9]+)?)[^\[\]]*\]\s*\|")
_COLUMN_SUFFIX = re.compile(r"\([0-9]+\)\s*$|(?:\[[^\[\]]*\] ?)?\|\s*[0-9]+\s*$")
_MOODLE_GRADE = {"grade", "bewertung", "note", "calificacion", "nota", "valutazione", "cijfer", "ocena"}
_MOODLE_STUDENT_TEXT = {"onlinetext", "texteingabeonline", "texteenligne", "textoenlinea"}
_EXCUSED = {"ex", "na", "exempt"}
_NAMED_IN_A_WARNING = 10


class FilledGradebook(msgspec.Struct):
    """A file to upload, and what the instructor should know first."""

    file_name: str
    data: bytes
    lms: str
    warnings: list[str]


class _Layout(msgspec.Struct):
    """Where the scores go."""

    column: int
    # The column's maximum, as written.
    maximum: str
    # Other assignments' columns are left out: an old download must not undo newer grades.
    kept: list[int]
    top_rows: list[list[str]]


def fill_gradebook(
    source: Path,
    students: Sequence[Student],
    scores: Mapping[str, float],
    *,
    title: str,
    max_score: float,
    column: str | None,
) -> FilledGradebook:
    """The sheet at `source` with `scores` in the column named `column`, or else `title`.

    Students with no score are left out, since a blank cell would erase a grade.
    """
    downloaded = table_bytes(source)
    people = open_gradebook(source, downloaded)
    table = people.table
    layout = {"Canvas": _canvas, "Moodle": _moodle, "Blackboard": _blackboard}[people.lms](table, title, column)
    warnings = []
    maximum = read_number(layout.maximum)
    scale = 1.0
    if not isinstance(maximum, str) and maximum[0] > 0 and max_score > 0 and abs(maximum[0] - max_score) > 1e-9:
        scale = maximum[0] / max_score
        warnings.append(
            f"The column is out of {maximum[0]:g} in {people.lms} and the homework is out of {max_score:g}, "
            "so scores in the upload are scaled to the column."
        )

    rows, unplaced = list(layout.top_rows), dict(scores)
    by_name, excused, replaced = [], [], []
    free_text = _free_text_columns(people)
    for row, _, student, is_by_name in Directory(students).join(people):
        if student not in unplaced:
            continue
        score = Decimal(f"{unplaced.pop(student) * scale:.9f}").quantize(Decimal("0.01"), ROUND_HALF_UP)
        before = read_number(row[layout.column])
        if key(row[layout.column]) in _EXCUSED:
            excused.append(student)
            continue
        if is_by_name:
            by_name.append(student)
        if not isinstance(before, str) and before[0] != float(score):
            replaced.append(student)
        cells = [str(as_text(cell_text(cell))) if index in free_text else cell for index, cell in enumerate(row)]
        cells[layout.column] = str(score).replace(".", "," if "," in layout.maximum else ".")
        rows.append(cells)
    for text, listed in (
        ("Graded, but matched to no single row of the sheet, so left out", list(unplaced)),
        (f"Excused or not assigned in {people.lms}, so left out", excused),
        ("Matched by name alone, so check them", by_name),
        ("The upload replaces a different grade for", replaced),
    ):
        if listed:
            more = len(listed) - _NAMED_IN_A_WARNING
            warnings.append(f"{text}: {', '.join(listed[:_NAMED_IN_A_WARNING])}{f' and {more} more' * (more > 0)}.")

    is_blackboard = people.lms == "Blackboard"
    text = delimited(([row[index] for index in layout.kept] for row in rows), table.delimiter, is_blackboard)
    if is_blackboard and downloaded.startswith(codecs.BOM_UTF16_LE):
        data = codecs.BOM_UTF16_LE + text.encode("utf-16-le")
    else:
        data = text.encode("utf-8-sig" if downloaded.startswith(codecs.BOM_UTF8) else "utf-8")
    suffix = ".xls" if is_blackboard and table.delimiter == "\t" else ".csv"
    return FilledGradebook(f"{people.lms.lower()}-grades{suffix}", data, people.lms, warnings)


def _free_text_columns(people: People) -> set[int]:
    """The columns that students write and the LMS does not read back. All others must stay as they came."""
    names = {people.columns[kind] for kind in ("name", "first", "last") if kind in people.columns}
    return names | {index for index, heading in enumerate(people.table.header) if key(heading) in _MOODLE_STUDENT_TEXT}


def _pick(table: Table, assignments: list[int], title: str, column: str | None) -> int:
    """The assignment's column. A lone column with another title is not taken: it may be last week's."""
    if not assignments:
        raise AnnexamError(
            "This sheet has no assignment column.", "Create the assignment, then download it again.", table.source
        )
    wanted = column or title
    found = [index for index in assignments if key(table.header[index]) == key(wanted)]
    for normal in (str.strip, key):
        found = found or [i for i in assignments if normal(_COLUMN_SUFFIX.sub("", table.header[i])) == normal(wanted)]
    if len(found) != 1:
        cause = f"{'More than one' if found else 'No'} assignment column is called {quoted(wanted, 80)}."
        raise table.choose(cause, "--column", assignments)
    return found[0]


def _canvas(table: Table, title: str, column: str | None) -> _Layout:
    keys = [key(heading) for heading in table.header]
    identities = [keys.index(heading) for heading in _CANVAS_IDENTITIES if heading in keys]
    assignments = [index for index, heading in enumerate(table.header) if _CANVAS_COLUMN.search(heading)]
    chosen = _pick(table, assignments, title, column)
    # The row of points is found by what it lacks, an id, since its label may be translated.
    label = identities[0]
    points = next((row for _, row in table.rows() if row[label].strip() and not row[keys.index("id")].strip()), None)
    if points is None:
        return _Layout(chosen, "", [*identities, chosen], [table.header])
    points[label] = f"    {points[label].strip()}"
    return _Layout(chosen, points[chosen], [*identities, chosen], [table.header, points])


def _moodle(table: Table, title: str, column: str | None) -> _Layout:
    found = [index for index, heading in enumerate(table.header) if key(heading) in _MOODLE_GRADE]
    if not column and len(found) != 1:
        raise table.choose("It is not clear which column holds the grade.", "--column")
    chosen = table.column(column, "--column") if column else found[0]
    maximum = "".join(next(table.rows())[1][chosen + 1 : chosen + 2])
    if isinstance(read_number(maximum), str):
        raise AnnexamError(
            f"The column after {quoted(table.header[chosen])} does not hold a maximum grade.",
            "Set the assignment's grade type to Point, then download the worksheet again.",
            table.source,
        )
    return _Layout(chosen, maximum, list(range(len(table.header))), [table.header])


def _blackboard(table: Table, title: str, column: str | None) -> _Layout:
    assignments = [index for index, heading in enumerate(table.header) if BLACKBOARD_COLUMN.search(heading)]
    chosen = _pick(table, assignments, title, column)
    maximum = _BLACKBOARD_MAXIMUM.search(table.header[chosen])
    return _Layout(chosen, maximum[1] if maximum else "", [*range(assignments[0]), chosen], [table.header])
