"""Which readings of a paper exam stand, and which a person must see.

This is a function of the readings, the decisions and the key. The key only chooses what is shown: no reading is ever
changed to fit it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annexam.calculation.exact import solve_class
from annexam.course.exams.exam_files import exam_path, layout_id_in
from annexam.course.exams.paper_layout import PaperLayout, read_layout
from annexam.course.keys.key import Key
from annexam.handwriting.network import UNREADABLE
from annexam.handwriting.reading import ACCEPT
from annexam.marking.dependencies import dependencies
from annexam.marking.redo import redone
from annexam.marking.verdicts import NONE, VERDICTS, Verdict, names_a_method
from annexam.readers.answers.answer_file import AnswerFile
from annexam.readers.answers.unread import not_overridden
from annexam.readers.staff.decisions import BoxText, Decisions
from annexam.scans.assembly import Assembly
from annexam.scans.ink import is_same_ink
from annexam.scans.model import NOT_LOCATED, PageScan
from annexam.scans.papers import PageProblem, Pile, ScannedAnswer, ScannedPaper
from annexam.workflows.grading.mark_class import MarkedClass
from annexam.workflows.grading.marked_cohort import MarkedCohort
from annexam.workflows.workers import in_batches

# A named mistake takes a mark away, so its reading must be surer, and surer still if one character would put it right.
_ACCEPT_MISTAKE, _ACCEPT_NEAR_MISTAKE = 0.9, 0.995
# Another reading is tried if it is at least this likely.
_LIKELY_RIVAL = 0.002
_BATCH = 1024
# Scores that differ by less than this many points are the same.
_SAME_SCORE = 1e-3

_UNSURE = "The reading is not sure."
_ILLEGIBLE = "The handwriting cannot be read."
_REASONS = {
    Verdict.IMPRECISE: "As read, it has too few decimals.",
    Verdict.WRONG: "As read, it is wrong.",
    Verdict.UNREADABLE: "As read, it is no answer.",
}


class _Trial(NamedTuple):
    """Another reading of one box, with the position of its question and the score that this has as it is read now."""

    paper: ScannedPaper
    box: ScannedAnswer
    rival: str
    question: int
    score: float

    def answers(self) -> AnswerFile:
        """Return the paper's answers to the question, with the rival in place of the box's reading."""
        file = answers_of(self.paper, [_question_of(self.box.scan.name)])
        file.answers[self.box.scan.name] = self.rival
        return file


class PaperMarker:
    """Marks scanned papers, and decides which of their boxes a person must see.

    `overridden` has, for each student, the targets that a person has scored. Their boxes need no reading.
    """

    def __init__(
        self, key: Key, release: Path, pages: list[PageScan], overridden: Mapping[str, Collection[str]] | None = None
    ) -> None:
        self._key, self._release, self._pages, self._overridden = key, release, pages, overridden or {}
        self._sheets = key.by_code()
        self._layout = cache(self._read_layout)

    def pile(self, decisions: Decisions) -> Pile:
        """Return the whole class's papers, marked, and the problems with their pages."""
        pile = Assembly(self._key, self._layout, self._pages, decisions).pile
        for papers in in_batches(pile.papers, _BATCH):
            self._mark(papers, decisions, {question.id for question in self._key.assignment.questions})
        papers_by_id = {paper.id: paper for paper in pile.papers}
        pile.problems = [problem for problem in pile.problems if self._is_open(problem, papers_by_id)]
        return pile

    def mark_again(self, paper: ScannedPaper, decisions: Decisions) -> None:
        """Bring one paper up to date with the readings that people have decided."""
        changed = [name for name, box in paper.boxes.items() if _decision_on(paper, box, decisions) != box.decided]
        if changed:
            self._mark([paper], decisions, set(map(_question_of, changed)))

    def paper_of(self, student: str) -> str:
        """Return the id of the paper that was printed with this student's name, or ""."""
        return self._named.get(student, "")

    def page_count(self, paper_id: str) -> int:
        layout = self._layout(paper_id.partition("/")[0], "")
        return layout.pages if layout else 0

    def _is_open(self, problem: PageProblem, papers: Mapping[str, ScannedPaper]) -> bool:
        """Return whether a problem still needs a person. Scores set by hand can cover missing or doubtful answers."""
        if problem.kind not in ("missing", "blanks"):
            return True
        paper = papers[problem.paper]
        if problem.kind == "missing":
            return "to-review" in paper.absent.values()
        return bool(not_overridden(paper.blanks_on(problem.number), self._overridden.get(paper.student, ())))

    @cached_property
    def _named(self) -> dict[str, str]:
        is_named = self._key.assignment.heading.exam.hand_out == "named"
        return {record.student.id: record.code for record in self._key.records if is_named}

    def _read_layout(self, sheet: str, layout_id: str) -> PaperLayout | None:
        layout_id = layout_id or self._layout_id_of(sheet)
        return read_layout(self._release, layout_id) if layout_id else None

    def _layout_id_of(self, sheet: str) -> str:
        """Return the id of the layout that a sheet's scanned pages have or, failing that, its PDF in the release."""
        if scanned := next((page.layout for page in self._pages if page.sheet == sheet and page.layout), ""):
            return scanned
        if sheet in self._sheets and (pdf := self._release / exam_path(self._sheets[sheet])).is_file():
            return layout_id_in(pdf.read_bytes()) or ""
        return ""

    def _mark(self, papers: Sequence[ScannedPaper], decisions: Decisions, questions: Collection[str]) -> None:
        """Mark these questions of the papers, and set the status of each of their boxes."""
        for paper in papers:
            for name, box in paper.boxes.items():
                if _question_of(name) in questions:
                    _apply_decision(box, _decision_on(paper, box, decisions))
        files = [answers_of(paper, questions) for paper in papers]
        trials: list[_Trial] = []
        for part in MarkedClass(self._key, [self._sheets[paper.sheet] for paper in papers], files).cohorts:
            if part.cohort.question.id in questions:
                own = [papers[member] for member in part.cohort.members]
                _judge(part, own)
                trials += _rival_readings(part, own)
        for batch in in_batches(trials, _BATCH):
            self._try_rivals(batch)
        for paper in papers:
            # A person marks a written answer elsewhere. A box has no verdict if a correction stopped asking it.
            for box in (*paper.written.values(), *(box for box in paper.boxes.values() if not box.verdict)):
                box.status = "accepted"
            if targets := self._overridden.get(paper.student):
                _excuse_overridden(paper, targets)

    def _try_rivals(self, trials: Sequence[_Trial]) -> None:
        """Show a box if another likely reading of it would earn more, there or anywhere else in its problem."""
        records = [self._sheets[trial.paper.sheet] for trial in trials]
        files = [trial.answers() for trial in trials]
        for trial, scores in zip(trials, MarkedClass(self._key, records, files).problem_scores, strict=True):
            if scores[trial.question] > trial.score + _SAME_SCORE:
                trial.box.status, trial.box.reason = "to-review", "Another reading of it would change the marks."


