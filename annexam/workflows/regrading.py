"""What an earlier grading left in the output folder."""

from __future__ import annotations

import csv
from pathlib import Path

from annexam.calculation.printing import print_given
from annexam.course.results import ClassResults, Grade, GradeChange
from annexam.formats import FEEDBACK_FORMATS
from annexam.readers.outputs import FEEDBACK, FEEDBACK_ZIP
from annexam.workflows.grade_batch import feedback_name
from annexam.writers.spreadsheet import as_text


def grade_changes(earlier: Path, grades: list[Grade]) -> list[GradeChange]:
    if not earlier.is_file():
        return []
    with earlier.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        before = {row.get("id"): row.get("score") or row.get("status") for row in csv.DictReader(file)}
    if before.keys() == {None}:
        return []  # it has no id column, so there is nothing to compare with
    changes = []
    for entry in grades:
        old = before.get(str(as_text(entry.student.id)))
        new = entry.status if entry.score is None else print_given(entry.score)
        if (old or "missing") != new:
            changes.append(GradeChange(entry.student, old or "missing", new))
    return changes


def clear_old_feedback(out: Path, feedback: str, results: ClassResults, hold_solutions: bool) -> None:
    """Remove what only an earlier run wrote, if it shows an old grade or a solution that is now held."""
    if not (results.changes or hold_solutions):
        return
    changed = {change.student.id for change in results.changes}
    present = {path.name for path in (out / FEEDBACK).glob("*")}
    for entry in results.grades:
        if hold_solutions or entry.student.id in changed:
            for other in FEEDBACK_FORMATS:
                name = feedback_name(entry.student.id, other)
                if name in present and (other != feedback or entry.score is None):
                    (out / FEEDBACK / name).unlink()
    (out / FEEDBACK_ZIP).unlink(missing_ok=True)
