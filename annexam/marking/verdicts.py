"""What goes into marking and what comes out. A table has a row for each asked step and a column for each student."""

from __future__ import annotations

from enum import IntEnum

import msgspec
import numpy as np
from numpy.typing import NDArray

from annexam.calculation.floats import Array, Mask
from annexam.calculation.model import Calculation, Mistake

Codes = NDArray[np.int16]
NONE = -1


class Verdict(IntEnum):
    CORRECT = 0
    FOLLOW_THROUGH = 1
    IMPRECISE = 2
    WRONG = 3
    BLANK = 4
    UNREADABLE = 5


VERDICTS = [verdict.name.lower().replace("_", "-") for verdict in Verdict]


class Refusal(IntEnum):
    """Why an answer that looks as if it could earn something does not."""

    IMPOSSIBLE = 0
    TRIVIAL = 1
    FILLER = 2
    TOO_COARSE = 3
    MADE_UP = 4


REFUSALS = [
    "This follows from your earlier answer, but that value is impossible, so it earns no follow-through marks.",
    "This follows from your earlier answers, but they leave nothing to work out, so it earns no follow-through marks.",
    "The same number is given for most steps, so it earns a mark only where it is correct.",
    "With so few decimals this cannot be told from a wrong method's result, or from a given left unchanged.",
    "This follows from round numbers that stand in place of earlier working, so it earns no follow-through marks.",
]

FLIPPED_SIGN = Mistake("flipped-sign", "The size is right but the sign is not. Check each minus sign in this step.")
DECIMAL_POINT = Mistake("decimal-point", "The digits are right, but the decimal point is in the wrong place.")
SWAPPED = Mistake("swapped-answers", "This answer and another are in each other's places.")
SLIPS = [FLIPPED_SIGN, DECIMAL_POINT, SWAPPED]


def nameable(calculation: Calculation) -> list[Mistake]:
    """The list into which `Marks.mistake` and `Marks.suspects` point."""
    return [*calculation.mistakes, *SLIPS]


class Answers(msgspec.Struct, frozen=True):
    """`values` is NaN where an answer is blank or unreadable. `decimals` is how many were typed."""

    values: Array
    decimals: Codes
    unreadable: Mask

    def typed_scale(self, most_decimals: int) -> Array:
        return np.asarray(10.0 ** np.clip(self.decimals, 0, most_decimals))

    def of(self, students: NDArray[np.intp] | slice) -> Answers:
        return Answers(self.values[:, students], self.decimals[:, students], self.unreadable[:, students])


class Marks(msgspec.Struct, frozen=True):
    """NONE stands where there is nothing to say.

    `suspects` holds two tables: mistakes that fit the answer but that the evidence is too weak to name.
    `failed_goal` has one entry for each student: the first goal of an open question that their answer misses.
    """

    verdict: Codes
    mistake: Codes
    suspects: Codes
    refusal: Codes
    failed_goal: Codes

    @classmethod
    def empty(cls, steps: int, students: int) -> Marks:
        def blank(*shape: int) -> Codes:
            return np.full((*shape, students), NONE, dtype=np.int16)

        return cls(blank(steps), blank(steps), blank(2, steps), blank(steps), blank())

    def put(self, students: NDArray[np.intp] | slice, marks: Marks) -> None:
        for field, table in msgspec.structs.asdict(self).items():
            table[..., students] = getattr(marks, field)
