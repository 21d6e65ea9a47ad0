"""One pattern's way through the network and back, a layer at a time, and the loss and gradients of several."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

import numpy as np

from annexam.calculation.builder import Group
from annexam.calculation.expr import when
from annexam.calculation.model import POSITIVE, Mistake
from annexam.calculation.tensors.core import TensorExpr, listed
from annexam.calculation.tensors.elementwise import Either, Elementwise, as_tensor
from annexam.calculation.tensors.linear import outer
from annexam.calculation.tensors.reductions import sum_of
from annexam.kinds import losses, softmax
from annexam.kinds.activations import ACTIVATIONS, LINEAR, Activation
from annexam.kinds.arrays import (
    HIDDEN_DECISIONS,
    Array,
    ArrayBuilder,
    Definition,
    Rules,
    applied,
    entrywise,
    summed,
    vector,
)
from annexam.kinds.backprop import mistakes
from annexam.kinds.backprop.network import Network, Pattern
from annexam.kinds.labels import Label, Tag
from annexam.kinds.net_input import BIAS_AFTER_ACTIVATION, BIAS_LEFT_OUT
from annexam.kinds.optimiser import Gradient, Weights
from annexam.kinds.penalties import add_data_loss
from annexam.kinds.update_rules import input_rules

_DELTAS = Group("deltas")


@dataclass
class Pass:
    """Making one adds the forward steps. A linear unit's net input and output are one step."""

    arrays: ArrayBuilder
    network: Network
    pattern: Pattern
    weights: Weights
    tag: Tag
    # For each mistake that is a wrong choice of weights, the weights that it uses.
    other_weights: Mapping[Mistake, Weights] = field(default_factory=dict)
    # A check of the new weights is asked for by its outputs alone.
    rechecks: bool = False

    def __post_init__(self) -> None:
        # Each of these is by layer.
        self.outputs = {0: self.pattern.inputs()}
        self.nets: dict[int, TensorExpr] = {}
        self.deltas: dict[int, TensorExpr] = {}
        for layer in self.network.layers:
            self._forward(layer)

    @property
    def results(self) -> TensorExpr:
        return self.outputs[self.network.last]

    @property
    def targets(self) -> TensorExpr:
        assert self.pattern.targets is not None
        return self.pattern.targets()

    def _labels(self, quantity: str, layer: int) -> Array:
        return self.network.names.vector(quantity, layer).tagged(self.tag)

    def _forward(self, layer: int) -> None:
        function, add = self.network.function(layer), self.arrays.add
        nets, outputs = self._labels("nets", layer), self._labels("outputs", layer)
        self.nets[layer], self.outputs[layer] = (outputs if function == "linear" else nets)(), outputs()
        net = Definition(nets, self._group("nets", is_result=False), *self._net_input(layer))
        is_result = layer == self.network.last
        if function == "linear":
            add(net._replace(array=outputs, group=self._group("activations", is_result=is_result)))
        elif function == "softmax":
            add(net)
            add(Definition(outputs, self._group("activations", (0, 1), is_result=True), *self._softmax(nets)))
        else:
            activation = ACTIVATIONS[function]
            formula, wrong = entrywise(activation.output, nets())
            if BIAS_LEFT_OUT in net.wrong:
                unbiased, _ = entrywise(activation.output, net.wrong[BIAS_LEFT_OUT])
                wrong[BIAS_AFTER_ACTIVATION] = self._with_bias([unbiased], layer, self.weights)
            group = self._group("activations", activation.bounds, is_result=is_result)
            add(net, Definition(outputs, group, formula, wrong))

    def _group(self, name: str, possible: tuple[float, float] | None = None, *, is_result: bool) -> Group:
        if self.rechecks:
            return Group("recheck" if is_result else "recheck-working", asked=is_result, possible=possible)
        return Group(name, possible=possible)

    def _net_input(self, layer: int) -> Rules:
        matrices = self.network.into(layer)

        def terms(weights: Weights) -> list[TensorExpr]:
            return [weights[matrix] @ self.outputs[lower] for lower, matrix in matrices.items()]

        wrong = {BIAS_LEFT_OUT: summed(terms(self.weights))} if self.network.biases else {}
        weights = self.weights[matrices[layer - 1]]
        if len(matrices) == 1 and weights.shape[0] == weights.shape[1]:
            wrong[mistakes.TRANSPOSED] = self._with_bias([weights.T @ self.outputs[layer - 1]], layer, self.weights)
        wrong |= {mistake: self._with_bias(terms(other), layer, other) for mistake, other in self.other_weights.items()}
        return self._with_bias(terms(self.weights), layer, self.weights), wrong

    def _with_bias(self, terms: list[TensorExpr], layer: int, weights: Weights) -> TensorExpr:
        if not self.network.biases:
            return summed(terms)
        bias = weights[self.network.biases[layer]]
        if self.network.has_thresholds:
            return summed([*terms, -bias])
        # Books write W x + b, but w0 + w1 x1 + w2 x2.
        bias_first = summed([bias, *terms])
        return Either()(summed([*terms, bias]), bias_first) if self.arrays.as_matrices else bias_first

    def _softmax(self, nets: Array) -> Rules:
        powers = softmax.exponentials(nets, self.tag)
        self.arrays.step(powers, Group("exponentials", asked=False), Elementwise("exp")(nets()))
        group = Group("exponentials", asked=False, possible=POSITIVE)
        whole = self.arrays.builder.step(*Label("sum", "Z").tagged(self.tag), sum_of(powers()).flat[0], group)
        return softmax.normalised(nets(), powers(), whole)

    def add_output_deltas(self, squares: int) -> None:
        """`squares` is how many errors the loss covers."""
        network, last = self.network, self.network.last
        function, loss = network.function(last), network.settings.loss
        factor = losses.derivative_factor(loss, squares)
        signal = losses.scaled(factor, self._error(self.results))
        wrong_signals = {mistakes.DELTA_SIGN: losses.scaled(factor, -self._error(self.results))}
        for other, mistake in self._wrong_factors(factor, squares).items():
            wrong_signals[mistake] = losses.scaled(other, self._error(self.results))
        if function == "softmax" and loss != "cross-entropy":
            errors = vector("d", signal.shape[0]).tagged(self.tag)
            self.arrays.step(errors, Group("slopes", asked=False), signal, wrong_signals)
            mean = Label("m", "m").tagged(self.tag)
            self._add_deltas(last, softmax.through_jacobian(self.arrays.builder, self.results, errors(), mean))
            return
        activation = LINEAR if loss == "cross-entropy" else ACTIVATIONS[function]
        formula, wrong = self._through(activation, last, signal, wrong_signals)
        if loss == "cross-entropy" and function == "sigmoid":
            wrong[mistakes.DERIVATIVE_KEPT], _ = self._through(ACTIVATIONS[function], last, signal, {})
        if function == "linear" and last == 1:
            classes, _ = entrywise(lambda y: (when(y > 0, 1, -1), {}), self.results)
            thresholded = losses.scaled(factor, self._error(classes))
            entries = np.where(network.bipolar_targets, thresholded.entries, signal.entries)
            wrong[mistakes.ERROR_AFTER_THRESHOLD] = listed(signal.shape, entries)
        self._add_deltas(last, (formula, wrong))

    def _error(self, outputs: TensorExpr) -> TensorExpr:
        return self.targets - outputs if self.network.settings.delta == "add" else outputs - self.targets

    def _wrong_factors(self, factor: Fraction, squares: int) -> dict[Fraction, Mistake]:
        loss = self.network.settings.loss
        others = {factor * squares if loss == "mse" else factor / squares: mistakes.SUM_FOR_MEAN}
        others |= {factor * 2: mistakes.DELTA_DOUBLED, factor / 2: mistakes.DELTA_HALVED}
        return {other: mistake for other, mistake in others.items() if other != factor and loss != "cross-entropy"}

    def add_hidden_deltas(self, layer: int, updated: TensorExpr | None) -> None:
        """`updated` is the next layer's weights after this pattern's update, where it has an update of its own."""
        network, activation = self.network, ACTIVATIONS[self.network.function(layer)]
        matrix, deltas = network.matrices[layer, layer + 1], self.deltas[layer + 1]
        weights = self.weights[matrix]
        shares = [delta * row for delta, row in zip(deltas, weights, strict=True)]
        wrong = {mistakes.WEIGHT_LEFT_OUT: sum_of(deltas)}
        if updated is not None:
            wrong[mistakes.UPDATED_WEIGHTS] = deltas @ updated
        error = self._error(self.results)
        # Where an output's delta is its error, sending back the error is right.
        first_delta = self.arrays.builder.calculation.steps[deltas.flat[0].value].formula
        if layer + 1 == network.last and first_delta is not error.flat[0]:
            wrong[mistakes.RAW_ERROR] = error @ weights
        if len(shares) > 1:
            wrong[mistakes.ONE_SHARE] = shares[0]
        wrong |= {mistake: deltas @ other[matrix] for mistake, other in self.other_weights.items()}
        arriving = weights.T @ deltas if self.arrays.as_matrices else deltas @ weights
        if len(shares) == 1 or activation is LINEAR:
            self._add_deltas(layer, self._through(activation, layer, arriving, wrong))
            return
        sums = Definition(self._labels("delta_ins", layer), Group("delta-sums", asked=False), arriving, wrong)
        # One honest route passes the sum by, so the delta needs the sum's wrong rules as well.
        formula, wrong = self._through(activation, layer, sums.array(), wrong)
        spread = summed(self._times_derivative(activation, layer, share)[0] for share in shares)
        self._add_deltas(layer, (Either()(formula, spread), wrong), sums)

    def _through(
        self, activation: Activation, layer: int, signal: TensorExpr, wrong_signals: Mapping[Mistake, TensorExpr]
    ) -> Rules:
        """A signal times the layer's derivatives, with the wrong rules of either."""
        back: Callable[[TensorExpr], Rules] = partial(self._times_derivative, activation, layer)
        if activation is ACTIVATIONS["relu"]:
            # A step of its own prints as f'(net) and then as 0 or 1, in place of two cases inside a product.
            on = self.arrays.step(applied("f'", "slope_", self.nets[layer]), HIDDEN_DECISIONS, back(as_tensor(1))[0])
            back = partial(entrywise, lambda derivative, arriving: (arriving * derivative, {}), on)
        formula, wrong_derivatives = back(signal)
        wrong = {mistake: back(other)[0] for mistake, other in wrong_signals.items()}
        left_out = mistakes.DERIVATIVE_LEFT_OUT if layer == self.network.last else mistakes.HIDDEN_DERIVATIVE_LEFT_OUT
        return formula, {**wrong, **wrong_derivatives, left_out: signal}

    def _times_derivative(self, activation: Activation, layer: int, signal: TensorExpr) -> Rules:
        return entrywise(activation.times_derivative, self.nets[layer], self.outputs[layer], signal)

    def _add_deltas(self, layer: int, rules: Rules, *before: Definition) -> None:
        deltas = self._labels("deltas", layer)
        self.arrays.add(*before, Definition(deltas, _DELTAS, *rules))
        self.deltas[layer] = deltas()


