"""What the marks of a whole class show, once every batch is in."""

from __future__ import annotations

import numpy as np

from annexam.course.key import Key
from annexam.course.results import ClassResults, Grade, GradeChange, ProblemResults
from annexam.workflows.copy_check import Handed, find_copies
from annexam.workflows.grade_batch import Tables


def class_results(
    key: Key,
    grades: list[Grade],
    pieces: dict[tuple[int, int], list[Tables]],
    unplaced: list[tuple[str, str]],
    changes: list[GradeChange],
    warnings: list[str],
) -> ClassResults:
    """`pieces` has each problem's tables, batch by batch, and is emptied."""
    problems, handed = [], {}
    for number, choice in sorted(pieces):
        joined = [np.concatenate(tables, axis=-1) for tables in zip(*pieces.pop((number, choice)), strict=True)]
        positions, totals, values, verdict, mistake, credit = joined
        question = key.assignment.questions[number]
        problems.append(ProblemResults(question, question.pool[choice], verdict, mistake, credit, totals))
        handed[number, choice] = Handed(positions, values, verdict)
    return ClassResults(key.assignment, grades, problems, unplaced, find_copies(key, handed), changes, warnings)
