"""Gradient descent with no network: on a given gradient, or down a bowl whose gradient is easy to find."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal

from msgspec import Meta

from annexam.calculation.builder import Builder
from annexam.calculation.expr import total
from annexam.calculation.model import Mistake
from annexam.calculation.outline import Text, Values
from annexam.calculation.tensors.core import TensorExpr
from annexam.calculation.tensors.elementwise import Either
from annexam.errors import AnnexamError
from annexam.kinds.arrays import Array, ArrayBuilder, vector
from annexam.kinds.givens import Givens, one_of, span
from annexam.kinds.labels import LOSS, NEW, UNTAGGED, UPDATE_NOTE, Label, Tag, names, update_tag
from annexam.kinds.losses import GRADIENT_FACTOR
from annexam.kinds.optimiser import DescentSettings, Gradient, State
from annexam.kinds.penalties import DATA_LOSS, Penalty, add_loss

STALE_GRADIENT = Mistake(
    "stale-gradient", "The last step's gradient was used again. The weight has moved, so find the gradient afresh."
)

MOST_WEIGHTS = 12


class Descent(DescentSettings, kw_only=True):
    surface: Literal["given", "bowl"] = "given"
    # Where w is not listed in full.
    weights: Annotated[int, Meta(ge=1, le=MOST_WEIGHTS)] = 3
    updates: Annotated[int, Meta(ge=1, le=10)] = 1

    def build(self, builder: Builder, givens: Givens) -> None:
        if self.momentum and self.updates == 1:
            raise AnnexamError("momentum has no effect on a first update.", "Set updates = 2 or more.")
        count = givens.length(["w"], range(1, MOST_WEIGHTS + 1), self.weights)
        weights = vector("w", "w", count) if count > 1 else Array(Label("w", "w"), [Label("w", "w")])
        givens.nested("w", weights.pairs, span(-3, 3, 0.1, least=0.3))
        optimiser = self.draw_optimiser(builder, givens, one_of(0.1, 0.2, 0.3, 0.4), self.draw_penalty(givens))
        tags = [update_tag(number) for number in range(1, self.updates + 1)] if self.updates > 1 else [UNTAGGED]
        surface = (_Bowl if self.surface == "bowl" else _GivenGradients)(
            builder, givens, weights, optimiser.penalty, tags
        )
        arrays = ArrayBuilder(builder)
        state = earlier = State({weights: weights()})
        for number, tag in enumerate(tags, 1):
            builder.phase(f"Update {number}" if len(tags) > 1 else "Update", surface.sentence if number == 1 else "")
            gradients = {weights: surface.gradient(state.weights[weights], earlier.weights[weights], tag)}
            if self.surface == "bowl" or optimiser.penalty:
                gradients = optimiser.add_gradients(arrays, state, gradients, tag)
            earlier, state = state, optimiser.update(arrays, state, gradients, (tag, NEW if tag == UNTAGGED else tag))
        updates = "one update" if self.updates == 1 else f"{self.updates} updates"
        builder.state(*optimiser.statement(), Text(f"Make {updates} by gradient descent."))
        if optimiser.penalty:
            builder.convention(optimiser.penalty.stated())
        builder.convention(f"A weight changes by {optimiser.rule()}.", *([UPDATE_NOTE] if self.updates > 1 else []))


def _listed(word: str, array: Array) -> Values:
    return Values(f"{word}s" if len(array.labels) > 1 else word, [label.name for label in array.labels])


class _Bowl:
    sentence = "The gradient is taken at the weights as they now stand."

    def __init__(
        self, builder: Builder, givens: Givens, weights: Array, penalty: Penalty | None, tags: list[Tag]
    ) -> None:
        self._builder, self._penalty = builder, penalty
        self._a = weights.relabelled(lambda label: Label(f"a{label.subscript}", "a", label.subscript))
        givens.nested("a", self._a.pairs, span(0.3, 1.2, 0.1))
        bowl = " + ".join(f"{a.symbol} {w.symbol}^2" for a, w in zip(self._a.labels, weights.labels, strict=True))
        loss = Text(f"The loss is ${(DATA_LOSS if penalty else LOSS).symbol} = {bowl}$.")
        builder.state(loss, _listed("Weight", weights), _listed("Coefficient", self._a))

    def gradient(self, w: TensorExpr, earlier: TensorExpr, tag: Tag) -> Gradient:
        """Add the loss at these weights, and give its gradient."""
        a = self._a()
        add_loss(self._builder, (total(Either()(a * w**2, a * w * w).flat), {}), self._penalty, [w], tag=tag)
        return Gradient(2 * a * w, wrong={GRADIENT_FACTOR: a * w, STALE_GRADIENT: 2 * a * earlier})


class _GivenGradients:
    sentence = "Each weight moves against its gradient."

    def __init__(
        self, builder: Builder, givens: Givens, weights: Array, penalty: Penalty | None, tags: list[Tag]
    ) -> None:
        self._builder, self._penalty, self._first = builder, penalty, tags[0]
        of = (DATA_LOSS if penalty else LOSS).symbol
        untagged = weights.relabelled(lambda label: replace(label.gradient(of), name=f"g{label.subscript}"))
        self._rows = {tag: untagged + tag for tag in tags}
        shape = [row.pairs for row in self._rows.values()]
        givens.nested("gradient", shape if len(tags) > 1 else shape[0], span(-0.9, 0.9, 0.05, least=0.1))
        builder.state(
            Text(f"The gradient of a model's loss ${of}$ has already been found."), _listed("Weight", weights)
        )
        for number, row in enumerate(self._rows.values(), 1):
            builder.state(Values(f"Gradient at update {number}" if len(tags) > 1 else "Gradient", names(row().flat)))
            if penalty and number == 1:
                self._data_loss = givens.scalar("data_loss", DATA_LOSS.symbol, span(0.2, 2, 0.05))
                builder.state(Values("Loss on the data", [self._data_loss.value]))

    def gradient(self, w: TensorExpr, earlier: TensorExpr, tag: Tag) -> Gradient:
        if self._penalty and tag == self._first:
            self._penalty.add_to_loss(self._builder, self._data_loss, [w], [], tag)
        return Gradient(self._rows[tag]())
