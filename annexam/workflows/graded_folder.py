"""Which release a folder of grades is of, so that one homework's grades and overrides never become another's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from annexam.course.key import Key
from annexam.errors import AnnexamError
from annexam.readers.answers import AnswerFile
from annexam.readers.outputs import GRADED_RELEASE, OVERRIDES, RESULTS
from annexam.workflows.wrong_release import find_misfits
from annexam.writers.files import write_atomic

# Enough to know a release by, whoever has joined the class since.
_SAMPLED = 20


class _Release(msgspec.Struct):
    title: str
    folder: str
    codes: list[str]


class _Answer(msgspec.Struct):
    name: str
    raw: str
    verdict: str


class _Result(msgspec.Struct):
    student: str
    answers: list[_Answer]


def check_same_release(key: Key, release: Path, out: Path, overrides: Path) -> None:
    """Stop if the output folder, or the one in which the overrides lie, holds another release's grades."""
    results = out / RESULTS
    # A run against the wrong release, which graded nobody, leaves nothing to protect.
    has_grades = (results.is_file() and results.stat().st_size) or (out / OVERRIDES).exists()
    if has_grades and (other := _other_release(key, release, out)):
        mend = "Choose another --out. If this folder is not needed any more, delete it, with its overrides."
        raise AnnexamError(f"This folder holds the grades of {other}.", mend, out)
    is_elsewhere = overrides.name == OVERRIDES and overrides.parent.resolve() != out.resolve()
    if is_elsewhere and (other := _other_release(key, release, overrides.parent)):
        mend = "Give this homework's own overrides. If these are for it, copy the file into the --out folder."
        raise AnnexamError(f"This file lies with the grades of {other}.", mend, overrides)


def note_release(key: Key, release: Path, out: Path) -> None:
    write_atomic(out / GRADED_RELEASE, msgspec.json.encode(_described(key, release)))


def _described(key: Key, release: Path) -> _Release:
    folder = release.resolve().name.encode(errors="replace").decode()
    return _Release(key.assignment.heading.title, folder, [record.code for record in key.records[:_SAMPLED]])


def _other_release(key: Key, release: Path, graded: Path) -> str:
    try:
        earlier = msgspec.json.decode((graded / GRADED_RELEASE).read_bytes(), type=_Release)
    except (OSError, ValueError):
        return "" if _results_fit(key, graded / RESULTS) else "another release"
    now = _described(key, release)
    has_same_sheets = not {record.code for record in key.records}.isdisjoint(earlier.codes)
    # A release may be given a new title, or be moved. Two homeworks with one secret and the same problems have both.
    is_same = has_same_sheets and (earlier.title == now.title or earlier.folder == now.folder)
    return "" if is_same else f"another release, {earlier.title!r} in {earlier.folder}"


def _results_fit(key: Key, path: Path) -> bool:
    """Where the folder does not name its release: whether what was correct then is correct under this key."""
    records = {record.student.id: record for record in key.records}
    results = list(_first_results(path))
    known = [result for result in results if result.student in records]
    asked = set(key.assignment.answer_names())
    if any(answer.name not in asked for result in results for answer in result.answers) or (results and not known):
        return False
    files = [
        AnswerFile(answers={answer.name: answer.raw for answer in result.answers if answer.verdict == "correct"})
        for result in known
    ]
    return not find_misfits(key, [records[result.student] for result in known], files, [""] * len(known))


def _first_results(path: Path) -> Iterator[_Result]:
    with suppress(OSError, ValueError), path.open("rb") as lines:
        for line in islice(lines, _SAMPLED):
            yield msgspec.json.decode(line, type=_Result)
