"""What people decided at the marking desk: DIR/decisions.jsonl, and what it adds up to.

The file only grows. Each line is one `LogEntry`, written whole or not at all, and the last decision on a subject stands
unless a later line undoes it. No decision names a path or a picture that `grade` made, so all outlive a regrade.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Literal

import msgspec

from annexam.errors import AnnexamError

DECISIONS = "decisions.jsonl"
# Beside it are what `grade` leaves for the desk, and the desks' locks. Neither holds anything that would be missed.
OPEN_WORK, DESK_FOLDER = ".open-work.json", ".desk"


class _Decision(msgspec.Struct, frozen=True, tag_field="kind", omit_defaults=True, forbid_unknown_fields=True):
    """What all decisions share.

    A `paper` is the id of one printed copy, which its pages' codes give, so a rescan has the same.

    `ink` is a likeness of the handwriting that was decided on. The decision holds for a rescan, and not for other ink.
    """


class BoxText(_Decision, frozen=True, tag="reading"):
    """What a box holds, as it would be typed: "" if it is blank. `name` is the answer's, such as "q2.y"."""

    paper: str
    name: str
    text: str
    is_unreadable: bool = False
    ink: str = ""


class PaperOwner(_Decision, frozen=True, tag="paper-owner"):
    """Whose a paper is. With no student, it is set aside."""

    paper: str
    student: str
    ink: str = ""


class PagePlace(_Decision, frozen=True, tag="page"):
    """Which page of which paper a scanned picture is. With no paper it is set aside, as one of two doubles may be.

    `picture` is the scanned page's id. A placed page counts over its doubles. If its boxes cannot be found, each
    needs a `BoxText`.
    """

    picture: str
    paper: str = ""
    number: int = 0


class BlankPage(_Decision, frozen=True, tag="blank-page"):
    """A missing page counts as blank, until a scan of it turns up."""

    paper: str
    number: int


class EmptyBoxes(_Decision, frozen=True, tag="empty-boxes"):
    """Whether the boxes that look empty on a scanned page are blank. If they are not, a person reads each.

    With a `paper` and its page's `number`, it also holds for another scan, unless that gives new cause for doubt.
    """

    picture: str
    are_blank: bool
    paper: str = ""
    number: int = 0


class FileOwner(_Decision, frozen=True, tag="file-owner"):
    """Whose a typed file or a table's row is. With no student, it is set aside.

    `file` is a digest of its name and content. `source` is only for whoever reads the decisions.
    """

    file: str
    student: str
    source: str = ""


class SettledWork(_Decision, frozen=True, tag="work"):
    """The answers to grade for a student whose typed work was held. It lapses if their `files` are no longer these.

    `counted` is the file that says when it was handed in. With no answers, the student counts as missing.
    """

    student: str
    files: tuple[str, ...]
    answers: dict[str, str]
    counted: str = ""


class Withheld(_Decision, frozen=True, tag="withheld"):
    """A person saw the marks that are withheld in a problem, and left them so. `work` is a digest of what they saw."""

    student: str
    problem: str
    work: str


