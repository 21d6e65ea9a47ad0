"""The part of grading that each worker does: mark some students, and write their feedback."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from annexam.calculation.floats import Array
from annexam.course.file_names import safe_name
from annexam.course.key import Key, Record
from annexam.marking.verdicts import VERDICTS, nameable
from annexam.readers.answers import AnswerFile
from annexam.readers.outputs import FEEDBACK
from annexam.workflows.mark_class import MarkedClass, Overrides
from annexam.writers.files import write_atomic
from annexam.writers.results import AnswerLine, ResultLine, results_jsonl

# A student's position among the key's records, their record, and what they handed in.
Work = tuple[int, Record, AnswerFile]
# For one problem, with a last axis of students: positions, totals, values, verdicts, mistakes and credit.
Tables = tuple[np.ndarray, ...]


class GradedBatch(msgspec.Struct, frozen=True):
    """`tables` are by the number of the question and the position in its pool."""

    jsonl: bytes
    totals: list[float]
    problem_scores: list[list[float]]
    tables: dict[tuple[int, int], Tables]


def feedback_name(student_id: str, feedback: str) -> str:
    return f"{safe_name(student_id)}.{feedback}"


class BatchGrader:
    def __init__(
        self, key: Key, out: Path, feedback: str, solutions: bool, templates: Path | None, overrides: Overrides
    ) -> None:
        self._key, self._out, self._feedback, self._overrides = key, out, feedback, overrides
        if feedback != "none":
            from annexam.documents.feedback import FeedbackRenderer

            self._renderer = FeedbackRenderer(feedback, templates, solutions=solutions)

    def __call__(self, work: Sequence[Work]) -> GradedBatch:
        positions, records, files = zip(*work, strict=True)
        marked = MarkedClass(self._key, records, files, self._overrides)
        if self._feedback != "none":
            for paper in marked.papers():
                name = feedback_name(paper.solution.sheet.student.id, self._feedback)
                write_atomic(f"{self._out}/{FEEDBACK}/{name}", self._renderer.feedback(paper))
        totals: Array = np.array(marked.totals)
        tables: dict[tuple[int, int], Tables] = {}
        for part in marked.cohorts:
            cohort, marks = part.cohort, part.marks
            who = (np.array(positions)[cohort.members], totals[cohort.members])
            tables[cohort.number, cohort.choice] = (
                *who,
                part.answers.values,
                marks.verdict,
                marks.mistake,
                part.credit,
            )
        return GradedBatch(results_jsonl(_result_lines(marked)), marked.totals, marked.problem_scores, tables)


def _result_lines(marked: MarkedClass) -> list[ResultLine]:
    most = marked.key.assignment.max_score
    lines = [
        ResultLine(record.student.id, marked.totals[n], most, [], marked.files[n].notes, marked.overrides_of(n))
        for n, record in enumerate(marked.records)
    ]
    verdicts = np.array(VERDICTS, dtype=object)
    for part in marked.cohorts:
        # NONE is -1, which picks the last of these.
        mistakes = np.array(
            [*(mistake.id for mistake in nameable(part.cohort.problem.calculation)), None], dtype=object
        )
        tables = (verdicts[part.marks.verdict], mistakes[part.marks.mistake], part.scores.round(6))
        columns = zip(zip(*part.raw, strict=True), *(table.T.tolist() for table in tables), strict=True)
        for member, column in zip(part.cohort.members, columns, strict=True):
            lines[member].answers += map(AnswerLine, part.names, *column)
    return lines
