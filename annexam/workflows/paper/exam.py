"""What `grade` does for an exam on paper. The libraries that read pictures are imported only when there are some."""

from __future__ import annotations

import hashlib
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from annexam.course.keys.key import Key
from annexam.course.people.names import some_of
from annexam.course.results import PageNotice
from annexam.limits import DOCUMENT_BYTES
from annexam.readers.answers.answer_file import AnswerFile, AnswerNames
from annexam.readers.answers.unread import not_overridden
from annexam.readers.formats.typed_documents import read_file
from annexam.readers.identity.owner import Owner, PrintedSheets
from annexam.readers.lms.download_names import Account
from annexam.readers.staff.decisions import Decisions
from annexam.readers.submissions.choosing import InputRecord
from annexam.readers.submissions.collect import Collected
from annexam.readers.submissions.found import Found
from annexam.scans.model import FOLDER, INDEX, READINGS, PageScan, read_index
from annexam.scans.papers import Pile, ScannedPaper, Status
from annexam.workflows.grading.written_marks import answers_on_paper, mark_of, written_questions
from annexam.workflows.progress import Progress
from annexam.writers.files import write_atomic
from annexam.writers.spreadsheet import csv_bytes

_AT_THE_DESK = "Run `annexam review`."
# The report shows no more pictures than this, and the desk shows them all.
_MOST_PICTURES = 60
# It shows this many writings of a doubled page, and one picture of any other problem.
_MOST_WRITINGS = 4
# A student's note gives this many reasons, and counts the rest.
_MOST_REASONS = 3


class _Origin(NamedTuple):
    """The file that a page came in, and its picture's place there, counted from 1."""

    found: Found
    position: int


