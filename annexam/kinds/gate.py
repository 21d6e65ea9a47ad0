"""From the weights of threshold units to net inputs, a truth table and the name of the gate."""

from __future__ import annotations

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, equal, largest, lift, smallest, unequal, varies, when
from annexam.calculation.outline import Text
from annexam.errors import AnnexamError
from annexam.kinds.gate_network import GateNetwork
from annexam.kinds.givens import Givens, span
from annexam.kinds.labels import listing
from annexam.kinds.net_input import Weights
from annexam.kinds.threshold_units import gate_outputs, truth_table

_WEIGHT = span(-3, 3, 0.1, least=0.1)


class Gate(GateNetwork, kw_only=True):
    # Every variant has a net input of exactly 0.
    tie: bool = False

    def build(self, builder: Builder, givens: Givens) -> None:
        hidden = self._draw_hidden(givens) if self.hidden else []
        output = self.draw_unit(givens, self.hidden or self.inputs, _WEIGHT, _WEIGHT)
        builder.calculation.allow_ties = self.tie
        units = self.work(builder, hidden, output, asked=True)
        self._state(builder, hidden, output)
        varied = (varies(outputs) for _, outputs in units)
        builder.prefer(smallest(varied), "no unit gives the same output in every row")
        if self.tie:
            builder.require(largest(equal(net, 0) for nets, _ in units for net in nets), "a net input is exactly 0")
        if self.gates:
            self._name_gate(builder, units[-1][1])

    def _draw_hidden(self, givens: Givens) -> list[Weights]:
        rows: list[Weights] = givens.nested("V", self.hidden_weights, _WEIGHT)
        if self.offset == "none":
            return rows
        return [[*row, c] for row, c in zip(rows, givens.nested("c", self.hidden_offsets, _WEIGHT), strict=True)]

    def _state(self, builder: Builder, hidden: list[Weights], output: Weights) -> None:
        subject = "Each threshold unit of this network" if hidden else "A threshold unit"
        wanted = "each unit's net input and output" if hidden else "the net input and the output"
        then = " Then say which gate it is." if self.gates else ""
        label = f"Into ${self.output_label.symbol}$" if hidden else self.weights_in_words.capitalize()
        builder.state(
            Text(f"{subject} has the {self.weights_in_words} shown."),
            self.network(builder, hidden, output),
            *(listing(f"Into $h_{{{j}}}$", unit) for j, unit in enumerate(hidden, 1)),
            listing(label, output),
            Text(f"Find {wanted} for each row of the table.{then}"),
            truth_table(self.inputs, self.coding),
        )
        self.state_conventions(builder, self.step_function)

    def _name_gate(self, builder: Builder, y: list[Expr]) -> None:
        tables = [gate_outputs(gate, self.inputs, self.coding) for gate in self.gates]
        if len(set(tables)) < len(tables):
            raise AnnexamError(
                f"gates lists two gates that have the same table when inputs = {self.inputs}.", "Keep one of them."
            )
        builder.phase("The gate")
        # A student whose own table is none of the gates needs a true answer to follow through with.
        position = lift(len(tables))
        for index, table in reversed(list(enumerate(tables))):
            position = when(smallest(map(equal, y, table)), index, position)
        gate = builder.step("gate", "gate", position, Group("gate", choices=[*self.gates, "other"], printed=False))
        builder.show(Text("This is the truth table of [[gate]]."))
        builder.require(unequal(gate, len(tables)), f"the table is that of {' or '.join(self.gates)}")
