"""`annexam grade`: from submissions to grades, feedback and a class report."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from annexam.calculation.printing import print_given
from annexam.course.key import Key
from annexam.course.key_file import read_key
from annexam.course.results import ClassResults, Grade, GradeChange, ProblemResults
from annexam.documents.report import class_report
from annexam.errors import AnnexamError
from annexam.readers.answers import AnswerFile, AnswerNames
from annexam.readers.outputs import FEEDBACK, GRADES, INPUTS, OVERRIDES, REPORT, RESULTS, UPLOAD
from annexam.readers.overrides import Override
from annexam.readers.submissions import Collected, collect
from annexam.workflows.copy_check import Handed, find_copies
from annexam.workflows.grade_batch import BatchGrader, Tables, Work, feedback_name
from annexam.workflows.overrides import covers_sheet, load_overrides
from annexam.workflows.progress import Progress, silent
from annexam.workflows.workers import in_batches, share_out
from annexam.writers.feedback_zip import write_feedback_zip
from annexam.writers.files import atomic_file, write_atomic
from annexam.writers.gradebook import fill_gradebook
from annexam.writers.results import grades_csv
from annexam.writers.spreadsheet import as_text, csv_bytes

# Rough seconds for one student, by which work is shared out.
_SECONDS = {"none": 0.00005, "html": 0.001, "md": 0.001, "pdf": 0.05}
FEEDBACK_FORMATS = tuple(_SECONDS)
FEEDBACK_ZIP = Path(UPLOAD, "feedback.zip")


def grade(
    release: str | Path,
    submissions: str | Path | Sequence[str | Path],
    out: str | Path,
    feedback: str = "html",
    *,
    hold_solutions: bool = False,
    gradebook: str | Path | None = None,
    column: str | None = None,
    overrides: str | Path | None = None,
    templates: str | Path | None = None,
    jobs: int = 1,
    progress: Progress = silent,
) -> ClassResults:
    """Grade files, folders, zips and tables of answers against a release, and write the results into `out`."""
    out, templates, gradebook = (
        Path(out),
        Path(templates) if templates else None,
        Path(gradebook) if gradebook else None,
    )
    if feedback not in FEEDBACK_FORMATS:
        raise AnnexamError(f"There is no feedback format {feedback!r}.", f"Use one of {', '.join(FEEDBACK_FORMATS)}.")
    key = read_key(Path(release))
    if out.resolve().is_relative_to(Path(release, "students").resolve()):
        raise AnnexamError("Students get this folder, and would see everyone's grades.", "Choose another --out.", out)
    assignment, students = key.assignment, [record.student for record in key.records]
    overrides_file = Path(overrides) if overrides else out / OVERRIDES
    set_by_hand = load_overrides(overrides_file, key) if overrides or overrides_file.exists() else {}
    fill = partial(fill_gradebook, title=assignment.heading.title, max_score=assignment.max_score, column=column)
    if gradebook:
        fill(gradebook, students, {})  # so that an unusable sheet stops the run before the long part

    paths = [Path(submissions)] if isinstance(submissions, str | Path) else list(map(Path, submissions))
    ours = [out / name for name in (GRADES, RESULTS, INPUTS, REPORT, UPLOAD, FEEDBACK)]
    codes = {record.code: record.student.id for record in key.records}
    names = AnswerNames(assignment.answer_names())
    collected = collect(paths, students, codes, names, gradebook=gradebook, skip=[*ours, overrides_file])
    grades, work, warnings = _roll_call(key, collected, set_by_hand)

    grader = partial(
        BatchGrader,
        out=out,
        feedback=feedback,
        solutions=not hold_solutions,
        templates=templates,
        overrides=set_by_hand,
    )
    batches = in_batches(work, min(2048, int(0.5 / _SECONDS[feedback])))
    pieces: dict[tuple[int, int], list[Tables]] = {}
    with atomic_file(out / RESULTS, durable=True) as results_file, progress("Grading", len(work)) as advance:
        done = share_out(grader, key, batches, jobs, _SECONDS[feedback] * len(work))
        for batch, graded in zip(batches, done, strict=True):
            results_file.write(graded.jsonl)
            for (position, _, _), total, parts in zip(batch, graded.totals, graded.problem_scores, strict=True):
                grades[position].score, grades[position].problem_scores = total, tuple(parts)
            for problem, tables in graded.tables.items():
                pieces.setdefault(problem, []).append(tables)
            advance(len(batch))

    problems, handed = _join(key, pieces)
    unplaced = [(i.source, i.reason) for i in collected.inputs if i.outcome == "needs-attention" and not i.student]
    changes = _changes(out / GRADES, grades)
    results = ClassResults(assignment, grades, problems, unplaced, find_copies(key, handed), changes, warnings)
    if gradebook:
        scores = {g.student.id: g.score for g in grades if g.score is not None}
        if collected.is_gradebook_stale:
            scores = {}
            warnings.append(
                f"{gradebook} has other participant numbers than the download, so the upload holds no grades. "
                "Download this assignment's own worksheet, and grade again."
            )
        filled = fill(gradebook, students, scores)
        write_atomic(out / UPLOAD / filled.file_name, filled.data, durable=True)
        warnings += filled.warnings
    elif changes and any(path.suffix != ".zip" for path in (out / UPLOAD).glob("*")):
        warnings.append(f"The gradebook in {out / UPLOAD} has the old grades. Grade with --gradebook to renew it.")
    _clear_old_feedback(out, feedback, results, hold_solutions)
    if feedback != "none":
        _pack_feedback(out, feedback, collected)
    inputs = ([i.source, i.student, i.outcome, i.reason] for i in collected.inputs)
    write_atomic(out / INPUTS, csv_bytes([["input", "student", "outcome", "reason"], *inputs]))
    write_atomic(out / REPORT, class_report(results, templates))
    # Last, so that after an interruption the next run still compares with the last grades that anyone saw.
    write_atomic(out / GRADES, grades_csv(assignment, grades), durable=True)
    return results


def _roll_call(
    key: Key, collected: Collected, overrides: dict[str, dict[str, Override]]
) -> tuple[list[Grade], list[Work], list[str]]:
    """Everyone's status, the work to mark, and warnings."""
    remarks = {record.student: record.reason for record in collected.inputs if record.outcome == "graded"}
    grades, work, warnings = [], [], []
    for position, record in enumerate(key.records):
        student = record.student
        submission, own = collected.work.get(student.id), overrides.get(student.id)
        if submission or (own and covers_sheet(own, key)):
            file = submission.file if submission else AnswerFile()
            notes = [remarks.get(student.id, ""), *file.notes[:3], "Overridden." if own else ""]
            grades.append(Grade(student, "graded", note=" ".join(filter(None, notes))))
            work.append((position, record, file))
            continue
        reasons = collected.attention.get(student.id)
        grades.append(
            Grade(student, "needs-attention", note=" ".join(reasons)) if reasons else Grade(student, "missing")
        )
        if own:
            warnings.append(f"{student.id} has no work to mark, so an override must cover the sheet or every problem.")
    return grades, work, warnings


