"""What the shape of a formula says about a step."""

from __future__ import annotations

from collections.abc import Iterator

from annexam.calculation.expr import COMPARISONS, Expr
from annexam.calculation.model import Calculation


def starting_points(formula: Expr) -> list[str]:
    """What a step adds something to, in each of its branches: the old weight in an update. A copy is no answer."""
    if formula.op == "either":
        return starting_points(formula.args[0])
    if formula.op == "if":
        return [name for branch in formula.args[1:] for name in starting_points(branch)]
    return [term.value for term in formula.args if term.op == "name"][:1] if formula.op == "sum" else []


def decisions(calculation: Calculation) -> set[str]:
    """The steps that only pick among constants or count such picks, as a threshold unit's output does."""
    found: set[str] = set()
    for step in calculation.steps.values():
        if step.choices or (step.formula.op != "number" and is_decision(step.formula, found)):
            found.add(step.name)
    return found


def is_decision(formula: Expr, known: set[str]) -> bool:
    if formula.op == "name":
        return formula.value in known
    if formula.op in ("sum", "product", "negate", "abs", "min", "max", "either", "if"):
        return all(is_decision(part, known) for part in formula.args[formula.op == "if" :])
    return formula.op in ("number", *COMPARISONS)


def batches(calculation: Calculation, students: int) -> Iterator[slice]:
    """Students in groups that are large enough for NumPy and small enough for the processor's cache."""
    size = max(180, min(2048, 100_000 // len(calculation.steps)))
    return (slice(start, start + size) for start in range(0, students, size))
