"""The forward pass of one pattern, and the loss."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, exp, substitute, total
from annexam.calculation.model import POSITIVE, Mistake
from annexam.kinds import losses, softmax
from annexam.kinds.activations import ACTIVATIONS
from annexam.kinds.backprop.names import Place
from annexam.kinds.backprop.network import Network, Pattern
from annexam.kinds.labels import LOSS, Label, Tag
from annexam.kinds.net_input import BIAS_AFTER_ACTIVATION, BIAS_LEFT_OUT, net_input, offset_afterwards
from annexam.kinds.penalties import DATA_LOSS

Weights = Mapping[Label, Expr]


@dataclass
class Pass:
    """One pattern's way through the network and back. A linear unit's net input and output are one step."""

    builder: Builder
    network: Network
    pattern: Pattern
    weights: Weights
    tag: Tag
    # For each mistake that is a wrong choice of weights, the weights that it uses.
    other_weights: Mapping[Mistake, Weights] = field(default_factory=dict)
    # A check of the new weights is asked for by its outputs alone.
    rechecks: bool = False
    nets: dict[Place, Expr] = field(default_factory=dict)
    outputs: dict[Place, Expr] = field(default_factory=dict)
    deltas: dict[Place, Expr] = field(default_factory=dict)

    @property
    def results(self) -> list[Expr]:
        return [self.outputs[unit] for unit in self.network.layers[-1]]

    @property
    def printed(self) -> bool:
        return self.network.settings.notation == "scalar"

    def with_other_weights(self, formula: Expr) -> dict[Mistake, Operand]:
        return {
            mistake: substitute(formula, {self.weights[label]: weight for label, weight in weights.items()})
            for mistake, weights in self.other_weights.items()
        }

    def go_forward(self) -> None:
        network = self.network
        self.outputs.update(zip(network.layers[0], self.pattern.inputs, strict=True))
        for layer, units in enumerate(network.layers[1:], 1):
            if network.function(layer) == "softmax":
                self._softmax_layer(units)
            else:
                for unit in units:
                    self._unit(unit)

    def _net_rules(self, unit: Place) -> tuple[Expr, dict[Mistake, Operand]]:
        network = self.network
        layer, position = unit
        sources = network.sources(unit)
        transposed = None
        if len(sources) == len(network.layers[layer]) == len(network.layers[layer - 1]):
            transposed = [self.weights[row[position]] for row in network.matrix(layer - 1, layer)]
        formula, wrong = net_input(
            [self.weights[network.links[source, unit]] for source in sources],
            [self.outputs[source] for source in sources],
            network.settings.offset,
            self.weights[network.biases[unit]] if network.biases else None,
            transposed,
        )
        return formula, {**wrong, **self.with_other_weights(formula)}

    def _net(self, unit: Place, formula: Expr, wrong: Mapping[Mistake, Operand]) -> Expr:
        self.nets[unit] = self.builder.step(
            *(self.network.names.net(unit) + self.tag).pair,
            formula,
            Group("recheck-working" if self.rechecks else "nets", asked=not self.rechecks, printed=self.printed),
            wrong,
        )
        return self.nets[unit]

    def _output(
        self, unit: Place, formula: Expr, wrong: Mapping[Mistake, Operand], bounds: tuple[float, float] | None
    ) -> Expr:
        hidden = unit[0] < self.network.last
        self.outputs[unit] = self.builder.step(
            *(self.network.names.output(unit) + self.tag).pair,
            formula,
            Group(
                ("recheck-working" if hidden else "recheck") if self.rechecks else "activations",
                asked=not (self.rechecks and hidden),
                printed=self.printed,
                possible=bounds,
            ),
            wrong,
        )
        return self.outputs[unit]

    def _unit(self, unit: Place) -> None:
        network = self.network
        formula, wrong = self._net_rules(unit)
        if network.function(unit[0]) == "linear":
            self.nets[unit] = self._output(unit, formula, wrong, None)
            return
        activation = ACTIVATIONS[network.function(unit[0])]
        net = self._net(unit, formula, wrong)
        wrong_outputs = activation.wrong(net)
        if isinstance(unbiased := wrong.get(BIAS_LEFT_OUT), Expr):
            bias = self.weights[network.biases[unit]]
            wrong_outputs[BIAS_AFTER_ACTIVATION] = offset_afterwards(
                activation.value(unbiased), network.settings.offset, bias
            )
        self._output(unit, activation.value(net), wrong_outputs, activation.bounds)

    def _softmax_layer(self, units: Sequence[Place]) -> None:
        nets = [self._net(unit, *self._net_rules(unit)) for unit in units]
        powers = [
            self.builder.step(
                f"exp{k}{self.tag.ending}",
                f"e^{{{self.builder.calculation.symbols[net.value]}}}",
                exp(net),
                Group("exponentials", asked=False, printed=self.printed),
            )
            for k, net in enumerate(nets, 1)
        ]
        summed = self.builder.step(
            *(Label("sum", "Z") + self.tag).pair,
            total(powers),
            Group("exponentials", asked=False, printed=self.printed, possible=POSITIVE),
        )
        for unit, (formula, wrong) in zip(units, softmax.normalised(nets, powers, summed), strict=True):
            self._output(unit, formula, wrong, (0, 1))


def add_loss(passes: Sequence[Pass], tag: Tag) -> Expr:
    """The loss of these passes together, with any penalty."""
    first = passes[0]
    builder, network = first.builder, first.network
    outputs = [output for each in passes for output in each.results]
    targets = [target for each in passes for target in each.pattern.targets]
    if network.settings.loss != "cross-entropy":
        formula, wrong = losses.squared_error(network.settings.loss, outputs, targets)
    elif network.function(network.last) == "softmax":
        formula, wrong = losses.cross_entropy(outputs, targets)
    else:
        formula, wrong = losses.binary_cross_entropy(outputs, targets)
    label = (DATA_LOSS if network.penalty else LOSS) + tag
    group = "recheck" if first.rechecks else "loss"
    loss = builder.step(*label.pair, formula, Group(group, possible=POSITIVE), wrong)
    if not network.penalty:
        return loss
    weights, biases = ([first.weights[label] for label in part.values()] for part in (network.links, network.biases))
    return network.penalty.add_to_loss(builder, loss, weights, biases, tag)
