"""Collect what a class handed in: one submission for each student, and an account of every input."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Literal

import msgspec

from annexam.course.student import Student
from annexam.errors import AnnexamError
from annexam.readers.answers import AnswerFile, AnswerNames
from annexam.readers.attempts import is_later_attempt, latest, submission_of
from annexam.readers.brightspace import read_download
from annexam.readers.directory import Directory, open_gradebook
from annexam.readers.folders import Walker
from annexam.readers.found import Found
from annexam.readers.groups import Sharing, handed_in_by_groups, roster_groups, share
from annexam.readers.identity import Identifier, Owner
from annexam.readers.merging import merge
from annexam.readers.tables import key
from annexam.readers.text import quoted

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
    # The gradebook is a Moodle worksheet whose participant numbers are not those of the download.
    is_gradebook_stale: bool = False
    # The student of each Moodle participant number.
    participants: dict[str, str] = {}
    sharing: Sharing = msgspec.field(default_factory=Sharing)


Entry = tuple[Found, Owner, InputRecord]


class _Attempt(msgspec.Struct, gc=False):
    """The inputs of one submission. `found` stands for them all, and `used` are those whose answers it has."""

    entries: list[Entry]
    found: Found
    used: list[Entry]
    fault: str


def collect(
    paths: Sequence[Path],
    students: Sequence[Student],
    codes: Mapping[str, str],
    names: AnswerNames,
    *,
    gradebook: Path | None = None,
    skip: Sequence[Path] = (),
    groups: str | None = None,
) -> Collected:
    """Read files, folders, zips and tables. `codes` maps a sheet code to its student."""
    for path in paths:
        if not path.exists():
            raise AnnexamError("There is no such file or folder.", "Check the path.", path)
    directory = Directory(students)
    if gradebook:
        directory.learn(open_gradebook(gradebook))
    walker = Walker(names, directory, [*skip, gradebook] if gradebook else skip)
    inputs = [found for path in paths for found in walker.walk(path, is_only_input=len(paths) == 1)]

    for found in inputs:
        if found.parts and not found.account:
            found.account = walker.listed_in_receipts.get(found.parts[-1])
    read_download(inputs)
    identifier = Identifier(directory, codes, inputs)
    owners = identifier.owners()
    collected = Collected(
        is_gradebook_stale=identifier.is_worksheet_stale(), participants=identifier.participants(owners)
    )
    by_student: dict[str, list[Entry]] = {}
    for found, owner in zip(inputs, owners, strict=True):
        # A file's name on disk need not be valid text.
        found.source = found.source.encode(errors="replace").decode()
        record = InputRecord(found.source, owner.student, "needs-attention", _fault(found, owner))
        if found.ignored:
            record.outcome, record.reason = "ignored", found.ignored
        elif owner.student:
            by_student.setdefault(owner.student, []).append((found, owner, record))
        collected.inputs.append(record)

    for student, entries in by_student.items():
        if submission := _choose(_attempts(student, entries, directory)):
            collected.work[student] = submission
        else:
            collected.attention[student] = [_reason(record) for _, _, record in entries if record.outcome != "ignored"]
    for entries in by_student.values():
        for _, owner, record in entries:
            if owner.other and owner.other not in collected.work:
                collected.attention.setdefault(owner.other, []).append(_reason(record))
    teams = handed_in_by_groups(zip(inputs, (owner.student for owner in owners), strict=True), identifier.groups)
    if groups == "shared" and not teams:
        teams = roster_groups(directory, by_student)
    _share(collected, share(teams, groups, collected.work, collected.attention), directory)
    return collected


def _share(collected: Collected, sharing: Sharing, directory: Directory) -> None:
    """Give the members of a group its sheet's answers, or the reason why they have none."""
    collected.sharing = sharing
    collected.attention.update({member: [doubt] for member, doubt in sharing.doubts.items()})
    for member, holder in sharing.holders.items():
        work = collected.work[holder]
        collected.work[member] = Submission(work.source, deepcopy(work.file))
    for group in sharing.shared:
        for row in directory.worksheet_groups.get(key(group.name), ()):
            collected.participants.setdefault(row.person["moodle"], group.sheets[0])


def _reason(record: InputRecord) -> str:
    return f"{record.source}: {record.reason}"


def _fault(found: Found, owner: Owner) -> str:
    """Why an input cannot be graded, whatever else its student handed in."""
    if found.has_answers:
        return owner.fault
    problem = found.file.problem or " ".join(["No answer is filled in.", *found.file.notes[:1]])
    return f"{problem} {owner.fault}" if owner.fault and (found.account or found.claims or found.file.code) else problem


