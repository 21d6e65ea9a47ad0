"""Each student's files in a release: write what is missing or outdated, and replace what another key made."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from annexam.course.exams.exam_files import STUDENTS, earlier_printing_path, exam_path, layout_id_in
from annexam.course.exams.paper_layout import layout_path
from annexam.course.keys.key import Key, Record
from annexam.course.people.file_names import safe_name
from annexam.course.people.student import Student
from annexam.course.sheet import Sheet, Solution
from annexam.documents.pages.answer_file import blank_answers
from annexam.documents.pages.render import Renderer
from annexam.documents.pages.solution_json import solution_json
from annexam.documents.paper.exam import ExamPrinter, PrintedExam
from annexam.documents.paper.fields import IdField
from annexam.formats import DOCUMENT_FORMATS
from annexam.readers.answers.answer_file import AnswerNames
from annexam.readers.submissions.outputs import UNNAMED_SOLUTIONS
from annexam.readers.submissions.released import codes_in, has_other_givens, holds_work
from annexam.writers.files import write_atomic

SOLUTIONS, REPLACED = "private/solutions", "private/replaced"
# Reading the code from a PDF takes longer than making the PDF, so the ones that are known to be right are listed here.
_CHECKED_PDFS = "private/.checked-pdfs"


class FileReport(msgspec.Struct):
    """What became of some students' files. Paths are relative to the release."""

    students: int = 0
    # Files with a code that is not in the key.
    replaced: list[str] = []
    # Files that were due to be replaced, but hold someone's work.
    spared: list[str] = []
    pdf_checksums: list[str] = []

    def add(self, other: FileReport) -> None:
        self.students += other.students
        self.replaced += other.replaced
        self.spared += other.spared
        self.pdf_checksums += other.pdf_checksums


def solution_path(record: Record | Sheet, format: str) -> str:
    """Return where a worked solution is kept, relative to the release."""
    if record.is_unnamed:
        return f"{UNNAMED_SOLUTIONS}/{f'version-{record.version}' if record.version else record.student.id}.{format}"
    return f"{SOLUTIONS}/{safe_name(record.student.id)}.{format}"


def _is_sheet(path: str) -> bool:
    return not path.startswith("private/")


def _documents(stem: str) -> list[tuple[str, str]]:
    """Return the path and format of each sheet and solution that the student with this file name can have."""
    sheets = [(f"{STUDENTS}/{stem}/sheet.{format}", format) for format in DOCUMENT_FORMATS if format != "json"]
    return sheets + [(f"{SOLUTIONS}/{stem}.{format}", format) for format in DOCUMENT_FORMATS]


