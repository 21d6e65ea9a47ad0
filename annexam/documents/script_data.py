"""Data for the scripts of a page."""

from __future__ import annotations

import msgspec
from markupsafe import Markup

from annexam.limits import ANSWER_FILE_BYTES, ANSWER_FILE_LINES, LINE_LENGTH
from annexam.readers.grammar import GRAMMAR, INVISIBLE


def script_json(value: object) -> Markup:
    """JSON that nothing in it can make end its script element."""
    return Markup(msgspec.json.encode(value, order="deterministic").decode().replace("<", "\\u003c"))


_LINES = {"invisible": INVISIBLE, "longestLine": LINE_LENGTH, "mostLines": ANSWER_FILE_LINES}
GRAMMAR_JSON = script_json({**GRAMMAR, **_LINES, "mostBytes": ANSWER_FILE_BYTES})
