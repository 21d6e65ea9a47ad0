"""The files that go back to the LMS after grading."""

from __future__ import annotations

from pathlib import Path

from annexam.course.assignment import Assignment
from annexam.course.results import ClassResults
from annexam.course.student import Student
from annexam.readers.outputs import FEEDBACK, FEEDBACK_ZIP, UPLOAD
from annexam.readers.submissions import Collected
from annexam.workflows.grade_batch import feedback_name
from annexam.writers.feedback_zip import write_feedback_zip
from annexam.writers.files import write_atomic
from annexam.writers.gradebook import FilledGradebook, fill_gradebook


def check_gradebook(gradebook: Path, column: str | None, assignment: Assignment, students: list[Student]) -> None:
    """Refuse an unusable sheet before the long part of grading."""
    _filled(gradebook, column, assignment, students, {})


def write_uploads(
    out: Path, gradebook: Path | None, column: str | None, feedback: str, results: ClassResults, collected: Collected
) -> None:
    _write_gradebook(out, gradebook, column, results, collected)
    if feedback != "none":
        _pack_feedback(out, feedback, collected)


def _filled(
    gradebook: Path, column: str | None, assignment: Assignment, students: list[Student], scores: dict[str, float]
) -> FilledGradebook:
    title, most = assignment.heading.title, assignment.max_score
    return fill_gradebook(gradebook, students, scores, title=title, max_score=most, column=column)


def _write_gradebook(
    out: Path, gradebook: Path | None, column: str | None, results: ClassResults, collected: Collected
) -> None:
    warn = results.warnings.append
    if not gradebook:
        if results.changes and any(path.suffix != ".zip" for path in (out / UPLOAD).glob("*")):
            warn(f"The gradebook in {out / UPLOAD} has the old grades. Grade with --gradebook to renew it.")
        return
    scores = {entry.student.id: entry.score for entry in results.grades if entry.score is not None}
    if collected.is_gradebook_stale:
        scores = {}
        warn(
            f"{gradebook} has other participant numbers than the download, so the upload holds no grades. "
            "Download this assignment's own worksheet, and grade again."
        )
    filled = _filled(gradebook, column, results.assignment, [entry.student for entry in results.grades], scores)
    write_atomic(out / UPLOAD / filled.file_name, filled.data, durable=True)
    results.warnings.extend(filled.warnings)


def _pack_feedback(out: Path, feedback: str, collected: Collected) -> None:
    # Only those whom an LMS takes feedback for, which spares a large class a path each.
    returnable = [(student, work) for student, work in collected.work.items() if work.feedback_prefix]
    files = ((work, out / FEEDBACK / feedback_name(student, feedback)) for student, work in returnable)
    write_feedback_zip(out / FEEDBACK_ZIP, files)
