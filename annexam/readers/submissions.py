"""Collect what a class handed in: one submission for each student, and an account of every input."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from annexam.course.student import Student
from annexam.errors import AnnexamError
from annexam.readers.answers import AnswerFile, AnswerNames
from annexam.readers.attempts import is_later_attempt, latest
from annexam.readers.directory import Directory, open_gradebook
from annexam.readers.folders import Walker
from annexam.readers.found import Found
from annexam.readers.identity import Identifier, Owner

Outcome = Literal["graded", "superseded", "needs-attention", "ignored"]


class Submission(msgspec.Struct, gc=False):
    """The answers to grade for one student."""

    source: str
    file: AnswerFile
    # What the name of a feedback file starts with, if the LMS takes one back.
    feedback_prefix: str = ""


class InputRecord(msgspec.Struct, gc=False):
    """What became of one file, or one row of a table."""

    source: str
    student: str
    outcome: Outcome
    reason: str


class Collected(msgspec.Struct):
    """Everything that was handed in. No student is in both `work` and `attention`; one in neither is missing."""

    work: dict[str, Submission] = {}
    attention: dict[str, list[str]] = {}
    inputs: list[InputRecord] = []


Entry = tuple[Found, Owner, InputRecord]


def collect(
    paths: Sequence[Path],
    students: Sequence[Student],
    codes: Mapping[str, str],
    names: AnswerNames,
    *,
    gradebook: Path | None = None,
    skip: Sequence[Path] = (),
    tick: Callable[[], None] | None = None,
) -> Collected:
    """Read files, folders, zips and tables. `codes` maps a sheet code to its student; `tick` is called per input."""
    for path in paths:
        if not path.exists():
            raise AnnexamError("There is no such file or folder.", "Check the path.", path)
    directory = Directory(students)
    if gradebook:
        directory.learn(open_gradebook(gradebook))
    walker = Walker(names, directory, [*skip, gradebook] if gradebook else skip)
    inputs = []
    for path in paths:
        for found in walker.walk(path, is_only_input=len(paths) == 1):
            inputs.append(found)
            if tick:
                tick()

    collected = Collected()
    identifier = Identifier(directory, codes)
    by_student: dict[str, list[Entry]] = {}
    for found in inputs:
        if found.parts and not found.account:
            found.account = walker.listed_in_receipts.get(found.parts[-1])
        owner = Owner() if found.ignored else identifier.owner(found)
        # A file's name on disk need not be valid text.
        found.source = found.source.encode(errors="replace").decode()
        record = InputRecord(found.source, owner.student, "needs-attention", _fault(found, owner))
        if found.ignored:
            record.outcome, record.reason = "ignored", found.ignored
        elif owner.student:
            by_student.setdefault(owner.student, []).append((found, owner, record))
        collected.inputs.append(record)

    for student, entries in by_student.items():
        if submission := _choose(entries):
            collected.work[student] = submission
        else:
            collected.attention[student] = [_reason(record) for _, _, record in entries if record.outcome != "ignored"]
    for entries in by_student.values():
        for _, owner, record in entries:
            if owner.other and owner.other not in collected.work:
                collected.attention.setdefault(owner.other, []).append(_reason(record))
    return collected


def _reason(record: InputRecord) -> str:
    return f"{record.source}: {record.reason}"


def _fault(found: Found, owner: Owner) -> str:
    """Why an input cannot be graded, whatever else its student handed in."""
    if found.has_answers:
        return owner.fault
    problem = found.file.problem or " ".join(["No answer is filled in.", *found.file.notes[:1]])
    return f"{problem} {owner.fault}" if owner.fault and (found.account or found.file.code) else problem


def _choose(entries: list[Entry]) -> Submission | None:
    """Pick the one input of a student that is graded, if there is one, and record the outcome of each."""
    chosen, owner, record = entries[0] if len(entries) == 1 else _last_attempt(entries)
    if record.reason:
        return None
    record.outcome = "graded"
    remarks = [owner.remark, "Canvas marks it late." if chosen.account and chosen.account.late else ""]
    attempts = 1
    for found, found_owner, other in entries:
        if found is chosen:
            continue
        if not found.has_answers:
            other.outcome = "ignored"
        elif _same_answers(found, chosen):
            other.outcome, other.reason = "superseded", f"The same answers as {chosen.source}."
        else:
            attempts += 1
            other.outcome = "superseded"
            other.reason = f"A later attempt counts: {chosen.source}. {found_owner.fault}".rstrip()
    remarks.append(f"The latest of {attempts} attempts." if attempts > 1 else "")
    record.reason = " ".join(filter(None, remarks))
    return Submission(chosen.source, chosen.file, chosen.account.feedback_prefix if chosen.account else "")


def _last_attempt(entries: list[Entry]) -> Entry:
    """The input that would count. Where it must not, every input's record is given a reason."""
    answered = [entry for entry in entries if entry[0].has_answers]
    if not answered:
        return entries[0]
    last_ones = {id(found) for found in latest([found for found, _, _ in answered])}
    finalists = [entry for entry in answered if id(entry[0]) in last_ones]
    entry = next((entry for entry in finalists if entry[1].fault), finalists[0])
    chosen = entry[0]
    # Without a roster of LMS identities, two accounts can hand in one sheet code.
    accounts = {(found.account.lms, found.account.user) for found, _, _ in answered if found.account}
    if len(accounts) > len({lms for lms, _ in accounts}):
        doubt = "More than one LMS account handed in this sheet. Give the LMS's downloaded sheet with --gradebook."
    elif not all(_same_answers(found, chosen) for found, _, _ in finalists):
        doubt = "There are different sets of answers, and nothing shows which is the latest. Keep one."
    elif entry[1].fault or any(not found.has_answers and is_later_attempt(found, chosen) for found, _, _ in entries):
        doubt = "Another file of this student, which may be the latest attempt, cannot be graded."
    else:
        return entry
    for found, _, record in entries:
        record.reason = record.reason or doubt
        if found.account and found.account.is_receipt and not found.has_answers and not is_later_attempt(found, chosen):
            record.outcome = "ignored"
    return entry


def _same_answers(one: Found, other: Found) -> bool:
    return one.file.answers == other.file.answers and one.file.conflicts.keys() == other.file.conflicts.keys()
