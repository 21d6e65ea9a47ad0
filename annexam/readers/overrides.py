"""Read the instructor's own marks, which replace the grader's."""

from __future__ import annotations

from pathlib import Path

import msgspec

from annexam.course.student import fold
from annexam.errors import AnnexamError
from annexam.readers.headings import kind_of
from annexam.readers.numbers import read_number
from annexam.readers.tables import cell_text, key, open_table, table_bytes
from annexam.readers.text import quoted

_HEADINGS = {
    "student": "student",
    **dict.fromkeys(("problem", "question"), "problem"),
    **dict.fromkeys(("target", "step", "answer", "problemorstep", "problemstep", "item", "part"), "step"),
    **dict.fromkeys(("score", "points", "mark", "marks", "grade"), "score"),
    **dict.fromkeys(("reason", "comment", "note", "why"), "reason"),
}
_EXAMPLE = 'The headings are "student,target,score,reason", and a row reads "s001,q2.y,0.5,Sign slip".'


class Override(msgspec.Struct, frozen=True):
    """One row of an overrides file."""

    student: str
    # "" for the whole sheet, a problem such as "q2", or an answer such as "q2.y".
    target: str
    score: float
    reason: str
    line: int


def read_overrides(path: Path) -> list[Override]:
    """The rows of an overrides file. Whether its students and targets exist is for the caller to check."""
    table = open_table(table_bytes(path), str(path), lambda row: len(_columns(row)))
    columns = _columns(table.header)
    for needed in ("student", "score"):
        if needed not in columns:
            raise AnnexamError(f'There is no column "{needed}".', _EXAMPLE, path, table.line)
    if columns.keys().isdisjoint(("problem", "step")):
        # A misspelt heading must not turn one answer's score into the score of the whole sheet.
        for heading in table.header:
            if heading.strip() and not _role(heading) and not kind_of(heading):
                raise AnnexamError(f"The column {quoted(heading)} is not known.", _EXAMPLE, path, table.line)

    overrides: dict[tuple[str, str], Override] = {}
    for line, row in table.rows():
        cells = {role: cell_text(row[index]) for role, index in columns.items()}
        score = read_number(cells["score"])
        if fault := table.spills(row) or ("" if cells["student"] else "This row names no student."):
            raise AnnexamError(fault, _EXAMPLE, path, line)
        if cells["score"].lstrip("=( ").startswith(tuple("+＋-−–")):
            cause = f"The score {quoted(cells['score'])} looks like a change, but an override replaces the score."
            raise AnnexamError(cause, "Write the new score, with no sign.", path, line)
        # "3/4" here more likely means 3 points of 4 than 0.75 points.
        if isinstance(score, str) or score[0] < 0 or "/" in cells["score"]:
            raise AnnexamError(f"The score {quoted(cells['score'])} is not a number of points.", _EXAMPLE, path, line)
        problem, step = cells.get("problem", ""), cells.get("step", "")
        target = f"{problem}.{step}" if problem and step and "." not in step else step or problem
        override = Override(cells["student"], target, score[0], cells.get("reason", ""), line)
        first = overrides.setdefault((fold(override.student), target.lower()), override)
        if first.score != override.score:
            raise AnnexamError(
                f"Line {first.line} gives {quoted(override.student)} another score for {target or 'the whole sheet'}.",
                "Keep one of the two rows.",
                path,
                line,
            )
    return list(overrides.values())


def _role(heading: str) -> str:
    return _HEADINGS.get(key(heading)) or ("student" if kind_of(heading) in ("id", "sis", "login", "email") else "")


def _columns(header: list[str]) -> dict[str, int]:
    return {role: index for index, heading in reversed(list(enumerate(header))) if (role := _role(heading))}
