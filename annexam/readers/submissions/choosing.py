"""Decide which of one student's inputs are graded, or why none is."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Literal, NamedTuple

import msgspec

from annexam.course.people.names import some_of
from annexam.readers.answers.answer_file import EMPTY_FILE, AnswerFile, AnswerNames
from annexam.readers.answers.merging import lost_work, merge
from annexam.readers.answers.unread import doubt_of_reading, not_overridden, unread_beside, unreadable_answers
from annexam.readers.formats.text import quoted
from annexam.readers.formats.times import why_unordered
from annexam.readers.identity.directory import Directory
from annexam.readers.identity.owner import Owner, doubt_of_accounts
from annexam.readers.submissions.attempts import is_later_attempt, latest_attempts, may_be_later, submission_of
from annexam.readers.submissions.class_table import mistyped_heading
from annexam.readers.submissions.found import Found

InputOutcome = Literal["graded", "superseded", "needs-attention", "ignored"]

_OR_OVERRIDE = "or give the score in overrides.csv."
_KEEP_ONE = f"Remove the one that should not count and grade again, {_OR_OVERRIDE}"
_SEE_OTHER = "Another file of this submission needs attention: settle that one."


class ChosenWork(msgspec.Struct, gc=False):
    """The answers to grade for one student."""

    source: str
    file: AnswerFile
    # What the name of a feedback file starts with, if the LMS takes one back.
    feedback_prefix: str = ""
    # The class table of which this is a row, if it is one.
    table: str = ""


class InputRecord(msgspec.Struct, gc=False):
    """What became of one file, or one row of a table."""

    source: str
    student: str
    outcome: InputOutcome
    reason: str


class OwnedInput(NamedTuple):
    """An input, whose it is, and what became of it."""

    found: Found
    owner: Owner
    record: InputRecord


class _Attempt(msgspec.Struct, gc=False):
    """The inputs of one submission. `found` stands for them all, and `used` are those whose answers it has."""

    entries: list[OwnedInput]
    found: Found
    used: list[OwnedInput]
    fault: str


def fault_of(found: Found, owner: Owner) -> str:
    """Return why an input cannot be graded, whatever else its student handed in."""
    if found.has_answers:
        return owner.fault
    doubt_of_owner = owner.fault if found.account or found.claims or found.file.code else ""
    return f"{found.file.why_no_answers()} {_next_step(found)} {doubt_of_owner}".rstrip()


def _next_step(found: Found) -> str:
    if found.claims:
        return f"Correct the row in the table and grade again, {_OR_OVERRIDE}"
    if found.file.problem == EMPTY_FILE:
        return f"Put a whole copy in its place and grade again, {_OR_OVERRIDE}"
    return f"Put the student's answers in a plain text file in its place and grade again, {_OR_OVERRIDE}"


def _attempts(student: str, entries: list[OwnedInput], directory: Directory) -> list[_Attempt]:
    """Group one student's inputs by the submission that they came in."""
    if len(entries) == 1:
        return [_Attempt(entries, entries[0].found, entries, entries[0].owner.fault)]
    groups: dict[Hashable, list[OwnedInput]] = {}
    for entry in entries:
        found = entry.found
        # Nothing but the page's own clock sets loose saves apart, so they count as handed in together.
        is_save = found.file.saved and found.has_answers and not entry.owner.fault
        submission = submission_of(found, student, directory) or ("saves" if is_save else id(found))
        groups.setdefault(submission, []).append(entry)
    return _with_parts_joined(list(map(_attempt, groups.values())))


