"""One neuron's output and derivatives, and softmax on given scores."""

from students.activations import activate, bounds, derivative, half_squares, through_softmax
from students.hands import Box


def _net(g, hand, mistake, tag=""):
    net = hand.dot((g[f"w{i}"], g[f"x{i}{tag}"]) for i in (1, 2, 3) if f"w{i}" in g)
    return hand.write(f"net{tag}", net if mistake == "no-bias" else net + g["b"], box=Box("net", g["b"]))


def _output(hand, name, function, net):
    return hand.write(name, activate(hand, function, net), *bounds(function), box=Box("output"))


def seven_activations(g, hand, mistake):
    for tag in ("_p1", "_p2"):
        net = _net(g, hand, mistake, tag)
        for name, low in (("binary", 0), ("bipolar", -1)):
            hand.decide(f"y_{name}_step{tag}", 1 if hand.sign(net) > 0 else low, (1, low))
        for function in ("linear", "sigmoid", "bipolar_sigmoid", "tanh", "relu"):
            _output(hand, f"y_{function}{tag}", function, net)


def chain_rule(function, g, hand, mistake):
    net = _net(g, hand, mistake)
    y = _output(hand, "y", function, net)
    factors = derivative(hand, function, net, y)
    slope = hand.write("slope", hand.times(*factors), low=0, box=Box("output"))
    for name, other in {"w1": g["x1"], "w2": g["x2"], "x1": g["w1"], "x2": g["w2"], "b": hand.number(1)}.items():
        hand.write(f"grad_{name}", hand.times(slope, other), box=Box("output", other))


def steepness(g, hand, mistake):
    steep = hand.times(g["steepness"], _net(g, hand, mistake))
    for function in ("sigmoid", "bipolar_sigmoid"):
        factors = derivative(hand, function, steep, _output(hand, f"y_{function}", function, steep))
        factors += [] if mistake == "no-steepness" else [g["steepness"]]
        hand.write(f"slope_{function}", hand.times(*factors), low=0, box=Box("delta"))


def softmax(cross_entropy, g, hand, mistake):
    scores, targets = ([g[f"{letter}{k}"] for k in (1, 2, 3)] for letter in "zt")
    powers = [
        hand.write(f"exp{k}", hand.number(10) ** z if mistake == "base-10" else hand.exp(z), 0, box=Box("net", z, t))
        for k, (z, t) in enumerate(zip(scores, targets, strict=True), 1)
    ]
    total = hand.write("sum", sum(powers), low=0, box=Box("output"))
    shares = [hand.write(f"p{k}", power / total, 0, 1, Box("output")) for k, power in enumerate(powers, 1)]
    errors, true = [p - t for p, t in zip(shares, targets, strict=True)], targets.index(1)
    if cross_entropy:
        loss = hand.either(lambda: -hand.ln(shares[true]), lambda: hand.part(hand.ln(total)) - scores[true])
        gradients = errors
    else:
        loss, gradients = half_squares(hand, errors), through_softmax(hand, errors, shares, mistake == "no-derivative")
    hand.write("loss", loss, low=0, box=Box("loss"))
    for k, gradient in enumerate(gradients, 1):
        hand.write(f"grad{k}", -gradient if mistake == "uphill" else gradient, box=Box("delta"))
