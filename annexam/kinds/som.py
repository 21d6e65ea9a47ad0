"""A self-organising map with its units in a line: distances, the winner, and the update of its neighbourhood."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, either, equal, largest, lift, smallest, sqrt, total, unequal, when
from annexam.calculation.model import POSITIVE, Mistake, Role
from annexam.calculation.outline import Table, Text, Values
from annexam.kinds.givens import Givens, one_of, span, values_of
from annexam.kinds.labels import cell, names
from annexam.kinds.settings import Settings
from annexam.kinds.update_rules import CHANGE_FOR_WEIGHT, RATE_LEFT_OUT, WRONG_DIRECTION

OTHER_DISTANCE = Mistake(
    "other-distance", "The distance and its square were mixed up. Check on the sheet whether to take the square root."
)
NOT_SQUARED = Mistake("differences-not-squared", "The sizes of the differences were added. Square each one first.")
FARTHEST_WINS = Mistake("farthest-wins", "This unit is the farthest from the input. The winner is the nearest.")
INPUT_ADDED = Mistake(
    "input-added", "A share of the input was added. A unit moves by a share of the difference, input minus weight."
)
NEIGHBOURS_LEFT = Mistake("neighbours-left", "Only the winner was moved. Its neighbours move towards the input too.")
NEIGHBOURS_IN_FULL = Mistake(
    "neighbours-in-full", "A neighbour was moved at the winner's rate. Its change is also multiplied by $h$."
)
OLD_WEIGHTS = Mistake(
    "starting-weights", "This uses the starting weights. Each input meets the weights that the one before it left."
)

Rows = list[list[Expr]]


def _pick(winner: Expr, options: Sequence[Expr]) -> Expr:
    picked = options[-1]
    for j in range(len(options) - 1, 0, -1):
        picked = when(equal(winner, j), options[j - 1], picked)
    return picked


def _nearest(distances: Sequence[Expr]) -> Expr:
    """The number of the first unit that no other beats."""
    number = lift(len(distances))
    for j in reversed(range(len(distances) - 1)):
        number = when(distances[j] <= smallest([*distances[:j], *distances[j + 1 :]]), j + 1, number)
    return number


def _moved(w: Expr, x: Expr, share: Expr) -> tuple[Expr, dict[Mistake, Operand]]:
    change = share * (x - w)
    formula = either(w + change, (1 - share) * w + share * x, w + share * x - share * w)
    return formula, {WRONG_DIRECTION: w - change, CHANGE_FOR_WEIGHT: change, INPUT_ADDED: w + share * x}


class SelfOrganisingMap(Settings, kw_only=True):
    inputs: Annotated[int, msgspec.Meta(ge=1, le=9)] = 2
    units: Annotated[int, msgspec.Meta(ge=2, le=9)] = 3
    patterns: Annotated[int, msgspec.Meta(ge=1, le=6)] = 1
    # How many units to each side of the winner move with it.
    radius: Annotated[int, msgspec.Meta(ge=0, le=8)] = 0
    distance: Literal["squared", "euclidean"] = "squared"

    def build(self, builder: Builder, givens: Givens) -> None:
        inputs = range(1, self.inputs + 1)
        value = span(0.1, 0.9, 0.1)
        shape = [[(f"w{j}{i}", f"w_{{{j}{i}}}") for i in inputs] for j in range(1, self.units + 1)]
        start = w = givens.nested("W", shape, value)
        shape = [[(f"x{i}_{n}", f"x_{{{i}}}{self._after(n)}") for i in inputs] for n in range(1, self.patterns + 1)]
        patterns = givens.nested("X", shape, value)
        rate = givens.scalar("rate", r"\eta", one_of(0.2, 0.3, 0.4, 0.6, 0.7, 0.8))
        h = givens.scalar("h", "h", 0.5) if self.radius else None
        self._state(builder, w, patterns, rate, h)
        for n, x in enumerate(patterns, 1):
            winner = self._compete(builder, w, start, x, n)
            builder.phase(self._title("Update", n))
            if h is None:
                w = self._move_winner(builder, w, x, rate, winner, n)
            else:
                w = self._move_neighbourhood(builder, w, x, rate, h, winner, n)
            builder.show(Text("The map's weights are now these."))
            builder.show(self._table("Unit", "w_{{j{}}}", w))

    def _after(self, n: int) -> str:
        return f"^{{({n})}}" if self.patterns > 1 else ""

    def _title(self, words: str, n: int) -> str:
        return f"{words} {n}" if self.patterns > 1 else words

    def _table(self, title: str, symbol: str, rows: Rows) -> Table:
        header = [f"${symbol.format(i)}$" for i in range(1, self.inputs + 1)]
        return Table([title, *header], [[str(j), *map(cell, row)] for j, row in enumerate(rows, 1)])

    def _state(self, builder: Builder, w: Rows, patterns: Rows, rate: Expr, h: Expr | None) -> None:
        several = len(patterns) > 1
        opening = "Present the inputs in order, updating after each. For each, find" if several else "Find"
        moved = "the winner's new weights" if h is None else "every unit's weights after the update"
        builder.state(
            Text(f"A self-organising map has {self.units} units in a line, with these weights."),
            self._table("Unit", "w_{{j{}}}", w),
            self._table("Input", "x_{}", patterns) if several else Values("Input", names(patterns[0])),
            Values("Learning rate", [rate.value]),
            Text(f"{opening} each unit's distance from the input, the number of the winning unit, and {moved}."),
        )
        summed = r"\sum_i (x_i - w_{j i})^2"
        squared = self.distance == "squared"
        neighbours = "No other unit moves."
        if h is not None:
            near = "next to it" if self.radius == 1 else f"up to {self.radius} places from it"
            neighbours = rf"A unit {near} moves by $\eta h (x_i - w_{{j i}})$, where $h = [[h]]$. The rest stay."
        builder.convention(
            f"Use the squared distance, $D_j = {summed}$."
            if squared
            else rf"The distance is $D_j = \sqrt{{{summed}}}$.",
            rf"The nearest unit wins (the first, in a tie) and moves by $\eta (x_i - w_{{j i}})$. {neighbours}",
        )

    def _compete(self, builder: Builder, w: Rows, start: Rows, x: list[Expr], n: int) -> Expr:
        def measures(row: list[Expr]) -> tuple[Expr, Expr]:
            """The distance that the sheet asks for, then the other."""
            summed = total((value - weight) ** 2 for value, weight in zip(x, row, strict=True))
            return (summed, sqrt(summed)) if self.distance == "squared" else (sqrt(summed), summed)

        builder.phase(self._title("Distances", n), "The units compete to be nearest to the input.")
        distances = []
        for j, (row, first) in enumerate(zip(w, start, strict=True), 1):
            formula, other = measures(row)
            sizes = total(abs(value - weight) for value, weight in zip(x, row, strict=True))
            wrong = {OTHER_DISTANCE: other, NOT_SQUARED: sizes, OLD_WEIGHTS: measures(first)[0]}
            symbol = f"D_{{{j}}}{self._after(n)}"
            distances.append(builder.step(f"d{j}_{n}", symbol, formula, Group("distances", possible=POSITIVE), wrong))
        winner = builder.step(
            f"winner_{n}",
            f"winner{self._after(n)}",
            _nearest(distances),
            Group("winners", Role.DECISION, whole=True, printed=False, possible=(0, self.units + 1)),
            {FARTHEST_WINS: total(when(equal(d, largest(distances)), j, 0) for j, d in enumerate(distances, 1))},
        )
        builder.show(Text(f"Unit [[{winner.value}]] is the nearest, so it wins."))
        return winner

    def _move_winner(self, builder: Builder, w: Rows, x: list[Expr], rate: Expr, winner: Expr, n: int) -> Rows:
        builder.show(Text(f"The winner, $J = [[{winner.value}]]$, moves part of the way to the input."))
        new = []
        for i, (value, column) in enumerate(zip(x, zip(*w, strict=True), strict=True), 1):
            old = builder.scaffold(f"old{i}_{n}", f"w_{{J{i}}}", _pick(winner, column))
            builder.prefer(unequal(old, value), "each of the winner's weights moves")
            formula, wrong = _moved(old, value, rate)
            wrong[RATE_LEFT_OUT] = value
            symbol, label = f"w_{{J{i}}}{self._after(n) or '^{new}'}", "of the winner"
            new.append(
                builder.step(
                    f"new{i}_{n}", symbol, formula, Group("weights", Role.UPDATE), wrong, label=label, old=[old]
                )
            )
        return [
            [
                builder.scaffold(f"w{j}{i}_{n}", f"w_{{{j}{i}}}^{{({n})}}", when(equal(winner, j), moved, old))
                for i, (moved, old) in enumerate(zip(new, row, strict=True), 1)
            ]
            for j, row in enumerate(w, 1)
        ]

    def _move_neighbourhood(
        self, builder: Builder, w: Rows, x: list[Expr], rate: Expr, h: Expr, winner: Expr, n: int
    ) -> Rows:
        builder.show(Text(r"Unit $j$ moves by a share $s_j$: $\eta$ for the winner, $\eta h$ for a neighbour, or 0."))
        shares = []
        for j in range(1, self.units + 1):
            wins = equal(winner, j)
            near = largest(equal(winner, k) for k in range(1, self.units + 1) if 0 < abs(k - j) <= self.radius)
            rules = {NEIGHBOURS_LEFT: when(wins, rate, 0), RATE_LEFT_OUT: when(wins, 1, when(near, h, 0))}
            if values_of(builder, h) != {1}:
                rules[NEIGHBOURS_IN_FULL] = when(largest([wins, near]), rate, 0)
            formula = when(wins, rate, when(near, rate * h, 0))
            symbol = f"s_{{{j}}}{self._after(n)}"
            shares.append(
                builder.step(
                    f"s{j}_{n}", symbol, formula, Group("shares", Role.DECISION, asked=False, printed=False), rules
                )
            )
        builder.show(Values("Shares", names(shares)))
        new: Rows = []
        for j, (row, share) in enumerate(zip(w, shares, strict=True), 1):
            new.append([])
            for i, (old, value) in enumerate(zip(row, x, strict=True), 1):
                formula, wrong = _moved(old, value, share)
                symbol = f"w_{{{j}{i}}}{self._after(n) or '^{new}'}"
                new[-1].append(
                    builder.step(f"w{j}{i}_{n}", symbol, formula, Group("weights", Role.UPDATE), wrong, old=[old])
                )
        return new