class StudentFiles:
    """Writes the files of a batch of students. Without `rewrite`, a student's own file is left as it was released.

    An exam on paper has an `id_field`. Its unnamed sheets are written as students' are.
    """

    def __init__(
        self,
        key: Key,
        out: Path,
        formats: Collection[str],
        templates: Path | None,
        rewrite: bool,
        id_field: IdField | None = None,
    ) -> None:
        self._printer = ExamPrinter(id_field, templates) if id_field else None
        self._solved_unnamed = {record.code for record in key.distinct_unnamed()}
        self._key, self._out, self._formats, self._templates, self._rewrite = key, out, formats, templates, rewrite
        self._names = AnswerNames.of(key.assignment)
        self._renderers: dict[str, Renderer] = {}
        self._checked_pdfs = set((_read(f"{out}/{_CHECKED_PDFS}") or b"").decode("ascii", "replace").split())
        self._earlier_solutions = set(os.listdir(out / SOLUTIONS) if (out / SOLUTIONS).is_dir() else ())

    def __call__(self, records: Sequence[Record]) -> FileReport:
        """Write or renew the files of these students."""
        report = FileReport(len(records))
        for solution in self._key.solutions(records):
            stem = safe_name(solution.sheet.student.id)
            has_folder = os.path.exists(f"{self._out}/{STUDENTS}/{stem}")
            for path, format in self._files_of(solution.sheet, stem):
                may_exist = has_folder if _is_sheet(path) else f"{stem}.{format}" in self._earlier_solutions
                old = _read(f"{self._out}/{path}") if may_exist or solution.sheet.is_unnamed else None
                if old is not None:
                    self._renew(path, format, old, solution, report)
                elif format in self._formats or format == "txt":
                    self._write(path, format, solution, report)
        return report

    def try_templates(self) -> None:
        """Make one student's documents and write nothing, so that a faulty template is found before any change."""
        for solution in self._key.solutions([*self._key.records[:1], *self._key.unnamed[:1]]):
            for path, format in self._files_of(solution.sheet, "trial"):
                if format in self._formats:
                    self._render(path, format, solution)

    def printed_exam(self, solution: Solution) -> PrintedExam:
        """Return a sheet's exam, having stored its layout, so that a scan of any sheet on disk can be read."""
        assert self._printer
        exam = self._printer.exam(solution)
        path, content = layout_path(self._out, exam.layout.id), msgspec.json.encode(exam.layout) + b"\n"
        if _read(str(path)) != content:
            # Another process may be writing the same layout.
            own = path.with_suffix(f".{os.getpid()}")
            write_atomic(own, content, durable=True)
            os.replace(own, path)
        return exam

    def _files_of(self, sheet: Sheet, stem: str) -> list[tuple[str, str]]:
        """Return the path and format of each file that a sheet can have."""
        if sheet.is_unnamed:
            solved = DOCUMENT_FORMATS if sheet.code in self._solved_unnamed else ()
            return [(exam_path(sheet), "pdf"), *((solution_path(sheet, format), format) for format in solved)]
        documents = _documents(stem) if _is_handed_out(sheet) else []
        if self._printer and documents:
            # A web sheet is for typing answers into.
            documents.remove((f"{STUDENTS}/{stem}/sheet.html", "html"))
        return [*documents, (f"{STUDENTS}/{stem}/answers.txt", "txt")]

    def _renew(self, path: str, format: str, old: bytes, solution: Solution, report: FileReport) -> None:
        """Deal with a file that exists. It is rewritten if it is foreign, outdated or empty, unless it holds work."""
        checksum = _checksum(old, solution) if format == "pdf" else ""
        is_checked = checksum in self._checked_pdfs
        is_foreign = not is_checked and self._is_foreign(path, format, old, solution)

        def has_work() -> bool:
            return not is_checked and holds_work(path, old, self._names)

        is_up_to_date = old and not is_foreign and not self._rewrite
        if is_up_to_date:
            if checksum and not has_work():
                report.pdf_checksums.append(checksum)
        elif has_work():
            report.spared.append(path)
        else:
            if is_foreign:
                _set_aside(self._out, path, old)
                report.replaced.append(path)
            self._write(path, format, solution, report)

    def _is_foreign(self, path: str, format: str, old: bytes, solution: Solution) -> bool:
        """Return whether another key made this file, which then has another code or other givens."""
        code = solution.sheet.code
        if format == "json":
            return has_other_givens(old, solution.sheet)
        if code.encode() in old or (format == "pdf" and holds_work(path, old, self._names)):
            return False
        shown = codes_in(path, old)
        if not shown or code in shown:
            return False
        # A template may leave out the code, and an id or a title may look like one.
        return bool(shown - codes_in(path, next(iter(self._render(path, format, solution).values()))))

    def _write(self, path: str, format: str, solution: Solution, report: FileReport) -> None:
        folder, _, main = path.rpartition("/")
        is_exam = self._is_exam(path, format)
        files = {main: self.printed_exam(solution).pdf} if is_exam else self._render(path, format, solution)
        if is_exam:
            self._keep_earlier_printing(path, solution.sheet.code, files[main])
        # The main file is last, so that where it exists its figures do too.
        for name, content in reversed(files.items()):
            write_atomic(f"{self._out}/{folder}/{name}", content)
        if format == "pdf":
            report.pdf_checksums.append(_checksum(files[main], solution))

    def _keep_earlier_printing(self, path: str, code: str, new: bytes) -> None:
        """Keep an exam's PDF if its boxes move. It may have been sat, and is what tells print from writing."""
        old = _read(f"{self._out}/{path}") or b""
        if (layout_id := layout_id_in(old)) and layout_id != layout_id_in(new):
            write_atomic(earlier_printing_path(self._out, code, layout_id), old)

    def _is_exam(self, path: str, format: str) -> bool:
        return self._printer is not None and format == "pdf" and _is_sheet(path)

    def _render(self, path: str, format: str, solution: Solution) -> dict[str, bytes]:
        """Return a document's files by name, the main file first."""
        name = path.rpartition("/")[2]
        if format == "txt":
            sheet = solution.sheet
            return {name: blank_answers(sheet if _is_handed_out(sheet) else replace(sheet, code="")).encode()}
        if self._printer and self._is_exam(path, format):
            return {name: self._printer.exam(solution).pdf}
        if version := solution.sheet.version:
            solution = replace(solution, sheet=replace(solution.sheet, student=Student(f"version {version}"), code=""))
        if format == "json":
            return {name: solution_json(solution)}
        if format not in self._renderers:
            self._renderers[format] = Renderer(format, self._templates)
        if _is_sheet(path):
            return self._renderers[format].sheet(solution.sheet)
        return self._renderers[format].solution(solution, name.removesuffix(f".{format}"))


