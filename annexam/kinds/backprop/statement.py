"""What the sheet says: the network, its givens, the task and the conventions."""

from __future__ import annotations

import re
from collections.abc import Sequence

from annexam.calculation import outline
from annexam.calculation.builder import Builder
from annexam.calculation.outline import Block, Equation, Matrix, Table, Text, Values
from annexam.kinds import losses, net_input
from annexam.kinds.activations import ACTIVATIONS
from annexam.kinds.backprop import matrices
from annexam.kinds.backprop.network import Network
from annexam.kinds.labels import UPDATE_NOTE, Label
from annexam.kinds.optimiser import Optimiser

_BEFORE_THE_UPDATE = {"nets", "activations", "loss", "deltas"}


def statement(builder: Builder, network: Network, optimiser: Optimiser | None) -> list[Block]:
    settings = network.settings
    shape = "-".join(map(str, settings.layers))
    if settings.autoencoder:
        opening = f"This {shape} autoencoder has its own input as its target. Its narrowest layer holds the code."
    elif network.last == 1 and settings.layers[-1] == 1:
        opening = "One unit has these weights."
    else:
        opening = f"A {shape} network has these weights."
    skip = " The inputs also feed the output layer directly." if settings.skip else ""
    constants = optimiser or network.penalty
    return [
        Text(opening + skip),
        _figure(builder, network),
        *(_weight_matrices(network) if settings.notation == "matrix" else _weight_lists(network)),
        *_patterns(network),
        *(constants.statement() if constants else []),
        *([Text(_task(network))] if settings.epochs or not settings.trains else []),
    ]


def _figure(builder: Builder, network: Network) -> outline.Network:
    names = network.names
    untagged: dict[str, list[str]] = {}
    for step in builder.calculation.steps:
        untagged.setdefault(re.sub(r"(_p\d+|_step\d+|_new|_batch|_trained)+$", "", step), []).append(step)

    def steps_of(*labels: Label) -> list[str]:
        return [step for label in labels for step in untagged.get(label.name, [])]

    def steps_of_weight(label: Label | None) -> list[str]:
        return steps_of(label.gradient(), label.change(), label) if label else []

    layers = [[outline.Unit(names.output(unit).symbol) for unit in network.layers[0]]]
    for layer in network.layers[1:]:
        layers.append([])
        for unit in layer:
            bias = network.biases.get(unit)
            steps = steps_of(names.net(unit), names.output(unit), names.delta(unit)) + steps_of_weight(bias)
            layers[-1].append(outline.Unit(names.output(unit).symbol, steps, bias.name if bias else None))
    links = [outline.Link(*ends, label.name, steps_of_weight(label)) for ends, label in network.links.items()]
    return outline.Network(layers, links)


def _layer_words(network: Network, layer: int) -> str:
    if layer == network.last:
        return "the output" + ("s" if len(network.layers[-1]) > 1 else "")
    return "the hidden layer" if network.last == 2 else f"hidden layer {layer}"


def _weight_lists(network: Network) -> list[Block]:
    blocks: list[Block] = []
    for lower, upper in network.joins:
        words = "Skip weights" if upper - lower > 1 else "Weights"
        words += f" into {_layer_words(network, upper)}" if network.last > 1 else ""
        blocks.append(Values(words, [label.name for row in network.matrix(lower, upper) for label in row]))
    if network.biases:
        one, several = ("Threshold", "Thresholds") if network.names.thresholds else ("Bias", "Biases")
        blocks.append(Values(several if len(network.biases) > 1 else one, [b.name for b in network.biases.values()]))
    return blocks


def _weight_matrices(network: Network) -> list[Block]:
    blocks: list[Block] = []
    for lower, upper in network.joins:
        arrays = [matrices.weight_array(network, lower, upper)]
        if network.biases and upper - lower == 1:
            arrays.append(matrices.bias_array(network, upper))
        sides: list[list[str | Matrix]] = [[]]
        for whole, rows in arrays:
            sides[-1].append((r", \quad " if sides[-1] else "") + whole.symbol)
            sides.append([matrices.filled(rows, network.first_weights)])
        blocks.append(Equation(sides))
    return blocks


def _patterns(network: Network) -> Sequence[Block]:
    first, names = network.patterns[0], network.names
    targeted = bool(first.targets) and not network.settings.autoencoder
    if len(network.patterns) == 1:
        parts = [("Input", first.inputs), ("Target", first.targets)][: 1 + targeted]
        return [Values(word + "s" * (len(row) > 1), [given.value for given in row]) for word, row in parts]
    labels = [*map(names.output, network.layers[0]), *(map(names.target, network.layers[-1]) if targeted else [])]
    rows = [
        [str(number), *(f"$[[{(label + pattern.tag).name}]]$" for label in labels)]
        for number, pattern in enumerate(network.patterns, 1)
    ]
    return [Table(["Pattern", *(f"${label.symbol}$" for label in labels)], rows)]


