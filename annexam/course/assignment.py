"""An assignment: which problems, for how many points, and how they are marked."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from annexam.course.problem import DEFAULT_DECIMALS, MOST_DECIMALS, Problem, load_problem
from annexam.course.toml_files import convert, read_toml
from annexam.errors import AnnexamError
from annexam.kinds.settings import Conventions
from annexam.marking.tolerance import Tolerance

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Decimals = Annotated[int, msgspec.Meta(ge=1, le=MOST_DECIMALS)]
MOST_PROBLEMS = 200


class Heading(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What holds for the whole assignment."""

    title: str = "Homework"
    course: str = ""
    # Plain text under the title of every sheet.
    instructions: str = ""
    paper: Literal["a4", "letter"] = "a4"
    follow_through_credit: _Share = 1.0
    imprecise_credit: _Share = 0.5


class _Entry(msgspec.Struct, kw_only=True):
    """A [[problem]] table. Its other keys override the settings of the problem that it uses."""

    use: str | None = None
    pool: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MOST_PROBLEMS)] | None = None
    id: str | None = None
    points: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 10
    decimals: _Decimals | None = None
    tolerance: Tolerance | Literal["derived"] | None = None
    step_tolerance: dict[str, Tolerance | Literal["derived"]] = {}


class _File(Heading, kw_only=True):
    decimals: _Decimals = DEFAULT_DECIMALS
    secret: Annotated[str, msgspec.Meta(min_length=16)] | None = None
    tolerance: Tolerance | Literal["derived"] = "derived"
    conventions: Conventions = msgspec.field(default_factory=Conventions)
    problem: Annotated[list[dict[str, Any]], msgspec.Meta(max_length=MOST_PROBLEMS)] = []


class Question(msgspec.Struct, frozen=True, eq=False):
    """A numbered place on the sheet. Each student gets one problem of its pool, which is usually of one.

    `tolerances` has, for each problem of the pool, the steps whose tolerance the instructor has set. `weights` has, for
    each, every asked step's relative share of the points. Left out, they are the steps' own.
    """

    id: str
    points: float
    pool: list[Problem]
    tolerances: list[dict[str, Tolerance]]
    weights: list[dict[str, float]] = []

    def __post_init__(self) -> None:
        if not self.weights:
            own = [{step.name: step.weight for step in problem.calculation.asked_steps} for problem in self.pool]
            msgspec.structs.force_setattr(self, "weights", own)

    def step_points(self, problem: Problem) -> dict[str, float]:
        """What each asked step of a problem in the pool is worth, in the order asked. They add up to `points`."""
        weights = self.weights[self.pool.index(problem)]
        whole = math.fsum(weights.values())
        return {name: self.points * weights[name] / whole for name in problem.calculation.asked}


class Assignment(msgspec.Struct, frozen=True, eq=False):
    heading: Heading
    questions: list[Question]
    secret: str | None = None

    @property
    def max_score(self) -> float:
        return round(math.fsum(question.points for question in self.questions), 9)

    def answer_names(self) -> list[str]:
        """Every name that an answer file may hold."""
        names = (f"{q.id}.{step}" for q in self.questions for problem in q.pool for step in problem.calculation.asked)
        return list(dict.fromkeys(names))


def single_problem(problem: Problem) -> Assignment:
    return Assignment(Heading(title=problem.title), [Question("q1", 10, [problem], [{}])])


def load_assignment(path: Path) -> Assignment:
    table = read_toml(path)
    try:
        if "kind" in table:
            raise AnnexamError("This is a problem file, not an assignment.", f'Name it in one: use = "{path.name}".')
        file = convert(table, _File)
        if not file.problem:
            raise AnnexamError("It has no problems.", 'Add [[problem]] and, under it, use = "gate/truth-table".')
        questions = [_question(file, number, entry, path) for number, entry in enumerate(file.problem, 1)]
        ids = [question.id.lower() for question in questions]
        if repeated := [question_id for question_id in ids if ids.count(question_id) > 1]:
            raise AnnexamError(f"Two problems have the id {repeated[0]}.", "Give each an id of its own.")
    except AnnexamError as error:
        error.file = error.file or path
        raise
    heading = Heading(**{field: getattr(file, field) for field in Heading.__struct_fields__})
    return Assignment(heading, questions, file.secret)


def _question(file: _File, number: int, table: dict[str, Any], path: Path) -> Question:
    try:
        entry = convert(table, _Entry)
        if (entry.use is None) == (entry.pool is None):
            raise AnnexamError("It needs either use or pool.", 'Write use = "gate/truth-table", or a list as pool.')
        question_id = entry.id or f"q{number}"
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,19}", question_id):
            raise AnnexamError(f"{question_id!r} cannot be an id.", "Use a letter, then up to 19 letters, digits or _.")
        overrides = {key: value for key, value in table.items() if key not in _Entry.__struct_fields__}
        conventions = msgspec.to_builtins(file.conventions)
        pool = [
            load_problem(use, path.parent, overrides, entry.decimals or file.decimals, conventions)
            for use in entry.pool or [entry.use or ""]
        ]
        tolerances = _tolerances(pool, entry.tolerance or file.tolerance, entry.step_tolerance)
    except AnnexamError as error:
        inside = f", in {error.file}" if error.file else ""
        line = f", line {error.line}" if error.line else ""
        misspelt = any(f"There is no setting `{key}`" in error.cause for key in table)
        also = f" A [[problem]] also takes {', '.join(_Entry.__struct_fields__)}." if misspelt else ""
        raise AnnexamError(f"problem {number}{inside}{line}: {error.cause}", error.mend + also) from None
    return Question(question_id, entry.points, pool, tolerances)


def _tolerances(
    pool: list[Problem], default: Tolerance | str, by_step: Mapping[str, Tolerance | str]
) -> list[dict[str, Tolerance]]:
    asked = [problem.calculation.asked_steps for problem in pool]
    known = dict.fromkeys(word for steps in asked for step in steps for word in (step.name, step.group))
    for word in by_step:
        if word not in known:
            raise AnnexamError(f"step_tolerance names {word}, which is not asked.", f"Use one of {', '.join(known)}.")
    chosen = [
        {s.name: by_step.get(s.name, by_step.get(s.group, default)) for s in steps if not s.whole} for steps in asked
    ]
    return [{name: tolerance for name, tolerance in c.items() if isinstance(tolerance, Tolerance)} for c in chosen]
