"""The losses, their derivatives, and the wrong rules for both."""

from __future__ import annotations

from collections.abc import Sequence

from annexam.calculation.expr import HALF, Expr, Operand, either, log, total
from annexam.calculation.model import Mistake
from annexam.kinds.settings import Loss

LOSS_FACTOR = Mistake(
    "loss-factor",
    r"The factor in front of the sum is wrong. Books differ over $\frac{1}{2}$, $1$ and $\frac{1}{n}$, "
    "so use the loss that the sheet states.",
)
LOG_BASE_10 = Mistake("log-base-10", "This uses logarithms to base 10. Cross-entropy uses natural logarithms: $ln$.")
LOG_BASE_2 = Mistake("log-base-2", "This uses logarithms to base 2. Cross-entropy uses natural logarithms: $ln$.")
MINUS_DROPPED = Mistake(
    "minus-dropped",
    "The minus sign is missing. The logarithm of a probability is negative, and the minus makes the loss positive.",
)


def stated(loss: Loss, outputs: int, y: str, t: str = "t") -> str:
    """The loss of several outputs, as math for the sheet."""
    if loss == "cross-entropy":
        return rf"E = -\sum_k {t}_k ln {y}_k"
    factor = {"half-sse": r"\frac{1}{2}", "sse": "", "mse": rf"\frac{{1}}{{{outputs}}}"}[loss]
    return rf"E = {factor} \sum_k ({t}_k - {y}_k)^2"


def squared_error(loss: Loss, outputs: Sequence[Expr], targets: Sequence[Expr]) -> tuple[Expr, dict[Mistake, Operand]]:
    """The loss, and its wrong rule."""
    squares = [(t - y) ** 2 for y, t in zip(outputs, targets, strict=True)]
    summed = total(squares)
    if loss == "half-sse":
        return either(HALF * summed, total(HALF * square for square in squares)), {LOSS_FACTOR: summed}
    if loss == "sse" or len(squares) == 1:
        return summed, {LOSS_FACTOR: HALF * summed}
    return either(summed / len(squares), total(square / len(squares) for square in squares)), {LOSS_FACTOR: summed}


def cross_entropy(outputs: Sequence[Expr], targets: Sequence[Expr]) -> tuple[Expr, dict[Mistake, Operand]]:
    """The loss, and its wrong rules."""
    summed = total(t * log(y) for y, t in zip(outputs, targets, strict=True))
    base_10, base_2 = -summed / log(10), -summed / log(2)
    return -summed, {LOG_BASE_10: base_10, LOG_BASE_2: base_2, MINUS_DROPPED: summed}