class PaperExam:
    """Turns the scans among a class's files into papers, which are then graded like answer files.

    Give it to `collect` as the scanner, which calls `take`, `read` and `papers`, and then call `finish`.
    `pile` has what was scanned.
    """

    def __init__(
        self,
        key: Key,
        release: Path,
        out: Path,
        decisions: Decisions,
        overridden: Mapping[str, Collection[str]],
        jobs: int,
        progress: Progress,
    ) -> None:
        self._key, self._release, self._out, self._decisions = key, release, out, decisions
        self._overridden, self._jobs, self._progress = overridden, jobs, progress
        self._sheets = key.by_code()
        self._unpacked = out / FOLDER / ".unpacked"
        self._files: dict[str, Path] = {}
        self._read: dict[str, list[list[PageScan]]] = {}
        self._pages: list[PageScan] = []
        self._origins: dict[str, _Origin] = {}
        self._reasons: dict[str, list[str]] = defaultdict(list)
        self.pile = Pile()
        is_named = key.assignment.heading.exam.hand_out == "named"
        self.printed = PrintedSheets(frozenset(record.code for record in key.unnamed), is_named)

    @property
    def waiting(self) -> set[str]:
        """Return the students who are held for a box or a page."""
        return set(self._reasons)

    def take(self, file: Path | bytes) -> str:
        """Keep a scan or photo to be read, and return the digest by which it is known."""
        hashed = hashlib.sha256(file if isinstance(file, bytes) else b"")
        if isinstance(file, Path):
            with file.open("rb") as stream:
                while chunk := stream.read(1 << 20):
                    hashed.update(chunk)
        digest = hashed.hexdigest()[:20]
        if digest not in self._files:
            self._files[digest] = file if isinstance(file, Path) else self._unpacked / digest
            if isinstance(file, bytes):
                write_atomic(self._files[digest], file)
        return digest

    def read(self, inputs: Sequence[Found], names: AnswerNames) -> None:
        """Read every file that was taken. An input that proves to be a typed document gets its answers instead."""
        if not self._files:
            return
        from annexam.workflows.paper.scanning import read_files

        folder = self._out / FOLDER
        try:
            self._read = read_files(self._key, self._release, folder, self._files, self._jobs, self._progress)
            for found in (each for each in inputs if each.scan):
                sheets = {page.sheet for pages in self._read[found.scan] for page in pages} - {""}
                if not sheets and (typed := self._typed(found, names)).answers:
                    found.file, found.checksum, found.scan = typed, int(found.scan[:8], 16), ""
                elif len(sheets) == 1 and found.account and not sheets & self.printed.unnamed:
                    # Under blind marking, this is all that says whose the account is.
                    (found.file.code,) = sheets
        finally:
            shutil.rmtree(self._unpacked, ignore_errors=True)

    def papers(self, scans: Sequence[tuple[Found, Owner]]) -> list[tuple[Found, Owner]]:
        """Put the pages together, and return each paper that has an owner as if it were a file of answers."""
        if not scans:
            return []
        from annexam.workflows.paper.marking import PaperMarker, answers_of

        self._pages = [page for found, owner in scans for page in self._pages_of(found, owner)]
        self.pile = PaperMarker(self._key, self._release, self._pages, self._overridden).pile(self._decisions)
        self._hold_for_page_problems()
        papers = []
        for paper in (each for each in self.pile.papers if each.student):
            if names := [box.scan.name for box in paper.to_review]:
                self._reasons[paper.student].append(f"Handwriting to review: {some_of(names)}.")
            found = Found(self._cited(paper), answers_of(paper), account=self._account(paper), is_paper=True)
            papers.append((found, Owner(paper.student, self._reason(paper.student))))
        return papers

    def _hold_for_page_problems(self) -> None:
        """Note, for each student, the problems with pages that keep them from having a grade."""
        present = {paper.student for paper in self.pile.papers}
        may_be_theirs: Counter[str] = Counter()
        for problem in self.pile.problems:
            for student in problem.students:
                if len(problem.students) == 1 or student in present or student in problem.candidates[:1]:
                    self._reasons[student].append(problem.message)
                else:
                    may_be_theirs[student] += 1
        for student, count in may_be_theirs.items():
            if student not in self._reasons:
                self._reasons[student] = [f"A paper or page with no known owner may be theirs ({count:,} in all)."]
        for page in self._pages:
            student = page.uploader or page.named_after
            if page.is_blank and student and student not in present and page.id not in self._decisions.pages:
                self._reasons[student] = self._reasons[student] or [f"{page.source} shows only blank paper."]

    def finish(self, collected: Collected) -> list[str]:
        """Account for every page, give students the sheets that they sat, and store the readings. Return warnings."""
        for student in self._reasons.keys() - collected.work.keys() - collected.attention.keys():
            collected.attention[student] = [self._reason(student)]
        self._list_inputs(collected)
        self._lend_sheets(collected)
        if left_out := self._files_left_out():
            self.pile.warnings.append(
                f"Pages that were graded before no longer count, since they are only in {some_of(left_out)}. "
                "Name every scan each time that you grade."
            )
        if self._pages or (self._out / READINGS).exists():
            write_atomic(self._out / FOLDER / INDEX, msgspec.json.encode(self._pages))
            write_atomic(self._out / READINGS, csv_bytes([["student", "name", "reading", "status"], *self._readings()]))
        return self.pile.warnings

    def _files_left_out(self) -> list[str]:
        """Return the files of the last grading that have pages of which there is now no scan."""
        scanned = {(page.sheet, page.number) for page in self._pages}
        earlier: list[PageScan] = []
        with suppress(ValueError):
            earlier = read_index(self._out)
        sources = (page.source for page in earlier if page.boxes and (page.sheet, page.number) not in scanned)
        return list(dict.fromkeys(source.partition(", page ")[0] for source in sources))

    def notices(self) -> list[PageNotice]:
        """Return the problems with pages, with small pictures, for the class report."""
        if not self.pile.problems:
            return []
        from annexam.scans.pictures import ScanPictures

        pictures, notices, room = ScanPictures(self._out), [], _MOST_PICTURES
        for problem in self.pile.problems:
            most = min(room, _MOST_WRITINGS if problem.kind == "doubled" else 1)
            shown = [page for page in problem.pages if page.has_picture][:most]
            room -= len(shown)
            small = [(page.source, f"{FOLDER}/{page.picture}", pictures.thumbnail(page)) for page in shown]
            notices.append(PageNotice(problem.kind, problem.message, small))
        return notices

    def _typed(self, found: Found, names: AnswerNames) -> AnswerFile:
        """Read a file as a typed document, which a PDF with no corner codes may be."""
        path = self._files[found.scan]
        if path.stat().st_size > DOCUMENT_BYTES:
            return AnswerFile()
        return read_file(found.parts[-1], path.read_bytes(), names)

    def _pages_of(self, found: Found, owner: Owner) -> Iterator[PageScan]:
        """Yield the pages of a file, each with its source and any hint of its owner."""
        uploader, named_after = "", owner.student
        if found.account:
            uploader, named_after = owner.student or (str(found.account) if found.file.code else ""), ""
        pictures = self._read[found.scan]
        for position, pages in enumerate(pictures, 1):
            source = f"{found.source}, page {position}" if len(pictures) > 1 else found.source
            self._origins[source] = _Origin(found, position)
            for page in pages:
                yield replace(page, source=source, uploader=uploader, named_after=named_after)

    def _sources(self, paper: ScannedPaper) -> list[str]:
        """Name each file that has pages of the paper, with their places in it."""
        places: dict[str, list[int]] = {}
        for page in paper.pages.values():
            found, position = self._origins[page.source]
            positions = places.setdefault(found.source, [])
            if page.source != found.source:
                positions.append(position)
        return [_with_pages(source, positions) for source, positions in places.items()]

    def _cited(self, paper: ScannedPaper) -> str:
        """Name a paper by its first file, such as "a.jpg and 2 more files"."""
        first, *others = self._sources(paper)
        return f"{first} and {len(others)} more file{'s' if len(others) > 1 else ''}" if others else first

    def _account(self, paper: ScannedPaper) -> Account | None:
        """Return the LMS attempt that completed the paper. Sending a page again makes nobody late."""
        firsts = []
        for scans in paper.rescans.values():
            accounts = (self._origins[page.source].found.account for page in scans if page.uploader == paper.student)
            firsts += sorted(filter(None, accounts), key=_attempt_order)[:1]
        return max(firsts, key=_attempt_order, default=None)

    def _reason(self, student: str) -> str:
        """Return the note that says why a student is held, or "" if they are not."""
        reasons = self._reasons.get(student, [])
        more = [f"And {len(reasons) - _MOST_REASONS} more."] if len(reasons) > _MOST_REASONS else []
        return " ".join([*reasons[:_MOST_REASONS], *more, _AT_THE_DESK]) if reasons else ""

    def _list_inputs(self, collected: Collected) -> None:
        """Give every file and stray page a row of the inputs. `collect` has listed each student's paper just once."""
        listed = {(record.source, record.student): position for position, record in enumerate(collected.inputs)}
        doubts = {
            page.id: problem.message.removeprefix(f"{problem.pages[0].source}: ")
            for problem in self.pile.problems
            if problem.kind == "identity"
            for page in problem.pages
        }
        for paper in self.pile.papers:
            first, *others = self._sources(paper)
            if paper.student:
                position = listed[self._cited(paper), paper.student]
                record = collected.inputs[position] = replace(collected.inputs[position], source=first)
                collected.inputs += [replace(record, source=source) for source in others]
            else:
                doubt = next(filter(None, (doubts.get(page.id) for page in paper.pages.values())), "")
                reason = f"{doubt} A person must say whose paper this is. {_AT_THE_DESK}".lstrip()
                collected.inputs += [InputRecord(each, "", "needs-attention", reason) for each in (first, *others)]
        for problem in (each for each in self.pile.problems if each.kind == "unreadable"):
            page = problem.pages[0]
            reason = problem.message.removeprefix(f"{page.source}: ")
            collected.inputs.append(InputRecord(page.source, page.uploader, "needs-attention", reason))
        counting = {page.source for paper in self.pile.papers for page in paper.pages.values()}
        for page in self._pages:
            if page.source not in counting and page.id in self.pile.unused:
                collected.inputs.append(InputRecord(page.source, page.uploader, "ignored", self.pile.unused[page.id]))

    def _lend_sheets(self, collected: Collected) -> None:
        """Have a student who sat an unnamed sheet, a spare or a classmate's marked on that sheet's numbers."""
        answered: dict[str, set[str]] = defaultdict(set)
        for found, owner, record in collected.entries:
            if record.outcome == "graded":
                answered[owner.student].add(found.file.code)
        for paper in self.pile.papers:
            answered[paper.student].add(paper.sheet)
        mixed = (student for student in collected.work if len(answered[student] & self._sheets.keys()) > 1)
        collected.hold(
            dict.fromkeys(mixed, "These answers are to more than one sheet. Remove those that do not count.")
        )
        works = collected.work.items()
        self._key.lend(
            {student: self._sheets[work.file.code] for student, work in works if work.file.code in self._sheets}
        )

    def _waiting_answers(self) -> dict[tuple[str, str], Status]:
        """Return, by paper and name, the status of each written answer and of each blank that is in doubt."""
        papers = {paper.id: paper for paper in self.pile.papers}
        open_ones = []
        for paper in (each for each in papers.values() if not each.student):
            open_ones += [(paper.id, name) for name, box in paper.written.items() if box.text]
        for problem in (each for each in self.pile.problems if each.kind == "blanks"):
            open_ones += [(problem.paper, name) for name in papers[problem.paper].blanks_on(problem.number)]
        statuses: dict[tuple[str, str], Status] = dict.fromkeys(open_ones, "to-review")
        for answer in answers_on_paper(self._key, self.pile, list(written_questions(self._key).values())):
            is_scored = not not_overridden([answer.name], self._overridden.get(answer.student, ()))
            is_marked = is_scored or mark_of(answer, self._decisions)
            statuses[answer.paper, answer.name] = "reviewed" if is_marked else "to-review"
        return statuses

    def _readings(self) -> Iterator[list[str]]:
        """Yield the rows of readings.csv, in the order of the roster and then of the assignment."""
        order = {record.student.id: position for position, record in enumerate(self._key.records)}
        names = {name: position for position, name in enumerate(self._key.assignment.answer_names())}
        waiting = self._waiting_answers()
        for paper in sorted(self.pile.papers, key=lambda each: order.get(each.student, len(order))):
            boxes = (paper.boxes | paper.written).items()
            rows = [[paper.student, name, box.text, waiting.get((paper.id, name), box.status)] for name, box in boxes]
            rows += [[paper.student, name, "", status] for name, status in paper.absent.items()]
            yield from sorted(rows, key=lambda row: names.get(row[1], len(names)))


def _with_pages(source: str, positions: Sequence[int]) -> str:
    """Name some pages of a file: "scans.pdf", [3, 4] -> "scans.pdf, pages 3, 4"."""
    if not positions:
        return source
    return f"{source}, {'pages' if len(positions) > 1 else 'page'} {', '.join(map(str, positions))}"


def _attempt_order(account: Account) -> tuple[int, bool]:
    return account.order, account.late