def answers_of(paper: ScannedPaper, questions: Collection[str] | None = None) -> AnswerFile:
    """Return the answers of a paper as it is read now, or only those to these questions."""
    file = AnswerFile(paper.sheet)
    for name, box in (paper.boxes | paper.written).items():
        if questions is not None and _question_of(name) not in questions:
            continue
        if box.reason == _ILLEGIBLE:
            file.conflicts[name] = _ILLEGIBLE
        elif box.text:
            file.answers[name] = box.text
    return file


def _question_of(name: str) -> str:
    return name.partition(".")[0]


def _decision_on(paper: ScannedPaper, box: ScannedAnswer, decisions: Decisions) -> BoxText | None:
    """Return the last decision on a box that was made on this same handwriting, in any scan that shows it."""
    name = box.scan.name
    for reading in reversed(decisions.readings.get(paper.id, {}).get(name, ())):
        if reading.ink == box.scan.ink:
            return reading
        for scan in paper.rescans[box.page.number]:
            if not (view := scan.box(name)) or view.doubt == NOT_LOCATED:
                continue
            # What a person saw in a black-and-white scan says nothing of the pencil that it lost.
            is_whole = not scan.is_two_tone or is_same_ink(view.ink, box.scan.ink)
            if is_whole and is_same_ink(reading.ink, view.ink):
                return reading
    return None


def _apply_decision(box: ScannedAnswer, reading: BoxText | None) -> None:
    box.decided = reading
    if reading:
        box.text, box.status, box.reason = reading.text, "reviewed", _ILLEGIBLE if reading.is_unreadable else ""
    else:
        box.text, box.status, box.reason = box.scan.text, "to-review", box.scan.doubt


