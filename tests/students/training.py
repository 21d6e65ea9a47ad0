"""Long training runs, which the sheet says to do with a program."""

from functools import cache

import numpy as np

from students.hands import Box
from students.networks import one_update


class Program:
    """Incremental descent on half the squared error. Each matrix has the biases in its first column."""

    def __init__(self, network, givens, precision, mistake):
        self.network, self.rate, self.learns_biases = network, precision(givens["rate"]), mistake != "biases-fixed"
        self.patterns = [(np.array(x, precision), np.array(t, precision)) for x, t in network.patterns(givens)]
        self.layers = range(1, network.last + 1)
        self.matrices = [
            np.array(
                [
                    [givens[network.weight(layer, i, j)] for i in range(network.sizes[layer - 1] + 1)]
                    for j in network.units(layer)
                ],
                precision,
            )
            for layer in self.layers
        ]

    def forward(self, inputs):
        values = [inputs]
        for layer, matrix in zip(self.layers, self.matrices, strict=True):
            net = matrix[:, 0] + matrix[:, 1:] @ values[-1]
            values.append(np.tanh(net) if self.network.function(layer) == "tanh" else 1 / (1 + np.exp(-net)))
        return values

    def epoch(self):
        for inputs, targets in self.patterns:
            values = self.forward(inputs)
            error = targets - values[-1]
            for layer in reversed(self.layers):
                output, matrix = values[layer], self.matrices[layer - 1]
                delta = error * (1 - output) * (1 + output if self.network.function(layer) == "tanh" else output)
                error = delta @ matrix[:, 1:]
                change = self.rate * delta
                matrix[:, 1:] += change[:, None] * values[layer - 1]
                if self.learns_biases:
                    matrix[:, 0] += change

    def errors(self):
        return np.concatenate([targets - self.forward(inputs)[-1] for inputs, targets in self.patterns])


def _plain(givens):
    return tuple((name, float(str(value))) for name, value in givens.items())


@cache
def _run(network, givens, precision, mistake, epochs):
    program, losses = Program(network, dict(givens), precision, mistake), {}
    for epoch in range(1, max(epochs) + 1):
        program.epoch()
        if epoch in epochs:
            losses[epoch] = (program.errors() ** 2).sum() / 2
    return losses, [program.forward(inputs) for inputs, _ in program.patterns]


def long_run(network, epochs, layer_asked, g, hand, mistake):
    losses, trained = _run(network, _plain(g), hand.program_type, mistake, epochs)
    for epoch, loss in losses.items():
        hand.write(f"loss_after{epoch}", loss, low=0, box=Box("net"))
    for p, ((_, targets), values) in enumerate(zip(network.patterns(g), trained, strict=True), 1):
        for unit, value in enumerate(values[layer_asked], 1):
            box = Box("net", target=targets[unit - 1])
            hand.write(f"{network.names(layer_asked, unit)[1]}_p{p}_trained", value, 0, 1, box)


@cache
def _epochs_needed(network, givens, precision, mistake):
    program, epochs = Program(network, dict(givens), precision, mistake), 0
    while epochs == 0 or abs(program.errors()[0]) >= dict(givens)["bound"]:
        program.epoch()
        epochs += 1
    return epochs


def update_then_train(network, g, hand, mistake):
    one_update(network, g, hand, mistake)
    hand.write("epochs", _epochs_needed(network, _plain(g), hand.program_type, mistake), low=0, box=Box("net"))
