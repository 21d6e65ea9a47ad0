"""The boxes of scanned papers. Nothing here tells the page a right answer or a verdict, which would lead the marker."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from annexam.calculation.model import Step
from annexam.course.keys.key import Key, Record
from annexam.desk.folder import GradedFolder
from annexam.desk.journal import DeskRefusal
from annexam.desk.views import View, page_view
from annexam.readers.answers.numbers import read_answer
from annexam.readers.staff.decisions import BoxText
from annexam.scans.papers import ScannedAnswer, ScannedPaper


def open_boxes(folder: GradedFolder) -> dict[str, int]:
    """Return, by paper, how many boxes a person must read. A paper is left out until its student is known."""
    return {paper.id: count for paper in folder.pile.papers if paper.student and (count := len(paper.to_review))}


def papers_after(folder: GradedFolder, after: str, statuses: Collection[str], student: str, wants: int) -> list[str]:
    """Return the papers after `after` that have boxes with these statuses, until they have about `wants` such boxes."""
    papers, found = list(folder.papers), []
    for name in papers[papers.index(after) + 1 :] if after in papers else papers:
        paper = folder.papers[name]
        count = sum(box.status in statuses for box in paper.boxes.values())
        if wants > 0 and count and student in ("", paper.student):
            found.append(name)
            wants -= count
    return found


def paper_views(folder: GradedFolder, papers: Iterable[str], statuses: Collection[str]) -> list[View]:
    """Describe each paper's boxes for the page. Only boxes with these statuses come with their picture and choices."""
    sheets, views = folder.key.by_code(), []
    for paper in filter(None, map(folder.papers.get, papers)):
        steps, boxes = steps_of(folder.key, sheets[paper.sheet]), []
        # In the order of the work, since correcting a box may settle those that follow from it.
        for name, box in ((name, paper.boxes[name]) for name in steps if name in paper.boxes):
            boxes.append({"name": name, "status": box.status, **_as_read(folder, paper, box)})
            if box.status in statuses:
                step = steps[name]
                shown = {"page": page_view(box.page, box.scan), "doubt": box.scan.doubt}
                boxes[-1] |= {**shown, "choices": step.choices, "several": step.takes_several}
        views.append({"id": paper.id, "boxes": boxes})
    return views


def reading(folder: GradedFolder, paper_id: str, name: str, text: str, is_unreadable: bool) -> BoxText:
    """Check what a marker says that a box holds, and return it as a decision."""
    paper = folder.papers.get(paper_id)
    if not paper or name not in paper.boxes:
        raise DeskRefusal(f"The box {name} is no longer among the scans.")
    text = "" if is_unreadable else text.strip()
    step = steps_of(folder.key, folder.key.by_code()[paper.sheet])[name]
    # Two ticks where one is asked for earn nothing, but are what the paper says.
    are_ticks = set(text.split(", ")) <= set(step.choices)
    if text and not are_ticks and isinstance(fault := read_answer(text, step), str):
        raise DeskRefusal(f"{name} = {text} cannot be marked. {fault}", "If that is what it says, call it unreadable.")
    return BoxText(paper.id, name, text, is_unreadable, paper.boxes[name].scan.ink)


def steps_of(key: Key, record: Record) -> dict[str, Step]:
    """Return the steps that a sheet asks for, by the answer's full name, such as "q2.y"."""
    return {
        f"{question.id}.{step.name}": step
        for question, variant in zip(key.assignment.questions, record.variants, strict=True)
        for step in question.pool[variant.problem].calculation.asked_steps
    }


def _as_read(folder: GradedFolder, paper: ScannedPaper, box: ScannedAnswer) -> View:
    readings = folder.journal.decisions.readings.get(paper.id, {}).get(box.scan.name)
    is_unreadable = box.status == "reviewed" and bool(readings and readings[-1].is_unreadable)
    return {"text": "" if is_unreadable else box.text, "is_unreadable": is_unreadable}