def _join(
    key: Key, pieces: dict[tuple[int, int], list[Tables]]
) -> tuple[list[ProblemResults], dict[tuple[int, int], Handed]]:
    problems, handed = [], {}
    for number, choice in sorted(pieces):
        joined = [np.concatenate(tables, axis=-1) for tables in zip(*pieces.pop((number, choice)), strict=True)]
        positions, totals, values, verdict, mistake, credit = joined
        question = key.assignment.questions[number]
        problems.append(ProblemResults(question, question.pool[choice], verdict, mistake, credit, totals))
        handed[number, choice] = Handed(positions, values, verdict)
    return problems, handed


def _changes(earlier: Path, grades: list[Grade]) -> list[GradeChange]:
    if not earlier.is_file():
        return []
    with earlier.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        before = {row.get("id"): row.get("score") or row.get("status") for row in csv.DictReader(file)}
    changes = []
    for entry in grades:
        old = before.get(str(as_text(entry.student.id)))
        new = entry.status if entry.score is None else print_given(entry.score)
        if (old or "missing") != new and before.keys() != {None}:
            changes.append(GradeChange(entry.student, old or "missing", new))
    return changes


def _clear_old_feedback(out: Path, feedback: str, results: ClassResults, hold_solutions: bool) -> None:
    """Remove what only an earlier run wrote, if it shows an old grade or a solution that is now held."""
    if not (results.changes or hold_solutions):
        return
    changed = {change.student.id for change in results.changes}
    present = {path.name for path in (out / FEEDBACK).glob("*")}
    for entry in results.grades:
        if hold_solutions or entry.student.id in changed:
            for other in FEEDBACK_FORMATS[1:]:
                name = feedback_name(entry.student.id, other)
                if name in present and (other != feedback or entry.score is None):
                    (out / FEEDBACK / name).unlink()
    (out / FEEDBACK_ZIP).unlink(missing_ok=True)


def _pack_feedback(out: Path, feedback: str, collected: Collected) -> None:
    returnable = [(student, work) for student, work in collected.work.items() if work.feedback_prefix]
    files = ((work, out / FEEDBACK / feedback_name(student, feedback)) for student, work in returnable)
    write_feedback_zip(out / FEEDBACK_ZIP, files)
