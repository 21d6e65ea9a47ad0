"""A solution as JSON, for other programs to check."""

from __future__ import annotations

from functools import lru_cache

import msgspec

from annexam.calculation.expr import Expr
from annexam.calculation.printing import python_formula
from annexam.course.problem import Problem
from annexam.course.sheet import Solution


@lru_cache(maxsize=1024)
def _steps(problem: Problem) -> list[tuple[str, str | None, bool]]:
    asked = set(problem.calculation.asked)
    return [(name, python_formula(step.formula), name in asked) for name, step in problem.calculation.steps.items()]


def _number(value: float) -> float:
    return int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)


def solution_json(solution: Solution, exact: list[dict[str, Expr]] | None = None) -> bytes:
    """`exact` has, for each part, the exact forms of its steps."""
    problems = []
    for index, (part, values) in enumerate(zip(solution.sheet.parts, solution.values, strict=True)):
        steps = {
            name: {"name": name, "formula": formula, "value": _number(values[name]), "asked": asked}
            for name, formula, asked in _steps(part.problem)
        }
        for name, form in (exact[index] if exact else {}).items():
            steps[name]["exact"] = python_formula(form)
        given = {name: _number(values[name]) for name in part.problem.calculation.givens}
        problems.append({"id": part.question.id, "given": given, "steps": list(steps.values())})
    encoded = msgspec.json.encode({"student": solution.sheet.student.id, "problems": problems})
    return msgspec.json.format(encoded, indent=1) + b"\n"
