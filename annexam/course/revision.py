"""Which edits to an assignment are safe once its sheets are out."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from annexam.course.assignment import Assignment, Question
from annexam.course.problem import Problem
from annexam.errors import AnnexamError

_WORDING = ("title", "topic", "difficulty", "text")
_WAY_FORWARD = (
    "Undo that edit to add students or to change points, tolerances or wording. "
    "To start again with new numbers, generate into another --out folder, and hand out the new sheets."
)


def revised(released: Assignment, edited: Assignment) -> Assignment:
    """The edited assignment over the released problems, or an error if it would change what students were asked."""
    before, after = ([question.id for question in each.questions] for each in (released, edited))
    if before != after:
        raise AnnexamError(f"The release has the problems {', '.join(before)}, not {', '.join(after)}.", _WAY_FORWARD)
    return replace(edited, questions=list(map(_revised_question, released.questions, edited.questions)))


def _revised_question(released: Question, edited: Question) -> Question:
    if len(released.pool) != len(edited.pool):
        raise AnnexamError(f"The pool of {released.id} has changed size since it was released.", _WAY_FORWARD)
    pool, weights = [], []
    for choice, (old, new) in enumerate(zip(released.pool, edited.pool, strict=True)):
        changed = _differences(_substance(old), _substance(new))
        only_the_bank = old.source == new.source and None not in (old.request, new.request)
        if changed and not (only_the_bank and not _differences(old.request or {}, new.request or {})):
            cause = f"This would change the released sheets: {released.id} differs in {', '.join(changed)}."
            raise AnnexamError(cause, _WAY_FORWARD)
        pool.append(old if changed else new)
        weights.append((released if changed else edited).weights[choice])
    return replace(edited, pool=pool, weights=weights)


def _substance(problem: Problem) -> dict[str, Any]:
    table = problem.settings
    # The order of the givens is that of every student's stored values.
    return {**table, "decimals": problem.decimals, "given": (table["given"], problem.calculation.givens)}


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    if old.get("kind") != new.get("kind"):
        return ["kind"]
    return [key for key in {**old, **new} if key not in _WORDING and old.get(key) != new.get(key)]
