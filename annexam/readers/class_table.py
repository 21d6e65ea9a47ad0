"""Read one table that holds the answers of a class: typed in by an assistant, or exported from a form."""

from __future__ import annotations

import re
from sys import intern

from annexam.readers.answers import AnswerCollector, AnswerFile, AnswerNames, read_code
from annexam.readers.form_columns import identity_in, who_columns
from annexam.readers.found import Found
from annexam.readers.tables import Table, cell_text, key
from annexam.readers.times import read_times

_TIME_HEADINGS = ("completiontime", "timestamp", "zeitstempel", "horodateur", "marcatemporal", "submitted", "time")
# A quiz's own marks for a question are headed by that question's text too.
_QUIZ_COLUMN = re.compile(r"(?:Points|Feedback) - |.*\[(?:Score|Feedback)\]$")
_NAME_IN_HEADING = re.compile(r"[\w-]+\.\w+")
_IN_BRACKETS = re.compile(r"\([0-9.,]{1,30}\)")


def heading_score(row: list[str], names: AnswerNames) -> int:
    """How many answers a row of headings names."""
    return sum(1 for heading in row if _answer_name(heading, names))


def is_class_table(table: Table, names: AnswerNames) -> bool:
    """Whether the table has a column for each answer. One student's file has a row for each."""
    columns = heading_score(table.header, names)
    first = cell_text(table.header[0])
    return columns > 1 or (columns == 1 and not _answer_name(first, names) and any(map(identity_in, table.header)))


def read_class_table(table: Table, names: AnswerNames) -> list[Found]:
    """Each row, as one submission."""
    keys = [key(heading) for heading in table.header]
    answers, unknown = [], []
    for index, heading in enumerate(map(cell_text, table.header)):
        if name := _answer_name(heading, names):
            answers.append((index, name))
        elif _NAME_IN_HEADING.fullmatch(heading) and not identity_in(heading):
            unknown.append((index, names.unknown(heading)))
    code_column, claims = who_columns(table, {index for index, _ in answers})
    time_column = next((keys.index(heading) for heading in _TIME_HEADINGS if heading in keys), None)
    repeats_a_name = len({name for _, name in answers}) < len(answers)

    rows, stamps = [], []
    for line, row in table.rows():
        collector = AnswerCollector(names, "column")
        file = collector.file
        for index, name in answers:
            cell = row[index]
            if cell[-1:].isdigit() and cell[0] in "-0123456789" and "#" not in cell and not repeats_a_name:
                file.answers[name] = intern(cell)
            elif _IN_BRACKETS.fullmatch(cell):
                file.conflicts[name] = f"In a spreadsheet {cell} can mean a negative number. Write it without brackets."
                collector.note(index + 1, file.conflicts[name])
            elif cell:
                # "#VALUE!" is a spreadsheet's complaint about what was typed, not a comment on a blank.
                collector.add(name, cell_text(cell).lstrip("#"), index + 1)
        for index, note in unknown:
            if row[index].strip():
                collector.note(index + 1, note)
        for name in file.conflicts:
            file.answers.pop(name, None)
        if spill := table.spills(row):
            file = AnswerFile(problem=spill)
        file.code = "" if code_column is None else read_code(cell_text(row[code_column]))
        said = tuple((kind, text) for index, kind in claims if (text := cell_text(row[index])))
        found = Found(f"{table.source}, row {line}", file, claims=said)
        if time_column is not None:
            stamps.append(cell_text(row[time_column]))
        elif not (found.has_answers or file.problem or file.notes):
            found.ignored = "Nothing is typed in this row."
        rows.append(found)
    for found, sent in zip(rows, read_times(stamps), strict=False):
        found.sent = sent
    return rows


def _answer_name(heading: str, names: AnswerNames) -> str | None:
    """The answer in a heading such as "q2.y" or "Output of the network (q2.y)"."""
    text = cell_text(heading)[:500]
    if _QUIZ_COLUMN.match(text):
        return None
    # "q2.y, from your q2.y_in" asks for the name that it starts with.
    words = _NAME_IN_HEADING.findall(text)
    found = list(dict.fromkeys(filter(None, map(names.find, words))))
    leads = found and text.startswith(words[0]) and names.find(words[0])
    return names.find(text) or (found[0] if leads or len(found) == 1 else None)
