"""One student's variant of an assignment."""

from __future__ import annotations

from dataclasses import dataclass

from annexam.course.assignment import Heading, Question
from annexam.course.problem import Problem
from annexam.course.student import Student


@dataclass(frozen=True)
class Part:
    """A question as one student has it: a problem of its pool, and that problem's givens by name."""

    question: Question
    problem: Problem
    givens: dict[str, float]


@dataclass(frozen=True)
class Sheet:
    """All that a student may see before the work is marked. It holds no answer."""

    heading: Heading
    student: Student
    code: str
    parts: list[Part]


@dataclass(frozen=True)
class Solution:
    """A sheet with, for each part, the value of every given and step."""

    sheet: Sheet
    values: list[dict[str, float]]