def _attempt(entries: list[OwnedInput]) -> _Attempt:
    """Merge the files of one submission."""
    answered = [entry for entry in entries if entry.found.has_answers]
    fault = next((owner.fault for _, owner, _ in answered if owner.fault), "")
    whole, used = entries[0].found, []
    if answered:
        file, positions = merge([(_label(found), found.file) for found, _, _ in answered])
        used = [answered[position] for position in positions]
        whole = used[0].found
        if not file.problem:
            whole = msgspec.structs.replace(whole, file=file)
        elif not fault:
            fault = used[0].record.reason = f"The files of this submission disagree: {file.problem} {_KEEP_ONE}"
    if whole.account:
        order = max(found.account.order for found, _, _ in entries if found.account)
        whole = msgspec.structs.replace(whole, account=msgspec.structs.replace(whole.account, order=order))
    return _Attempt(entries, whole, used, fault)


def _with_parts_joined(attempts: list[_Attempt]) -> list[_Attempt]:
    """Join the attempts that are in no known order and do not disagree, such as a file or a form for each problem."""
    latest = _latest(attempts)
    accounts = {(account.lms, account.user) for attempt in latest if (account := attempt.found.account)}
    if len(latest) < 2 or len(accounts) > 1 or any(attempt.fault for attempt in latest):
        return attempts
    together, _ = merge([("", attempt.found.file) for attempt in latest])
    if together.problem:
        return attempts
    parts = set(map(id, latest))
    joined = _attempt([entry for attempt in latest for entry in attempt.entries])
    return [*(attempt for attempt in attempts if id(attempt) not in parts), joined]


def _latest(attempts: list[_Attempt]) -> list[_Attempt]:
    """Return the attempts with answers that none is known to follow."""
    answered = {id(attempt.found): attempt for attempt in attempts if attempt.found.has_answers}
    return [answered[id(found)] for found in latest_attempts([attempt.found for attempt in answered.values()])]


def _doubt_of_work(
    chosen: _Attempt, attempts: list[_Attempt], names: AnswerNames, overridden: Collection[str], unreadable: list[str]
) -> str:
    """Return why the attempt that counts may not be all that its student did, and what to do about that."""
    file, unread = chosen.found.file, []
    for attempt in attempts:
        if attempt is chosen or not is_later_attempt(chosen.found, attempt.found):
            if others := [(_label(found), found.file) for found, _, _ in attempt.entries if not found.has_answers]:
                unread += unread_beside(file, others, names, overridden)
        elif not attempt.fault:
            earlier = not_overridden(attempt.found.file.answers, overridden)
            if lost := lost_work(earlier, {*file.answers, *file.conflicts}):
                return (
                    f"The latest attempt lacks {lost} in {attempt.found.source}. "
                    f"Put them together, or remove the one that should not count, and grade again, {_OR_OVERRIDE}"
                )
    if chosen.found.columns and (lacking := _lacking_columns(chosen, names)):
        unread.append(lacking)
    if unread:
        file = msgspec.structs.replace(file, unread=[*file.unread, *unread])
    doubt = doubt_of_reading(file, names, overridden, unreadable)
    return doubt and f"{doubt} {_next_step(chosen.found)}"


def _lacking_columns(chosen: _Attempt, names: AnswerNames) -> str:
    """Return a sentence if work that came only in tables has blanks for which none of the tables has a column."""
    file, tables = chosen.found.file, [found.columns for found, _, _ in chosen.used if found.columns]
    if len(tables) < len(chosen.used) or not tables[0].lacking:
        return ""
    lacking = frozenset.intersection(*(table.lacking for table in tables))
    blank = [name for name in names.blank({*file.answers, *file.conflicts}) if name in lacking]
    if not blank:
        return ""
    hint = next(filter(None, (mistyped_heading(table, tuple(blank)) for table in tables)), "")
    return f"The table has no column for {some_of(blank)}: add it, even if it is empty.{hint}"


def _label(found: Found) -> str:
    return quoted("".join(found.parts[-1:]) or found.source, 120)