class DeskRubricItem(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One line of a rubric. `share` is of the question's points, and is negative for a deduction."""

    id: str
    share: float
    comment: str


class Rubric(_Decision, frozen=True, tag="rubric"):
    """The whole rubric of a written question, in place of its problem's. A score starts from 0, or `from_full`."""

    question: str
    items: tuple[DeskRubricItem, ...]
    from_full: bool = False


class WrittenMark(_Decision, frozen=True, tag="written-mark"):
    """The rubric's items that a written answer has. `answer` is the `digest` of the text that was marked."""

    student: str
    name: str
    answer: str
    items: tuple[str, ...]
    comment: str = ""
    ink: str = ""


class ScoreRow(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A row of overrides.csv. `score` is as written there, such as "2", "-10%" or "excused"."""

    student: str
    target: str
    score: str
    reason: str


class ScoreChange(_Decision, frozen=True, tag="scores"):
    """A change to overrides.csv, kept so that it can be undone. Only overrides.csv counts in a grade."""

    added: tuple[ScoreRow, ...] = ()
    removed: tuple[ScoreRow, ...] = ()


class TimeChange(_Decision, frozen=True, tag="time"):
    """A change to a student's row of times.csv or extensions.csv, kept so that it can be undone. "" is no row."""

    table: Literal["times", "extensions"]
    student: str
    before: str
    after: str


Decision = (
    BoxText
    | PaperOwner
    | PagePlace
    | BlankPage
    | EmptyBoxes
    | FileOwner
    | SettledWork
    | Withheld
    | Rubric
    | WrittenMark
    | ScoreChange
    | TimeChange
)


class LogEntry(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One line: what a marker decided in one step, or the id of the entry that they took back."""

    id: str
    at: str
    by: str
    decisions: tuple[Decision, ...] = ()
    undoes: str = ""


@dataclass
class Decisions:
    """The decisions that stand."""

    # By paper, and then by the answer's name. In each list here, the last one whose ink matches stands.
    readings: dict[str, dict[str, list[BoxText]]] = field(default_factory=dict)
    paper_owners: dict[str, list[PaperOwner]] = field(default_factory=dict)
    # The student of each file's digest, or "" if it is set aside.
    file_owners: dict[str, str] = field(default_factory=dict)
    # Where each scanned picture belongs.
    pages: dict[str, PagePlace] = field(default_factory=dict)
    # Each is a paper and a page's number.
    blank_pages: set[tuple[str, int]] = field(default_factory=set)
    # By picture: whether its empty boxes are blank.
    empty_boxes: dict[str, bool] = field(default_factory=dict)
    # The same, by paper and page's number.
    empty_on_page: dict[tuple[str, int], bool] = field(default_factory=dict)
    # The settled work of each student.
    work: dict[str, SettledWork] = field(default_factory=dict)
    withheld: set[Withheld] = field(default_factory=set)
    # The rubric of each written question.
    rubrics: dict[str, Rubric] = field(default_factory=dict)
    # By student, the answer's name and the digest of its text.
    written: dict[tuple[str, str, str], list[WrittenMark]] = field(default_factory=dict)
    # The id of the file's last line, by which the desk knows whether the grades are up to date.
    last_entry: str = ""

    @classmethod
    def of(cls, entries: Sequence[LogEntry]) -> Decisions:
        decisions = cls(last_entry=entries[-1].id if entries else "")
        for entry in standing_entries(entries):
            for decision in entry.decisions:
                decisions.add(decision)
        return decisions

    def add(self, decision: Decision) -> None:
        match decision:
            case BoxText():
                self.readings.setdefault(decision.paper, {}).setdefault(decision.name, []).append(decision)
            case PaperOwner():
                self.paper_owners.setdefault(decision.paper, []).append(decision)
            case PagePlace():
                self.pages[decision.picture] = decision
            case BlankPage():
                self.blank_pages.add((decision.paper, decision.number))
            case EmptyBoxes():
                self.empty_boxes[decision.picture] = decision.are_blank
                self.empty_on_page[decision.paper, decision.number] = decision.are_blank
            case FileOwner():
                self.file_owners[decision.file] = decision.student
            case SettledWork():
                self.work[decision.student] = decision
            case Withheld():
                self.withheld.add(decision)
            case Rubric():
                self.rubrics[decision.question] = decision
            case WrittenMark():
                self.written.setdefault((decision.student, decision.name, decision.answer), []).append(decision)


def load_decisions(out: Path) -> Decisions:
    """Return the decisions that stand in a folder of grades. There are none until someone has used the desk."""
    path = out / DECISIONS
    if not path.exists():
        return Decisions()
    entries, _ = read_entries(path.read_bytes(), path)
    return Decisions.of(entries)


def read_entries(data: bytes, path: Path, first_line: int = 1) -> tuple[list[LogEntry], int]:
    """Return the entries in `data`, and how many bytes they take.

    A last line that is cut short is left out: its writer was killed, and never said that it was saved.
    """
    entries, size = [], 0
    decoder = msgspec.json.Decoder(LogEntry)
    for number, line in enumerate(data.splitlines(keepends=True), first_line):
        try:
            if line.strip():
                entries.append(decoder.decode(line.removeprefix(BOM_UTF8)))
        except ValueError as error:
            if not line.endswith(b"\n") and not isinstance(error, msgspec.ValidationError):
                break
            cause = f"This is not a decision as the marking desk writes it: {error}."
            raise AnnexamError(cause, "Correct the line, or remove it and decide again.", path, number) from None
        size += len(line)
    return entries, size


def standing_entries(entries: Sequence[LogEntry]) -> list[LogEntry]:
    """Return the entries with decisions that were not taken back, in order."""
    undone = {entry.undoes for entry in entries}
    return [entry for entry in entries if entry.decisions and entry.id not in undone]


def digest(content: str | bytes) -> str:
    """Return a short name for some content, by which a decision knows what it was about."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return blake2b(data, digest_size=10).hexdigest()
