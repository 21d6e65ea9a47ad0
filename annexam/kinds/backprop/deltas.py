"""The backward pass: each unit's delta, and from the deltas each weight's slope."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from annexam.calculation.builder import Group
from annexam.calculation.expr import Expr, Operand, either, lift, product, substitute, total, when
from annexam.calculation.model import Mistake, Role
from annexam.kinds import losses, softmax
from annexam.kinds.activations import ACTIVATIONS, LINEAR, Activation, Factors
from annexam.kinds.backprop.forward import Pass
from annexam.kinds.backprop.names import Place
from annexam.kinds.labels import Label
from annexam.kinds.optimiser import Slope
from annexam.kinds.update_rules import input_rules

DELTA_SIGN = Mistake(
    "delta-sign",
    "The error was taken the other way round. Books differ over target minus output and output minus target, "
    "so use the delta that the sheet states.",
)
DERIVATIVE_LEFT_OUT = Mistake(
    "derivative-left-out",
    "The derivative of the activation function was left out. An output's delta is its error times that derivative.",
)
DERIVATIVE_KEPT = Mistake(
    "derivative-kept",
    "The error was multiplied by the sigmoid's derivative. With cross-entropy that factor cancels, "
    "and the delta is the error alone.",
)
_CHECK_THE_LOSS = " Differentiating a square brings down a 2, which meets the factor in front of the sheet's loss."
DELTA_DOUBLED = Mistake("delta-doubled", "The delta is twice what it should be." + _CHECK_THE_LOSS)
DELTA_HALVED = Mistake("delta-halved", "The delta is half what it should be." + _CHECK_THE_LOSS)
SUM_FOR_MEAN = Mistake(
    "sum-or-mean",
    "A sum and a mean were confused. Divide by the number of errors only where the sheet's loss does so.",
)
ERROR_AFTER_THRESHOLD = Mistake(
    "error-after-threshold",
    "The output was put through a threshold before the error was taken, as in the perceptron rule. "
    "The delta rule takes the error from the linear output.",
)
UPDATED_WEIGHTS = Mistake(
    "updated-weights",
    "The deltas were sent back through weights that had already been updated. "
    "Find every delta with the weights of the forward pass, and only then change any of them.",
)
RAW_ERROR = Mistake(
    "raw-error",
    "The output's raw error was sent back. Send back its delta, which also holds the output unit's derivative.",
)
WEIGHT_LEFT_OUT = Mistake(
    "outgoing-weight-left-out",
    "The outgoing weight was left out. A delta is multiplied by the weight of the link that it comes back along.",
)
HIDDEN_DERIVATIVE_LEFT_OUT = Mistake(
    "hidden-derivative-left-out",
    "The hidden unit's own derivative was left out. Multiply what comes back to the unit by that derivative.",
)
ONE_SHARE = Mistake(
    "one-share-only",
    "Only the first unit's share was sent back. A hidden unit feeds every unit in the next layer, so sum all their "
    "shares.",
)


def _add_delta(one: Pass, unit: Place, formula: Expr, wrong: Mapping[Mistake, Operand]) -> None:
    label = one.network.names.delta(unit) + one.tag
    one.deltas[unit] = one.builder.step(*label.pair, formula, Group("deltas", printed=one.printed), wrong)


def _error(one: Pass, unit: Place) -> Expr:
    y, t = one.outputs[unit], one.pattern.targets[unit[1]]
    return t - y if one.network.settings.delta == "add" else y - t


def _wrong_errors(one: Pass, unit: Place, squares: int) -> dict[Mistake, Factors]:
    """Wrong forms of what multiplies the output's derivative."""
    loss, error = one.network.settings.loss, _error(one, unit)
    factor = losses.slope_factor(loss, squares)
    others: dict[Fraction, Mistake] = {}
    if loss != "cross-entropy":
        others = {factor * squares if loss == "mse" else factor / squares: SUM_FOR_MEAN}
        others.update({factor * 2: DELTA_DOUBLED, factor / 2: DELTA_HALVED})
    wrong: dict[Mistake, Factors] = {
        mistake: losses.scaled(other, error) for other, mistake in others.items() if other != factor
    }
    return {DELTA_SIGN: losses.scaled(factor, -error), **wrong}


def _through(
    activation: Activation, one: Pass, unit: Place, signal: Factors, wrong_signals: Mapping[Mistake, Factors]
) -> tuple[Expr, dict[Mistake, Operand]]:
    """A signal times the unit's derivative, with the wrong rules of either."""
    net, output = one.nets[unit], one.outputs[unit]
    if activation is ACTIVATIONS["relu"]:
        # A step of its own prints as f'(net) and then as 0 or 1, in place of two cases inside a product.
        symbol, on = f"f'({one.builder.calculation.symbols[net.value]})", activation.times_slope([], net, output)
        named = one.builder.scaffold(f"slope_{net.value}", symbol, on, Role.DECISION, whole=True)
        activation = replace(activation, slopes=lambda net, output: [[named]])
    wrong: dict[Mistake, Operand] = {
        mistake: activation.times_slope(other, net, output) for mistake, other in wrong_signals.items()
    }
    for mistake, slope in activation.wrong_slopes(net, output).items():
        wrong[mistake] = product([*signal, *slope])
    wrong[DERIVATIVE_LEFT_OUT if unit[0] == one.network.last else HIDDEN_DERIVATIVE_LEFT_OUT] = product(signal)
    return activation.times_slope(signal, net, output), wrong


