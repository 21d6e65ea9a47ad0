"""Hopfield networks and self-organising maps."""

from itertools import combinations

from students.hands import Box


def hopfield(order, low, g, hand, mistake):
    units = sorted(order)
    pairs, weights = list(combinations(units, 2)), {}
    for i, j in pairs:
        total = sum(1 if g[f"s{p}_{i}"] == g[f"s{p}_{j}"] else -1 for p in (1, 2, 3))
        weights[i, j] = weights[j, i] = hand.write(f"w{i}{j}", total, box=Box("net"))
    start = {i: int(g[f"x{i}"]) for i in units}
    state = dict(start)
    for step, i in enumerate(order, 1):
        seen = start if mistake == "all-at-once" else state
        net = sum(weights[i, j] * seen[j] for j in units if j != i)
        net = hand.write(f"net_{step}", net, box=Box("net", target=start[i]))
        state[i] = hand.decide(f"y_{step}", {1: 1, -1: low, 0: state[i]}[hand.sign(net)], (1, low), start[i])
    for name, y in (("start", start), ("end", state)):
        agreement = sum(weights[i, j] * y[i] * y[j] for i, j in pairs)
        hand.write(f"energy_{name}", agreement if mistake == "no-minus" else -agreement, box=Box("net"))


def self_organising_map(g, hand, mistake, root=False):
    """With a neighbourhood the sheet asks for every unit's weights, and without one for the winner's."""
    axes = [i for i in (1, 2, 3) if f"w1{i}" in g]
    weights = {j: {i: g[f"w{j}{i}"] for i in axes} for j in (1, 2, 3, 4) if f"w{j}1" in g}
    for step in [step for step in (1, 2) if f"x1_{step}" in g]:
        x, distances = {i: g[f"x{i}_{step}"] for i in axes}, {}
        for j, w in weights.items():
            squared = hand.dot((x[i] - w[i], x[i] - w[i]) for i in axes)
            distance = hand.sqrt(squared) if root != (mistake == "other-distance") else squared
            distances[j] = hand.write(f"d{j}_{step}", distance, low=0, box=Box("net"))
        winner = (max if mistake == "farthest" else min)(distances, key=distances.get)
        winner = hand.decide(f"winner_{step}", winner, weights)
        for j in weights if "h" in g else [winner]:
            rate = g["rate"] * (1 if j == winner else g["h"] if abs(j - winner) == 1 else 0)
            for i, old in weights[j].items():
                name = f"w{j}{i}_{step}" if "h" in g else f"new{i}_{step}"
                weights[j][i] = hand.write(name, _towards(hand, old, x[i], rate), box=Box("weight", old))


def _towards(hand, weight, x, rate):
    return hand.either(lambda: weight + hand.times(rate, x - weight), lambda: hand.dot([(1 - rate, weight), (rate, x)]))
