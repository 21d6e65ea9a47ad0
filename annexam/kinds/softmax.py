"""Softmax probabilities, a loss, and its gradient with respect to the scores."""

from __future__ import annotations

from typing import Annotated, ClassVar

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, either, equal, largest, log, total
from annexam.calculation.model import POSITIVE, Mistake
from annexam.calculation.outline import Text
from annexam.calculation.settings import Loss
from annexam.calculation.tensors import gradient
from annexam.calculation.tensors import softmax as usual
from annexam.calculation.tensors.core import TensorExpr
from annexam.calculation.tensors.elementwise import Either, Elementwise
from annexam.calculation.tensors.reductions import sum_of
from annexam.kinds import losses
from annexam.kinds.activations import expected
from annexam.kinds.arrays import Array, ArrayBuilder, Definition, Rules, unprinted, vector
from annexam.kinds.givens import Givens, span
from annexam.kinds.labels import UNTAGGED, Label, Tag, listing
from annexam.kinds.penalties import add_data_loss
from annexam.kinds.settings import Settings

NO_EXPONENTIALS = expected(usual.NO_EXPONENTIALS)
GRADIENT_REVERSED = expected(gradient.GRADIENT_REVERSED)
SOFTMAX_TWICE = Mistake(
    "softmax-twice", "Softmax was applied twice. After dividing by the sum once, these are already the probabilities."
)

MOST_CLASSES = 30
ONE_HOT = {"one_hot": True}
_exp = Elementwise("exp")


def exponentials(scores: Array, tag: Tag = UNTAGGED) -> Array:
    whole, *entries = (f"e^{{{label.symbol}}}" for label in (scores.whole, *scores.labels))
    return Array(Label(f"exp{tag.ending}", whole), [Label(f"exp{k}{tag.ending}", e) for k, e in enumerate(entries, 1)])


def normalised(z: TensorExpr, powers: TensorExpr, summed: Expr) -> Rules:
    """The probabilities, from the scores, their exponentials and the sum of those."""
    again, shifted = _exp(powers / summed), _exp(z - largest(z.flat))
    # Programs subtract the largest score first, and so do some students.
    formula = Either()(powers / summed, unprinted(shifted / sum_of(shifted)))
    return formula, {NO_EXPONENTIALS: z / sum_of(z), SOFTMAX_TWICE: again / sum_of(again)}


def through_jacobian(builder: Builder, p: TensorExpr, errors: TensorExpr, mean: Label, label: str = "") -> Rules:
    """The gradient for the scores, from that for the probabilities. Their weighted `mean` becomes a step."""
    m = builder.step(*mean, (p @ errors).flat[0], Group("slopes", asked=False), label=label)
    operation = usual.Softmax([0])
    routes = (p * (errors - m), p * errors - p * m, unprinted(operation.backward(0, errors, p, p)))
    return Either()(*routes), {expected(key): rule for key, rule in operation.wrong_backward(0, errors, p, p).items()}


class Softmax(Settings, kw_only=True):
    GROUP_WEIGHTS: ClassVar[dict[str, float]] = {"exponentials": 1 / 2, "sum": 1 / 2}

    loss: Loss = "cross-entropy"
    # Where z is not listed in full.
    classes: Annotated[int, msgspec.Meta(ge=2, le=MOST_CLASSES)] = 3

    def build(self, builder: Builder, givens: Givens) -> None:
        classes = givens.length(["z", "t"], range(2, MOST_CLASSES + 1), self.classes)
        scores, targets = vector("z", classes), vector("t", classes)
        z = givens.nested("z", scores.nested, span(-1.5, 2.5, 0.1, least=0.1))
        t = givens.nested("t", targets.nested, ONE_HOT)
        builder.require(equal(total(t), 1), "the targets add up to 1")
        builder.state(
            Text(f"A classifier turns its scores for {classes} classes into probabilities with softmax."),
            listing("Scores", z),
            listing("Targets", t),
            Text("Find the probabilities, the loss $E$, and the gradient of the loss with respect to each score."),
        )
        builder.convention(
            r"$p_k = \frac{e^{z_k}}{S}$, where $S = \sum_k e^{z_k}$.",
            "The loss is $E = " + losses.stated(self.loss, classes, "p_k", "t_k", r"\sum_k") + "$.",
        )
        arrays = ArrayBuilder(builder)
        builder.phase("Exponentials", "Exponentials make every score positive and keep their order.")
        powers = arrays.step(exponentials(scores), Group("exponentials"), _exp(scores()), {NO_EXPONENTIALS: scores()})
        summed = builder.step("sum", "S", total(powers.flat), Group("sum", possible=POSITIVE))
        builder.phase("Probabilities", "Dividing by the sum makes them add up to 1.")
        group = Group("probabilities", possible=(0, 1))
        p = arrays.step(vector("p", classes), group, *normalised(scores(), powers, summed))
        builder.phase("Loss", "The loss measures how far the probabilities are from the targets.")
        loss, wrong = losses.loss_of(self.loss, p.flat, t)
        if self.loss == "cross-entropy":
            loss = either(loss, log(summed) - (targets() @ scores()).flat[0])
        add_data_loss(builder, (loss, wrong), UNTAGGED, penalised=False)
        gradient = vector("grad", classes, r"\partial E/\partial z")
        arrays.step(gradient, Group("gradient"), *self._gradient(arrays, p, targets()))

    def _gradient(self, arrays: ArrayBuilder, p: TensorExpr, t: TensorExpr) -> Rules:
        if self.loss == "cross-entropy":
            sentence = "With cross-entropy, the chain rule through softmax reduces to probability minus target."
            arrays.builder.phase("Gradient", sentence)
            return p - t, {GRADIENT_REVERSED: t - p}
        arrays.builder.phase(
            "Gradient",
            r"First find $d_k = \partial E/\partial p_k$. Every probability depends on every score, so the full "
            r"Jacobian is needed. It gives $\partial E/\partial z_k = p_k (d_k - m)$, where $m = \sum_j p_j d_j$.",
        )
        (classes,) = p.shape
        factor, errors = losses.derivative_factor(self.loss, classes), vector("d", classes)
        wrong = {
            GRADIENT_REVERSED: losses.scaled(factor, t - p),
            losses.GRADIENT_FACTOR: 2 * (p - t) if self.loss == "half-sse" else p - t,
        }
        words = [rf"$\partial E/\partial p_{{{k}}}$" for k in range(1, classes + 1)]
        arrays.add(Definition(errors, Group("slopes", asked=False), losses.scaled(factor, p - t), wrong, words=words))
        return through_jacobian(arrays.builder, p, errors(), Label("m", "m"), r"$\sum_j p_j d_j$")
