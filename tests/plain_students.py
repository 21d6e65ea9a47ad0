"""Simulated students who work the standard homework in plain decimal arithmetic, using nothing from annexam."""

from decimal import Decimal

from students.hands import HABITS, Hand

__all__ = ["HABITS", "MISTAKES", "Hand", "work"]


def gate(g, hand, mistake=None):
    low = -1 if mistake == "input-coding" else 0
    for row, (x1, x2) in enumerate([(low, low), (low, 1), (1, low), (1, 1)], 1):
        bias = 0 if mistake == "bias-left-out" else g["b"]
        net = hand.write(f"net_{row}", g["w1"] * x1 + g["w2"] * x2 + bias)
        output = 1 if net > 0 else -1 if mistake == "output-coding" else 0
        if mistake == "bias-after-activation":
            output = int(net - g["b"] > 0) + g["b"]
        hand.write(f"y_{row}", output)


def softmax(g, hand, mistake=None):
    classes = (1, 2, 3)
    powers = [
        hand.write(f"exp{k}", g[f"z{k}"] if mistake == "no-exponentials" else hand.exp(g[f"z{k}"]), low=0)
        for k in classes
    ]
    total = hand.write("sum", sum(powers), low=0)
    if total == 0:
        return
    shares = [power / total for power in powers]
    if mistake == "softmax-twice":
        again = [hand.part(hand.part(share).exp()) for share in shares]
        shares = [power / sum(again) for power in again]
    p = [hand.write(f"p{k}", shares[k - 1], 0, 1) for k in classes]
    chosen = next(p[k - 1] for k in classes if g[f"t{k}"] == 1)
    if chosen > 0:
        logarithm = {"log-base-10": chosen.log10(), "log-base-2": chosen.ln() / Decimal(2).ln()}.get(
            mistake, chosen.ln()
        )
        hand.write("loss", logarithm if mistake == "minus-dropped" else -logarithm, low=0)
    for k in classes:
        hand.write(f"grad{k}", (p[k - 1] - g[f"t{k}"]) * (-1 if mistake == "gradient-reversed" else 1))


def backprop(g, hand, mistake=None):
    """`mistake` may be a set of several."""
    made = mistake if isinstance(mistake, set) else {mistake}

    def unit(net_name, name, bias, pairs):
        net = sum(hand.times(weight, value) for weight, value in pairs) + (0 if "bias-left-out" in made else bias)
        net = hand.write(net_name, net)
        out = hand.sigmoid(-net if "exponent-sign" in made else net)
        if "other-sigmoid" in made:
            out = 2 / (1 + hand.part((-net).exp())) - 1
        if "tanh-for-sigmoid" in made:
            out = 1 - 2 / (1 + (2 * net).exp())
        if "bias-after-activation" in made:
            out = hand.sigmoid(net - bias) + bias
        out = hand.write(name, out, 0, 1)
        base = net if "net-for-output" in made else hand.part(hand.sigmoid(out)) if "activation-twice" in made else out
        return out, [base, 1 - base]

    def v(i, j):
        return g[f"v{j}{i}" if "weights-transposed" in made else f"v{i}{j}"]

    hidden = {j: unit(f"z_in{j}", f"z{j}", g[f"v0{j}"], [(v(i, j), g[f"x{i}"]) for i in (1, 2)]) for j in (1, 2)}
    y, slope = unit("y_in", "y", g["w0"], [(g[f"w{j}"], hidden[j][0]) for j in (1, 2)])
    error = g["t"] - y
    hand.write("loss", hand.times(error, error) / (1 if "loss-factor" in made else 2), low=0)
    factor = next((f for m, f in {"delta-sign": -1, "delta-doubled": 2, "delta-halved": "0.5"}.items() if m in made), 1)
    delta = hand.write(
        "delta_y", hand.times(error, *([] if "derivative-left-out" in made else slope)) * Decimal(factor)
    )

    deltas = {}
    for j, (z, z_slope) in hidden.items():
        weight = g[f"w{j}"] + (hand.times(g["rate"], delta, z) if "updated-weights" in made else 0)
        factors = [error if "raw-error" in made else delta]
        factors += [] if "outgoing-weight-left-out" in made else [weight]
        factors += [] if "hidden-derivative-left-out" in made else z_slope
        deltas[j] = hand.write(f"delta_h{j}", hand.times(*factors))

    def update(name, its_delta, *inputs):
        rates = [g["rate"]] * (0 if "rate-left-out" in made else 2 if "rate-twice" in made else 1)
        change = hand.whole(hand.times(its_delta, *rates, *([] if "input-left-out" in made else inputs)))
        if "bias-not-updated" in made and not inputs:
            change = 0
        start = 0 if "change-for-weight" in made else g[name]
        hand.write(f"{name}_new", start - change if "wrong-direction" in made else start + change)

    update("w0", delta)
    for j in (1, 2):
        update(f"w{j}", delta, hidden[j][0])
        update(f"v0{j}", deltas[j])
        for i in (1, 2):
            update(f"v{i}{j}", deltas[j], g[f"x{i}"])


STUDENTS = {"gate/truth-table": gate, "backprop/sigmoid-2-2-1": backprop, "softmax/cross-entropy": softmax}
MISTAKES = {
    "gate/truth-table": ["bias-left-out", "input-coding", "output-coding", "bias-after-activation"],
    "softmax/cross-entropy": [
        *("no-exponentials", "softmax-twice", "log-base-10", "log-base-2", "minus-dropped", "gradient-reversed"),
    ],
    "backprop/sigmoid-2-2-1": [
        *("bias-left-out", "weights-transposed", "exponent-sign", "other-sigmoid", "bias-after-activation"),
        "tanh-for-sigmoid",
        *("loss-factor", "delta-sign", "delta-doubled", "delta-halved", "net-for-output", "activation-twice"),
        *("derivative-left-out", "outgoing-weight-left-out", "updated-weights", "raw-error"),
        *("hidden-derivative-left-out", "input-left-out", "rate-left-out", "rate-twice", "wrong-direction"),
        *("change-for-weight", "bias-not-updated"),
    ],
}


def work(use, givens, habit, random, mistake=None, slip_at=()):
    """Step names to the text that the student writes."""
    hand = Hand(habit, random, slip_at)
    STUDENTS[use]({name: Decimal(repr(value)) for name, value in givens.items()}, hand, mistake)
    return hand.written
