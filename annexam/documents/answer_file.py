"""The blank answer file that goes out with a sheet."""

from __future__ import annotations

from functools import lru_cache
from itertools import groupby

from annexam.calculation.notation import one_line, parse_prose
from annexam.course.problem import Problem
from annexam.course.sheet import Sheet
from annexam.documents.plain import PLAIN, counted


def _plain(prose: str) -> str:
    return "".join(PLAIN.math(node) for node in parse_prose(prose.replace("[[", "").replace("]]", "")))


@lru_cache(maxsize=1024)
def _problem_lines(question_id: str, problem: Problem, usual_decimals: int) -> str:
    precision = f". Give {problem.decimals} decimals." if problem.decimals != usual_decimals else ""
    lines = ["", f"# {question_id}: {one_line(problem.title)}{precision}"]
    asked = problem.calculation.asked_steps
    for phase, steps in groupby(asked, lambda step: step.phase):
        lines.append(f"# {_plain(phase)}")
        for choices, alike in groupby(steps, lambda step: step.choices):
            if choices:
                lines.append(f"# Answer with one of: {one_line(', '.join(choices))}")
            lines += [f"{question_id}.{step.name} =" for step in alike]
    return "\n".join(lines)


def blank_answers(sheet: Sheet) -> str:
    decimals = min(part.problem.decimals for part in sheet.parts)
    lines = [f"# {one_line(sheet.heading.title).rstrip('.')}. Give {counted(decimals, 'decimal')}."]
    if sheet.code:
        lines.append(f"sheet = {sheet.code}")
    lines += [_problem_lines(part.question.id, part.problem, decimals) for part in sheet.parts]
    return "\n".join(lines) + "\n"
