"""Read one student's answer file: lines such as `q2.y = 0.5227`.

The syntax is in file_grammar.py. templates/answer_text.js runs it in the same steps.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from sys import intern
from typing import Annotated, NamedTuple

import msgspec

from annexam.calculation.model import Calculation
from annexam.limits import ANSWER_FILE_BYTES, ANSWER_FILE_LINES, LINE_LENGTH
from annexam.readers.answers import file_grammar as rules
from annexam.readers.answers.file_grammar import rewritten
from annexam.readers.answers.loose_lines import SHEET_CODE, LooseAnswers, is_row_of_names
from annexam.readers.answers.names import AnswerNames, EntryNames, arrays_of
from annexam.readers.answers.numbers import read_letters, read_number
from annexam.readers.answers.rows import read_rows, size_needed
from annexam.readers.answers.written import passages
from annexam.readers.formats.text import binary_kind, decode_with_guess, quoted

__all__ = ["EMPTY_FILE", "ON_PAPER", "AnswerCollector", "AnswerFile", "AnswerNames", "read_answers"]

# What stands for a written answer that is in handwriting.
ON_PAPER = "(written on paper)"
EMPTY_FILE = "This file is empty."

_ZonedTime = Annotated[datetime, msgspec.Meta(tz=True)]
_MOST_NOTES = 50
# A comment that ends in a number, as when the answer is typed after the blank file's hint.
_TYPED_AFTER_HINT = r"(?:[0-9][.,]|^[\s−–-]*)[0-9]+\s*$"
_HINT_END_LENGTH = 40
# Nearly every file has one or both of these lines just as they were written, which need none of the rules.
_ISSUED_CODE = re.compile("[0-9A-HJKMNP-TV-Z]{8}")
_AS_ISSUED = re.compile(rf"sheet = ({_ISSUED_CODE.pattern})|saved = ([0-9][-+:.TZ0-9]{{0,40}})")


class AnswerFile(msgspec.Struct, gc=False):
    """What a student handed in, still as text."""

    code: str = ""
    # Name -> the text as typed, without its comment. Blanks and conflicts are left out. Options are given by their
    # letters on the student's own sheet, as in "B" or "A, C". A written answer is its whole text, or ON_PAPER.
    answers: dict[str, str] = {}
    # Name -> why it cannot be marked.
    conflicts: dict[str, str] = {}
    notes: list[str] = []
    # Why this is not an answer file at all.
    problem: str = ""
    # When the sheet's page saved it, in seconds since 1970, or 0.
    saved: float = 0
    # What was handed in but could not be read. It matters if an answer is blank.
    unread: list[str] = []
    # It has text, but no answer's name. That matters if a whole problem is blank.
    is_other_text: bool = False
    # Why an unreadable answer may not be what the student typed.
    caveat: str = ""
    # Rows and matrices that the problems of a pool give different sizes, with the entries that each was read as.
    arrays: dict[str, EntryNames] = {}

    def written(self, names: AnswerNames) -> dict[str, str]:
        """Return the written answers that are not blank, by name. Each needs a person's mark."""
        return {name: self.answers[name] for name in names.written if name in self.answers}

    def why_no_answers(self) -> str:
        """Return the sentences that say why nothing here can be marked."""
        return self.problem or " ".join(["No answer is filled in.", *(self.notes[:3] or self.unread[:1])])


def read_answers(data: bytes, names: AnswerNames) -> AnswerFile:
    """Read the bytes of a text file. What cannot be read is described, never raised."""
    if len(data) > ANSWER_FILE_BYTES or binary_kind(data):
        return not_answers(data)
    text, encoding = decode_with_guess(data)
    if text is None:
        return unreadable_file("This is not a text file.")
    lines = _visible_lines(text)
    if len(lines) > ANSWER_FILE_LINES:
        return unreadable_file(f"This is over the limit of {ANSWER_FILE_LINES:,} lines for an answer file.")

    collector = AnswerCollector(names)
    file = collector.file
    if names.written:
        lines = collector.take_written(lines)
    collector.add_text_lines(lines)
    if encoding:
        file.caveat = encoding_caveat(encoding)
    if "<img" in text:
        file.unread.append("It has a picture.")
    return collector.finish(lines)


def _visible_lines(text: str) -> list[str]:
    """Return the lines of a text file, or of an LMS's text entry, which is HTML."""
    if not text.lstrip().startswith("<"):
        return text.splitlines()
    from annexam.readers.formats.html_text import html_text

    return html_text(text).splitlines()


def encoding_caveat(encoding: str) -> str:
    return f"The file is not UTF-8, and the guess that its encoding is {encoding} may have garbled it."


