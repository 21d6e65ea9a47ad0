"""`annexam generate`: from an assignment and a roster to a release."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from annexam.course.assignment import Assignment, load_assignment
from annexam.course.enrolment import match_roster
from annexam.course.file_names import safe_name
from annexam.course.key import Key, Record
from annexam.course.key_file import KEY_PATH, encode_key, read_key
from annexam.course.revision import revised
from annexam.course.variants import drawer
from annexam.documents.answer_file import blank_answers
from annexam.documents.class_page import class_page
from annexam.documents.render import Renderer
from annexam.documents.solution_json import solution_json
from annexam.errors import AnnexamError
from annexam.formats import DOCUMENT_FORMATS
from annexam.readers.outputs import BOOKLET, CLASS_PAGE
from annexam.readers.roster import read_roster
from annexam.workflows.progress import Progress, counting, silent
from annexam.workflows.workers import in_batches, share_out
from annexam.writers.answer_table import write_answer_table
from annexam.writers.files import write_atomic

# Rough seconds for one student's sheet and solution, by which work is shared out.
_SECONDS = {"pdf": 0.05, "html": 0.0007, "md": 0.0007, "tex": 0.0006, "json": 0.0003}
# Stands while the documents on disk are older than the key's wording, so that an interrupted run is finished later.
_STALE = Path("private", ".rewrite")


class Release(msgspec.Struct, frozen=True):
    """`added` is how many of the release's `students` are new."""

    folder: Path
    students: int
    added: int
    warnings: list[str]


def generate(
    assignment: str | Path,
    roster: str | Path,
    out: str | Path,
    formats: Sequence[str] = ("pdf", "html"),
    *,
    id_column: str | None = None,
    booklet: bool = False,
    templates: str | Path | None = None,
    jobs: int = 1,
    progress: Progress = silent,
) -> Release:
    """Make a release, or add to one. Students who are already in it keep their numbers."""
    out, templates = Path(out), Path(templates) if templates else None
    if unknown := [name for name in formats if name not in DOCUMENT_FORMATS]:
        raise AnnexamError(f"There is no format {unknown[0]!r}.", f"Use any of {', '.join(DOCUMENT_FORMATS)}.")
    edited = load_assignment(Path(assignment))
    students = read_roster(Path(roster), id_column)
    key, printed = _open_release(out, edited, Path(assignment))
    before = list(key.records)
    try:
        enrolment = match_roster([record.student for record in before], students)
    except AnnexamError as error:
        error.file = Path(roster)
        raise
    key.update(enrolment.known)
    with progress("Drawing", len(enrolment.new) * len(edited.questions)) as advance:
        added = key.enrol(enrolment.new, advance)
    renamed = any(old.student.name != new.student.name for old, new in zip(before, key.records, strict=False))
    if before and (renamed or templates or printed != _wording(key.assignment)):
        write_atomic(out / _STALE, b"")
    if (added or (out / _STALE).exists()) and (out / BOOKLET).exists():
        booklet = True
        (out / BOOKLET).unlink()  # an interrupted run must not leave one that lacks a student
    # The key comes first: a sheet that is on disk can then always be graded.
    write_atomic(out / KEY_PATH, encode_key(key), durable=True, private=True)

    rewrite = (out / _STALE).exists()
    if rewrite:
        formats = [name for name in DOCUMENT_FORMATS if name in formats or _has_solution(out, key.records[0], name)]
    # A new format, or a run that was cut short, leaves work to do for the earlier students too.
    only_added = before and not rewrite and all(_has_solution(out, before[-1], name) for name in formats)
    seconds = sum(_SECONDS[name] for name in formats) + 0.0002
    writer = partial(_Writer, out=out, formats=list(dict.fromkeys(formats)), templates=templates, rewrite=rewrite)
    batches = in_batches(key.records, max(1, int(0.3 / seconds)))
    with progress("Writing", len(key.records)) as advance:
        for done in share_out(writer, key, batches, jobs, seconds * len(added if only_added else key.records)):
            advance(done)
    write_atomic(out / CLASS_PAGE, class_page(map(key.sheet, key.records), templates))
    codes = {record.student.id: record.code for record in key.records}
    warnings = write_answer_table(
        out / "private", [record.student for record in key.records], codes, key.assignment.answer_names()
    )
    if booklet:
        by_id = {record.student.id: record for record in key.records}
        with progress("Binding", len(enrolment.ids)) as advance:
            sheets = counting((key.sheet(by_id[student]) for student in enrolment.ids), advance)
            write_atomic(out / BOOKLET, Renderer("pdf", templates).booklet(sheets))
    (out / _STALE).unlink(missing_ok=True)
    if absent := len(key.records) - len(students):
        warnings.append(f"Students of the release who are not on this roster are kept: there are {absent:,}.")
    if moved := [(row.id, kept) for row, kept in zip(students, enrolment.ids, strict=True) if row.id != kept]:
        warnings.append(
            f"Students with another id on this roster keep their first id and their sheet: there are {len(moved):,}, "
            f"such as {moved[0][0]}, who is {moved[0][1]} in the release."
        )
    return Release(out, len(key.records), len(added), [*(_variant_warnings(key) if added else []), *warnings])