def add_output_deltas(one: Pass, squares: int) -> None:
    """`squares` is how many errors the loss covers."""
    network = one.network
    function, loss = network.function(network.last), network.settings.loss
    factor = losses.slope_factor(loss, squares)
    if function == "softmax" and loss != "cross-entropy":
        _add_softmax_deltas(one, factor, squares)
        return
    for unit in network.layers[-1]:
        error, net, y = _error(one, unit), one.nets[unit], one.outputs[unit]
        activation = LINEAR if loss == "cross-entropy" else ACTIVATIONS[function]
        formula, wrong = _through(
            activation, one, unit, losses.scaled(factor, error), _wrong_errors(one, unit, squares)
        )
        if loss == "cross-entropy" and function == "sigmoid":
            wrong[DERIVATIVE_KEPT] = ACTIVATIONS[function].times_slope([error], net, y)
        classes = {value for each in network.patterns for value in network.values[each.targets[unit[1]]]}
        if function == "linear" and network.last == 1 and classes <= {-1, 1}:
            wrong[ERROR_AFTER_THRESHOLD] = substitute(formula, {y: when(y > 0, 1, -1)})
        _add_delta(one, unit, formula, wrong)


def _add_softmax_deltas(one: Pass, factor: Fraction, squares: int) -> None:
    units = one.network.layers[-1]
    slopes = [
        one.builder.step(
            *(Label(f"d{unit[1] + 1}", "d", str(unit[1] + 1)) + one.tag).pair,
            product(losses.scaled(factor, _error(one, unit))),
            Group("slopes", asked=False),
            {mistake: product(factors) for mistake, factors in _wrong_errors(one, unit, squares).items()},
        )
        for unit in units
    ]
    shares = total(y * slope for y, slope in zip(one.results, slopes, strict=True))
    mean = one.builder.step(*(Label("m", "m") + one.tag).pair, shares, Group("slopes", asked=False))
    for unit, rules in zip(units, softmax.through_jacobian(one.results, slopes, mean), strict=True):
        _add_delta(one, unit, *rules)


def add_hidden_deltas(one: Pass, layer: int, updated: Callable[[Place, Place], Expr] | None) -> None:
    """`updated` gives a link's weight after this pattern's update, where the pattern has an update of its own."""
    network = one.network
    activation = ACTIVATIONS[network.function(layer)]
    above = network.layers[layer + 1]
    deltas = [one.deltas[target] for target in above]
    raw = [_error(one, target) for target in above] if layer + 1 == network.last else []
    # Where an output's delta is its error, sending back the error is right.
    if raw and raw[0] is one.builder.calculation.steps[deltas[0].value].formula:
        raw = []
    for unit in network.layers[layer]:
        weights = [one.weights[network.links[unit, target]] for target in above]
        shares = [delta * weight for delta, weight in zip(deltas, weights, strict=True)]
        wrong_sums = {WEIGHT_LEFT_OUT: total(deltas)}
        if updated:
            wrong_sums[UPDATED_WEIGHTS] = total(one.deltas[target] * updated(unit, target) for target in above)
        if raw:
            wrong_sums[RAW_ERROR] = total(error * weight for error, weight in zip(raw, weights, strict=True))
        if len(above) > 1:
            wrong_sums[ONE_SHARE] = shares[0]
        wrong_sums.update({mistake: lift(rule) for mistake, rule in one.with_other_weights(total(shares)).items()})
        signals = {mistake: _factors(rule) for mistake, rule in wrong_sums.items()}
        if len(above) == 1 or activation is LINEAR:
            _add_delta(one, unit, *_through(activation, one, unit, _factors(total(shares)), signals))
            continue
        label = network.names.delta(unit)
        label = replace(label, name=label.name.replace("delta", "delta_in"), subscript=f"in,{label.subscript}")
        summed = one.builder.step(
            *(label + one.tag).pair, total(shares), Group("delta-sums", asked=False, printed=one.printed), wrong_sums
        )
        # One honest route passes the sum by, so the delta needs the sum's wrong rules as well.
        formula, wrong = _through(activation, one, unit, [summed], signals)
        spread = total(activation.times_slope(share.args, one.nets[unit], one.outputs[unit]) for share in shares)
        _add_delta(one, unit, either(formula, spread), wrong)


def _factors(formula: Expr) -> Factors:
    return formula.args if formula.op == "product" else [formula]


def slope(passes: Sequence[Pass], source: Place | None, target: Place) -> Slope:
    """The slope, over these passes, of the link from `source`, or with no source of the target's bias."""
    network = passes[0].network
    negated = network.deltas_point_down(is_bias=source is None)
    if source is None:
        return Slope(total(one.deltas[target] for one in passes), negated, is_bias=True)
    terms, rules = [], []
    for one in passes:
        delta, x = one.deltas[target], one.outputs[source]
        terms.append(delta * x)
        rules.append(input_rules(delta * x, delta, x, network.values.get(x, set())))
    wrong = {
        mistake: total(rule.get(mistake, term) for rule, term in zip(rules, terms, strict=True))
        for mistake in dict.fromkeys(mistake for rule in rules for mistake in rule)
    }
    return Slope(total(terms), negated, wrong)


def slopes(passes: Sequence[Pass]) -> dict[Label, Slope]:
    """The slope of everything that learns, from the output layer back."""
    network = passes[0].network
    found = {}
    for unit in (unit for layer in reversed(network.layers[1:]) for unit in layer):
        for source in network.sources(unit):
            found[network.links[source, unit]] = slope(passes, source, unit)
        if network.settings.biases_learn:
            found[network.biases[unit]] = slope(passes, None, unit)
    return found
