"""A graded folder as the desk sees it: the last grading, with every decision since applied to its papers."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from annexam.course.keys.key import Key
from annexam.course.keys.key_file import read_key
from annexam.course.rulings import Rulings
from annexam.desk.journal import DeskRefusal, Journal
from annexam.errors import AnnexamError
from annexam.readers.identity.directory import Directory
from annexam.readers.staff.decisions import OPEN_WORK, BlankPage, BoxText, EmptyBoxes, LogEntry, PagePlace, PaperOwner
from annexam.readers.submissions.outputs import OVERRIDES
from annexam.scans.model import read_index
from annexam.scans.papers import Pile, ScannedPaper
from annexam.workflows.grading.graded_folder import last_grading
from annexam.workflows.grading.open_work import read_open_work
from annexam.workflows.grading.overrides import load_overrides
from annexam.workflows.grading.written_marks import written_questions
from annexam.workflows.paper.marking import PaperMarker


class GradedFolder:
    """A folder of grades with its key, scans and journal.

    It is for one thread at a time. Make a new one when it `is_outdated`. With `has_fixed_times`, the times of handing
    in are the live service's own record, which it writes again at each grading, so the desk cannot change them.
    """

    def __init__(self, release: Path, out: Path, journal: Journal, has_fixed_times: bool = False) -> None:
        self.release, self.out, self.journal = release, out, journal
        self.has_fixed_times = has_fixed_times
        self._stamp = _stamp(out / OPEN_WORK)
        self.open_work = read_open_work(out)
        self.grading = last_grading(out)
        self.key = read_key(release)
        self.students = {record.student.id: record.student for record in self.key.records}
        self.questions = written_questions(self.key)
        self.pages = {page.id: page for page in read_index(out)}
        self._rulings, self._rulings_stamp = Rulings(), ""
        self._marker: PaperMarker | None = None
        self._pile: Pile | None = None
        self._papers: dict[str, ScannedPaper] = {}
        # The journal's entries, and how many of them the pile has taken in.
        self._entries: list[LogEntry] = []
        self._applied = 0

    @property
    def is_outdated(self) -> bool:
        """Whether the folder has been graded again since this object was made."""
        return self._stamp != _stamp(self.out / OPEN_WORK)

    @property
    def graded_at(self) -> int:
        """The position in the journal at which grading read it."""
        return self.journal.position_after(self.open_work.last_entry)

    @property
    def has_new_decisions(self) -> bool:
        return self.open_work.last_entry != self.journal.decisions.last_entry

    @property
    def overrides_path(self) -> Path:
        return self.grading.overrides or self.out / OVERRIDES

    @cached_property
    def directory(self) -> Directory:
        return Directory(list(self.students.values()))

    @property
    def rulings(self) -> Rulings:
        """The scores that are set by hand, as their file has them now."""
        stamp = _stamp(self.overrides_path)
        if stamp != self._rulings_stamp:
            self._rulings = Rulings()
            # Grading reports a score that no longer fits the release. The desk stays open, so that it can be removed.
            with suppress(AnnexamError):
                self._rulings = load_overrides(self.overrides_path, self.key) if stamp else Rulings()
            self._rulings_stamp, self._marker = stamp, None
        return self._rulings

    @property
    def marker(self) -> PaperMarker:
        """The marker of scanned papers.

        It is made again when overrides change, since a box needs no reading once a score covers it.
        """
        scores = self.rulings.scores
        if not self._marker:
            self._marker, self._pile = PaperMarker(self.key, self.release, list(self.pages.values()), scores), None
        return self._marker

    @property
    def pile(self) -> Pile:
        """The scanned papers with every decision applied. After a new reading, only its own paper is marked again."""
        if not self.pages:
            return Pile()
        journal, marker = self.journal, self.marker
        new = [each for entry in journal.entries[self._applied :] for each in journal.decisions_in(entry)]
        moves_pages = any(isinstance(each, PaperOwner | PagePlace | BlankPage | EmptyBoxes) for each in new)
        if self._pile is None or moves_pages or self._entries is not journal.entries:
            self._pile = marker.pile(journal.decisions)
            self._papers = {paper.id: paper for paper in self._pile.papers}
        else:
            for paper in {each.paper for each in new if isinstance(each, BoxText)} & self._papers.keys():
                marker.mark_again(self._papers[paper], journal.decisions)
        self._entries, self._applied = journal.entries, len(journal.entries)
        return self._pile

    @property
    def papers(self) -> dict[str, ScannedPaper]:
        return self._papers if self.pile.papers else {}

    def key_as_sat(self) -> Key:
        """Return a copy of the key in which each student has the numbers of the paper that they sat."""
        key, sheets = replace(self.key), self.key.by_code()
        key.lend({paper.student: sheets[paper.sheet] for paper in self.pile.papers if paper.student})
        return key

    def check_student(self, student: str) -> None:
        """Raise DeskRefusal unless the release has a student with this id."""
        if student not in self.students:
            raise DeskRefusal(f"Nobody on the roster has the id {student!r}.")


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_mtime_ns}-{status.st_ino}"