def _task(network: Network) -> str:
    settings, several = network.settings, len(network.patterns) > 1
    if not settings.epochs:
        loss = ", and find the loss" if network.patterns[0].targets else ""
        return f"Work the forward pass{' for each pattern' * several}{loss}."
    method = "backpropagation" if network.last > 1 else "the delta rule"
    count = "one" if settings.epochs == 1 else str(settings.epochs)
    plural = "s" * (settings.epochs > 1)
    stops_at_deltas = isinstance(settings.ask, list) and set(settings.ask) <= _BEFORE_THE_UPDATE
    if stops_at_deltas and not several and not plural:
        task = f"Begin one update by {method}. The new weights are not asked for."
    elif not several:
        task = f"Make {count} update{plural} by {method}" + (", each on this same pattern." if plural else ".")
    elif settings.descent == "both":
        task = f"Work {count} epoch{plural} of {method} twice from these weights: incrementally, and then as a batch."
    else:
        task = f"Work {count} epoch{plural} of {method}, by {settings.descent} descent."
    return task + " Then go forward again with the new weights." * settings.recheck


def conventions(network: Network, optimiser: Optimiser | None) -> list[str]:
    settings = network.settings
    found = [f"{net_input.stated(settings.offset)} {network.names.units_explained()}"]
    if settings.functions == ["linear"] and settings.symbols == "fausett":
        found = [net_input.stated(settings.offset)]
    if settings.notation == "matrix":
        # Fausett's indices run against the usual row, then column.
        column = ", so a weight's first index is its column" * (settings.symbols == "fausett")
        found.append(rf"A matrix has a row for each receiving unit{column}. $\odot$ multiplies entry by entry.")
    if network.last > 1 or settings.layers[-1] > 1 or settings.symbols != "fausett":
        found.append(network.names.explained())
    found += _activations(network)
    if network.patterns[0].targets:
        found.append(_loss(network))
    if network.penalty:
        found.append(network.penalty.stated())
    return found + (_learning(network, optimiser) if optimiser else []) + _superscripts(network)


def _activations(network: Network) -> list[str]:
    functions, found = network.settings.functions, []
    for function in dict.fromkeys(functions):
        layers = [_layer_words(network, layer) for layer, used in enumerate(functions, 1) if used == function]
        where = "" if len(layers) == len(functions) else f" of {' and '.join(layers)}"
        if function == "softmax":
            formula = r"softmax: output $k$ is $\frac{e^{u_k}}{Z}$, where $Z = \sum_j e^{u_j}$ over the net inputs $u$"
        else:
            formula = f"{ACTIVATIONS[function].words}, {ACTIVATIONS[function].stated()}"
        kink = ". Its derivative at 0 is 0" if function == "relu" and network.settings.learns else ""
        found.append(f"The activation function{where} is {formula}{kink}.")
    return found


def _loss(network: Network) -> str:
    settings, outputs, count = network.settings, len(network.layers[-1]), len(network.patterns)
    index = "_k" if outputs > 1 else ""
    y = network.names.output((network.last, 0)).letter + index
    t = ("x" if settings.autoencoder else "t") + index
    over = r"\sum_k" * (outputs > 1)
    binary = network.function(network.last) != "softmax"
    symbol = "E_{data}" if network.penalty else "E"
    alone = f"${symbol} = {losses.stated(settings.loss, outputs, y, t, over, binary=binary)}$"
    if count == 1:
        return f"The loss is {alone}."
    over_all = losses.stated(settings.loss, outputs * count, y, t, rf"\sum_p {over}".strip(), binary=binary)
    together = f"${symbol} = {over_all}$, over all the patterns $p$"
    if not settings.learns or settings.descent == "batch":
        return f"The loss is {together}."
    if settings.descent == "both" or settings.recheck or settings.trains:
        return f"The loss of one pattern is {alone}. The loss of the whole set is {together}."
    return f"The loss of a pattern is {alone}."


def _learning(network: Network, optimiser: Optimiser) -> list[str]:
    settings, several = network.settings, len(network.patterns) > 1
    adds = settings.delta == "add"
    sign, error = ("-", "target minus output") if adds else ("", "output minus target")
    found = [
        rf"An error is {error}, and a unit's delta is $\delta = {sign}\partial E/\partial net$."
        + network.names.deltas_explained()
    ]
    if network.penalty or (several and settings.descent != "incremental"):
        found.append(f"A weight changes by {optimiser.rule()}.")
    else:
        rule = optimiser.rule(r"\delta x", negated=adds)
        found.append(rf"A weight changes by {rule}. Here $x$ is its input, and $\delta$ belongs to the unit it feeds.")
    if several and settings.descent != "batch":
        found.append("Incremental descent updates the weights after each pattern, in the order of the table.")
    if several and settings.descent != "incremental":
        found.append("Batch descent updates the weights once an epoch, after all the patterns.")
    if settings.trains and not several:
        found.append("With a single pattern, an epoch is one update.")
    if network.biases:
        words, constant = ("Thresholds", -1) if network.names.thresholds else ("Biases", 1)
        learning = f"learn like weights whose input is ${constant}$" if settings.biases_learn else "do not change"
        found.append(f"{words} {learning}.")
    return found


def _superscripts(network: Network) -> list[str]:
    settings, patterns = network.settings, len(network.patterns)
    found = []
    if settings.epochs * (1 if settings.descent == "batch" else patterns) > 1:
        found.append(UPDATE_NOTE)
    if patterns > 1 and found:
        within = ", and $(n,p)$ marks pattern $p$ in update $n$" * (
            settings.descent != "incremental" and settings.epochs > 1
        )
        batch = " $B$ marks the batch descent." * (settings.descent == "both")
        found.append(f"On inputs and targets, $(p)$ marks pattern $p${within}.{batch}")
    elif patterns > 1:
        found.append("A superscript $(p)$ marks pattern $p$.")
    return found
