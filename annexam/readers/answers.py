"""Read one student's answer file: lines such as `q2.y = 0.5227`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from sys import intern

import msgspec

from annexam.limits import ANSWER_FILE_BYTES, ANSWER_FILE_LINES, LINE_LENGTH
from annexam.readers.grammar import INVISIBLE
from annexam.readers.numbers import read_number
from annexam.readers.text import binary_kind, decode, html_text, quoted

_MOST_NOTES = 50
_HAND_IN = "Hand in the filled answers.txt as plain text."
_CODE_NAMES = ("sheet", "sheet code", "sheet_code", "code")
_CODE_LOOKALIKES = str.maketrans("OIL", "011", " \t-\"'`*.,;")
_INVISIBLE = re.compile(INVISIBLE)
_BULLET = re.compile(r"(?:[-*•>]|[0-9]{1,3}[.)])\s+")
_SEPARATOR = re.compile(r"[=:＝：≈\t,;]")
# In "q2.y - 0.5" the dash could be a minus or stand for "=".
_LONE_DASH = re.compile(r"\s*[-–—]\s")
_NEXT_ANSWER = re.compile(r"[,;\s]([\w.-]+)\s*=")
_TYPED_AFTER_HINT = re.compile(r"[0-9][.,][0-9]+\s*$")


class AnswerNames:
    """The names of an assignment's answers, such as "q2.delta_h1"."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        # What stands before "=" in a line that is written as the blank file has it.
        self.as_written = {name + " " * spaces: name for name in self.names for spaces in range(2)}
        self._folded: dict[str, str | None] = {}
        for name in self.names:
            self._folded[name.lower()] = None if name.lower() in self._folded else name
        self._suggestions: dict[str, str] = {}

    def find(self, typed: str) -> str | None:
        """The name that `typed` is, in whatever case."""
        return self.as_written.get(typed) or self._folded.get(
            unicodedata.normalize("NFKC", typed).lower().replace(" ", "").replace("\\_", "_")
        )

    def unknown(self, typed: str) -> str:
        """A sentence saying that `typed` is no name, with the nearest one."""
        import difflib

        if typed not in self._suggestions:
            ending = f".{typed.lower()}"
            near = [name for name in self.names if name.lower().endswith(ending)]
            near = near or difflib.get_close_matches(typed[:60].lower(), self.names, 1, 0.7)
            self._suggestions[typed] = f" Did you mean {' or '.join(near[:3])}?" if near else ""
        return f"{quoted(typed)} is not the name of an answer.{self._suggestions[typed]}"


class AnswerFile(msgspec.Struct, gc=False):
    """What a student handed in, still as text."""

    code: str = ""
    # Name -> the text as typed, without its comment. Blanks and conflicts are left out.
    answers: dict[str, str] = {}
    # Name -> why it cannot be marked.
    conflicts: dict[str, str] = {}
    notes: list[str] = []
    # Why this is not an answer file at all.
    problem: str = ""


def read_answers(data: bytes, names: AnswerNames) -> AnswerFile:
    """Read any bytes that were handed in. What cannot be read is described, never raised."""
    if len(data) > ANSWER_FILE_BYTES or binary_kind(data):
        return not_answers(data)
    text = decode(data)
    if text is None:
        return AnswerFile(problem=f"This is not a text file. {_HAND_IN}")
    lines = (html_text(text) if text.lstrip().startswith("<") else text).splitlines()
    if len(lines) > ANSWER_FILE_LINES:
        return AnswerFile(problem=f"This is over the limit of {ANSWER_FILE_LINES:,} lines for an answer file.")

    collector = AnswerCollector(names)
    file = collector.file
    known, answers, places = names.as_written.get, file.answers, collector.places
    for number, line in enumerate(lines, 1):
        # Nearly every line is as the blank file had it, with a value added. This is `add`, for that case alone.
        label, _, value = line.partition("=")
        name = known(label)
        if name and name not in places:
            if "#" in value:
                value = value.partition("#")[0]
            value = value.strip()
            if value and "=" not in value and len(value) <= LINE_LENGTH:
                answers[name] = intern(value)
                places[name] = number
                continue
        if line and line[0] != "#":
            collector.add_line(line, number)

    if not places and not collector.has_blank and not file.problem:
        first = f" ({file.notes[0]})" if file.notes else ""
        example = names.names[0] if names.names else "name"
        found = f'No line such as "{example} = 0.5" was found{first}.' if text.strip() else "This file is empty."
        file.problem = f"{found} {_HAND_IN}"
    return file


def read_code(typed: str) -> str:
    """A sheet code as it was issued: Crockford's base 32 reads O as 0, and I and L as 1."""
    return typed.partition("#")[0].strip().upper().translate(_CODE_LOOKALIKES)


