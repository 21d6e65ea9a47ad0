"""One student's marked work as a file."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from markupsafe import Markup
from msgspec.structs import replace

from annexam.calculation.model import Mistake, Step
from annexam.course.problem import Problem
from annexam.course.results import MarkedPart, Paper
from annexam.documents.explanations import VERDICT_WORDS, Explainer, as_typed, needs_notes, points
from annexam.documents.render import Pictures, Renderer
from annexam.documents.slots import Slot, Slotted, slot_mark

# No given or step has a slot of this style, so these cannot clash with one.
_STYLE = "feedback"
_TYPED = Slot("typed", _STYLE)


class FeedbackRenderer:
    """Keep it for a whole class. Without `solutions`, feedback has verdicts and advice but no right value."""

    def __init__(self, format: str, templates: Path | None = None, solutions: bool = True) -> None:
        self._renderer = Renderer(format, templates)
        self._solutions = solutions
        self._explainer = Explainer(self._renderer, solutions)
        self._row = lru_cache(maxsize=1 << 14)(self._lay_out_row)
        self._typed = lru_cache(maxsize=1 << 15)(lambda raw: self._renderer.dialect.text(as_typed(raw)))

    def feedback(self, paper: Paper) -> bytes:
        solution, pictures = paper.solution, Pictures("")
        marks = [self._marks(*numbered) for numbered in zip(paper.parts, solution.values, strict=True)]
        if not self._solutions:
            solution = replace(solution, sheet=replace(solution.sheet, parts=[]), values=[])
        context = {
            **self._renderer.solution_context(solution, pictures),
            "score": points(paper.score),
            "max_score": points(paper.max_score),
            "override": Markup("".join(self._explainer.override(paper.override))),
            "unread": paper.notes,
            "marks": marks,
        }
        (document,) = self._renderer.files("feedback", context, pictures).values()
        return document

    def _marks(self, marked: MarkedPart, key: Mapping[str, float]) -> dict[str, Any]:
        question, problem = marked.part.question, marked.part.problem
        texts = self._renderer.layout(problem).texts(key if self._solutions else marked.part.givens)
        told: dict[Mistake, Step] = {}
        rows = []
        for answer in marked.answers:
            texts[_TYPED] = self._typed(answer.raw)
            notes, shows_key = [], False
            if needs_notes(answer):
                notes, shows_key = self._explainer.notes(marked, answer, key, told), self._explainer.shows_key(answer)
                texts.update({Slot(str(index), _STYLE): note for index, note in enumerate(notes)})
            score = answer.score, answer.max_score
            row = self._row(question.id, problem, answer.step.name, answer.verdict, score, shows_key, len(notes))
            rows.append(row.fill(texts))
        return {
            "id": question.id,
            "title": problem.title,
            "score": points(marked.score),
            "max_score": points(question.points),
            "summary": Markup(self._explainer.summary(marked)),
            "rows": Markup("".join(rows)),
        }

    def _lay_out_row(
        self,
        question_id: str,
        problem: Problem,
        name: str,
        verdict: str,
        score: tuple[float, float],
        shows_key: bool,
        notes: int,
    ) -> Slotted:
        """A class has few kinds of row, so the template runs once for each kind and not for each student."""
        calculation, renderer = problem.calculation, self._renderer
        context = {
            "name": f"{question_id}.{name}",
            "symbol": renderer.layout(problem).prose(f"${calculation.steps[name].symbol}$", calculation.givens),
            "typed": Markup(slot_mark(*_TYPED)),
            "verdict": verdict,
            "verdict_words": VERDICT_WORDS[verdict],
            "score": points(score[0]),
            "max_score": points(score[1]),
            "key": Markup(renderer.dialect.text_slot(name) if shows_key else ""),
            "notes": [Markup(slot_mark(str(index), _STYLE)) for index in range(notes)],
        }
        return Slotted(renderer.templates.render("marked_answer", context))
