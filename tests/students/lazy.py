"""Ways to fill in a sheet with no arithmetic."""

from collections import Counter
from decimal import Decimal, InvalidOperation
from itertools import combinations, cycle
from statistics import median

from students.hands import ROLES, Box, Hand


class Lazy(Hand):
    """Makes up the answers whose roles are in `recipe`, and makes the rest match. Roles in `blank` are not handed in.

    The recipes make up values from which the rest follows at sight: a net input of 0 gives a sigmoid of 0.5.
    """

    def __init__(self, random, places, recipe, blank=(), most_places=None):
        super().__init__("round-steps", random, places=min(places, most_places or places))
        self.recipe, self.blank = recipe, blank

    def exp(self, x):
        return x.exp()

    def write(self, name, value, low=None, high=None, box=None):
        if box.role in self.recipe:
            value = self.recipe[box.role](box)
        return self._hand_in(name, super().write(name, value, low, high, box))

    def decide(self, name, choice, options, target=None):
        # With no made-up value to match, a choice would be the student's own work on the givens.
        made_up = any(box.role in self.recipe for box in self.boxes.values())
        if "decision" in self.recipe or not made_up:
            choice = self.recipe.get("decision", hoped_for)(Box("decision", target=target, options=tuple(options)))
        return self._hand_in(name, super().decide(name, choice, options, target))

    def _hand_in(self, name, value):
        if self.boxes[name].role in self.blank:
            del self.written[name]
        return value


def always(text):
    return lambda box: Decimal(text)


def copied(nudge="0", times=1):
    return lambda box: times * (box.near or 0) + Decimal(nudge)


def with_the_targets_sign(size):
    return lambda box: Decimal(size) * (1 if box.target is None or box.target > 0 else -1)


def the_target(otherwise, off="0"):
    """Or a little short of it."""
    return lambda box: Decimal(otherwise) if box.target is None else box.target + Decimal(off) * (1 - 2 * box.target)


def hidden_units_off(box):
    """Then an output's net input is its bias."""
    return Decimal(-20) if box.target is None else copied()(box)


def option(place):
    return lambda box: box.options[place % len(box.options)]


def hoped_for(box):
    return next((each for each in box.options if each == box.target), box.options[0])


def _everywhere(invent, decision):
    return {"recipe": dict.fromkeys(ROLES, invent) | {"decision": decision}}


def _matching(net, delta="0", nudge="0", **settings):
    recipe = {"net": net, "design": net, "delta": always(delta), "weight": copied(nudge)}
    return {"recipe": recipe, **settings}


RECIPES = {
    "all 0": _everywhere(always("0"), option(1)),
    "all 1": _everywhere(always("1"), option(0)),
    "all -1": _everywhere(always("-1"), option(-1)),
    "all 0.5": _everywhere(always("0.5"), option(2)),
    "all 0.1": _everywhere(always("0.1"), hoped_for),
    "givens copied": _everywhere(copied(), hoped_for),
    "givens negated": _everywhere(copied(times=-1), option(1)),
    "givens negated and doubled": _everywhere(copied(times=-2), option(0)),
    "all 100": _everywhere(always("100"), option(0)),
    "all -100": _everywhere(always("-100"), option(1)),
    "givens nudged": _everywhere(copied("0.01"), hoped_for),
    "0, and the rest to match": _matching(always("0")),
    "0.0001, and the rest to match": _matching(always("0.0001"), "0.0001", "0.0001"),
    "0.001, to 3 decimals": _matching(always("0.001"), "0.001", most_places=3),
    "0.01, to 2 decimals": _matching(always("0.01"), "0.01", most_places=2),
    "0.1, to 1 decimal": _matching(always("0.1"), most_places=1),
    "1.11, and the rest to match": _matching(always("1.11"), "0.0001", "0.0001"),
    "saturated units": _matching(with_the_targets_sign("20")),
    "the target's sign": _matching(with_the_targets_sign("0.5"), blank=("output", "loss")),
    "the target as the output": _matching(the_target("0")),
    "nearly the target": _matching(the_target("0", "0.1"), most_places=1),
    "biases as net inputs": _matching(copied(), blank=("output", "loss")),
    "hidden units off": {
        "recipe": _matching(hidden_units_off)["recipe"] | {"output": always("0")},
        "blank": ("loss",),
    },
    "1, and the choices to match": _matching(always("1"), blank=("output", "loss")),
    "-1, and the choices to match": _matching(always("-1"), blank=("output", "loss")),
    "weights nudged, to 2 decimals": _matching(always("0"), "0.05", "0.01", most_places=2),
    "old weights alone": _matching(always("0"), blank=("net", "output", "loss", "delta", "decision")),
    "old weights and tiny deltas": _matching(always("0"), "-0.0001", blank=("net", "output", "loss", "decision")),
    "a guessed choice and old weights": _everywhere(copied(), option(0))
    | {"blank": ("net", "output", "loss", "delta")},
    "choices alone": _everywhere(always("0"), hoped_for) | {"blank": ROLES},
}


def givens_in_order(names, givens):
    return {name: str(value) for name, value in zip(names, cycle(givens.values()))}


def _weights_as_net_inputs(g):
    nets = [g["b"], g["w2"], g["w1"], g["w1"]]
    return {f"net_{row}": net for row, net in enumerate(nets, 1)} | {
        f"y_{row}": int(net > 0) for row, net in enumerate(nets, 1)
    }


def _input_as_the_winners_weights(g):
    inputs = {f"new{name[1:]}": value for name, value in g.items() if name.startswith("x")}
    return inputs | {"winner_1": 1, "winner_2": 1}


def _first_pattern_alone(g):
    """Its signs give the weights, and it is what the network recalls."""
    pattern = {name[3:]: int(value) for name, value in g.items() if name.startswith("s1_")}
    weights = {f"w{i}{j}": 1 if pattern[i] == pattern[j] else -1 for i, j in combinations(pattern, 2)}
    return weights | {f"y_{i}": y for i, y in pattern.items()} | {f"net_{i}": y or -1 for i, y in pattern.items()}


def _rows_with_one_input_on(g):
    """A large weight wherever that input alone turns the unit on."""
    return {f"w{i}": 100 if g[f"t{row}"] else -100 for i, row in enumerate((5, 3, 2), 1)}


# Recipes that suit one sort of sheet. Each takes the givens.
FOR_ENTRY = {
    **dict.fromkeys(("gate/truth-table", "gate/which-gate", "gate/on-the-threshold"), _weights_as_net_inputs),
    "gate-design/three-inputs": _rows_with_one_input_on,
    **dict.fromkeys(("hopfield/binary-recall", "hopfield/store-and-recall"), _first_pattern_alone),
    **dict.fromkeys(("som/winner", "som/two-inputs"), _input_as_the_winners_weights),
}


def commonest(papers):
    """Each answer as most of a class gave it."""
    return {name: Counter(paper[name] for paper in papers).most_common(1)[0][0] for name in papers[0]}


def typical(papers, places):
    """The middle of a class's answers, to few decimals."""
    answers = commonest(papers)
    for name in answers:
        try:
            answers[name] = str(round(median(Decimal(paper[name]) for paper in papers), places))
        except InvalidOperation:
            continue  # A word.
    return answers
