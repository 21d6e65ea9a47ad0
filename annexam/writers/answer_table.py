"""Write the blank table in which an assistant types the answers of a whole class."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from annexam.course.student import Student
from annexam.writers.files import write_atomic
from annexam.writers.spreadsheet import csv_bytes

# Nobody types in a larger class by hand, and the workbook would slow `generate`.
LARGEST_WORKBOOK_CLASS = 2_000


def write_answer_table(
    folder: Path, students: Sequence[Student], codes: Mapping[str, str], names: Sequence[str]
) -> None:
    """Write answer-table.csv and answer-table.xlsx. `codes` maps a student's id to their sheet code."""
    header = ["id", "name", "sheet", *names]
    people = [[student.id, student.name, codes[student.id]] for student in students]
    blanks = [None] * len(names)
    write_atomic(folder / "answer-table.csv", csv_bytes([header]) + csv_bytes([*row, *blanks] for row in people))
    if len(students) <= LARGEST_WORKBOOK_CLASS:
        write_atomic(folder / "answer-table.xlsx", _workbook([header, *people]))


def _workbook(rows: list[list[str]]) -> bytes:
    import xlsxwriter

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as workbook:
        # A fixed date, so that generating again gives the same bytes.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        sheet = workbook.add_worksheet("Answers")
        # In a text cell 1/3 does not become a date, nor 0.50 become 0.5.
        text = workbook.add_format({"num_format": "@"})
        heading = workbook.add_format({"num_format": "@", "bold": True})
        for column, title in enumerate(rows[0]):
            sheet.set_column(column, column, 24 if column == 1 else max(12, len(title) + 2), text)
        sheet.freeze_panes(1, 3)
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                sheet.write_string(number, column, cell, text if number else heading)
    return data.getvalue()
