"""A unit's net input under each offset convention, and the ways in which it goes wrong."""

from __future__ import annotations

from collections.abc import Sequence

from annexam.calculation.expr import Expr, Operand, total
from annexam.calculation.model import Mistake
from annexam.kinds.settings import Offset

BIAS_LEFT_OUT = Mistake(
    "bias-left-out", "The bias or threshold was left out. It is part of the net input, beside the weighted inputs."
)
BIAS_AFTER_ACTIVATION = Mistake(
    "bias-after-activation",
    "The bias or threshold was applied after the activation function. It goes into the net input first.",
)
TRANSPOSED = Mistake(
    "weights-transposed",
    "The rows and columns of the weights were exchanged. A unit sums the weights on the links that come into it.",
)


def _with_offset(terms: Sequence[Expr], offset: Offset, bias: Expr | None) -> Expr:
    if bias is None:
        return total(terms)
    return total([bias, *terms] if offset == "bias" else [*terms, -bias])


def net_input(
    weights: Sequence[Expr], inputs: Sequence[Expr], offset: Offset, bias: Expr | None
) -> tuple[Expr, dict[Mistake, Operand]]:
    """The net input, and its wrong rules. `bias` is added, or subtracted if it is a threshold."""
    terms = [w * x for w, x in zip(weights, inputs, strict=True)]
    return _with_offset(terms, offset, bias), {} if bias is None else {BIAS_LEFT_OUT: total(terms)}


def offset_afterwards(output: Expr, offset: Offset, bias: Expr) -> Expr:
    """The rule of BIAS_AFTER_ACTIVATION. `output` is the activation of the weighted inputs alone."""
    return _with_offset([output], offset, bias)


def stated(offset: Offset, symbol: str = "") -> str:
    """The convention, as prose for the sheet. It introduces the net input's `symbol`, if there is one."""
    subject = "A unit's net input" + (f", ${symbol}$," if symbol else "")
    if offset == "none":
        return f"{subject} is the weighted sum of its inputs. There are no biases."
    if offset == "bias":
        return f"{subject} is its bias plus the weighted sum of its inputs."
    return f"{subject} is the weighted sum of its inputs minus its threshold."
