"""How a workflow reports progress without knowing who is watching."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], object]
# Called with a label and the amount of work; gives a function to call with each amount done.
Progress = Callable[[str, int], AbstractContextManager[Advance]]


def silent(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)