def choose_work(
    student: str, entries: list[OwnedInput], directory: Directory, names: AnswerNames, overridden: Collection[str]
) -> ChosenWork | None:
    """Pick the one attempt of a student that is graded, if there is one, and record the outcome of each input."""
    attempts = _attempts(student, entries, directory)
    chosen = _last_attempt(attempts, directory)
    if chosen is None:
        return None
    found = chosen.found
    earlier = _record_passed_over(attempts, chosen) if len(entries) > 1 else 0
    unreadable = unreadable_answers(found.file, names)
    if doubt := _doubt_of_work(chosen, attempts, names, overridden, unreadable):
        for position, (_, _, record) in enumerate(chosen.used):
            record.outcome, record.reason = "needs-attention", _SEE_OTHER if position else doubt
        return None
    remarks = _remarks(chosen, earlier, unreadable)
    for _, _, record in chosen.used:
        record.outcome, record.reason = "graded", remarks
    prefix = found.account.feedback_prefix if found.account else ""
    return ChosenWork(found.source, found.file, prefix, found.columns.source if found.columns else "")


def _record_passed_over(attempts: list[_Attempt], chosen: _Attempt) -> int:
    """Record every input as ignored or superseded, and return how many attempts have other answers than `chosen`.

    The caller then sets the outcome of the inputs that are used.
    """
    source, earlier = chosen.found.source, 0
    for attempt in attempts:
        is_same = attempt is chosen or (not attempt.fault and _same_answers(attempt.found, chosen.found))
        if attempt.found.has_answers and not is_same:
            earlier += 1
        for found, owner, record in attempt.entries:
            if not found.has_answers:
                record.outcome, record.reason = "ignored", found.file.why_no_answers()
            elif is_same and 0 < found.file.saved < chosen.found.file.saved:
                record.outcome, record.reason = "superseded", f"A file that was saved later counts: {source}."
            elif is_same:
                record.outcome, record.reason = "superseded", f"Its answers are also in {source}."
            else:
                record.outcome = "superseded"
                record.reason = f"A later attempt counts: {source}. {owner.fault}".rstrip()
    return earlier


def _remarks(chosen: _Attempt, earlier_attempts: int, unreadable: list[str]) -> str:
    """Return what the instructor may want to know of work that is graded."""
    remarks = [owner.remark for _, owner, _ in chosen.used if owner.remark]
    if chosen.found.account and chosen.found.account.late:
        remarks.append("Canvas marks it late.")
    if len(chosen.used) > 1:
        remarks.append(f"The answers of {len(chosen.used)} files are put together.")
    if earlier_attempts:
        remarks.append(f"The latest of {earlier_attempts + 1} attempts.")
    if unreadable:
        remarks.append(f"Unreadable: {some_of(unreadable)}.")
    return " ".join(dict.fromkeys(remarks)) if remarks else ""


def _last_attempt(attempts: list[_Attempt], directory: Directory) -> _Attempt | None:
    """Return the attempt that counts. Where none does, every input's record has a reason."""
    if len(attempts) == 1 and attempts[0].found.has_answers and not attempts[0].fault:
        return attempts[0]
    answered = [attempt for attempt in attempts if attempt.found.has_answers]
    if not answered:
        return None
    finalists = _latest(attempts)
    chosen = next((attempt for attempt in finalists if attempt.fault), finalists[0])
    last = chosen.found
    # Without a roster of LMS identities, two accounts can hand in one sheet code.
    accounts = {(account.lms, account.user) for attempt in answered if (account := attempt.found.account)}
    if len(accounts) > len({lms for lms, _ in accounts}):
        doubt = doubt_of_accounts([each.found.account for each in answered if each.found.account], directory)
    elif not all(_same_answers(attempt.found, last) for attempt in finalists):
        cause = why_unordered([each.found.sent for each in finalists if each.found.sent])
        doubt = f"There are different sets of answers, and nothing shows which is the latest. {cause}"
        doubt = f"{doubt.rstrip()} {_KEEP_ONE}"
    elif chosen.fault and len(attempts) == 1:
        doubt = _SEE_OTHER
    elif chosen.fault or any(not each.found.has_answers and may_be_later(each.found, last) for each in attempts):
        doubt = f"Another file of this student, which may be the latest attempt, cannot be graded. {_KEEP_ONE}"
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
