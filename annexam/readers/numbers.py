"""Read a typed answer as a number or as one of some words. Nothing typed is ever evaluated."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from annexam.readers.grammar import GRAMMAR, Step

# The decimals that a fraction counts as having.
EXACT = 99
# Larger values are cut down to this, so that later steps can still be worked from them.
_LARGEST = 1e100
_plain = re.compile(r"-?[0-9]{1,15}(?:\.([0-9]{1,30}))?").fullmatch


def read_number(text: str, whole: bool = False) -> tuple[float, int] | str:
    """The value and the number of decimals typed, or else the reason why `text` is unreadable."""
    plain = _plain(text)
    if plain:
        decimals = plain[1]
        if decimals is None:
            return float(text), 0
        if not whole:
            return float(text), len(decimals)
    return _read_by_grammar(text, whole)


def read_choice(text: str, choices: Sequence[str]) -> int | str:
    """The index of the choice that `text` names, or else the reason why it names none."""
    if text in choices:
        return choices.index(text)
    if len(text) <= GRAMMAR["longestChoice"]:
        word = _run("choice", text, False)[0]
        fits = [index for index, choice in enumerate(choices) if _run("choice", choice, False)[0] == word]
        if len(fits) == 1:
            return fits[0]
    return f"{GRAMMAR['notAChoice']}{', '.join(choices)}."


def _read_by_grammar(typed: str, whole: bool) -> tuple[float, int] | str:
    text, verdict = _run("number", typed, whole)
    if "reason" in verdict:
        return str(verdict["reason"])
    if verdict["form"] == "count":
        value, decimals = float(re.sub("[^-0-9]", "", text)), 0
    elif verdict["form"] == "fraction":
        above, below = text.split("/")
        value, decimals = int(above) / int(below), EXACT
    else:
        text = text.replace(" ", "").replace(",", ".")
        digits, _, exponent = text.partition("e")
        value, decimals = float(text), len(digits.partition(".")[2]) - int(exponent or 0)
    return max(-_LARGEST, min(value, _LARGEST)), max(0, min(decimals, EXACT))


@lru_cache(maxsize=1 << 16)
def _run(part: str, text: str, whole: bool) -> tuple[str, Step]:
    """The rewritten text, and the step that accepted or refused it."""
    text = text.lower()
    for pattern, replacement, step in _compiled(part, whole):
        if pattern.search(text):
            if replacement is None:
                return text, step
            text = pattern.sub(replacement, text)
    return text, {}


@cache
def _compiled(part: str, whole: bool) -> list[tuple[re.Pattern[str], str | None, Step]]:
    return [
        (
            re.compile(step["pattern"]),
            re.sub(r"\$([0-9])", r"\\g<\1>", step["rewrite"]) if "rewrite" in step else None,
            step,
        )
        for step in GRAMMAR[part]
        if whole or not step.get("whole")
    ]