def _attempts(student: str, entries: list[Entry], directory: Directory) -> list[_Attempt]:
    if len(entries) == 1:
        return [_Attempt(entries, entries[0][0], entries, entries[0][1].fault)]
    groups: dict[Hashable, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(submission_of(entry[0], student, directory), []).append(entry)
    return list(map(_attempt, groups.values()))


def _attempt(entries: list[Entry]) -> _Attempt:
    answered = [entry for entry in entries if entry[0].has_answers]
    fault = next((owner.fault for _, owner, _ in answered if owner.fault), "")
    whole, used = entries[0][0], []
    if answered:
        file, positions = merge([(quoted("".join(found.parts[-1:]), 120), found.file) for found, _, _ in answered])
        used = [answered[position] for position in positions]
        whole = used[0][0]
        if not file.problem:
            whole = msgspec.structs.replace(whole, file=file)
        elif not fault:
            fault = used[0][2].reason = f"The files of this submission disagree: {file.problem} Keep one."
    if whole.account:
        order = max(found.account.order for found, _, _ in entries if found.account)
        whole = msgspec.structs.replace(whole, account=msgspec.structs.replace(whole.account, order=order))
    return _Attempt(entries, whole, used, fault)


def _choose(attempts: list[_Attempt]) -> Submission | None:
    """Pick the one attempt of a student that is graded, if there is one, and record the outcome of each input."""
    chosen = _last_attempt(attempts)
    if chosen is None:
        return None
    source, account = chosen.found.source, chosen.found.account
    count = 1
    for attempt in attempts:
        is_same = attempt is chosen or (not attempt.fault and _same_answers(attempt.found, chosen.found))
        count += attempt.found.has_answers and not is_same
        for found, owner, record in attempt.entries:
            if not found.has_answers:
                record.outcome = "ignored"
            elif is_same:
                record.outcome, record.reason = "superseded", f"Its answers are also in {source}."
            else:
                record.outcome = "superseded"
                record.reason = f"A later attempt counts: {source}. {owner.fault}".rstrip()
    remarks = [
        *dict.fromkeys(owner.remark for _, owner, _ in chosen.used),
        "Canvas marks it late." if account and account.late else "",
        f"The answers of {len(chosen.used)} files are put together." if len(chosen.used) > 1 else "",
        f"The latest of {count} attempts." if count > 1 else "",
    ]
    for _, _, record in chosen.used:
        record.outcome, record.reason = "graded", " ".join(filter(None, remarks))
    return Submission(source, chosen.found.file, account.feedback_prefix if account else "")


def _last_attempt(attempts: list[_Attempt]) -> _Attempt | None:
    """The attempt that counts. Where none does, every input's record has a reason."""
    answered = [attempt for attempt in attempts if attempt.found.has_answers]
    if not answered:
        return None
    if len(attempts) == 1 and not attempts[0].fault:
        return attempts[0]
    last_ones = {id(found) for found in latest([attempt.found for attempt in answered])}
    finalists = [attempt for attempt in answered if id(attempt.found) in last_ones]
    chosen = next((attempt for attempt in finalists if attempt.fault), finalists[0])
    last = chosen.found
    # Without a roster of LMS identities, two accounts can hand in one sheet code.
    accounts = {(account.lms, account.user) for attempt in answered if (account := attempt.found.account)}
    if len(accounts) > len({lms for lms, _ in accounts}):
        doubt = "More than one LMS account handed in this sheet. Give the LMS's downloaded sheet with --gradebook."
    elif not all(_same_answers(attempt.found, last) for attempt in finalists):
        doubt = "There are different sets of answers, and nothing shows which is the latest. Keep one."
    elif chosen.fault and len(attempts) == 1:
        doubt = "Another file of this submission needs attention."
    elif chosen.fault or any(not each.found.has_answers and is_later_attempt(each.found, last) for each in attempts):
        doubt = "Another file of this student, which may be the latest attempt, cannot be graded."
    else:
        return chosen
    for attempt in attempts:
        for found, _, record in attempt.entries:
            record.reason = record.reason or doubt
            is_empty_receipt = found.account and found.account.is_receipt and not found.has_answers
            if is_empty_receipt and not is_later_attempt(found, last):
                record.outcome = "ignored"
    return None


def _same_answers(one: Found, other: Found) -> bool:
    return one.file.answers == other.file.answers and one.file.conflicts.keys() == other.file.conflicts.keys()
