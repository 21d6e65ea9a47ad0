"""Gradient descent with no network: on a given gradient, or down a bowl whose gradient is easy to find."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, either, total
from annexam.calculation.model import POSITIVE, Mistake
from annexam.calculation.outline import Text, Values
from annexam.errors import AnnexamError
from annexam.kinds.givens import Givens, one_of, span
from annexam.kinds.labels import LOSS, NEW, UNTAGGED, UPDATE_NOTE, Label, Tag, update_tag
from annexam.kinds.optimiser import DescentSettings, Optimiser, Slope, State
from annexam.kinds.penalties import DATA_LOSS
from annexam.kinds.softmax import GRADIENT_FACTOR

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
        labels = [Label(f"w{k}", "w", str(k)) for k in range(1, count + 1)] if count > 1 else [Label("w", "w")]
        first = givens.nested("w", [label.pair for label in labels], span(-3, 3, 0.1, least=0.3))
        builder.state(Values("Weights" if count > 1 else "Weight", [label.name for label in labels]))
        optimiser = self.draw_optimiser(builder, givens, one_of(0.1, 0.2, 0.3, 0.4), self.draw_penalty(givens))
        tags = [update_tag(number) for number in range(1, self.updates + 1)] if self.updates > 1 else [UNTAGGED]
        state = State(dict(zip(labels, first, strict=True)))
        if self.surface == "bowl":
            _down_a_bowl(builder, givens, optimiser, state, tags)
        else:
            _down_given_slopes(builder, givens, optimiser, state, tags)
        updates = "one update" if self.updates == 1 else f"{self.updates} updates"
        builder.state(*optimiser.statement(), Text(f"Make {updates} by gradient descent."))
        builder.convention(*([optimiser.penalty.stated()] if optimiser.penalty else []))
        builder.convention(f"A weight changes by {optimiser.rule()}.")
        builder.convention(*([UPDATE_NOTE] * (self.updates > 1)))


def _down_a_bowl(builder: Builder, givens: Givens, optimiser: Optimiser, state: State, tags: list[Tag]) -> None:
    labels = list(state.weights)
    shape = [Label(f"a{label.subscript}", "a", label.subscript) for label in labels]
    a = dict(zip(labels, givens.nested("a", [each.pair for each in shape], span(0.3, 1.2, 0.1)), strict=True))
    bowl = " + ".join(f"{each.symbol} {label.symbol}^2" for each, label in zip(shape, labels, strict=True))
    builder.outline.statement.insert(
        -1, Text(f"The loss is ${(DATA_LOSS if optimiser.penalty else LOSS).symbol} = {bowl}$.")
    )
    builder.state(Values("Coefficient" + "s" * (len(shape) > 1), [each.name for each in shape]))
    earlier = state
    for number, tag in enumerate(tags, 1):
        _start(builder, number, tags, "The gradient is taken at the weights as they now stand.")
        terms = (either(a[label] * w**2, a[label] * w * w) for label, w in state.weights.items())
        _add_loss(builder, optimiser, state, total(terms), tag)
        slopes = {
            label: Slope(
                2 * a[label] * w,
                wrong={GRADIENT_FACTOR: a[label] * w, STALE_GRADIENT: 2 * a[label] * earlier.weights[label]},
            )
            for label, w in state.weights.items()
        }
        earlier, state = (
            state,
            _update(builder, optimiser, state, optimiser.gradients(builder, state, slopes, tag), tag),
        )


def _down_given_slopes(builder: Builder, givens: Givens, optimiser: Optimiser, state: State, tags: list[Tag]) -> None:
    labels = list(state.weights)
    of = (DATA_LOSS if optimiser.penalty else LOSS).symbol
    builder.outline.statement.insert(-1, Text(f"The gradient of a model's loss ${of}$ has already been found."))
    shape = [
        [(f"g{label.subscript}{tag.ending}", (label.gradient(of) + tag).symbol) for label in labels] for tag in tags
    ]
    rows = givens.nested("gradient", shape if len(tags) > 1 else shape[0], span(-0.9, 0.9, 0.05, least=0.1))
    rows = rows if len(tags) > 1 else [rows]
    for number, (tag, row) in enumerate(zip(tags, rows, strict=True), 1):
        words = f"Gradient at update {number}" if len(tags) > 1 else "Gradient"
        builder.state(Values(words, [slope.value for slope in row]))
        _start(builder, number, tags, "Each weight moves against its gradient.")
        slopes: Mapping[Label, Slope] = dict(zip(labels, map(Slope, row), strict=True))
        if optimiser.penalty and number == 1:
            data_loss = givens.scalar("data_loss", DATA_LOSS.symbol, span(0.2, 2, 0.05))
            builder.state(Values("Loss on the data", [data_loss.value]))
            optimiser.penalty.add_to_loss(builder, data_loss, list(state.weights.values()), [], tag)
        if optimiser.penalty:
            slopes = optimiser.gradients(builder, state, slopes, tag)
        state = _update(builder, optimiser, state, slopes, tag)


def _start(builder: Builder, number: int, tags: list[Tag], sentence: str) -> None:
    builder.phase(f"Update {number}" if len(tags) > 1 else "Update", sentence if number == 1 else "")


def _add_loss(builder: Builder, optimiser: Optimiser, state: State, formula: Expr, tag: Tag) -> None:
    label = (DATA_LOSS if optimiser.penalty else LOSS) + tag
    loss = builder.step(*label.pair, formula, Group("loss", possible=POSITIVE))
    if optimiser.penalty:
        optimiser.penalty.add_to_loss(builder, loss, list(state.weights.values()), [], tag)


def _update(builder: Builder, optimiser: Optimiser, state: State, slopes: Mapping[Label, Slope], tag: Tag) -> State:
    return optimiser.update(builder, state, slopes, (tag, NEW if tag == UNTAGGED else tag))
