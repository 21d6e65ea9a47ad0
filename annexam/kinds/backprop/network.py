"""A network's units and links, and its givens: the patterns and the first weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from annexam.calculation.builder import Builder
from annexam.calculation.expr import Expr, equal, total
from annexam.errors import AnnexamError
from annexam.kinds.backprop.names import STYLES, Place
from annexam.kinds.backprop.settings import MOST_PATTERNS, BackpropSettings
from annexam.kinds.givens import Givens, first_option, one_of, span, values_of
from annexam.kinds.labels import UNTAGGED, Label, Tag, pattern_tag
from annexam.kinds.softmax import one_hot_rows

_WEIGHTS = span(-0.9, 0.9, 0.1, least=0.1)
_INPUTS = span(-1, 1, 0.1, least=0.3)
_FRACTIONS = span(0.1, 0.9, 0.1)
_TARGETS = {"sigmoid": one_of(0, 1), "linear": span(-2, 2, 0.5, least=0.5), "relu": span(0.5, 2, 0.5)}


@dataclass(frozen=True)
class Pattern:
    tag: Tag
    inputs: Sequence[Expr]
    targets: Sequence[Expr]


def _is_table(spec: Any) -> bool:
    """Whether a given is written with a row for each pattern."""
    rows = first_option(spec)
    return isinstance(rows, list) and any(isinstance(first_option(row), list) for row in rows)


class Network:
    def __init__(self, settings: BackpropSettings, builder: Builder, givens: Givens) -> None:
        self.settings = settings
        self.names = STYLES[settings.symbols](settings.layers, "threshold" in settings.offset)
        self.layers = [[(layer, k) for k in range(size)] for layer, size in enumerate(settings.layers)]
        self.last = len(self.layers) - 1
        # The layers that are joined, each pair by one matrix.
        self.joins = [(layer - 1, layer) for layer in range(1, self.last + 1)] + [(0, self.last)] * settings.skip
        self.links = {
            (source, target): self.names.weight(source, target)
            for lower, upper in self.joins
            for target in self.layers[upper]
            for source in self.layers[lower]
        }
        biased = [] if settings.offset == "none" else self.layers[1:]
        self.biases = {unit: self.names.bias(unit) for layer in biased for unit in layer}
        self.patterns = self._draw_patterns(builder, givens)
        self.first_weights = self._draw_weights(givens)
        self.penalty = settings.draw_penalty(givens)
        # What each input and target can be, which decides the mistakes that can be seen.
        self.values = {
            given: values_of(builder, given) for each in self.patterns for given in (*each.inputs, *each.targets)
        }

    def sources(self, unit: Place) -> list[Place]:
        return [source for lower, upper in self.joins if upper == unit[0] for source in self.layers[lower]]

    def function(self, layer: int) -> str:
        return self.settings.functions[layer - 1]

    def deltas_point_down(self, *, is_bias: bool) -> bool:
        """Whether a delta times an input of 1 is minus the gradient. A threshold's input is -1, which reverses it."""
        return (self.settings.delta == "add") != (is_bias and self.names.thresholds)

    def matrix(self, lower: int, upper: int) -> list[list[Label]]:
        return [[self.links[source, target] for source in self.layers[lower]] for target in self.layers[upper]]

    def _draw_weights(self, givens: Givens) -> dict[Label, Expr]:
        matrices = [[[label.pair for label in row] for row in self.matrix(*join)] for join in self.joins]
        givens.nested("W", matrices[: self.last], _WEIGHTS)
        if self.settings.skip:
            givens.nested("S", matrices[-1], _WEIGHTS)
        if self.biases:
            givens.nested("b", [[self.biases[unit].pair for unit in layer] for layer in self.layers[1:]], _WEIGHTS)
        else:
            givens.do_without("b")
        return {label: Expr("name", value=label.name) for label in (*self.links.values(), *self.biases.values())}

    def _draw_patterns(self, builder: Builder, givens: Givens) -> list[Pattern]:
        settings = self.settings
        listed = _is_table(settings.given.get("x"))
        count = len(first_option(settings.given["x"])) if listed else settings.patterns
        if count > MOST_PATTERNS:
            raise AnnexamError(f"given.x has {count} patterns.", f"Use at most {MOST_PATTERNS}.")
        tags = [pattern_tag(number) for number in range(1, count + 1)] if count > 1 else [UNTAGGED]

        def draw(key: str, labels: list[Label], default: Any) -> list[list[Expr]]:
            rows = [[(label + tag).pair for label in labels] for tag in tags]
            if key in settings.given and not _is_table(settings.given[key]) and 1 in (count, len(labels)):
                # One pattern, or one number for each pattern, needs no inner lists.
                flat = iter(givens.nested(key, [entry for row in rows for entry in row], None))
                return [[next(flat) for _ in row] for row in rows]
            table: list[list[Expr]] = givens.nested(key, rows, [default] * count)
            return table

        usual = _FRACTIONS if settings.autoencoder else _INPUTS
        inputs = draw("x", [self.names.output(unit) for unit in self.layers[0]], usual)
        function = self.function(self.last)
        targets: list[list[Expr]] = [[]] * count
        if settings.autoencoder:
            targets = inputs
        elif settings.learns or self.settings.penalty != "none" or "t" in settings.given:
            one_hot = one_of(*one_hot_rows(settings.layers[-1]))
            usual = one_hot if function == "softmax" else _TARGETS.get(function, one_of(-1, 1))
            targets = draw("t", [self.names.target(unit) for unit in self.layers[-1]], usual)
        if function == "softmax" and settings.loss == "cross-entropy":
            for row in filter(None, targets):
                builder.require(equal(total(row), 1), "the targets add up to 1")
        return [Pattern(*parts) for parts in zip(tags, inputs, targets, strict=True)]
