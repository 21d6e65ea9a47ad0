"""Data for the scripts of a page."""

from __future__ import annotations

import msgspec
from markupsafe import Markup

from annexam.readers.grammar import GRAMMAR


def script_json(value: object) -> Markup:
    """JSON that nothing in it can make end its script element."""
    return Markup(msgspec.json.encode(value, order="deterministic").decode().replace("<", "\\u003c"))


GRAMMAR_JSON = script_json(GRAMMAR)
