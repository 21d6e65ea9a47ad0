"""What the problems about threshold units share: conventions, truth tables, and their figures."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, lift
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Link, Network, Plane, Table, Unit
from annexam.kinds import net_input
from annexam.kinds.givens import Givens
from annexam.kinds.labels import cell, indexed, leaves, names
from annexam.kinds.settings import Coding, Offset, Settings, StepAtZero, Symbols
from annexam.kinds.threshold import StepFunction, low_value

INPUT_CODING = Mistake(
    "input-coding", "The inputs are in the other coding. Check on the sheet whether false is $0$ or $-1$."
)

GateName = Literal["AND", "OR", "NAND", "NOR", "XOR", "XNOR", "NOT", "BUFFER", "MAJORITY", "MINORITY"]
# Whether a gate is on, from how many of its inputs are on and how many there are.
_IS_ON: dict[str, Callable[[int, int], bool]] = {
    "AND": lambda on, inputs: on == inputs,
    "OR": lambda on, _: on > 0,
    "NAND": lambda on, inputs: on < inputs,
    "NOR": lambda on, _: on == 0,
    "XOR": lambda on, _: on % 2 == 1,
    "XNOR": lambda on, _: on % 2 == 0,
    "NOT": lambda on, _: on == 0,
    "BUFFER": lambda on, _: on > 0,
    "MAJORITY": lambda on, inputs: 2 * on > inputs,
    "MINORITY": lambda on, inputs: 2 * on < inputs,
}
_SYMBOLS = {"fausett": ("y_{in}", "y"), "mitchell": ("net", "o"), "matrix": ("z", "a")}


def table_rows(inputs: int, coding: Coding) -> list[tuple[int, ...]]:
    """The inputs of a truth table, in counting order."""
    return list(itertools.product((low_value(coding), 1), repeat=inputs))


def gate_outputs(gate: GateName, inputs: int, coding: Coding) -> tuple[int, ...]:
    return tuple(1 if _IS_ON[gate](row.count(1), inputs) else low_value(coding) for row in table_rows(inputs, coding))


def truth_table(inputs: int, coding: Coding, *columns: tuple[str, Sequence[Operand]]) -> Table:
    """The numbered rows of inputs, with more columns as (symbol, values)."""
    symbols = [*(symbol for _, symbol in leaves("x", inputs)), *(symbol for symbol, _ in columns)]
    rows = zip(table_rows(inputs, coding), *(values for _, values in columns), strict=True)
    return Table(
        ["Row", *(f"${symbol}$" for symbol in symbols)],
        [[str(k), *map(cell, (*x, *rest))] for k, (x, *rest) in enumerate(rows, 1)],
    )


@dataclass(frozen=True)
class Weights:
    """The weights into one unit, and its bias or threshold."""

    w: Sequence[Expr]
    offset: Expr | None

    @property
    def all(self) -> list[Expr]:
        return [weight for weight in (*self.w, self.offset) if weight is not None]


class ThresholdUnits(Settings, kw_only=True):
    offset: Offset = "bias"
    step_at_zero: StepAtZero = "low"
    coding: Coding = "binary"
    symbols: Symbols = "fausett"

    @property
    def step_function(self) -> StepFunction:
        return StepFunction(self.coding, self.step_at_zero)

    @property
    def net_symbol(self) -> str:
        return _SYMBOLS[self.symbols][0]

    @property
    def output_symbol(self) -> str:
        return _SYMBOLS[self.symbols][1]

    @property
    def offset_leaf(self) -> tuple[str, str]:
        return ("b", "b") if self.offset == "bias" else ("theta", r"\theta")

    @property
    def offset_word(self) -> str:
        return "bias" if self.offset == "bias" else "threshold"

    @property
    def weights_in_words(self) -> str:
        return "weights" if self.offset == "none" else f"weights and {self.offset_word}"

    def state_conventions(self, builder: Builder, step_function: StepFunction) -> None:
        rule = step_function.stated(self.net_symbol, self.output_symbol)
        builder.convention(net_input.stated(self.offset, self.net_symbol), f"A unit's output is {rule}")

    def net(self, unit: Weights, inputs: Sequence[Operand]) -> tuple[Expr, dict[Mistake, Operand]]:
        return net_input.net_input(unit.w, [lift(x) for x in inputs], self.offset, unit.offset)

    def draw_unit(self, givens: Givens, inputs: int, weight: Any, offset: Any) -> Weights:
        """The givens `w` and `b`, with these defaults. `b` holds the threshold too."""
        w = givens.nested("w", leaves("w", inputs), weight)
        if self.offset == "none":
            givens.do_without("b")
            return Weights(w, None)
        return Weights(w, givens.nested("b", self.offset_leaf, offset))

    def decide(
        self, builder: Builder, step: StepFunction, net: Expr, k: int, label: str = "", *, asked: bool = True
    ) -> Expr:
        """Add the output for net input number `k`."""
        symbol, wrong = indexed(self.output_symbol, k), step.wrong(net)
        return builder.step(
            f"y_{k}",
            symbol,
            step(net),
            Group("outputs", Role.DECISION, asked=asked, whole=True, printed=False),
            wrong,
            label=label,
        )

    def plane(self, builder: Builder, points: Sequence[Sequence[Operand]], units: Sequence[Weights]) -> Plane:
        """Points (x1, x2, class), and the decision line of each unit."""
        lines: list[Any] = []
        for unit in units:
            constant: str | float = 0 if unit.offset is None else unit.offset.value
            if unit.offset is not None and self.offset != "bias":
                symbol = f"-{builder.calculation.symbols[unit.offset.value]}"
                constant = builder.scaffold(f"minus_{constant}", symbol, -unit.offset).value
            lines.append((*names(unit.w), constant))
        entries: list[Any] = [tuple(x.value if isinstance(x, Expr) else x for x in point) for point in points]
        return Plane(entries, lines)

    def network(self, builder: Builder, hidden: Sequence[Weights], output: Weights) -> Network:
        """The figure, once the steps exist. Givens label it, and steps only shade it in the class report."""

        def label(weight: Expr | None) -> str | None:
            return weight.value if weight is not None and weight.value in builder.calculation.givens else None

        def steps(pattern: str) -> list[str]:
            return [name for name in builder.calculation.steps if re.fullmatch(pattern, name)]

        def circle(symbol: str, unit: Weights, pattern: str) -> Unit:
            learned = steps(rf"{unit.offset.value}_\w+") if unit.offset is not None else []
            return Unit(symbol, steps(pattern) + learned, label(unit.offset))

        layers = [units for units in (hidden, [output]) if units]
        circles = [
            [Unit(symbol) for _, symbol in leaves("x", len(layers[0][0].w))],
            [circle(f"h_{{{j}}}", unit, rf"(net)?h{j}_\d+") for j, unit in enumerate(hidden, 1)],
            [circle(self.output_symbol, output, r"(net|y)_\d+")],
        ]
        links = [
            Link((depth, i), (depth + 1, j), label(weight), steps(rf"{weight.value}(_\w+)?"))
            for depth, units in enumerate(layers)
            for j, unit in enumerate(units)
            for i, weight in enumerate(unit.w)
        ]
        return Network([layer for layer in circles if layer], links)
