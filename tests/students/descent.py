"""Gradient descent with momentum or a penalty, where there is no network to work through."""

from students.hands import Box


def penalty(kind, g, hand, names):
    if kind == "l1":
        return hand.times(g["lam"], sum(abs(g[name]) for name in names))
    return hand.times(g["lam"], hand.number(0.5), hand.dot((g[name], g[name]) for name in names))


def penalty_gradient(kind, g, hand, name):
    return g["lam"] * hand.sign(g[name]) if kind == "l1" else hand.times(g["lam"], g[name])


def write_change(g, hand, mistake, name, downhill, last_change):
    change = -downhill if mistake == "uphill" else downhill
    if "alpha" in g and last_change is not None and mistake != "no-momentum":
        change += hand.times(g["alpha"], last_change)
    return hand.write(name, change, box=Box("delta"))


def bowl(g, hand, mistake):
    w, change = g["w"], None
    for step in (1, 2, 3):
        hand.write(f"loss_step{step}", hand.times(g["a"], w, w), low=0, box=Box("net", w))
        gradient = hand.write(f"grad_w_step{step}", hand.times(hand.number(2), g["a"], w), box=Box("delta", w))
        change = write_change(g, hand, mistake, f"dw_step{step}", -hand.times(g["rate"], gradient), change)
        w = hand.write(f"w_step{step}", w + change, box=Box("weight", w))


def penalised_update(kind, g, hand, mistake):
    if mistake == "other-penalty":
        kind = "l2" if kind == "l1" else "l1"
    cost = hand.write("penalty", penalty(kind, g, hand, ["w1", "w2", "w3"]), low=0, box=Box("net", g["lam"]))
    hand.write("loss", g["data_loss"] + cost, low=0, box=Box("loss", g["data_loss"]))
    for i in (1, 2, 3):
        w, from_data = g[f"w{i}"], g[f"g{i}"]
        gradient = from_data + penalty_gradient(kind, g, hand, f"w{i}")
        gradient = hand.write(f"grad_w{i}", gradient, box=Box("delta", from_data))
        new = w + hand.times(g["rate"], gradient) * (1 if mistake == "uphill" else -1)
        if kind == "l2" and not mistake and hand.random.random() < 0.3:  # As weight decay.
            new = hand.times(w, 1 - hand.times(g["rate"], g["lam"])) - hand.times(g["rate"], from_data)
        hand.write(f"w{i}_new", new, box=Box("weight", w))
