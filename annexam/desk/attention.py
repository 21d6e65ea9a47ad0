"""The desk's attention list: pages, papers and files that are in doubt, and marks that are withheld."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from annexam.course.rulings import EVERYONE
from annexam.desk.boxes import steps_of
from annexam.desk.folder import GradedFolder
from annexam.desk.journal import DeskRefusal
from annexam.desk.views import View, owner_crops, page_view
from annexam.readers.answers.numbers import read_answer
from annexam.readers.staff import decisions as kinds
from annexam.readers.staff.decisions import (
    BlankPage,
    Decision,
    EmptyBoxes,
    FileOwner,
    PagePlace,
    PaperOwner,
    SettledWork,
    Withheld,
)
from annexam.scans.model import OTHER_EXAM
from annexam.scans.papers import PageProblem
from annexam.workflows.grading.open_work import HeldFile
from annexam.workflows.grading.overrides import covers_sheet

Settlement = PaperOwner | PagePlace | BlankPage | EmptyBoxes | FileOwner | SettledWork | Withheld

_MOST_LISTED = 500
# Settling one kind often settles some of the next: an unreadable page is usually a missing one.
_ORDER = ("identity", "unreadable", "doubled", "missing", "blanks")


def open_items(folder: GradedFolder) -> list[View]:
    """Return the page problems and the typed work that wait for a person.

    Typed work leaves the list once it is decided on, and returns if the next grading still holds it.
    """
    items = [
        _page_problem(problem) for problem in sorted(folder.pile.problems, key=lambda each: _ORDER.index(each.kind))
    ]
    return items + [item for item, subjects in _typed_items(folder) if not _is_decided(folder, item, subjects)]


def settled_items(folder: GradedFolder) -> list[View]:
    """Return the latest decisions that can be reopened, newest first."""
    journal = folder.journal
    views = (
        {"id": entry.id, "by": entry.by, "at": entry.at, "what": described(entry.decisions)}
        for entry in reversed(journal.entries)
        if journal.stands(entry) and isinstance(entry.decisions[0], Settlement | kinds.ScoreChange | kinds.TimeChange)
    )
    return list(islice(views, _MOST_LISTED))


def checked(folder: GradedFolder, decision: Settlement) -> Settlement:
    """Return the decision, or raise DeskRefusal if it does not fit the roster, the files or the scans."""
    if isinstance(decision, SettledWork | Withheld) or (
        isinstance(decision, PaperOwner | FileOwner) and decision.student
    ):
        folder.check_student(decision.student)
    if isinstance(decision, SettledWork):
        _check_answers(folder, decision)
    if isinstance(decision, PagePlace):
        _check_place(folder, decision)
    return decision


def paper_choices(folder: GradedFolder) -> list[View]:
    """Return every printed sheet that an unreadable page could belong to, with the student who sat it if known."""
    sat = {paper.sheet: paper.student for paper in folder.pile.papers}
    return [
        {"id": code, "student": sat.get(code) or record.student.id}
        for code, record in folder.key.by_code().items()
        if record.student.id not in folder.students or folder.marker.paper_of(record.student.id)
    ]


def described(decisions: Sequence[Decision]) -> str:
    """Return the decisions in words for a marker, such as `q1.y is 0.52.`"""
    return " ".join(dict.fromkeys(map(_described, decisions)))


def _described(each: Decision) -> str:
    match each:
        case kinds.BoxText():
            return f"{each.name} is {'unreadable' if each.is_unreadable else each.text or 'blank'}."
        case PaperOwner():
            fate = f"that of {each.student}" if each.student else "set aside"
            return f"A paper of sheet {each.paper.partition('/')[0]} is {fate}."
        case PagePlace():
            return f"A scan counts as page {each.number} of {each.paper}." if each.paper else "A scan is set aside."
        case BlankPage():
            return f"Page {each.number} of paper {each.paper} counts as blank."
        case EmptyBoxes():
            return f"The empty boxes of a page {'count as blank' if each.are_blank else 'are to be read one by one'}."
        case FileOwner():
            return f"{each.source} is {f'the work of {each.student}' if each.student else 'set aside'}."
        case SettledWork():
            return f"{each.student} {'is graded on the settled answers' if each.answers else 'counts as missing'}."
        case Withheld():
            return f"The marks of {each.student} in {each.problem} stay withheld."
        case kinds.Rubric():
            return f"The rubric of {each.question} is changed."
        case kinds.WrittenMark():
            return f"An answer to {each.name} is marked."
        case kinds.TimeChange():
            what = "time of handing in" if each.table == "times" else "extension"
            return f"The {what} of {each.student} is {each.after or 'removed'}."
        case kinds.ScoreChange():
            rows = [(row, "gets") for row in each.added] or [(row, "no longer gets") for row in each.removed]
            return " ".join(
                f"{'Everyone' if row.student == EVERYONE else row.student} {verb} {row.score} "
                f"for {row.target or 'the sheet'}."
                for row, verb in rows
            )


def _page_problem(problem: PageProblem) -> View:
    pages, box = problem.pages, problem.box
    return {
        "id": " ".join([problem.kind, problem.paper, str(problem.number), *(page.id for page in pages)]),
        "kind": problem.kind,
        "is_of_other_exam": problem.message.endswith(OTHER_EXAM),
        "message": problem.message,
        "paper": problem.paper,
        "number": problem.number,
        "students": problem.students,
        "pages": [page_view(page) for page in pages],
        "crops": owner_crops(pages) if problem.kind == "identity" else [],
        "ink": box.ink if box else "",
        "candidates": list(dict.fromkeys([*problem.candidates, *problem.students])),
    }


def _typed_items(folder: GradedFolder) -> Iterator[tuple[View, list[Hashable]]]:
    """Yield each unplaced file, held student and withheld mark, with the subjects of decisions that settle it."""
    work, by_student = folder.open_work, dict[str, dict[str, HeldFile]]()
    for file in work.files:
        by_student.setdefault(file.student, {})[file.id] = file
    codes = {record.code: record.student.id for record in folder.key.records}

    def file_view(file: HeldFile) -> View:
        about = {"id": file.id, "source": file.source, "reason": file.reason, "holder": codes.get(file.code, "")}
        return {**about, "answers": file.answers, "conflicts": file.conflicts}

    for file in by_student.get("", {}).values():
        yield {"id": f"file {file.id}", "kind": "file", "files": [file_view(file)]}, [("file", file.id)]
    for student, reasons in work.held.items():
        files = by_student.get(student, {})
        item = {"id": f"held {student}", "kind": "held", "student": student, "reasons": reasons}
        subjects: list[Hashable] = [("student", student), *(("file", each) for each in files)]
        subjects += [("paper", paper.id) for paper in folder.pile.papers if paper.student == student]
        yield {**item, "files": [file_view(file) for file in files.values()]}, subjects
    worth = {question.id: question.points for question in folder.key.assignment.questions}
    for marks in work.withheld:
        student, problem = marks.leave.student, marks.leave.problem
        item = {"id": f"withheld {student} {problem}", "kind": "withheld", "student": student}
        subjects = [("score", student, problem), ("score", student, "")]
        yield {**item, "marks": marks, "worth": worth[problem]}, subjects


def _is_decided(folder: GradedFolder, item: View, subjects: list[Hashable]) -> bool:
    since = list(filter(folder.journal.stands, folder.journal.about(subjects, folder.graded_at)))
    if since and item["kind"] == "held" and all(isinstance(each.decisions[0], kinds.ScoreChange) for each in since):
        # The marker may be giving a score to one problem after another.
        student, rulings = item["student"], folder.rulings
        return student in rulings.excused or covers_sheet(rulings.scores.get(student, {}), folder.key)
    return bool(since)


def _check_answers(folder: GradedFolder, work: SettledWork) -> None:
    """Refuse settled work if its files have changed, or if the marker typed an unreadable answer.

    An answer that the student typed may be unreadable.
    """
    key = folder.key_as_sat()
    steps = steps_of(key, next(record for record in key.records if record.student.id == work.student))
    files = [file for file in folder.open_work.files if file.student == work.student]
    if work.files != tuple(sorted({file.id for file in files})):
        raise DeskRefusal(f"The files of {work.student} have changed since they were shown.", "Look at them again.")
    for name, text in work.answers.items():
        if name not in steps or not text.strip():
            raise DeskRefusal(f"{name} is empty, or is not on the sheet of {work.student}.")
        is_as_typed = steps[name].written or any(file.answers.get(name) == text for file in files)
        if not is_as_typed and isinstance(fault := read_answer(text, steps[name]), str):
            raise DeskRefusal(f"{name} = {text} cannot be marked. {fault}")


def _check_place(folder: GradedFolder, place: PagePlace) -> None:
    if place.picture not in folder.pages:
        raise DeskRefusal("That page is no longer among the scans.")
    pages = folder.marker.page_count(place.paper) if place.paper else 0
    if place.paper and not 1 <= place.number <= pages:
        raise DeskRefusal(f"The paper {place.paper} has {pages} pages, so it has no page {place.number}.")