def not_answers(head: bytes) -> AnswerFile:
    """The result for a file that is too large or not text, from its first bytes."""
    kind = binary_kind(head)
    if kind:
        return AnswerFile(problem=f"This is {kind}, not an answer file. {_HAND_IN}")
    return AnswerFile(problem=f"This is over the limit of {ANSWER_FILE_BYTES:,} bytes for an answer file. {_HAND_IN}")


class AnswerCollector:
    """Builds an AnswerFile from the lines of a file or the columns of a table's row."""

    def __init__(self, names: AnswerNames, unit: str = "line") -> None:
        self.names = names
        self.unit = unit
        self.file = AnswerFile()
        self.places: dict[str, int] = {}
        self.has_blank = False
        self.unlisted = 0

    def add(self, name: str, typed: str, place: int) -> None:
        value, _, comment = typed.partition("#")
        value = value.strip()
        if not value:
            self.has_blank = True
            if _TYPED_AFTER_HINT.search(comment[-40:]):
                self.note(place, f"{name} is blank. What stands after # is a comment: put the answer before it.")
        elif name not in self.places:
            self.places[name] = place
            # A class types the same few thousand numbers millions of times.
            self.file.answers[name] = intern(value)
        elif name in self.file.answers and not same_value(value, self.file.answers[name]):
            first = self.file.answers.pop(name)
            self.file.conflicts[name] = (
                f"{name} is given twice: {quoted(first)} in {self.unit} {self.places[name]} "
                f"and {quoted(value)} in {self.unit} {place}."
            )
            self.note(place, self.file.conflicts[name])

    def note(self, place: int, text: str) -> None:
        if len(self.file.notes) < _MOST_NOTES:
            self.file.notes.append(f"{self.unit} {place}: {text}")
        else:
            self.unlisted += 1
            self.file.notes[_MOST_NOTES:] = [f"{self.unit} {place}: {self.unlisted} more faults up to here."]

    def add_line(self, written: str, number: int) -> None:
        """Read a line in any of the ways that people write one."""
        if len(written) > LINE_LENGTH:
            return self.note(number, f"This line is over the limit of {LINE_LENGTH:,} characters.")
        line = _INVISIBLE.sub("", written).strip()
        if not line.strip(",;") or line.startswith(("#", '"#', "//", "```")):
            return None
        bullet = _BULLET.match(line)
        line = line[bullet.end() :] if bullet else line
        label, value = self._split(line)
        name = self.names.find(label)
        if name:
            self._add_run(name, value, number)
        elif label.lower() in _CODE_NAMES:
            self._add_code(read_code(value), number)
        elif value.strip() and len(self.file.notes) < _MOST_NOTES:
            self.note(number, self.names.unknown(label))
        else:
            self.note(number, f'{quoted(line)} is not an answer. Write "name = value".')
        return None

    def _split(self, line: str) -> tuple[str, str]:
        if line[0] == line[-1] == '"' and line.count('"') == 2:
            line = line[1:-1]
        separator = _SEPARATOR.search(line)
        label, value = (line[: separator.start()], line[separator.end() :]) if separator else (line, "")
        label = label.strip().strip("\"'`*“”")
        first, _, rest = line.partition(" ")
        if not self.names.find(label) and (self.names.find(first) or (first.lower() == "sheet" and not separator)):
            # "q2.y 0.5" has no sign between name and value, and "q2.y (output) = 0.5" is read as working.
            return (line, "") if _LONE_DASH.match(rest) else (first, rest)
        return label, value.lstrip(' \t=:"').rstrip(' \t,;"')

    def _add_run(self, name: str, text: str, number: int) -> None:
        """Add an answer, and any that follow it on the same line."""
        start = 0
        for following in _NEXT_ANSWER.finditer(text.partition("#")[0]):
            next_name = self.names.find(following[1])
            value = text[start : following.start()].strip(" \t,;")
            if next_name and (value.isalpha() or not isinstance(read_number(value), str)):
                self.add(name, value, number)
                name, start = next_name, following.end()
        self.add(name, text[start:], number)

    def _add_code(self, code: str, number: int) -> None:
        if code and self.file.code and code != self.file.code:
            self.file.problem = (
                f"This has two sheet codes, {quoted(self.file.code)} and, in line {number}, {quoted(code)}. "
                "Hand in the answers to one sheet."
            )
        self.file.code = self.file.code or code


def same_value(one: str, other: str) -> bool:
    """Whether two typed answers say the same, as 0.5 and 1/2 do."""
    first, second = read_number(one), read_number(other)
    if isinstance(first, str) or isinstance(second, str):
        return one.lower() == other.lower()
    return first[0] == second[0]
