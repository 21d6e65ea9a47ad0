"""Designing a network: counting its weights, and coding its inputs and outputs."""

from students.activations import half_squares
from students.hands import Box

POSES = ("left", "right", "up", "straight")


def _count(hand, name, value, near=None):
    return hand.write(name, value, low=0, box=Box("net", near))


def _layer(inputs, units, mistake):
    return (inputs if mistake == "no-bias" else inputs + 1) * units


def steering(g, hand, mistake):
    inputs = _count(hand, "inputs", g["rows"] * g["columns"], g["rows"])
    into_hidden = _count(hand, "n_hidden", _layer(inputs, g["hidden"], mistake), g["hidden"])
    into_output = _count(hand, "n_output", _layer(g["hidden"], g["outputs"], mistake), g["outputs"])
    hand.write("n", into_hidden + into_output, low=0, box=Box("output"))


def face_pose(g, hand, mistake):
    for i in (1, 2):
        hand.write(f"x{i}", g[f"g{i}"] / (256 if mistake == "by-256" else 255), 0, 1, Box("net", g[f"g{i}"]))
    inputs = _count(hand, "inputs", g["width"] / 4 * g["height"] / 4, g["width"])
    _count(hand, "weights", _layer(inputs, g["hidden"], mistake) + _layer(g["hidden"], 4, mistake))


def vowels(g, hand, mistake):
    inputs, hidden, second, outputs = g["formants"], g["hidden"], g["second"], g["vowels"]
    each = _count(hand, "each", _layer(inputs, 1, mistake) + outputs, outputs)
    first = _layer(inputs, hidden, mistake)
    total = hand.either(
        lambda: first + _layer(hidden, outputs, mistake), lambda: each * hidden + _layer(0, outputs, mistake)
    )
    _count(hand, "n1", total, hidden)
    _count(hand, "n2", first + _layer(hidden, second, mistake) + _layer(second, outputs, mistake), second)


def one_of_n(g, hand, mistake):
    high, low = (1, 0) if mistake == "0-and-1" else (0.9, 0.1)
    outputs = [g[f"o{k}"] for k in (1, 2, 3, 4)]
    *_, second, highest = sorted(outputs)
    hand.decide("prediction", POSES[outputs.index(highest)], POSES, POSES[int(g["pose"]) - 1])
    targets = [hand.write(f"t{k}", high if k == g["pose"] else low, box=Box("net")) for k in (1, 2, 3, 4)]
    errors = [t - o for t, o in zip(targets, outputs, strict=True)]
    hand.write("E", half_squares(hand, errors), low=0, box=Box("net"))
    hand.write("confidence", highest - second, low=0, box=Box("net", highest))
