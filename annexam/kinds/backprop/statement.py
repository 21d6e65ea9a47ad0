"""What the sheet says: the network, its givens, the task and the conventions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from annexam.calculation import outline
from annexam.calculation.builder import Builder
from annexam.calculation.expr import name
from annexam.calculation.outline import Block, Text, Values
from annexam.kinds import losses, net_input
from annexam.kinds.activations import ACTIVATIONS
from annexam.kinds.arrays import Array
from annexam.kinds.backprop.names import WEIGHTS_EXPLAINED
from annexam.kinds.backprop.network import Network
from annexam.kinds.labels import OUTPUT_LETTERS, PATTERN_NOTE, UPDATE_NOTE, Label, numbered_table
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
        *_weights(network),
        *_patterns(network),
        *(constants.statement() if constants else []),
        *([Text(_task(network))] if settings.epochs or not settings.trains else []),
    ]


def _figure(builder: Builder, network: Network) -> outline.Network:
    untagged: dict[str, list[str]] = {}
    for step in builder.calculation.steps:
        untagged.setdefault(re.sub(r"(_p\d+|_step\d+|_new|_batch|_trained)+$", "", step), []).append(step)

    def steps_of(*labels: Label) -> list[str]:
        return [step for label in labels for step in untagged.get(label.name, [])]

    def steps_of_weight(label: Label) -> list[str]:
        return steps_of(label.gradient(), label.change(), label)

    layers = [[outline.Unit(x.symbol) for x in network.inputs.labels]]
    for layer in network.layers:
        nets, outputs, deltas = (network.names.vector(word, layer).labels for word in ("nets", "outputs", "deltas"))
        layers.append([])
        for j, output in enumerate(outputs):
            bias = network.biases[layer].labels[j] if network.biases else None
            steps = steps_of(nets[j], output, deltas[j]) + (steps_of_weight(bias) if bias else [])
            layers[-1].append(outline.Unit(output.symbol, steps, bias.name if bias else None))
    links = [
        outline.Link((lower, i), (upper, j), weight.name, steps_of_weight(weight))
        for (lower, upper), matrix in network.matrices.items()
        for j, row in enumerate(matrix.nested)
        for i, weight in enumerate(row)
    ]
    return outline.Network(layers, links)


def _layer_words(network: Network, layer: int) -> str:
    if layer == network.last:
        return "the output" + ("s" if network.settings.layers[-1] > 1 else "")
    return "the hidden layer" if network.last == 2 else f"hidden layer {layer}"


def _listed(network: Network, words: str, *arrays: Array) -> Values:
    if network.settings.notation == "matrix":
        return Values(words, [array.name for array in arrays])
    return Values(words, [label.name for array in arrays for label in array.labels])


def _weights(network: Network) -> Iterator[Block]:
    for (lower, upper), matrix in network.matrices.items():
        words = "Skip weights" if upper - lower > 1 else "Weights"
        yield _listed(network, f"{words} into {_layer_words(network, upper)}" if network.last > 1 else words, matrix)
    if network.biases:
        one, several = ("Threshold", "Thresholds") if network.has_thresholds else ("Bias", "Biases")
        yield _listed(network, several if sum(network.settings.layers[1:]) > 1 else one, *network.biases.values())


def _patterns(network: Network) -> Sequence[Block]:
    each = len(network.data) // len(network.patterns)
    if len(network.patterns) == 1:
        parts = zip(("Input", "Target"), network.data, strict=False)
        return [_listed(network, f"{word}s" if len(array.labels) > 1 else word, array) for word, array in parts]
    columns = [label for array in (network.inputs, network.targets)[:each] for label in array.labels]
    rows = [[name(label.tagged(pattern.tag).name) for label in columns] for pattern in network.patterns]
    return [numbered_table("Pattern", columns, rows)]


def _task(network: Network) -> str:
    settings, several = network.settings, len(network.patterns) > 1
    if not settings.epochs:
        loss = ", and find the loss" if network.patterns[0].targets else ""
        return f"Work the forward pass{' for each pattern' if several else ''}{loss}."
    method = "backpropagation" if network.last > 1 else "the delta rule"
    count = "one" if settings.epochs == 1 else str(settings.epochs)
    plural = "s" if settings.epochs > 1 else ""
    stops_at_deltas = isinstance(settings.ask, list) and set(settings.ask) <= _BEFORE_THE_UPDATE
    if stops_at_deltas and not several and not plural:
        task = f"Begin one update by {method}. The new weights are not asked for."
    elif not several:
        task = f"Make {count} update{plural} by {method}" + (", each on this same pattern." if plural else ".")
    elif settings.descent == "both":
        task = f"Work {count} epoch{plural} of {method} twice from these weights: incrementally, and then as a batch."
    else:
        task = f"Work {count} epoch{plural} of {method}, by {settings.descent} descent."
    return f"{task} Then go forward again with the new weights." if settings.recheck else task


def conventions(network: Network, optimiser: Optimiser | None) -> list[str]:
    settings = network.settings
    found = [f"{net_input.stated(settings.offset)} {network.names.units_explained()}"]
    if settings.functions == ["linear"] and settings.symbols == "fausett":
        found = [net_input.stated(settings.offset)]
    if settings.notation == "matrix":
        # Fausett's indices run against the usual row, then column.
        column = ", so a weight's first index is its column" if settings.symbols == "fausett" else ""
        found.append(rf"A matrix has a row for each receiving unit{column}. $\odot$ multiplies entry by entry.")
    if network.last > 1 or settings.layers[-1] > 1 or settings.symbols != "fausett":
        found.append(WEIGHTS_EXPLAINED[settings.symbols])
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
            said = r"softmax: output $k$ is $\frac{e^{u_k}}{Z}$, where $Z = \sum_j e^{u_j}$ over the net inputs $u$."
        else:
            activation = ACTIVATIONS[function]
            said = f"{activation.words}, {activation.stated(differentiated=network.settings.learns)}"
        found.append(f"The activation function{where} is {said}")
    return found


def _loss(network: Network) -> str:
    settings, outputs, count = network.settings, network.settings.layers[-1], len(network.patterns)
    index = "_k" if outputs > 1 else ""
    y = OUTPUT_LETTERS[settings.symbols] + index
    t = ("x" if settings.autoencoder else "t") + index
    over = r"\sum_k" if outputs > 1 else ""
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
        words, constant = ("Thresholds", -1) if network.has_thresholds else ("Biases", 1)
        learning = f"learn like weights whose input is ${constant}$" if settings.biases_learn else "do not change"
        found.append(f"{words} {learning}.")
    return found


def _superscripts(network: Network) -> list[str]:
    settings, patterns = network.settings, len(network.patterns)
    found = []
    if settings.epochs * (1 if settings.descent == "batch" else patterns) > 1:
        found.append(UPDATE_NOTE)
    if patterns > 1 and found:
        has_batches = settings.descent != "incremental" and settings.epochs > 1
        within = ", and $(n,p)$ marks pattern $p$ in update $n$" if has_batches else ""
        batch = " $B$ marks the batch descent." if settings.descent == "both" else ""
        found.append(f"On inputs and targets, $(p)$ marks pattern $p${within}.{batch}")
    elif patterns > 1:
        found.append(PATTERN_NOTE)
    return found
