"""Threshold units that learn: the perceptron rule and Hebb's rule."""

from students.gates import fire
from students.hands import Box


def _start(g):
    """The weights with the bias, and each pattern's input to each of them with its target."""
    weights = {name: g[name] for name in ("w1", "w2", "w3", "b") if name in g}
    patterns = [
        ({name: 1 if name == "b" else g[f"x{name[1]}_{p}"] for name in weights}, g[f"t{p}"])
        for p in (1, 2, 3, 4)
        if f"t{p}" in g
    ]
    return weights, patterns


def _moved(g, hand, mistake, weights, inputs, signal):
    rate = hand.number(1) if mistake == "no-rate" else g["rate"]
    return {
        name: w if name == "b" and mistake == "biases-fixed" else w + hand.times(rate * signal, inputs[name])
        for name, w in weights.items()
    }


def _write(hand, new, old, tag):
    return {name: hand.write(f"{name}_{tag}", w, box=Box("weight", old[name])) for name, w in new.items()}


def _net(hand, weights, inputs):
    return hand.dot((w, inputs[name]) for name, w in weights.items())


def one_epoch(g, hand, mistake):
    weights, patterns = _start(g)
    for step, (inputs, t) in enumerate(patterns, 1):
        pairs = [(weights[name], inputs[name]) for name in ("w1", "w2")]
        y = fire(hand, (f"net_{step}", f"y_{step}"), pairs, weights["b"], mistake, target=t)
        weights = _write(hand, _moved(g, hand, mistake, weights, inputs, t - y), weights, step)


def dead_zone(g, hand, mistake):
    weights, patterns = _start(g)
    for step, (inputs, t) in enumerate(patterns, 1):
        net = hand.write(f"net_{step}", _net(hand, weights, inputs), box=Box("net", weights["b"], t))
        y = hand.decide(f"y_{step}", hand.sign(net) if hand.sign(abs(net) - g["zone"]) > 0 else 0, (1, -1, 0), t)
        weights = _write(hand, _moved(g, hand, mistake, weights, inputs, 0 if y == t else t), weights, step)


def hebb(g, hand, mistake):
    weights, patterns = _start(g)
    for step, (inputs, t) in enumerate(patterns, 1):
        weights = _write(hand, _moved(g, hand, mistake, weights, inputs, t), weights, step)
    for p, (inputs, t) in enumerate(patterns, 1):
        hand.write(f"net_{p}", _net(hand, weights, inputs), box=Box("net", weights["b"], t))


def until_it_is_right(g, hand, mistake):
    start, patterns = _start(g)
    weights, errors = start, 0
    for epoch in range(1, 100):  # A wrong method may never settle.
        errors_before = errors
        for inputs, t in patterns:
            y = int(hand.sign(_net(hand, weights, inputs)) > 0)
            errors += int(y != t)
            weights = _moved(g, hand, mistake, weights, inputs, t - y)
        clean = errors == errors_before
        if epoch == 1:
            weights = _write(hand, weights, start, "first")
            errors = hand.write("errors_first", errors, 0, 5, Box("net"))
        if clean:
            break
    _write(hand, weights, start, "final")
    hand.write("errors_final", errors, low=0, box=Box("net"))
    hand.write("epochs", epoch - 1 if mistake == "last-epoch-not-counted" else epoch, low=0, box=Box("net"))
