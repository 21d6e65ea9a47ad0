"""Writes docs/bank.md from the problem bank."""

from itertools import groupby
from pathlib import Path

from annexam import list_problems
from annexam.course.problem import load_problem
from annexam.documents.render import Renderer

PAGE = Path(__file__).with_name("bank.md")
INTRODUCTION = """<!-- Written by make_bank_page.py. -->
# The problem bank

`annexam solve ID` shows an entry worked, and `annexam list --topic TOPIC` filters the list. Each entry is a setting of
a [threshold kind](kinds-threshold.md), a [gradient kind](kinds-gradient.md) or a [formula](writing-problems.md).
"Decimals" is how many it asks for in an assignment that asks for 4.
"""


def bank_page():
    lines, advice, text = [INTRODUCTION], {}, Renderer("txt")
    for topic, entries in groupby(
        sorted(list_problems(), key=lambda entry: entry["topic"]), lambda entry: entry["topic"]
    ):
        lines += [f"## {topic}", "", "| Id | Title | Kind | Difficulty | Answers | Decimals |", "|---" * 6 + "|"]
        for entry in entries:
            problem = load_problem(entry["id"])
            link = f"[{entry['id']}](../problem_bank/{entry['id']}.toml)"
            cells = (
                link,
                entry["title"],
                entry["kind"],
                entry["difficulty"],
                len(problem.calculation.asked),
                problem.decimals,
            )
            lines.append(f"| {' | '.join(map(str, cells))} |")
            for mistake in problem.calculation.mistakes:
                advice.setdefault(mistake.id, str(text.prose(problem, mistake.advice)).replace("|", r"\|"))
        lines.append("")
    lines += ["## Known mistakes", "", "| Id | What the student is told |", "|---|---|"]
    return "\n".join([*lines, *(f"| `{name}` | {advice[name]} |" for name in sorted(advice)), ""])


if __name__ == "__main__":
    PAGE.write_text(bank_page(), encoding="utf-8")
