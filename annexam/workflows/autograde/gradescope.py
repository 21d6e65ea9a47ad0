"""Gradescope's results for one submission."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from annexam.course.key import Key, Record
from annexam.course.key_file import read_key
from annexam.course.results import Paper
from annexam.documents.answer_file import blank_answers
from annexam.documents.explanations import Explainer, points
from annexam.documents.plain import counted
from annexam.documents.render import Renderer
from annexam.readers.answers import AnswerFile, AnswerNames
from annexam.readers.autograder_options import Options, read_options
from annexam.readers.gradescope import Earlier, read_history, read_users
from annexam.readers.upload import read_upload
from annexam.workflows.autograde import wording
from annexam.workflows.autograde.identity import Senders
from annexam.workflows.mark_class import MarkedClass

Json = dict[str, Any]

_NOT_MARKED = (
    "Nothing was marked, so this submission scores 0 and uses no attempt. Gradescope counts your latest submission, "
    "unless you activate an earlier one under Submission History."
)
_NO_GROUP_CODE = "A group's file needs its sheet line, which says whose numbers the group worked with."
_NO_CODE = "Your file needs its sheet line, which says which numbers you worked with."
_UNLISTED = (
    "The instructor's roster has no student with the email or student id of this Gradescope account. "
    "If you were handed a sheet, keep your work and tell your instructor. If not, work the problems below."
)
_NOTHING_MARKED = "Nothing was marked"
_NO_ATTEMPT_LEFT = "No attempt is left"


def results(root: Path) -> Json:
    key, options = read_key(root / "source"), read_options(root / "source")
    metadata = (root / "submission_metadata.json").read_bytes()
    used = 0
    if options.attempts:
        history = read_history(metadata)
        used = _attempts_used(history)
        if used >= options.attempts:
            return _carried_over(history, used)

    senders = Senders(key, read_users(metadata))
    upload = read_upload(root / "submission", AnswerNames.of(key.assignment))
    remarks, renderer = list(upload.remarks), Renderer("txt")
    if upload.file and (record := senders.record_for(upload.file)):
        (paper,) = MarkedClass(key, [record], [upload.file]).papers()
        if not all(answer.verdict in ("blank", "unreadable") for part in paper.parts for answer in part.answers):
            if options.attempts:
                remarks.append(f"This is attempt {used + 1} of {options.attempts}.")
            tests = [_receipt(paper, upload.file, remarks), *_marks(paper, options, renderer)]
            tests += [_solution(paper, renderer), *_for_staff(senders, record)]
            return _results(paper.score, tests, used + 1 if options.attempts else None)
        remarks += wording.reading_faults(paper, upload.file)
    elif upload.file and upload.file.code:
        remarks.append(wording.foreign_code(upload.file))
    elif upload.file:
        remarks.append(_NO_GROUP_CODE if senders.is_group else _NO_CODE)
    if not (senders.are_on_roster or senders.is_group):
        remarks.append(_UNLISTED)
    record = senders.record()
    tests = [_notice(_NOTHING_MARKED, [*remarks, "", _NOT_MARKED], passed=False), *_sheet(key, record, renderer)]
    return _results(0, [*tests, *_for_staff(senders, record)], used if options.attempts else None)


def _results(score: float, tests: list[Json], attempts: int | None) -> Json:
    # Gradescope keeps the total from a student for as long as any test is hidden from them.
    tally = {} if attempts is None else {"extra_data": {"attempts": attempts}}
    return {"score": score, "stdout_visibility": "hidden", "test_output_format": "text", "tests": tests, **tally}


def _notice(name: str, lines: list[str], visibility: str = "visible", passed: bool = True) -> Json:
    status = "passed" if passed else "failed"
    return {"name": name, "status": status, "output": "\n".join(lines).strip(), "visibility": visibility}


def _sheet(key: Key, record: Record, renderer: Renderer) -> list[Json]:
    sheet = key.sheet(record)
    (text,) = renderer.sheet(sheet, "").values()
    return [
        _notice("Your problems", [text.decode()]),
        _notice("Your answer file: save this as answers.txt, fill it in, and submit it", [blank_answers(sheet)]),
    ]


def _receipt(paper: Paper, file: AnswerFile, remarks: list[str]) -> Json:
    faults = wording.reading_faults(paper, file)
    name = "Some of your file could not be read" if faults else "Your file was read"
    lines = [f"Sheet {paper.solution.sheet.code}. This shows how it was read, not whether it is right."]
    return _notice(name, [*lines, *remarks, *faults, "", *wording.reading(paper)], passed=not faults)


def _marks(paper: Paper, options: Options, renderer: Renderer) -> list[Json]:
    visibility = "after_due_date" if options.show == "reading" else "visible"
    tests = [_notice(f"Total: {points(paper.score)} of {points(paper.max_score)}", [], visibility)]
    for part, text in zip(paper.parts, wording.marks(paper, options.show != "marks", renderer), strict=True):
        scores = {"score": part.score, "max_score": part.part.question.points}
        tests.append({"name": wording.title(part), **scores, "output": text, "visibility": visibility})
    return tests


def _solution(paper: Paper, renderer: Renderer) -> Json:
    feedback = zip(paper.parts, wording.explanations(paper, Explainer(renderer, reveal=True)), strict=True)
    (worked,) = renderer.solution(paper.solution, "").values()
    lines = [*(f"{wording.title(part)}\n{text}\n" for part, text in feedback), worked.decode()]
    return _notice("Feedback and worked solution", lines, "after_published")


def _for_staff(senders: Senders, record: Record) -> list[Json]:
    if senders.is_in_release(record):
        return []
    if senders.are_on_roster:
        name, note = "An earlier sheet", "it was shown before the roster had its student, so `grade` cannot mark it."
    elif senders.is_group:
        name, note = "Not on the roster", "this sheet is that of a member who is not in the release."
    else:
        name, note = "Not on the roster", f"add the student to the roster under the id {record.student.id}"
    # Not "hidden", which would keep the total from the student for ever.
    return [_notice(name, [f"For staff: {note}"], "after_published")]


def _tally(history: list[Earlier]) -> Json | None:
    """The latest earlier results, if they have the count of attempts. After a crash or a time-out they do not."""
    latest = history[-1].results if history else None
    return latest if latest and "attempts" in (latest.get("extra_data") or {}) else None


def _attempts_used(history: list[Earlier]) -> int:
    latest = _tally(history)
    return int(latest["extra_data"]["attempts"]) if latest else sum(bool(earlier.score) for earlier in history)


def _carried_over(history: list[Earlier], used: int) -> Json:
    """The last marked attempt's results again, because Gradescope counts the latest submission."""
    said = f"You have used {counted(used, 'attempt')}. This file was not marked, and your last attempt's score stands."
    notice = _notice(_NO_ATTEMPT_LEFT, [said], passed=False)
    latest = _tally(history) or {}
    kept = [test for test in latest.get("tests") or [] if test.get("name") != _NO_ATTEMPT_LEFT]
    # The latest submission may be an unmarked one, if the cap has been lowered since.
    if kept and all(test.get("name") != _NOTHING_MARKED for test in kept):
        # These hold the solution, and Gradescope does not promise to hand their visibility back.
        kept = [{**test, "visibility": test.get("visibility") or "after_published"} for test in kept]
        return _results(float(latest.get("score") or history[-1].score or 0), [notice, *kept], used)
    score = next((earlier.score for earlier in reversed(history) if earlier.score), 0)
    return _results(score, [notice, _notice("Score carried over", [points(score)], "after_published")], used)