def _judge(part: MarkedCohort, papers: Sequence[ScannedPaper]) -> None:
    """Accept each reading that earns its mark, is surely blank, or matches a named mistake."""
    marks, calculation = part.marks, part.cohort.problem.calculation
    # A lost minus sign, a misplaced point and one wrong digit are named too, but are just what misreading gives.
    is_named = names_a_method(calculation, marks.mistake) & (marks.verdict == Verdict.WRONG)
    right = _right_answers(part) if is_named.any() else None
    for row, name in enumerate(part.names):
        for column, paper in enumerate(papers):
            if not (box := paper.boxes.get(name)):
                continue
            verdict = Verdict(marks.verdict[row, column])
            box.verdict = VERDICTS[verdict]
            if box.status == "reviewed" or box.reason:
                continue
            if marks.withheld[row, column]:
                box.reason = "As read, its mark is withheld."
            elif right is not None and is_named[row, column] and marks.refusal[row, column] == NONE:
                is_sure = _is_surely_a_mistake(box.text, box.scan.confidence, right[:, row, column].tolist())
                box.reason = "" if is_sure else _REASONS[verdict]
            else:
                box.reason = _REASONS.get(verdict, "" if box.scan.confidence >= ACCEPT else _UNSURE)
            box.status = "to-review" if box.reason else "accepted"


def _is_surely_a_mistake(text: str, confidence: float, right_values: Sequence[float]) -> bool:
    """Return whether a reading that matches a named mistake is sure enough to take a mark away unseen."""
    # The network's confidence says nothing of a sign that it was never shown.
    if any(_differs_only_in_sign(text, value) for value in right_values):
        return False
    is_near = any(_is_one_character_from(text, value) for value in right_values)
    return confidence >= (_ACCEPT_NEAR_MISTAKE if is_near else _ACCEPT_MISTAKE)


def _right_answers(part: MarkedCohort) -> np.ndarray:
    """Return two tables of answers by students: the key, and what follows from each student's earlier answers."""
    problem = part.cohort.problem
    true = solve_class(problem.calculation, part.cohort.givens, problem.decimals)
    _, followed = redone(problem.calculation, true, part.answers, part.marks)
    return np.array([[values[name] for name in problem.calculation.asked] for values in (true, followed)])


def _is_one_character_from(text: str, value: float) -> bool:
    """Return whether `text` is `value`, give or take its last digit, but for a sign or one digit: "0.85", 0.35."""
    decimals = len(text.partition(".")[2])
    written = text.lstrip("+-")
    for slack in (0, -1, 1):
        right = f"{abs(value) + slack * 10.0**-decimals:.{decimals}f}"
        width = max(len(right), len(written))
        if sum(one != other for one, other in zip(right.zfill(width), written.zfill(width), strict=True)) <= 1:
            return True
    return False


def _differs_only_in_sign(text: str, value: float) -> bool:
    """Return whether `text` is minus `value`, give or take rounding on the way."""
    try:
        written = float(text)
    except ValueError:
        return False
    last_place = 10.0 ** -len(text.partition(".")[2])
    return written * value < 0 and abs(written + value) <= 2 * last_place + 0.01 * abs(value)


def _rival_readings(part: MarkedCohort, papers: Sequence[ScannedPaper]) -> Iterator[_Trial]:
    """Yield the other likely readings of each accepted box that loses marks, or that leads to one that does."""
    loses = (part.credit < 1) & (part.marks.verdict != Verdict.BLANK)
    matters = loses | (dependencies(part.cohort.problem.calculation).downstream(loses) > 0)
    for row, column in np.argwhere(matters).tolist():
        box = papers[column].boxes.get(part.names[row])
        if box and box.status == "accepted":
            for rival, chance in box.scan.rivals:
                if chance >= _LIKELY_RIVAL and rival and UNREADABLE not in rival:
                    yield _Trial(papers[column], box, rival, part.cohort.number, float(part.subtotals[column]))


def _excuse_overridden(paper: ScannedPaper, targets: Collection[str]) -> None:
    """Count as reviewed each box, or missing answer, whose score a person has set."""
    open_names = set(not_overridden([*paper.boxes, *paper.absent], targets))
    for name, box in paper.boxes.items():
        if box.status == "to-review" and name not in open_names:
            box.status, box.reason = "reviewed", ""
    paper.absent |= {name: "reviewed" for name in paper.absent if name not in open_names}