def read_code(typed: str) -> str:
    """Return a typed sheet code as it was issued. Crockford's base 32 reads O as 0, and I and L as 1."""
    code = typed.partition("#")[0].strip().upper()
    return code if _ISSUED_CODE.fullmatch(code) else rewritten(code, rules.CODE)


def not_answers(head: bytes, limit: int = ANSWER_FILE_BYTES) -> AnswerFile:
    """Return the result for a file that is too large or not text, from its first bytes."""
    kind = binary_kind(head)
    if kind and limit == ANSWER_FILE_BYTES:
        return unreadable_file(f"This is {kind}, not an answer file.")
    return unreadable_file(f"This is over the limit of {limit:,} bytes for {kind or 'an answer file'}.")


def unreadable_file(cause: str) -> AnswerFile:
    """Return a file that may hold answers, though none could be got from it."""
    return AnswerFile(problem=cause, unread=[cause])


class _OpenArray(NamedTuple):
    """A row or matrix that may go on in the next line. `place` is its first line, and `lines` its text so far."""

    name: str
    place: int
    lines: list[str]


class AnswerCollector:
    """Builds an AnswerFile from the lines of a file or the columns of a table's row."""

    # Whether a whole number on a line by itself may be a page's number, or half of a fraction.
    _is_typeset = False

    def __init__(self, names: AnswerNames, unit: str = "line") -> None:
        self.names = names
        self.unit = unit
        self.file = AnswerFile()
        # The line or column in which each answer was given.
        self.places: dict[str, int] = {}
        self.has_blank = False
        self.unlisted = 0
        # Lines that gave no answer, by their numbers.
        self.unused: dict[int, str] = {}
        # What stands as a name in those that may need a note, and the answer that each line leaves blank.
        self._labels: dict[int, str] = {}
        self._blanks: dict[int, str] = {}
        self._open: _OpenArray | None = None
        self._placed_when_opened = 0

    def add(self, name: str, typed: str, place: int) -> None:
        """Take what was typed for an answer, or for a row or matrix of them."""
        if name in self.names.written:
            return self._add_written(name, typed.strip(), place)
        value, _, comment = typed.partition("#")
        value = value.strip()
        if value and name in self.names.arrays and not (name in self.names.forms and self.names.reads(name, value)):
            self._add_array(name, value, place)
        else:
            self._add_one(name, value, place, comment)
        return None

    def take_written(self, lines: Sequence[str]) -> list[str]:
        """Add the written answers, and return `lines` with those that they took left empty. Call this first."""
        rest = list(lines)
        steps = {name.partition(".")[2].lower() for name in self.names.names}
        for name, text, taken, is_closed in passages(lines, self.names) if self.names.written else ():
            self._add_written(name, text, taken.start + 1)
            for at in taken:
                rest[at] = ""
                first_word = re.split(rules.SEPARATOR, lines[at][: rules.LONGEST_MARKER])[0]
                # With no last line, it may have run on into the next problem's "loss = 0.3".
                if not is_closed and first_word.strip().lower() in steps:
                    self.unused[at + 1] = lines[at][:LINE_LENGTH]
        return rest

    def _add_written(self, name: str, text: str, place: int) -> None:
        """Add a written answer. A second passage under the same name goes on from the first."""
        self.has_blank |= not text
        earlier = self.file.answers.get(name, "")
        if text and text != earlier:
            self.places.setdefault(name, place)
            self.file.answers[name] = f"{earlier}\n\n{text}".lstrip()

    def refuse(self, names: Iterable[str], reason: str, place: int) -> None:
        """Make these answers unreadable."""
        for name in names:
            self.places.setdefault(name, place)
            self.file.answers.pop(name, None)
            self.file.conflicts[name] = reason
        self.note(place, reason)

    def finish(self, lines: Sequence[str]) -> AnswerFile:
        """Return the file, once all of `lines` have been added."""
        self._close_array()
        file = self.file
        if self.unused:
            self._take_second_look(lines)
        if not self.places and not self.has_blank and not file.problem:
            first = f" ({file.notes[0]})" if file.notes else ""
            example = self.names.names[0] if self.names.names else "name"
            found = f'No line such as "{example} = 0.5" was found{first}.'
            file.is_other_text = any(map(str.strip, lines))
            file.problem = found if file.is_other_text or file.unread else EMPTY_FILE
        return file

    def _take_second_look(self, lines: Sequence[str]) -> None:
        """Fill blanks from the lines that gave no answer, and weigh those that are still left."""
        file = self.file
        loose = LooseAnswers(self.names, lines, self.unused, self.places, self._code_lines())
        for name, value, number in loose.answers(self._blanks, is_typeset=self._is_typeset):
            if name == SHEET_CODE:
                self._add_code(read_code(value), number)
            else:
                self.add(name, value, number)
        for number, label in self._labels.items():
            if number in self.unused:
                self._note_unused(self.unused[number], label, number)
        file.notes[:_MOST_NOTES] = sorted(file.notes[:_MOST_NOTES], key=lambda note: int(note.split()[1].rstrip(":")))
        if first := loose.first_in_doubt():
            file.unread.append(f"Line {first}, {quoted(self.unused[first], 60)}, could not be read.")
            file.unread += [file.caveat] if file.caveat else []

    def _code_lines(self) -> Container[int]:
        """Return the lines that are a program's. A text file has none."""
        return ()

    def _add_array(self, name: str, text: str, place: int) -> None:
        """Add each entry of a row or matrix, at the first of its sizes that fits. If none does, all are unreadable."""
        arrays = self.names.arrays[name]
        readings = [read_rows(text, len(array), len(array[0]), self.names.is_whole(array)) for array in arrays]
        for array, values in zip(arrays, readings, strict=True):
            if not isinstance(values, str):
                if len(arrays) > 1:
                    self.file.arrays = {**self.file.arrays, name: array}
                for entry, value in zip((entry for row in array for entry in row), values, strict=True):
                    self._add_one(entry, value, place)
                    if value and not self.names.reads(entry, value):
                        self.note(place, f"{quoted(value)} in {name} is not a number.")
                return
        entries = dict.fromkeys(entry for array in arrays for row in array for entry in row)
        self.refuse(entries, f"{name} is {quoted(text, 60)}. {readings[0]}", place)

    def _close_array(self) -> None:
        if self._open:
            (name, place, lines), self._open = self._open, None
            self.add(name, "\n".join(lines), place)

    def _continues_array(self, line: str) -> bool:
        """Take `line` as more of the row or matrix above it if that is what it is, and return whether it was."""
        if not self._open or len(self.places) != self._placed_when_opened:
            return False
        name, _, lines = self._open
        text = line.partition("#")[0]
        if not re.fullmatch(rules.NUMBERS_ONLY, text) or len(lines) > 2 * self.names.most_entries(name):
            return False
        lines.append(text)
        return True

    def _add_one(self, name: str, value: str, place: int, comment: str = "") -> None:
        """Add a single answer. One that is given twice with different values becomes unreadable."""
        if not value:
            self.has_blank = True
            self._blanks[place] = name
            if re.search(_TYPED_AFTER_HINT, comment[-_HINT_END_LENGTH:]):
                self.unused[place] = f"{name} = #{comment}"
                self.note(place, f"{name} is blank. What stands after # is a comment: put the answer before it.")
        elif name not in self.places:
            self.places[name] = place
            # A class types the same few thousand numbers millions of times.
            self.file.answers[name] = intern(value)
        elif name in self.file.answers and not same_value(value, self.file.answers[name]):
            first = f"{quoted(self.file.answers[name])} in {self.unit} {self.places[name]}"
            self.refuse([name], f"{name} is given twice: {first} and {quoted(value)} in {self.unit} {place}.", place)

    def note(self, place: int, text: str) -> None:
        """Add a note on a line or column. Past a limit, notes are only counted."""
        if len(self.file.notes) < _MOST_NOTES:
            self.file.notes.append(f"{self.unit} {place}: {text}")
        else:
            self.unlisted += 1
            self.file.notes[_MOST_NOTES:] = [f"{self.unit} {place}: {self.unlisted} more faults up to here."]

    def add_text_lines(self, lines: Sequence[str]) -> None:
        """Read the lines of a text file.

        Nearly every line is as the blank file had it, with a value added. Those are taken here, since a large class has
        millions of them, and only the rest go through `add_line`.
        """
        name_before_sign, answers, places = self.names.as_written.get, self.file.answers, self.places
        for number, line in enumerate(lines, 1):
            label, _, value = line.partition("=")
            name = name_before_sign(label)
            if name and name not in places:
                if "#" in value:
                    value = value.partition("#")[0]
                value = value.strip()
                if value and "=" not in value and len(value) <= LINE_LENGTH:
                    answers[name] = intern(value)
                    places[name] = number
                    continue
            if not line or line[0] == "#":
                if value and value.strip() and self.names.find(label.strip("# ")):
                    # An answer that is commented out may be the student's only one.
                    self.unused[number] = line
            elif self._open or not (issued := _AS_ISSUED.fullmatch(line)):
                self.add_line(line, number)
            elif issued[1]:
                self._add_code(issued[1], number)
            else:
                self._add_saved(issued[2])

    def add_line(self, written: str, number: int) -> None:
        """Read a line in any of the ways that people write one."""
        if len(written) > LINE_LENGTH:
            self.unused[number] = written[:LINE_LENGTH]
            return self.note(number, f"This line is over the limit of {LINE_LENGTH:,} characters.")
        line = rewritten(written, rules.LINE)
        if re.match(rules.EMPTY_OR_COMMENT, line) or self._continues_array(line):
            return None
        self._close_array()
        if is_row_of_names(line, self.names):
            return self._pass_over(line, "", number)
        line = rewritten(line, rules.WITHOUT_BULLET)
        label, value = self._label_and_value(line)
        if name := self.names.find(label):
            self._add_run(name, value, number)
        elif re.fullmatch(rules.CODE_LABEL, label):
            self._add_code(read_code(value), number)
        elif re.fullmatch(rules.SAVED_LABEL, label):
            self._add_saved(value)
        else:
            self._pass_over(line, label if value.strip() else "", number)
        return None

    def _add_saved(self, text: str) -> None:
        """Take the time on a `saved` line, unless it is damaged."""
        with suppress(msgspec.ValidationError):
            saved = msgspec.convert(text.partition("#")[0].strip(), _ZonedTime)
            self.file.saved = max(self.file.saved, saved.timestamp())

    def _pass_over(self, line: str, label: str, number: int) -> None:
        self.unused[number], self._labels[number] = line, label

    def _note_unused(self, line: str, label: str, number: int) -> None:
        if label and len(self.file.notes) < _MOST_NOTES:
            self.note(number, self.names.unknown(label))
        else:
            self.note(number, f'{quoted(line)} is not an answer. Write "name = value".')

    def _label_and_value(self, written: str) -> tuple[str, str]:
        """Split a line at its first separator: "**q2.y**: 0.5;" gives ("q2.y", "0.5")."""
        line = rewritten(written, rules.UNQUOTED)
        separator = re.search(rules.SEPARATOR, line)
        label, value = (line[: separator.start()], line[separator.end() :]) if separator else (line, "")
        label = rewritten(label, rules.LABEL)
        first, _, rest = line.partition(" ")
        if not self.names.find(label) and (self.names.find(first) or (first.lower() == "sheet" and not separator)):
            # "q2.y 0.5" has no sign between name and value, and "q2.y (output) = 0.5" is read as working.
            return (line, "") if re.match(rules.LONE_DASH, rest) else (first, rest)
        return label, rewritten(value, rules.VALUE)

    def _add_run(self, name: str, text: str, number: int) -> None:
        """Add an answer, and any that follow it on the same line."""
        start = 0
        for following in re.finditer(rules.NEXT_ANSWER, text.partition("#")[0]):
            next_name = self.names.find(following[1])
            value = rewritten(text[start : following.start()], rules.VALUE_BEFORE_NEXT_ANSWER)
            if next_name and (value.isalpha() or name in self.names.arrays or self.names.reads(name, value)):
                self.add(name, value, number)
                name, start = next_name, following.end()
        if name in self.names.arrays:
            self._open = _OpenArray(name, number, [text[start:].partition("#")[0]])
            self._placed_when_opened = len(self.places)
        else:
            self.add(name, text[start:], number)

    def _add_code(self, code: str, number: int) -> None:
        if code and self.file.code and code != self.file.code:
            codes = f"{quoted(self.file.code)} and, in line {number}, {quoted(code)}"
            self.file.problem = f"This has two sheet codes, {codes}."
            self.file.unread.append(self.file.problem)
        self.file.code = self.file.code or code


def check_array_sizes(file: AnswerFile, question: str, calculation: Calculation) -> None:
    """Make unreadable a row that was read at the size it has in another problem of the pool than the student's own."""
    own = arrays_of(question, calculation)
    for name in file.arrays.keys() & own.keys():
        if file.arrays[name] != own[name]:
            for entry in (entry for row in own[name] for entry in row):
                file.answers.pop(entry, None)
                file.conflicts[entry] = f"{name} has the wrong size. {size_needed(len(own[name]), len(own[name][0]))}"


def same_value(one: str, other: str) -> bool:
    """Return whether two typed answers say the same, as 0.5 and 1/2 do, or "A, C" and "ca"."""
    first, second = read_number(one, probability=True), read_number(other, probability=True)
    if isinstance(first, str) or isinstance(second, str):
        return (read_letters(one) or one.lower()) == (read_letters(other) or other.lower())
    return first[0] == second[0]
