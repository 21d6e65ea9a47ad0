"""What grading finds: for one student, and for the class."""

from __future__ import annotations

from typing import Literal

import msgspec

from annexam.calculation.floats import Array
from annexam.calculation.model import Goal, Mistake, Step
from annexam.course.assignment import Assignment, Question
from annexam.course.problem import Problem
from annexam.course.sheet import Part, Solution
from annexam.course.student import Student
from annexam.marking.edits import Edit
from annexam.marking.verdicts import Codes

Status = Literal["graded", "missing", "needs-attention"]


class MarkedAnswer(msgspec.Struct, gc=False):
    """`verdict` is one of VERDICTS. `raw` is the student's text, and `remark` and `override` are plain text too.

    `suspects` are mistakes that would give this value, where the evidence is too weak to name one.
    `edits` are changes to the step's formula that give it. They spell out the `mistake`, or else are suspects.
    `withheld` is set where it is right or follows, and still earns nothing.
    `remark` says why the answer is unreadable, or why it earns less than it might seem to.
    `redone` is what the right rule gives from the student's own earlier answers.
    `override` is the instructor's reason for setting the score, if they did.
    """

    step: Step
    raw: str
    verdict: str
    score: float
    max_score: float
    redone: float
    mistake: Mistake | None = None
    suspects: tuple[Mistake, ...] = ()
    remark: str = ""
    override: str | None = None
    edits: tuple[Edit, ...] = ()
    withheld: bool = False


class MarkedPart(msgspec.Struct, frozen=True):
    """`carried` has every given and step as the student went on with it: the numbers to put into a redone step.

    `precision_charge` is the points lost to too few decimals. `for_review` is as in Marks.
    """

    part: Part
    score: float
    answers: list[MarkedAnswer]
    carried: dict[str, float]
    failed_goal: Goal | None
    override: str | None
    precision_charge: float = 0.0
    for_review: bool = False


class Paper(msgspec.Struct, frozen=True):
    """One student's marked work. It holds nothing about anyone else. `notes` are on lines that could not be used."""

    solution: Solution
    score: float
    max_score: float
    parts: list[MarkedPart]
    notes: list[str]
    override: str | None


class Grade(msgspec.Struct, gc=False):
    """A row of grades.csv. `score` is None unless the status is graded."""

    student: Student
    status: Status
    score: float | None = None
    problem_scores: tuple[float, ...] = ()
    note: str = ""


class ProblemResults(msgspec.Struct, frozen=True):
    """Everyone who had one problem. Tables are as in Marks; `credit` is 0 to 1, and `totals` are whole-sheet scores."""

    question: Question
    problem: Problem
    verdict: Codes
    mistake: Codes
    credit: Array
    totals: Array


class CopyFlag(msgspec.Struct, frozen=True):
    """Answers that fit the sheet of `source` and not the student's own.

    Each piece of `evidence` is an answer's name, what was written, the student's own key and the source's key.
    """

    student: Student
    source: Student
    evidence: list[tuple[str, str, str, str]]

    @property
    def summary(self) -> str:
        """One line that follows the student's id."""
        return f"{len(self.evidence)} answers fit the sheet of {self.source.id}"


class GradeChange(msgspec.Struct, frozen=True):
    """`before` and `after` are a score or a status."""

    student: Student
    before: str
    after: str


class ClassResults(msgspec.Struct, frozen=True):
    """For the instructor only. `unplaced` are inputs that belong to no known student, each with the reason."""

    assignment: Assignment
    grades: list[Grade]
    problems: list[ProblemResults]
    unplaced: list[tuple[str, str]]
    copies: list[CopyFlag]
    changes: list[GradeChange]
    warnings: list[str]