def _open_release(out: Path, edited: Assignment, source: Path) -> tuple[Key, object]:
    """The key to go on with, and the wording of the sheets that were made from it."""
    if not (out / KEY_PATH).exists():
        if any(out.glob("students/*/answers.txt")):
            cause = f"It holds sheets but no {KEY_PATH.as_posix()}, and a new key would give everyone other numbers."
            raise AnnexamError(cause, "Restore the key, or use another --out folder.", out)
        return Key(edited, edited.secret) if edited.secret else Key(edited), None
    key = read_key(out)
    printed = _wording(key.assignment)
    try:
        if edited.secret not in (None, key.secret):
            raise AnnexamError("Its secret is not the release's.", "Remove that line, or use another --out folder.")
        key.assignment = revised(key.assignment, edited)
    except AnnexamError as error:
        error.file = source
        raise
    return key, printed


def _has_solution(out: Path, record: Record, format: str) -> bool:
    return (out / "private" / "solutions" / f"{safe_name(record.student.id)}.{format}").exists()


def _wording(assignment: Assignment) -> object:
    """All that may change in a release and that shows on a sheet."""
    problems = [[(problem.title, problem.text) for problem in q.pool] for q in assignment.questions]
    return assignment.heading, [question.points for question in assignment.questions], problems


def _variant_warnings(key: Key) -> list[str]:
    warnings = [
        f"{question.id} ({problem.source}): {warning}"
        for question in key.assignment.questions
        for problem in question.pool
        for warning in drawer(problem).screening.warnings
    ]
    if repeats := len(key.records) - len({record.variants for record in key.records}):
        warnings.append(
            f"{repeats} students have the same sheet as another. Wider ranges or another problem would help."
        )
    return warnings


class _Writer:
    """Writes the files of a batch of students. Without `rewrite`, a file that exists is left as it was released."""

    def __init__(self, key: Key, out: Path, formats: list[str], templates: Path | None, rewrite: bool) -> None:
        self._key, self._rewrite = key, rewrite
        self._students, self._solutions = f"{out}/students", f"{out}/private/solutions"
        self._json = "json" in formats
        self._renderers = {name: Renderer(name, templates) for name in formats if name != "json"}

    def __call__(self, records: Sequence[Record]) -> int:
        for solution in self._key.solutions(records):
            stem = safe_name(solution.sheet.student.id)
            folder = f"{self._students}/{stem}"
            if self._is_due(f"{folder}/answers.txt") and not _is_filled_in(f"{folder}/answers.txt"):
                write_atomic(f"{folder}/answers.txt", blank_answers(solution.sheet))
            if self._json and self._is_due(f"{self._solutions}/{stem}.json"):
                write_atomic(f"{self._solutions}/{stem}.json", solution_json(solution))
            for name, renderer in self._renderers.items():
                if self._is_due(f"{folder}/sheet.{name}"):
                    _write_document(folder, renderer.sheet(solution.sheet))
                if self._is_due(f"{self._solutions}/{stem}.{name}"):
                    _write_document(self._solutions, renderer.solution(solution, stem))
        return len(records)

    def _is_due(self, path: str) -> bool:
        return self._rewrite or not os.path.exists(path)


def _is_filled_in(path: str) -> bool:
    """Someone may have typed a student's answers straight into the release."""
    return os.path.exists(path) and bool(re.search(rb"(?m)^\w+\.\w+ *= *\S", Path(path).read_bytes()))


def _write_document(folder: str, files: dict[str, bytes]) -> None:
    # The main file is last, so that where it exists its figures do too.
    for name, content in reversed(files.items()):
        write_atomic(f"{folder}/{name}", content)
