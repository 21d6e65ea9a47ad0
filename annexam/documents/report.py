"""The class report: what needs the instructor's attention, and what to teach again."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from annexam.calculation.outline import Link, Network, Unit
from annexam.course.results import ClassResults
from annexam.documents.class_statistics import (
    BANDS,
    FEWEST_TO_CORRELATE,
    MistakeCount,
    ProblemStatistics,
    score_bands,
)
from annexam.documents.explanations import points, without_values
from annexam.documents.network_figure import draw_network
from annexam.documents.render import Renderer
from annexam.marking.verdicts import VERDICTS

_MOST_LESSONS = 4
_MOST_MISTAKES = 8


def class_report(results: ClassResults, templates: Path | None = None) -> bytes:
    renderer, heading = Renderer("html", templates), results.assignment.heading
    problems = [_ProblemReport(renderer, ProblemStatistics(problem)) for problem in results.problems]
    lessons = [lesson for problem in problems for lesson in problem.lessons()]
    mistakes = [problem.mistake(count) for problem in problems for count in problem.figures.mistakes()]
    scores = [grade.score for grade in results.grades if grade.score is not None]
    context = {
        "title": heading.title,
        "course": heading.course,
        "paper": heading.paper,
        "results": results,
        "stuck": [grade for grade in results.grades if grade.status == "needs-attention"],
        "missing": [grade for grade in results.grades if grade.status == "missing"],
        "noted": [grade for grade in results.grades if grade.status == "graded" and grade.note],
        "graded": len(scores),
        "scores": _distribution(scores, results.assignment.max_score) if scores else None,
        "lessons": sorted(lessons, key=lambda lesson: -lesson["wrong"] - lesson["stopped"])[:_MOST_LESSONS],
        "mistakes": sorted(mistakes, key=lambda mistake: -mistake["students"])[:_MOST_MISTAKES],
        "fewest_to_correlate": FEWEST_TO_CORRELATE,
        "problems": [problem.context() for problem in problems],
    }
    return renderer.templates.render("report", context).encode()


def _distribution(scores: Sequence[float], max_score: float) -> dict[str, Any]:
    counts = score_bands(scores, max_score)
    edges = [points(round(max_score * band / BANDS, 9)) for band in range(BANDS + 1)]
    return {
        "max_score": points(max_score),
        "mean": points(round(statistics.fmean(scores), 2)),
        "median": points(statistics.median(scores)),
        "lowest": points(min(scores)),
        "full_marks": sum(score >= max_score - 5e-5 for score in scores),
        "bands": [{"low": edges[band], "high": edges[band + 1], "count": count} for band, count in enumerate(counts)],
    }


class _ProblemReport:
    def __init__(self, renderer: Renderer, figures: ProblemStatistics) -> None:
        self.figures = figures
        self._renderer = renderer
        question, self._problem = figures.results.question, figures.results.problem
        self._about = {
            "id": question.id,
            "anchor": f"problem-{question.id}-{question.pool.index(self._problem) + 1}",
            "problem": self._problem.title,
            "sat": figures.students,
        }

    def context(self) -> dict[str, Any]:
        steps = [
            {
                "name": f"{self._about['id']}.{step.name}",
                "symbol": self._prose(f"${step.symbol}$"),
                "stage": self._prose(step.phase),
                "verdicts": dict(zip(VERDICTS, verdicts, strict=True)),
                "credit": credit,
                "discrimination": discrimination,
            }
            for step, verdicts, credit, discrimination in self.figures.steps()
        ]
        credit = float(self.figures.results.credit.mean())
        return {**self._about, "credit": credit, "steps": steps, "network": self._network()}

    def lessons(self) -> list[dict[str, Any]]:
        return [
            {
                **self._about,
                "stage": self._prose(title),
                "wrong": wrong,
                "stopped": stopped,
                "mistake": self.mistake(commonest) if commonest else None,
            }
            for title, wrong, stopped, commonest in self.figures.stages()
            if wrong or stopped
        ]

    def mistake(self, count: MistakeCount) -> dict[str, Any]:
        return {
            **self._about,
            "mistake": count.mistake.id,
            "advice": self._prose(count.mistake.advice),
            "students": count.students,
            "symbol": self._prose(f"${count.step.symbol}$"),
        }

    def _network(self) -> dict[str, Any] | None:
        calculation = self._problem.calculation
        network = next((block for block in self._problem.outline.blocks if isinstance(block, Network)), None)
        if network is None:
            return None
        pieces: list[Unit | Link] = [*(unit for layer in network.layers for unit in layer), *network.links]
        wrong = {tuple(piece.steps): self.figures.went_wrong(piece.steps) for piece in pieces}
        if not (most := max(wrong.values())):
            return None
        ruler = self._renderer.layout(self._problem).ruler
        drawing = draw_network(network, calculation, ruler, lambda piece: wrong[tuple(piece.steps)] / most)
        units = [(unit.symbol, wrong[tuple(unit.steps)]) for layer in network.layers for unit in layer]
        return {
            "drawing": Markup(self._renderer.dialect.draw(drawing)),
            "most": most,
            "units": [(self._prose(f"${symbol}$"), count) for symbol, count in units if count],
        }

    def _prose(self, prose: str) -> Markup:
        """Each student has other numbers, so none is shown."""
        return self._renderer.prose(self._problem, without_values(prose, self._problem.calculation.symbols))
