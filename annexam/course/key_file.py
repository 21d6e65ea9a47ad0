"""key.json. Every later version must open what this one writes: a change here needs a new FORMAT and a migration."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import msgspec

from annexam.course.assignment import Assignment, Heading, Question
from annexam.course.key import Key, Record, Variant
from annexam.course.problem import Problem, build_problem
from annexam.errors import AnnexamError
from annexam.marking.tolerance import Tolerance

FORMAT = 1
KEY_PATH = Path("private", "key.json")
_RESTORE = "Restore it from a backup: it is the only record of who has which numbers."


class _Problem(msgspec.Struct):
    source: str
    request: dict[str, Any] | None
    decimals: Annotated[int, msgspec.Meta(ge=1)]
    settings: dict[str, Any]
    givens: list[str]
    tolerances: dict[str, Tolerance]


class _Question(msgspec.Struct):
    id: str
    points: float
    pool: list[_Problem]


class _Version(msgspec.Struct):
    format: int


class _File(_Version):
    secret: str
    heading: Heading
    questions: Annotated[list[_Question], msgspec.Meta(min_length=1)]
    students: list[Record]


def encode_key(key: Key) -> bytes:
    def stored(problem: Problem, tolerances: dict[str, Tolerance]) -> _Problem:
        givens = problem.calculation.givens
        return _Problem(problem.source, problem.request, problem.decimals, problem.settings, givens, tolerances)

    questions = [_Question(q.id, q.points, list(map(stored, q.pool, q.tolerances))) for q in key.assignment.questions]
    return msgspec.json.encode(_File(FORMAT, key.secret, key.assignment.heading, questions, key.records)) + b"\n"


def decode_key(data: bytes) -> Key:
    try:
        if (version := msgspec.json.decode(data, type=_Version).format) > FORMAT:
            raise AnnexamError(f"It has format {version}, from a newer annexam.", "Upgrade annexam to open it.")
        file = msgspec.json.decode(data, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise AnnexamError(f"The key is damaged ({error}).", _RESTORE) from None
    questions = [
        Question(stored.id, stored.points, list(map(_rebuilt, stored.pool)), [p.tolerances for p in stored.pool])
        for stored in file.questions
    ]
    sizes = [{(choice, len(problem.givens)) for choice, problem in enumerate(q.pool)} for q in file.questions]
    for record in file.students:
        if len(record.variants) != len(sizes) or not all(map(_fits, record.variants, sizes)):
            raise AnnexamError(f"The key is damaged: the givens of {record.student.id} do not fit.", _RESTORE)
    return Key(Assignment(file.heading, questions), file.secret, file.students)


def read_key(release: Path) -> Key:
    path = release / KEY_PATH
    try:
        key = decode_key(path.read_bytes())
        if not key.records:
            raise AnnexamError("The key is damaged: it has no students.", _RESTORE)
        return key
    except OSError as error:
        cause = f"This is not a release: {KEY_PATH.as_posix()} cannot be read ({error.strerror})."
        raise AnnexamError(cause, "Give the folder that `annexam generate --out` made.", release) from None
    except AnnexamError as error:
        error.file = path
        raise


def _fits(variant: Variant, sizes: set[tuple[int, int]]) -> bool:
    return (variant.problem, len(variant.givens)) in sizes


def _rebuilt(stored: _Problem) -> Problem:
    problem = build_problem(stored.source, stored.settings, stored.decimals)
    if problem.calculation.givens != stored.givens:
        raise AnnexamError(f"The key is damaged: the givens of {stored.source} do not fit its settings.", _RESTORE)
    return msgspec.structs.replace(problem, decimals=stored.decimals, request=stored.request)
