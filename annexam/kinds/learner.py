"""One threshold unit that learns a pattern at a time: what the perceptron rule and Hebb's have in common."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, all_different, product, varies
from annexam.calculation.model import Role
from annexam.calculation.outline import Table, Text, Values
from annexam.errors import AnnexamError
from annexam.kinds.givens import Givens, one_of, values_of
from annexam.kinds.labels import leaves, names, pattern_table
from annexam.kinds.settings import Biases, Coding
from annexam.kinds.threshold import low_value
from annexam.kinds.threshold_units import GateName, ThresholdUnits, Weights, gate_outputs, table_rows
from annexam.kinds.update_rules import RATE_LEFT_OUT, input_rules, new_weight


class Pattern(NamedTuple):
    x: list[Expr]
    t: Expr


class Learner(ThresholdUnits, kw_only=True):
    inputs: Annotated[int, msgspec.Meta(ge=1, le=9)] = 2
    patterns: Annotated[int, msgspec.Meta(ge=1, le=16)] = 4
    # The patterns are the truth table of one of these.
    gates: tuple[GateName, ...] = ()
    biases: Biases = "learn"

    @property
    def offset_learns(self) -> bool:
        return self.biases == "learn" and self.offset in ("bias", "threshold")

    def learned(self, unit: Weights) -> list[Expr]:
        return unit.all if self.offset_learns else list(unit.w)

    def replaced(self, unit: Weights, learned: list[Expr]) -> Weights:
        return Weights(learned[: self.inputs], learned[-1] if self.offset_learns else unit.offset)

    def draw_patterns(self, builder: Builder, givens: Givens, x: Any, targets: Coding) -> list[Pattern]:
        """`x` is the default for each input, where the patterns are not a gate's."""
        count, t = self.patterns, one_of(low_value(targets), 1)
        if self.gates:
            if self.inputs > 4 or self.given.keys() & {"X", "T"}:
                raise AnnexamError(
                    "gates supplies the patterns, for up to 4 inputs.", "Leave out gates to set X, T or more inputs."
                )
            x = [list(row) for row in table_rows(self.inputs, self.coding)]
            count, t = len(x), one_of(*(list(gate_outputs(gate, self.inputs, targets)) for gate in self.gates))
        shape = [[(f"x{i}_{k}", f"x_{{{i},{k}}}") for i in range(1, self.inputs + 1)] for k in range(1, count + 1)]
        rows, t_values = givens.nested("X", shape, x), givens.nested("T", leaves("t", count), t)
        if any(values_of(builder, target) - {low_value(targets), 1} for target in t_values):
            raise AnnexamError(
                f"given.T has a target that is neither {low_value(targets)} nor 1.", "Correct it, or change coding."
            )
        builder.prefer(varies(t_values), "both classes occur")
        builder.prefer(all_different(rows), "no two patterns have the same inputs")
        return list(map(Pattern, rows, t_values))

    def state_start(self, builder: Builder, rule: str, patterns: list[Pattern], unit: Weights) -> None:
        builder.state(
            Text(f"A threshold unit learns these patterns by {rule}. It takes them in order, and updates after each."),
            pattern_table([*(symbol for _, symbol in leaves("x", self.inputs)), "t"], [(*x, t) for x, t in patterns]),
            Values(f"Starting {self.weights_in_words}", names(unit.all)),
        )

    def add_figure(self, builder: Builder, start: Weights) -> None:
        """Put the unit after its patterns. The figure lists the steps of each link, so it is made last."""
        table = next(k for k, block in enumerate(builder.outline.statement) if isinstance(block, Table))
        builder.outline.statement.insert(table + 1, self.network(builder, [], start))

    def stated_update(self, factor: str) -> str:
        """`factor` is the math that multiplies the input."""
        rule = rf"$\Delta w_i = {factor} x_i$"
        if self.offset_learns:
            return rf"{rule} and $\Delta {self.offset_leaf[1]} = {'' if self.offset == 'bias' else '-'}{factor}$."
        return f"{rule}." if self.offset == "none" else f"{rule}. The {self.offset_word} does not change."

    def weight_leaves(self) -> list[tuple[str, str]]:
        return [*leaves("w", self.inputs), *([self.offset_leaf] if self.offset_learns else [])]

    def update(
        self,
        builder: Builder,
        unit: Weights,
        x: list[Expr],
        rate: Expr | None,
        signal: Expr,
        number: int,
        *,
        in_full: bool,
    ) -> Weights:
        """Add the weights after presentation `number`. Steps that are not `in_full` are neither asked nor printed."""
        if rate is not None and values_of(builder, rate) == {1}:
            rate = None
        scaled = signal if rate is None else rate * signal
        new = []
        for i, (old, (stem, symbol)) in enumerate(zip(self.learned(unit), self.weight_leaves(), strict=True)):
            is_bias = i == len(x)
            factors = [signal] if is_bias else [signal, x[i]]
            plain, change = product(factors), product(factors if rate is None else [rate, *factors])
            if is_bias and self.offset == "threshold":
                plain, change = -plain, -change
            formula, wrong = new_weight(old, change, rate, is_bias=is_bias)
            if rate is not None:
                wrong[RATE_LEFT_OUT] = old + plain
            if not is_bias:
                wrong |= input_rules(formula, old + scaled, x[i], values_of(builder, x[i]))
            new.append(
                builder.step(
                    f"{stem}_{number}",
                    f"{symbol}^{{({number})}}",
                    formula,
                    Group("weights", Role.UPDATE, asked=in_full, printed=in_full),
                    wrong,
                    old=[old],
                )
            )
        return self.replaced(unit, new)

    def show_line(self, builder: Builder, patterns: list[Pattern], unit: Weights) -> None:
        if self.inputs == 2:
            builder.show(Text("This is the decision line at the end. The filled points have a target of 1."))
            builder.show(self.plane(builder, [(*x, t) for x, t in patterns], [unit]))
