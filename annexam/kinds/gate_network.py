"""One or two layers of threshold units, worked on every row of a truth table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand
from annexam.calculation.model import Role
from annexam.calculation.outline import Text
from annexam.kinds.labels import indexed, leaves
from annexam.kinds.net_input import BIAS_AFTER_ACTIVATION, offset_afterwards
from annexam.kinds.threshold_units import INPUT_CODING, GateName, ThresholdUnits, Weights, table_rows, truth_table

# A unit's net inputs and its outputs, each with an entry for every row.
Worked = tuple[list[Expr], list[Expr]]


class GateNetwork(ThresholdUnits, kw_only=True):
    inputs: Annotated[int, msgspec.Meta(ge=1, le=4)] = 2
    hidden: Annotated[int, msgspec.Meta(ge=0, le=4)] = 0
    # Every variant is one of these.
    gates: tuple[GateName, ...] = ()

    @property
    def hidden_weight_leaves(self) -> list[list[tuple[str, str]]]:
        rows = [[self.link_indices(i, j) for i in range(1, self.inputs + 1)] for j in range(1, self.hidden + 1)]
        return [[(f"v{a}{b}", f"v_{{{a}{b}}}") for a, b in row] for row in rows]

    def link_indices(self, source: object, target: object) -> tuple[object, object]:
        """In the order that backpropagation uses under the same symbols."""
        return (source, target) if self.symbols == "fausett" else (target, source)

    @property
    def hidden_offset_leaves(self) -> list[tuple[str, str]]:
        return leaves(self.offset_leaf[0], self.hidden, self.offset_leaf[1])

    def work(self, builder: Builder, hidden: list[Weights], output: Weights, *, asked: bool) -> list[Worked]:
        """Add the steps of each unit, the output unit last."""
        rows = table_rows(self.inputs, self.coding)
        units: list[Worked] = []
        columns: list[tuple[str, Sequence[Operand]]] = []
        for j, unit in enumerate(hidden, 1):
            builder.phase(f"Hidden unit {j}", f"Unit $h_{{{j}}}$ weighs the inputs of each row.")
            symbols = (f"net_{{h{j}}}", f"h_{{{j}}}")
            units.append(self._work_unit(builder, unit, rows, f"h{j}", symbols, asked))
            builder.show(truth_table(self.inputs, self.coding, *zip(symbols, units[-1], strict=True)))
            columns.append((symbols[1], units[-1][1]))
        if hidden:
            builder.phase("Output unit", "The output unit weighs the outputs of the hidden units.")
        else:
            builder.phase("Truth table", "Put the inputs of each row into the weighted sum.")
        seen = list(zip(*(outputs for _, outputs in columns), strict=True)) or rows
        symbols = (self.net_symbol, self.output_symbol)
        units.append(self._work_unit(builder, output, seen, "", symbols, asked))
        tie = " A net input of exactly 0 follows the stated rule." * builder.calculation.allow_ties
        builder.show(Text(f"The sign of each net input decides the output.{tie}"))
        builder.show(truth_table(self.inputs, self.coding, *columns, *zip(symbols, units[-1], strict=True)))
        if self.inputs == 2:
            lines = "each line, a hidden unit's" if hidden else "the line, the"
            builder.show(Text(f"Along {lines} net input is 0. The filled points give an output of 1."))
            points: list[Sequence[Operand]] = [(*row, y) for row, y in zip(rows, units[-1][1], strict=True)]
            builder.show(self.plane(builder, points, hidden or [output]))
        return units

    def _work_unit(
        self,
        builder: Builder,
        unit: Weights,
        rows: Sequence[Sequence[Operand]],
        hidden_name: str,
        symbols: tuple[str, str],
        asked: bool,
    ) -> Worked:
        step = self.step_function
        prefix = "hidden-" if hidden_name else ""
        nets, outputs = [], []
        for k, row in enumerate(rows, 1):
            formula, wrong = self.net(unit, row)
            if hidden_name or not self.hidden:
                wrong[INPUT_CODING] = self.net(unit, [1 if x == 1 else -1 - step.low for x in row])[0]
            nets.append(
                builder.step(
                    f"net{hidden_name}_{k}",
                    indexed(symbols[0], k),
                    formula,
                    Group(f"{prefix}nets" if asked else "", asked=asked),
                    wrong if asked else {},
                    label=f"row {k}",
                )
            )
        for k, (net, row) in enumerate(zip(nets, rows, strict=True), 1):
            wrong = step.wrong(net)
            if unit.offset is not None and not self.hidden:
                weighted, _ = self.net(Weights(unit.w, None), row)
                wrong[BIAS_AFTER_ACTIVATION] = offset_afterwards(step(weighted), self.offset, unit.offset)
            outputs.append(
                builder.step(
                    f"{hidden_name or 'y'}_{k}",
                    indexed(symbols[1], k),
                    step(net),
                    Group(f"{prefix}outputs" if asked else "", Role.DECISION, asked=asked, whole=True, printed=False),
                    wrong if asked else {},
                    label=f"row {k}",
                )
            )
        return nets, outputs
