"""grades.csv and the lines of results.jsonl."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from annexam.calculation.printing import print_given
from annexam.course.assignment import Assignment
from annexam.course.results import Grade
from annexam.readers.overrides import Override
from annexam.writers.spreadsheet import csv_bytes


class AnswerLine(msgspec.Struct, gc=False):
    name: str
    raw: str
    verdict: str
    mistake: str | None
    score: float
    withheld: bool = False


class ResultLine(msgspec.Struct, gc=False, omit_defaults=True):
    student: str
    score: float
    max_score: float
    answers: list[AnswerLine]
    notes: list[str] = []
    overrides: list[Override] = []


def results_jsonl(lines: Sequence[ResultLine]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def grades_csv(assignment: Assignment, grades: Sequence[Grade]) -> bytes:
    ids, most = [question.id for question in assignment.questions], print_given(assignment.max_score)
    rows = (
        [
            *(grade.student.id, grade.student.name, grade.student.email),
            *("" if grade.score is None else print_given(grade.score), most, grade.status),
            *(list(map(print_given, grade.problem_scores)) or [""] * len(ids)),
            grade.note,
        ]
        for grade in grades
    )
    return csv_bytes(
        [["id", "name", "email", "score", "max_score", "status", *(f"{i}_score" for i in ids), "note"], *rows]
    )
