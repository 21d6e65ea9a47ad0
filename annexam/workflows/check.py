"""`annexam check`: mark simulated students on many variants, before a real one meets the problem."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from annexam.calculation.floats import Columns, Floats, Mask, row_count
from annexam.calculation.model import Mistake
from annexam.course.assignment import Assignment, load_assignment, single_problem
from annexam.course.bank import read_problem
from annexam.course.problem import Problem, load_problem
from annexam.course.variants import drawer, sample_givens
from annexam.marking.mark import mark
from annexam.marking.simulate import SimulatedClass
from annexam.marking.tolerance import Tolerance
from annexam.marking.verdicts import NONE, Answers, Marks, Refusal, Verdict
from annexam.workflows.progress import Progress, silent

# Up to this many combinations of givens, every one is screened and counted.
_COUNTED = 20_000


class MistakeCheck(msgspec.Struct, frozen=True):
    """Of the variants where the wrong rule changes an answer: how many lose marks, and get its name and no other."""

    id: str
    applies: int
    caught: int
    named: int


class ProblemCheck(msgspec.Struct, frozen=True):
    """`slips` are those that were outside the tolerance. `slips_trivial` left a later step with nothing to work out."""

    question: str
    source: str
    decimals: int
    variants: int
    distinct: int
    distinct_is_estimate: bool
    pass_rate: float
    honest_lost: int
    mistakes: list[MistakeCheck]
    slips: int
    slips_contained: int
    slips_trivial: int
    slips_misnamed: int
    warnings: list[str]
    notes: list[str]

    @property
    def faults(self) -> list[str]:
        """Where the problem falls short of marking like a careful teacher."""
        faults = [f"{self.honest_lost} honest students lost marks."] if self.honest_lost else []
        for mistake in self.mistakes:
            if mistake.caught < mistake.applies:
                faults.append(f"{mistake.id} earned full marks on {mistake.applies - mistake.caught} variants.")
            elif mistake.named < 0.99 * mistake.applies:
                faults.append(f"{mistake.id} was named on under 99% of variants.")
        if self.slips_contained < 0.99 * (self.slips - self.slips_trivial):
            faults.append("Over 1% of single slips cost more than their own step. Ask for the steps in between.")
        if self.slips_misnamed > 0.01 * self.slips:
            faults.append("Over 1% of slips were given the name of a wrong method.")
        return faults


def check(assignment: str | Path, variants: int = 2000, progress: Progress = silent) -> list[ProblemCheck]:
    """Stress-test an assignment, a problem file or a bank entry."""
    problems = [
        (question.id, problem, tolerances)
        for question in _load(str(assignment)).questions
        for problem, tolerances in zip(question.pool, question.tolerances, strict=True)
    ]
    checks = []
    with progress("Checking", sum(len(problem.calculation.mistakes) + 2 for _, problem, _ in problems)) as advance:
        for question_id, problem, tolerances in problems:
            checks.append(check_problem(problem, variants, tolerances, question_id))
            advance(len(problem.calculation.mistakes) + 2)
    return checks


def _load(use: str) -> Assignment:
    table, path = read_problem(use)
    return single_problem(load_problem(use)) if "kind" in table else load_assignment(path)


def check_problem(
    problem: Problem, variants: int, tolerances: Mapping[str, Tolerance] = {}, question_id: str = "q1"
) -> ProblemCheck:
    calculation, drawing = problem.calculation, drawer(problem)
    givens = sample_givens(problem, variants)
    students = SimulatedClass(calculation, givens, problem.decimals)

    def marked(answers: Answers) -> Marks:
        return mark(calculation, givens, answers, problem.decimals, tolerances)

    def by_method(marks: Marks) -> Mask:
        return np.asarray((marks.mistake != NONE) & (marks.mistake < len(calculation.mistakes)))

    honest_lost = (marked(students.answers()).verdict != Verdict.CORRECT).any(axis=0)
    mistakes = []
    for index, mistake in enumerate(calculation.mistakes):
        marks, applies = marked(students.answers(mistake)), _changes_an_answer(problem, givens, mistake)
        caught = (marks.verdict > Verdict.FOLLOW_THROUGH).any(axis=0)
        named = (marks.mistake == index).any(axis=0) & ~(by_method(marks) & (marks.mistake != index)).any(axis=0)
        if applies.any():
            mistakes.append(MistakeCheck(mistake.id, *(int((applies & m).sum()) for m in (applies, caught, named))))

    slips = contained = trivial = misnamed = np.zeros(0, dtype=bool)
    if (places := students.slip_places()) is not None:
        marks = marked(students.answers(slip_at=places))
        own = np.arange(len(calculation.asked))[:, None] == places
        lost = marks.verdict > Verdict.FOLLOW_THROUGH
        slips = (lost & own).any(axis=0)
        contained = slips & ~(lost & ~own).any(axis=0)
        refused = np.isin(marks.refusal, (Refusal.TRIVIAL, Refusal.IMPOSSIBLE))
        trivial = slips & ~contained & ~(lost & ~own & ~refused).any(axis=0)
        misnamed = slips & by_method(marks).any(axis=0)

    estimate = drawing.combinations > _COUNTED
    share = round(drawing.screening.pass_rate * 10**6)
    distinct = (
        drawing.combinations * share // 10**6 if estimate else int(drawing.passes(drawing.every_candidate()).sum())
    )
    return ProblemCheck(
        question=question_id,
        source=problem.source,
        decimals=problem.decimals,
        variants=variants,
        distinct=distinct,
        distinct_is_estimate=estimate,
        pass_rate=drawing.screening.pass_rate,
        honest_lost=int(honest_lost.sum()),
        mistakes=mistakes,
        slips=int(slips.sum()),
        slips_contained=int(contained.sum()),
        slips_trivial=int(trivial.sum()),
        slips_misnamed=int(misnamed.sum()),
        warnings=drawing.screening.warnings,
        notes=drawing.screening.notes,
    )


def _changes_an_answer(problem: Problem, givens: Columns, mistake: Mistake) -> Mask:
    """Worked out at full precision and with no marking, so that the marking is not its own judge."""
    floats, calculation = Floats(row_count(givens)), problem.calculation
    right, wrong = floats.solve(calculation, givens), dict(givens)
    for name, step in calculation.steps.items():
        wrong[name] = floats.evaluate(step.wrong.get(mistake, step.formula), wrong)
    return np.asarray(np.any([~(np.abs(wrong[name] - right[name]) < 1e-10) for name in calculation.asked], axis=0))