def _is_handed_out(sheet: Sheet) -> bool:
    """Return whether students get their own sheets. If all sit unnamed ones, nobody sees their own numbers."""
    return sheet.heading.exam.hand_out == "named"


def note_checked_pdfs(out: Path, report: FileReport) -> None:
    """Store the checksums of the PDFs that are known to be right, so that the next run need not read them."""
    if report.pdf_checksums:
        write_atomic(out / _CHECKED_PDFS, "\n".join(report.pdf_checksums))


def clear_strangers(out: Path, key: Key) -> FileReport:
    """Set aside the sheets of students whom the key does not have at all, and their solutions."""
    # Some disks ignore case.
    enrolled = {safe_name(record.student.id).lower() for record in key.records}
    codes = {record.code for record in key.records}
    names = AnswerNames.of(key.assignment)
    report = FileReport()
    for stem in sorted(name for name in os.listdir(out / STUDENTS) if name.lower() not in enrolled):
        paths = [*(path for path, _ in _documents(stem)), f"{STUDENTS}/{stem}/answers.txt"]
        files = {path: data for path in paths if (data := _read(f"{out}/{path}"))}
        shown = {code for path, data in files.items() for code in codes_in(path, data)}
        # Any other folder is the instructor's own.
        if not shown or shown & codes:
            continue
        files = {**_figures(out, f"{STUDENTS}/{stem}/sheet"), **_figures(out, f"{SOLUTIONS}/{stem}"), **files}
        for path, data in files.items():
            if holds_work(path, data, names):
                report.spared.append(path)
            else:
                _set_aside(out, path, data)
                (out / path).unlink()
                report.replaced.append(path)
        if not os.listdir(out / STUDENTS / stem):
            (out / STUDENTS / stem).rmdir()
    return report


def _figures(out: Path, document: str) -> dict[str, bytes]:
    """Return the contents of a Markdown document's figure files, by their paths."""
    figures: dict[str, bytes] = {}
    while data := _read(f"{out}/" + (path := f"{document}-figure-{len(figures) + 1}.svg")):
        figures[path] = data
    return figures


def _set_aside(out: Path, path: str, data: bytes) -> None:
    """Keep a copy of a file that is about to go. If it was handed out, it is the only record of what was asked."""
    stem, _, suffix = path.removeprefix("private/").rpartition(".")
    write_atomic(out / REPLACED / f"{stem}-{zlib.crc32(data):08x}.{suffix}", data)


def _checksum(pdf: bytes, solution: Solution) -> str:
    return f"{solution.sheet.code}:{zlib.crc32(pdf):08x}"


def _read(path: str) -> bytes | None:
    """Return a file's contents, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
