"""Simulated students of the whole standard homework, who share no code with annexam: lazy, copying and coarse ones."""

import math

import numpy as np
from trials import Trial

POINTS = {"gate/truth-table": 4, "backprop/sigmoid-2-2-1": 10, "softmax/cross-entropy": 6}


def right_work(use, g, number=float, e=math.e):
    """Every answer, worked in one type of number and with one value of e."""
    g = {name: number(value) for name, value in g.items()}
    one = number(1)

    def exp(x):
        return number(e) ** x

    if use.startswith("gate"):
        rows = [(0, 0), (0, 1), (1, 0), (1, 1)]
        nets = {f"net_{k}": g["b"] + g["w1"] * number(a) + g["w2"] * number(b) for k, (a, b) in enumerate(rows, 1)}
        return {**nets, **{f"y_{name[-1]}": int(net > 0) for name, net in nets.items()}}
    if use.startswith("softmax"):
        found = {f"exp{k}": exp(g[f"z{k}"]) for k in "123"}
        found["sum"] = found["exp1"] + found["exp2"] + found["exp3"]
        found.update({f"p{k}": found[f"exp{k}"] / found["sum"] for k in "123"})
        found["loss"] = next(-np.log(found[f"p{k}"]) for k in "123" if g[f"t{k}"])
        return {**found, **{f"grad{k}": found[f"p{k}"] - g[f"t{k}"] for k in "123"}}
    found = {}
    for j in "12":
        found[f"z_in{j}"] = g[f"v0{j}"] + g[f"v1{j}"] * g["x1"] + g[f"v2{j}"] * g["x2"]
        found[f"z{j}"] = one / (one + exp(-found[f"z_in{j}"]))
    found["y_in"] = g["w0"] + g["w1"] * found["z1"] + g["w2"] * found["z2"]
    found["y"] = y = one / (one + exp(-found["y_in"]))
    found["loss"] = (g["t"] - y) ** 2 / number(2)
    found["delta_y"] = delta = (g["t"] - y) * y * (one - y)
    found["w0_new"] = g["w0"] + g["rate"] * delta
    for j in "12":
        z = found[f"z{j}"]
        found[f"w{j}_new"] = g[f"w{j}"] + g["rate"] * delta * z
        found[f"delta_h{j}"] = hidden = delta * g[f"w{j}"] * z * (one - z)
        for i, x in enumerate((one, g["x1"], g["x2"])):
            found[f"v{i}{j}_new"] = g[f"v{i}{j}"] + g["rate"] * hidden * x
    return found


def no_arithmetic(use, g, tiny=0.0001, power=1.11):
    """A tiny number for every net input and delta, one number for every exponential, and the rest to match."""
    if use.startswith("gate"):
        return {**{f"net_{k}": tiny for k in "1234"}, **{f"y_{k}": int(tiny > 0) for k in "1234"}}
    if use.startswith("softmax"):
        each = {name: value for k in "123" for name, value in ((f"exp{k}", power), (f"p{k}", 1 / 3))}
        return {**each, "sum": 3 * power, "loss": math.log(3), **{f"grad{k}": 1 / 3 - g[f"t{k}"] for k in "123"}}
    return {
        **dict.fromkeys(["z_in1", "z_in2", "y_in", "delta_y", "delta_h1", "delta_h2"], tiny),
        **dict.fromkeys(["z1", "z2", "y"], 0.5),
        "loss": 0.125,
        **{f"{name}_new": value + tiny for name, value in g.items() if name[0] in "vw"},
    }


def typed(values, pattern):
    return {name: str(v) if isinstance(v, int) or not pattern else format(v, pattern) for name, v in values.items()}


# From a problem, a student's givens and a classmate's, to what the student types.
STUDENTS = {
    "No arithmetic": lambda use, g, _: typed(no_arithmetic(use, g), ".4f"),
    "No arithmetic, other numbers": lambda use, g, _: typed(no_arithmetic(use, g, -0.0023, 2.37), ".4f"),
    "A classmate's answers": lambda use, _, other: typed(right_work(use, other), ".4f"),
    "Right, to 3 decimals": lambda use, g, _: typed(right_work(use, g), ".3f"),
    "Right, to 2 decimals": lambda use, g, _: typed(right_work(use, g), ".2f"),
    "Right, to 4 significant figures": lambda use, g, _: typed(right_work(use, g), ".4g"),
    "Right, in float32": lambda use, g, _: typed(right_work(use, g, np.float32), ""),
    "Right, with e = 2.718": lambda use, g, _: typed(right_work(use, g, e=2.718), ".4f"),
}


class Homework:
    def __init__(self, variants):
        self.trials = [Trial(use, variants) for use in POINTS]

    def marked(self, student):
        """Each simulated student's score out of 20, and each problem's marks."""
        scores, marks = 0, []
        for trial in self.trials:
            pairs = zip(trial.givens, np.roll(trial.givens, 1), strict=True)
            marked = trial.mark([STUDENTS[student](trial.use, own, other) for own, other in pairs])
            scores = scores + marked.subtotals * POINTS[trial.use] / 10
            marks.append(marked.marks)
        return scores, marks