def add_loss_of(passes: Sequence[Pass], tag: Tag) -> None:
    """The loss of these passes together, with any penalty."""
    first, network = passes[0], passes[0].network
    outputs = [output for one in passes for output in one.results.flat]
    targets = [target for one in passes for target in one.targets.flat]
    rules = losses.loss_of(network.settings.loss, outputs, targets, binary=network.function(network.last) != "softmax")
    builder, group = first.arrays.builder, "recheck" if first.rechecks else "loss"
    loss = add_data_loss(builder, rules, tag, penalised=bool(network.penalty), group=group)
    if network.penalty:
        weights, biases = ([first.weights[a] for a in part.values()] for part in (network.matrices, network.biases))
        network.penalty.add_to_loss(builder, loss, weights, biases, tag)


def gradients(passes: Sequence[Pass], layers: Sequence[int] = ()) -> dict[Array, Gradient]:
    """Over these passes, the gradient of all that learns in these layers, or in every layer from the output back."""
    network, found = passes[0].network, {}
    for layer in layers or range(network.last, 0, -1):
        for lower, matrix in network.into(layer).items():
            terms = [_weight_terms(network, one.deltas[layer], one.outputs[lower]) for one in passes]
            made = dict.fromkeys(mistake for _, wrong in terms for mistake in wrong)
            wrong = {mistake: summed(wrong.get(mistake, term) for term, wrong in terms) for mistake in made}
            found[matrix] = Gradient(summed(term for term, _ in terms), network.deltas_point_down(is_bias=False), wrong)
        if network.settings.biases_learn:
            deltas = summed(one.deltas[layer] for one in passes)
            found[network.biases[layer]] = Gradient(deltas, network.deltas_point_down(is_bias=True), is_bias=True)
    return found


def _weight_terms(network: Network, deltas: TensorExpr, inputs: TensorExpr) -> Rules:
    """Which mistakes can be seen depends on the values that each input can take, so they differ by entry."""
    formula = outer(deltas, inputs)
    rules = [input_rules(d * x, d, x, network.values.get(x, set())) for d in deltas.flat for x in inputs.flat]
    made = dict.fromkeys(mistake for rule in rules for mistake in rule)
    entries = list(zip(rules, formula.flat, strict=True))
    return formula, {key: listed(formula.shape, (rule.get(key, term) for rule, term in entries)) for key in made}
