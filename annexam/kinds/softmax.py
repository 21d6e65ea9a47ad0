"""Softmax probabilities, a loss, and its gradient with respect to the scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, either, equal, exp, product, total
from annexam.calculation.model import POSITIVE, Mistake
from annexam.calculation.outline import Text, Values
from annexam.kinds import losses
from annexam.kinds.givens import Givens, one_of, span
from annexam.kinds.labels import leaves, names
from annexam.kinds.settings import Loss, Settings

NO_EXPONENTIALS = Mistake(
    "no-exponentials",
    "The scores were used as they are. Softmax first raises $e$ to each score, and only then divides by the sum.",
)
SOFTMAX_TWICE = Mistake(
    "softmax-twice", "Softmax was applied twice. After dividing by the sum once, these are already the probabilities."
)
DIAGONAL_ONLY = Mistake(
    "jacobian-diagonal",
    "Only the diagonal of the Jacobian was used. Each score changes every probability, through the sum, "
    "so the gradient has a term for each class.",
)
GRADIENT_REVERSED = Mistake(
    "gradient-reversed",
    "The sign is reversed: this is the way down, and the gradient points up. Take the target from the probability.",
)
GRADIENT_FACTOR = Mistake(
    "gradient-factor",
    "The factor is wrong. Differentiating a square brings down a 2, which meets the factor in front of the loss.",
)

MOST_CLASSES = 30


def one_hot_rows(classes: int) -> list[list[int]]:
    return [[int(row == column) for column in range(classes)] for row in range(classes)]


def normalised(
    z: Sequence[Expr], powers: Sequence[Expr], summed: Expr
) -> Iterator[tuple[Expr, dict[Mistake, Operand]]]:
    """Each probability and its wrong rules, from the scores, their exponentials and the sum of those."""
    again = [exp(power / summed) for power in powers]
    for k, power in enumerate(powers):
        formula = either(power / summed, power * (1 / summed))
        yield formula, {NO_EXPONENTIALS: z[k] / total(z), SOFTMAX_TWICE: again[k] / total(again)}


def through_jacobian(
    p: Sequence[Expr], slopes: Sequence[Expr], mean: Expr
) -> Iterator[tuple[Expr, dict[Mistake, Operand]]]:
    """Each score's slope and its wrong rule, from the probabilities' slopes and their mean, weighted by `p`."""
    shares = [probability * slope for probability, slope in zip(p, slopes, strict=True)]
    for k, share in enumerate(shares):
        diagonal = share * (1 - p[k])
        by_rows = total([diagonal, *(-(other * p[k]) for j, other in enumerate(shares) if j != k)])
        yield either(p[k] * (slopes[k] - mean), by_rows, share - p[k] * mean), {DIAGONAL_ONLY: diagonal}


class Softmax(Settings, kw_only=True):
    GROUP_WEIGHTS: ClassVar[dict[str, float]] = {"exponentials": 1 / 2, "sum": 1 / 2}

    loss: Loss = "cross-entropy"
    # Where z is not listed in full.
    classes: Annotated[int, msgspec.Meta(ge=2, le=MOST_CLASSES)] = 3

    def build(self, builder: Builder, givens: Givens) -> None:
        classes = givens.length(["z", "t"], range(2, MOST_CLASSES + 1), self.classes)
        z = givens.nested("z", leaves("z", classes), span(-1.5, 2.5, 0.1, least=0.1))
        t = givens.nested("t", leaves("t", classes), one_of(*one_hot_rows(classes)))
        builder.require(equal(total(t), 1), "the targets add up to 1")
        builder.state(
            Text(f"A classifier turns its scores for {classes} classes into probabilities with softmax."),
            Values("Scores", names(z)),
            Values("Targets", names(t)),
            Text("Find the probabilities, the loss $E$, and the gradient of the loss with respect to each score."),
        )
        builder.convention(
            r"$p_k = \frac{e^{z_k}}{S}$, where $S = \sum_k e^{z_k}$.",
            "The loss is $E = " + losses.stated(self.loss, classes, "p_k", "t_k", r"\sum_k") + "$.",
        )
        p = _probabilities(builder, z)

        builder.phase("Loss", "The loss measures how far the probabilities are from the targets.")
        entropy = self.loss == "cross-entropy"
        loss, wrong = losses.cross_entropy(p, t) if entropy else losses.squared_error(self.loss, p, t)
        builder.step("loss", "E", loss, Group("loss", possible=POSITIVE), wrong)
        if entropy:
            _cross_entropy_gradient(builder, p, t)
        else:
            _squared_error_gradient(builder, self.loss, p, t)


def _probabilities(builder: Builder, z: list[Expr]) -> list[Expr]:
    builder.phase("Exponentials", "Exponentials make every score positive and keep their order.")
    powers = [
        builder.step(f"exp{k}", f"e^{{z_{{{k}}}}}", exp(score), "exponentials", {NO_EXPONENTIALS: score})
        for k, score in enumerate(z, 1)
    ]
    summed = builder.step("sum", "S", total(powers), Group("sum", possible=POSITIVE))
    builder.phase("Probabilities", "Dividing by the sum makes them add up to 1.")
    return [
        builder.step(f"p{k}", f"p_{{{k}}}", formula, Group("probabilities", possible=(0, 1)), wrong)
        for k, (formula, wrong) in enumerate(normalised(z, powers, summed), 1)
    ]


def _gradient_symbol(k: int) -> str:
    return rf"\partial E/\partial z_{{{k}}}"


def _cross_entropy_gradient(builder: Builder, p: list[Expr], t: list[Expr]) -> None:
    builder.phase("Gradient", "With cross-entropy, the chain rule through softmax reduces to probability minus target.")
    for k, (probability, target) in enumerate(zip(p, t, strict=True), 1):
        wrong = {GRADIENT_REVERSED: target - probability}
        builder.step(f"grad{k}", _gradient_symbol(k), probability - target, "gradient", wrong)


def _squared_error_gradient(builder: Builder, loss: Loss, p: list[Expr], t: list[Expr]) -> None:
    def scaled(error: Expr) -> Expr:
        return product(losses.scaled(losses.slope_factor(loss, len(p)), error))

    builder.phase(
        "Gradient",
        r"First find $d_k = \partial E/\partial p_k$. Every probability depends on every score, so the full Jacobian "
        r"is needed. It gives $\partial E/\partial z_k = p_k (d_k - m)$, where $m = \sum_j p_j d_j$.",
    )
    slopes = [
        builder.step(
            f"d{k + 1}",
            f"d_{{{k + 1}}}",
            scaled(p[k] - t[k]),
            Group("slopes", asked=False),
            {
                GRADIENT_REVERSED: scaled(t[k] - p[k]),
                GRADIENT_FACTOR: 2 * (p[k] - t[k]) if loss == "half-sse" else p[k] - t[k],
            },
            label=rf"$\partial E/\partial p_{{{k + 1}}}$",
        )
        for k in range(len(p))
    ]
    shares = [probability * slope for probability, slope in zip(p, slopes, strict=True)]
    mean = builder.step("m", "m", total(shares), Group("slopes", asked=False), label=r"$\sum_j p_j d_j$")
    for k, (formula, wrong) in enumerate(through_jacobian(p, slopes, mean), 1):
        builder.step(f"grad{k}", _gradient_symbol(k), formula, "gradient", wrong)
