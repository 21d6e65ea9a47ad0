"""`annexam grade`: from submissions to grades, feedback and a class report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from annexam.calculation.printing import print_given
from annexam.course.key import Key
from annexam.course.key_file import read_key
from annexam.course.results import ClassResults, Grade
from annexam.documents.report import class_report
from annexam.errors import AnnexamError
from annexam.formats import FEEDBACK_FORMATS
from annexam.readers.answers import AnswerFile, AnswerNames
from annexam.readers.outputs import FEEDBACK, GRADES, INPUTS, OVERRIDES, REPORT, RESULTS, UPLOAD
from annexam.readers.overrides import Override
from annexam.readers.submissions import Collected, collect
from annexam.workflows.findings import class_results
from annexam.workflows.grade_batch import BatchGrader, Tables, Work
from annexam.workflows.graded_folder import check_same_release, note_release
from annexam.workflows.group_sheets import check_group_rule, lend_sheets
from annexam.workflows.kept_templates import kept_templates
from annexam.workflows.mark_class import Overrides
from annexam.workflows.overrides import covers_sheet, load_overrides, take_out_overlaps
from annexam.workflows.progress import Progress, silent
from annexam.workflows.regrading import EarlierGrading
from annexam.workflows.returned_feedback import ReturnedFeedback
from annexam.workflows.uploads import check_gradebook, write_gradebook
from annexam.workflows.workers import in_batches, share_out
from annexam.workflows.wrong_release import hold_other_releases_work
from annexam.writers.files import atomic_file, locked_folder, write_atomic
from annexam.writers.results import grades_csv
from annexam.writers.spreadsheet import csv_bytes

# Rough seconds for one student, by which work is shared out.
_SECONDS = {"none": 0.00005, "html": 0.001, "md": 0.001, "pdf": 0.05}


def grade(
    release: str | Path,
    submissions: str | Path | Sequence[str | Path],
    out: str | Path,
    feedback: str = "html",
    *,
    hold_solutions: bool = False,
    gradebook: str | Path | None = None,
    column: str | None = None,
    groups: str | None = None,
    overrides: str | Path | None = None,
    templates: str | Path | None = None,
    jobs: int = 1,
    progress: Progress = silent,
) -> ClassResults:
    """Grade files, folders, zips and tables of answers against a release, and write the results into `out`."""
    out, templates, gradebook = (
        Path(out),
        Path(templates) if templates else kept_templates(Path(release)),
        Path(gradebook) if gradebook else None,
    )
    if feedback not in FEEDBACK_FORMATS:
        raise AnnexamError(f"There is no feedback format {feedback!r}.", f"Use one of {', '.join(FEEDBACK_FORMATS)}.")
    key = read_key(Path(release))
    if out.resolve().is_relative_to(Path(release, "students").resolve()):
        raise AnnexamError("Students get this folder, and would see everyone's grades.", "Choose another --out.", out)
    assignment, students = key.assignment, [record.student for record in key.records]
    check_group_rule(groups)
    with locked_folder(out):
        overrides_file = Path(overrides) if overrides else out / OVERRIDES
        check_same_release(key, Path(release), out, overrides_file)
        set_by_hand = load_overrides(overrides_file, key) if overrides or overrides_file.exists() else {}
        overlaps = take_out_overlaps(set_by_hand, key, overrides_file)
        if gradebook:
            check_gradebook(gradebook, column, assignment, students)

        paths = [Path(submissions)] if isinstance(submissions, str | Path) else list(map(Path, submissions))
        ours = [out / name for name in (GRADES, RESULTS, INPUTS, REPORT, UPLOAD, FEEDBACK)]
        codes = {record.code: record.student.id for record in key.records}
        names = AnswerNames.of(assignment)
        collected = collect(
            paths,
            students,
            codes,
            names,
            gradebook=gradebook,
            skip=[*ours, overrides_file],
            groups=groups,
            overridden=set_by_hand,
        )
        earlier = EarlierGrading(out, feedback)
        note_release(key, Path(release), out)
        lend_sheets(key, collected)
        collected.hold(overlaps)
        marked_by_hand = {student for student, own in set_by_hand.items() if covers_sheet(own, key)}
        doubts = hold_other_releases_work(key, collected, marked_by_hand)
        returned = ReturnedFeedback(key, collected, feedback, set_by_hand, templates, solutions=not hold_solutions)
        grades, work, warnings = _roll_call(key, collected, set_by_hand)

        grader = partial(
            BatchGrader,
            out=out,
            feedback=feedback,
            solutions=not hold_solutions,
            templates=templates,
            overrides=set_by_hand,
        )
        pieces = _grade_all(grader, key, work, grades, out / RESULTS, jobs, _SECONDS[feedback], progress)
        unplaced = [(i.source, i.reason) for i in collected.inputs if i.outcome == "needs-attention" and not i.student]
        warnings += doubts + _hidden_regrades(key, grades, set_by_hand, collected, earlier)
        changes = earlier.changes(grades)
        results = class_results(key, grades, pieces, unplaced, changes, warnings)
        earlier.clear(results, hold_solutions, gradebook)
        write_gradebook(out, gradebook, column, results, collected)
        returned.write(out, results)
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
    remarks |= {
        member: f"Marked on the group's sheet, that of {each}." for member, each in collected.sharing.holders.items()
    }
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


def _hidden_regrades(
    key: Key, grades: list[Grade], overrides: Overrides, collected: Collected, earlier: EarlierGrading
) -> list[str]:
    """Note what the answers earn under each score for a whole sheet, and warn where that has just changed."""
    ids = [question.id for question in key.assignment.questions]
    warnings = []
    for entry in grades if overrides else ():
        student = entry.student.id
        if (whole := overrides.get(student, {}).get("")) and student in collected.work:
            earned = print_given(round(sum(entry.problem_scores), 4))
            entry.note += f" The score for the whole sheet stands in place of the {earned} that the answers earn."
            if changed := earlier.changed_problems(entry, ids):
                warnings.append(
                    f"{student}: marking has changed {', '.join(changed)}, but the override in line {whole.line} keeps "
                    f"the sheet at {print_given(whole.score)}. Change or remove that row if the change should count."
                )
    return warnings


def _grade_all(
    grader: Callable[[Key], BatchGrader],
    key: Key,
    work: list[Work],
    grades: list[Grade],
    results: Path,
    jobs: int,
    seconds: float,
    progress: Progress,
) -> dict[tuple[int, int], list[Tables]]:
    """Write results.jsonl, put the scores into `grades`, and return each problem's tables, batch by batch."""
    batches = in_batches(work, min(2048, int(0.5 / seconds)))
    pieces: dict[tuple[int, int], list[Tables]] = {}
    with atomic_file(results, durable=True) as results_file, progress("Grading", len(work)) as advance:
        done = share_out(grader, key, batches, jobs, seconds * len(work))
        for batch, graded in zip(batches, done, strict=True):
            results_file.write(graded.jsonl)
            for (position, _, file), total, parts in zip(batch, graded.totals, graded.problem_scores, strict=True):
                grades[position].score, grades[position].problem_scores = total, tuple(parts)
                file.answers.clear()  # most of a large class's memory, and no longer needed
            for problem, tables in graded.tables.items():
                pieces.setdefault(problem, []).append(tables)
            advance(len(batch))
    return pieces
