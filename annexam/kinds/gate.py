"""From the weights of threshold units to net inputs, a truth table and the name of the gate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import msgspec

from annexam.calculation.expr import Expr, Operand, equal, largest, lift, smallest, unequal, when
from annexam.calculation.model import Calculation
from annexam.calculation.outline import Text, Values
from annexam.errors import AnnexamError
from annexam.kinds.givens import Givens, span
from annexam.kinds.net_input import BIAS_AFTER_ACTIVATION, BIAS_LEFT_OUT, offset_afterwards
from annexam.kinds.threshold_units import (
    INPUT_CODING,
    GateName,
    ThresholdUnits,
    Weights,
    gate_outputs,
    indexed,
    leaves,
    table_rows,
)

_WEIGHT = span(-3, 3, 0.1, least=0.1)


class Gate(ThresholdUnits, kw_only=True):
    inputs: Annotated[int, msgspec.Meta(ge=1, le=4)] = 2
    hidden: Annotated[int, msgspec.Meta(ge=0, le=4)] = 0
    # Every variant is one of these, and the student says which.
    gates: list[GateName] = []
    # Every variant has a net input of exactly 0.
    tie: bool = False

    def build(self, calculation: Calculation, givens: Givens) -> None:
        hidden, output = self._draw(givens)
        self._state(calculation, hidden, output)
        rows = table_rows(self.inputs, self.coding)
        columns: list[tuple[str, Sequence[Operand]]] = []
        for j, unit in enumerate(hidden, 1):
            calculation.phase(f"Hidden unit {j}", f"Unit $h_{{{j}}}$ weighs the inputs of each row.")
            nets, outputs = self._work(calculation, unit, rows, f"h{j}", f"h_{{{j}}}")
            calculation.show(self.input_table(self.inputs, (self._hidden_net(j), nets), (f"h_{{{j}}}", outputs)))
            columns.append((f"h_{{{j}}}", outputs))
        if hidden:
            calculation.phase("Output unit", "The output unit weighs the hidden units' outputs, not the inputs.")
        else:
            calculation.phase("Truth table", "Put the inputs of each row into the weighted sum.")
        seen = list(zip(*(outputs for _, outputs in columns), strict=True)) or rows
        nets, y = self._work(calculation, output, seen, "", self.output_symbol)
        calculation.show(Text("The sign of each net input decides the output."))
        calculation.show(self.input_table(self.inputs, *columns, (self.net_symbol, nets), (self.output_symbol, y)))
        if self.inputs == 2:
            whose = "a hidden unit's" if hidden else "the"
            calculation.show(Text(f"Along a line, {whose} net input is 0. The filled points give an output of 1."))
            points = [(*row, value) for row, value in zip(rows, y, strict=True)]
            calculation.show(self.plane(calculation, points, hidden or [output]))
        if self.tie:
            calculation.allow_ties = True
            calculation.require(largest(equal(net, 0) for net in nets), "a net input is exactly 0")
        if self.gates:
            self._name_gate(calculation, y)

    def _draw(self, givens: Givens) -> tuple[list[Weights], Weights]:
        hidden = []
        if self.hidden:
            shape = [
                [(f"v{j}{i}", f"v_{{{j}{i}}}") for i in range(1, self.inputs + 1)] for j in range(1, self.hidden + 1)
            ]
            stem, symbol = self.offset_leaf
            offsets = [None] * self.hidden
            if self.offset != "none":
                offsets = givens.nested("c", leaves(stem, self.hidden, symbol), _WEIGHT)
            hidden = [Weights(*unit) for unit in zip(givens.nested("V", shape, _WEIGHT), offsets, strict=True)]
        w = givens.nested("w", leaves("w", self.hidden or self.inputs), _WEIGHT)
        return hidden, Weights(w, None if self.offset == "none" else givens.nested("b", self.offset_leaf, _WEIGHT))

    def _state(self, calculation: Calculation, hidden: list[Weights], output: Weights) -> None:
        subject = "A network of threshold units" if hidden else "A threshold unit"
        wanted = "each unit's net input and output" if hidden else "the net input and the output"
        then = " Then say which gate it is." if self.gates else ""
        calculation.statement += [
            Text(f"{subject} has the {self.weights_in_words} shown."),
            self.network(hidden, output),
            *(Values(f"Into $h_{{{j}}}$", unit.names) for j, unit in enumerate(hidden, 1)),
            Values(f"Into ${self.output_symbol}$" if hidden else self.weights_in_words.capitalize(), output.names),
            Text(f"Find {wanted} for each row of the table.{then}"),
            self.input_table(self.inputs),
        ]
        self.state_conventions(calculation)

    def _hidden_net(self, j: object) -> str:
        return f"net_{{h{j}}}"

    def _work(
        self, calculation: Calculation, unit: Weights, rows: Sequence[Sequence[Operand]], hidden: str, symbol: str
    ) -> tuple[list[Expr], list[Expr]]:
        """One unit's net input and output on every row. `hidden` is its name, or empty for the output unit."""
        step = self.step_function
        net_symbol = self._hidden_net(hidden[1:]) if hidden else self.net_symbol
        group = "hidden-" if hidden else ""
        nets, outputs, sums = [], [], []
        for k, row in enumerate(rows, 1):
            formula, wrong = self.net(unit, row)
            sums.append(wrong.get(BIAS_LEFT_OUT))
            if hidden or not self.hidden:
                wrong[INPUT_CODING] = self.net(unit, [1 if x == 1 else -1 - step.low for x in row])[0]
            net = f"net{hidden}_{k}"
            nets.append(
                calculation.step(
                    net, indexed(net_symbol, k), formula, group=f"{group}nets", label=f"row {k}", wrong=wrong
                )
            )
        for k, (value, summed) in enumerate(zip(nets, sums, strict=True), 1):
            wrong = step.wrong(value)
            if unit.offset is not None and summed is not None and not self.hidden:
                wrong[BIAS_AFTER_ACTIVATION] = offset_afterwards(step(lift(summed)), self.offset, unit.offset)
            outputs.append(
                calculation.step(
                    f"{hidden or 'y'}_{k}",
                    indexed(symbol, k),
                    step(value),
                    group=f"{group}outputs",
                    label=f"row {k}",
                    wrong=wrong,
                    whole=True,
                    printed=False,
                )
            )
        calculation.prefer(unequal(smallest(outputs), largest(outputs)), f"the outputs of {hidden or 'y'} differ")
        return nets, outputs

    def _name_gate(self, calculation: Calculation, y: list[Expr]) -> None:
        tables = [gate_outputs(gate, self.inputs, self.coding) for gate in self.gates]
        if len(set(tables)) < len(tables):
            raise AnnexamError(
                f"gates lists two gates that have the same table when inputs = {self.inputs}.", "Keep one of them."
            )
        calculation.phase("The gate")
        position = lift(len(tables))
        for index, table in reversed(list(enumerate(tables))):
            position = when(smallest(map(equal, y, table)), index, position)
        gate = calculation.step("gate", "gate", position, group="gate", choices=[*self.gates, "other"], printed=False)
        calculation.show(Text("This is the truth table of [[gate]]."))
        calculation.require(unequal(gate, len(tables)), f"the table is that of {' or '.join(self.gates)}")
