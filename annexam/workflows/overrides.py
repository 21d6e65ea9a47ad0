"""An instructor's overrides, checked against the release."""

from __future__ import annotations

from pathlib import Path

import msgspec

from annexam.course.key import Key, Record
from annexam.errors import AnnexamError
from annexam.readers.directory import Directory
from annexam.readers.overrides import Override, read_overrides


def load_overrides(path: Path, key: Key) -> dict[str, dict[str, Override]]:
    """By student id and then by target, both spelt as the release spells them."""
    directory = Directory([record.student for record in key.records])
    records = {record.student.id: record for record in key.records}
    found: dict[str, dict[str, Override]] = {}
    for override in read_overrides(path):
        record = records.get(directory.find(override.student))
        if record is None:
            cause = f"{override.student!r} is not in the release."
            raise AnnexamError(cause, "Use an id or email from grades.csv.", path, override.line)
        targets = _targets(key, record)
        if override.target.lower() not in targets:
            mend = (
                f"Use a problem's id or an answer's name, such as {list(targets)[-1]}, or nothing for the whole sheet."
            )
            raise AnnexamError(f"{override.target!r} is not on this student's sheet.", mend, path, override.line)
        target, most = targets[override.target.lower()]
        # A step is often worth a fraction such as 10/19, which people round.
        if not 0 <= override.score <= most + 0.005:
            cause = f"The score is {override.score:g}, and {target or 'the sheet'} is worth {most:.4g}."
            raise AnnexamError(cause, f"Give a score from 0 to {most:.4g}.", path, override.line)
        own = found.setdefault(record.student.id, {})
        if target in own:
            raise AnnexamError(
                f"Line {own[target].line} sets the same score.", "Keep one of the two.", path, override.line
            )
        score = min(override.score, most)
        own[target] = msgspec.structs.replace(override, student=record.student.id, target=target, score=score)
    return found


def covers_sheet(own: dict[str, Override], key: Key) -> bool:
    """Whether these overrides settle a student's score without any submission."""
    return "" in own or all(question.id in own for question in key.assignment.questions)


def take_out_overlaps(overrides: dict[str, dict[str, Override]], key: Key, path: Path) -> dict[str, str]:
    """Remove the overrides of each student for whom one would hide another, and say why that student has no grade."""
    ids = [question.id for question in key.assignment.questions]
    reasons = {}
    for student, own in overrides.items():
        # A total beside the scores of all its problems hides nothing, if they add up to it.
        adds_up = own.keys() >= {"", *ids} and abs(sum(own[each].score for each in ids) - own[""].score) < 0.005
        for target, narrow in own.items():
            problem = target.partition(".")[0]
            wide = own.get(problem) if problem != target else None
            if wide := wide or (own.get("") if target and not adds_up else None):
                reasons[student] = (
                    f"{path}: line {wide.line} sets the score of {wide.target or 'the whole sheet'}, which would hide "
                    f"the score of {target} in line {narrow.line}. Keep one of the two rows, with the score that "
                    "should stand, and grade again."
                )
                break
    for student in reasons:
        del overrides[student]
    return reasons


def _targets(key: Key, record: Record) -> dict[str, tuple[str, float]]:
    worth = {"": key.assignment.max_score}
    for part in key.sheet(record).parts:
        question = part.question
        worth[question.id] = question.points
        worth.update((f"{question.id}.{name}", points) for name, points in question.step_points(part.problem).items())
    return {target.lower(): (target, points) for target, points in worth.items()}
