"""One or two layers of threshold units, worked on every row of a truth table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Text
from annexam.kinds.labels import Label, numbered
from annexam.kinds.net_input import BIAS_AFTER_ACTIVATION, Weights
from annexam.kinds.settings import Rule
from annexam.kinds.threshold_units import GateName, ThresholdUnits, table_rows, truth_table

INPUT_CODING = Mistake(
    "input-coding", "The inputs are in the other coding. Check on the sheet whether false is $0$ or $-1$."
)

# A unit's net inputs and its outputs, each with an entry for every row.
Worked = tuple[list[Expr], list[Expr]]


class GateNetwork(ThresholdUnits, kw_only=True):
    inputs: Annotated[int, msgspec.Meta(ge=1, le=4)] = 2
    hidden: Annotated[int, msgspec.Meta(ge=0, le=4)] = 0
    # Every variant is one of these.
    gates: tuple[GateName, ...] = ()

    def hidden_weight(self, source: object, target: object) -> Label:
        """Its indices are in the order that backpropagation uses under the same symbols."""
        return Label("v", "v").indexed(f"{source}{target}" if self.symbols == "fausett" else f"{target}{source}", "")

    @property
    def hidden_weights(self) -> list[list[Label]]:
        return [[self.hidden_weight(i, j) for i in range(1, self.inputs + 1)] for j in range(1, self.hidden + 1)]

    @property
    def hidden_offsets(self) -> list[Label]:
        return numbered(self.offset_label.name, self.hidden, self.offset_label.symbol)

    def work(self, builder: Builder, hidden: list[Weights], output: Weights, *, asked: bool) -> list[Worked]:
        """Add the steps of each unit, the output unit last."""
        rows, step = table_rows(self.inputs, self.coding), self.step_function

        def add_column(label: Label, group: Group, rules: list[Rule]) -> list[Expr]:
            group = group if asked else msgspec.structs.replace(group, name="", asked=False)
            return [
                builder.step(*label.indexed(k), formula, group, wrong if asked else {}, label=f"row {k}")
                for k, (formula, wrong) in enumerate(rules, 1)
            ]

        def add_unit(unit: Weights, seen: Sequence[Sequence[Operand]], net: Label, y: Label, prefix: str) -> Worked:
            rules = [self.net(unit, row) for row in seen]
            for (_, wrong), row in zip(rules, rows if seen is rows else (), strict=False):
                wrong[INPUT_CODING], _ = self.net(unit, [1 if x == 1 else -1 - step.low for x in row])
            nets = add_column(net, Group(f"{prefix}nets"), rules)
            rules = list(map(step.output, nets))
            for (_, wrong), row in zip(rules, () if hidden or self.offset == "none" else rows, strict=False):
                wrong[BIAS_AFTER_ACTIVATION] = self.offset_afterwards(step, unit, row)
            return nets, add_column(y, Group(f"{prefix}outputs", Role.DECISION, whole=True, printed=False), rules)

        units, columns = [], {}
        for j, (unit, h) in enumerate(zip(hidden, numbered("h", self.hidden), strict=True), 1):
            builder.phase(f"Hidden unit {j}", f"Unit ${h.symbol}$ weighs the inputs of each row.")
            net = Label("net", "net").indexed(h.name, "")
            nets, columns[h] = add_unit(unit, rows, net, h, "hidden-")
            units.append((nets, columns[h]))
            builder.show(truth_table(self.inputs, self.coding, {net: nets, h: columns[h]}))
        if hidden:
            builder.phase("Output unit", "The output unit weighs the outputs of the hidden units.")
        else:
            builder.phase("Truth table", "Put the inputs of each row into the weighted sum.")
        seen = list(zip(*columns.values(), strict=True)) or rows
        nets, y = add_unit(output, seen, self.net_label, self.output_label, "")
        tie = " A net input of exactly 0 follows the stated rule." if builder.calculation.allow_ties else ""
        builder.show(Text(f"The sign of each net input decides the output.{tie}"))
        builder.show(truth_table(self.inputs, self.coding, {**columns, self.net_label: nets, self.output_label: y}))
        if self.inputs == 2:
            lines = "each line, a hidden unit's" if hidden else "the line, the"
            builder.show(Text(f"Along {lines} net input is 0. The filled points give an output of 1."))
            builder.show(self.plane(builder, rows, y, hidden or [output]))
        return [*units, (nets, y)]
