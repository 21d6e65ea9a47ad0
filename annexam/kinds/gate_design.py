"""An open question: find weights with which threshold units give a truth table."""

from __future__ import annotations

import itertools
from functools import cache
from typing import NamedTuple

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, equal, product, smallest, total
from annexam.calculation.model import Role
from annexam.calculation.outline import Text
from annexam.calculation.settings import Coding
from annexam.errors import AnnexamError
from annexam.kinds.gate_network import GateNetwork
from annexam.kinds.givens import Givens, one_of
from annexam.kinds.labels import Label, listing, numbered
from annexam.kinds.net_input import Weights
from annexam.kinds.threshold import low_value
from annexam.kinds.threshold_units import gate_outputs, table_rows, truth_table

# Weights that work scale with the bias, so sizes spread over powers of ten make a copied answer seldom work.
_SIZES = [k / scale for scale in (100, 10, 1) for k in range(10, 100)]
_OFFSETS = one_of(*(sign * size for sign in (-1, 1) for size in _SIZES))
# In tenths. With a bias of 1 or -1, these give every table that one unit of up to three inputs can give.
_TENTHS = (0, 20, -20, 8, -8, 4, -4, 16, -16, 40, -40)

Outputs = tuple[int, ...]


class Design(NamedTuple):
    """A table, with a bias of 1 or -1 and weights for each unit. The output unit is last."""

    outputs: Outputs
    biases: tuple[int, ...]
    weights: tuple[tuple[float, ...], ...]


@cache
def designs(inputs: int, hidden: int, coding: Coding) -> list[Design]:
    """A design for every table and every choice of the biases' signs that has one. No net input is 0."""
    found: dict[tuple[Outputs, tuple[int, ...]], Design] = {}
    if hidden:
        position = {row: k for k, row in enumerate(table_rows(hidden, coding))}
        for *first, last in itertools.product(*[designs(inputs, 0, coding)] * hidden, designs(hidden, 0, coding)):
            outputs = tuple(last.outputs[position[row]] for row in zip(*(unit.outputs for unit in first), strict=True))
            biases = tuple(unit.biases[0] for unit in (*first, last))
            found.setdefault((outputs, biases), Design(outputs, biases, tuple(u.weights[0] for u in (*first, last))))
    else:
        rows = table_rows(inputs, coding)
        for bias, tenths in itertools.product((-1, 1), itertools.product(_TENTHS, repeat=inputs)):
            nets = [10 * bias + sum(w * x for w, x in zip(tenths, row, strict=True)) for row in rows]
            outputs = tuple(1 if net > 0 else low_value(coding) for net in nets)
            found.setdefault((outputs, (bias,)), Design(outputs, (bias,), (tuple(w / 10 for w in tenths),)))
    return list(found.values())


def _uses_every_input(outputs: Outputs, inputs: int) -> bool:
    return all(any(y != outputs[k ^ 1 << i] for k, y in enumerate(outputs)) for i in range(inputs))


class GateDesign(GateNetwork, kw_only=True):
    # Whether the sheet fixes each bias or threshold. If not, the student chooses them too.
    offset_given: bool = True

    def build(self, builder: Builder, givens: Givens) -> None:
        possible = self._designs()
        tables = dict.fromkeys(design.outputs for design in possible)
        t = givens.nested("t", numbered("t", 2**self.inputs), one_of(*map(list, tables)))
        offsets: list[Expr] = []
        if self.offset_given:
            offsets = givens.nested("c", self.hidden_offsets, _OFFSETS) if self.hidden else []
            offsets.append(givens.nested("b", self.offset_label, _OFFSETS))
        *hidden, output = self._model_answer(builder, possible, t, offsets)
        self._state(builder, hidden, output, t, offsets)
        *units, (nets, y) = self.work(builder, hidden, output, asked=False)
        for k, row in enumerate(table_rows(self.inputs, self.coding)):
            inputs = ", ".join(f"$x_{i} = {x}$" for i, x in enumerate(row, 1))
            states = "".join(f"$h_{j} = [[{h[k].value}]]$, " for j, (_, h) in enumerate(units, 1))
            failure = (
                f"Row {k + 1} fails. With {inputs}, your weights give {states}a net input of $[[{nets[k].value}]]$ "
                f"and an output of $[[{y[k].value}]]$, but the table has $[[{t[k].value}]]$."
            )
            builder.goal(equal(y[k], t[k]), failure)
        given = f" with the given {self.offset_word}, which must not be 0" if offsets else ""
        builder.require(smallest(map(equal, y, t)), f"some weights give the table{given}")

    def _designs(self) -> list[Design]:
        if self.offset == "none":
            raise AnnexamError(
                "Most gates cannot be made with offset = 'none'.", "Set offset = 'bias' for this problem."
            )
        if self.inputs > 3 or (self.hidden and (self.inputs, self.hidden) != (2, 2)):
            raise AnnexamError(
                f"There are no designs for inputs = {self.inputs} with hidden = {self.hidden}.",
                "Use up to 3 inputs with hidden = 0, or 2 inputs with hidden = 2.",
            )
        every = designs(self.inputs, self.hidden, self.coding)
        if "t" in self.given:
            return every
        tables = {gate_outputs(gate, self.inputs, self.coding): gate for gate in self.gates}
        for table, gate in tables.items():
            if all(design.outputs != table for design in every):
                raise AnnexamError(
                    f"gates has {gate}, which one unit cannot compute.", "Set inputs = 2 and hidden = 2."
                )
        return [d for d in every if (d.outputs in tables if tables else _uses_every_input(d.outputs, self.inputs))]

    def _model_answer(
        self, builder: Builder, possible: list[Design], t: list[Expr], offsets: list[Expr]
    ) -> list[Weights]:
        """Free steps whose formulas look up the design for the student's table and scale it to their offsets."""
        sign = 1 if self.offset == "bias" else -1
        builder.phase(
            "Weights" if offsets else self.weights_in_words.capitalize(),
            "Each row is an inequality: the net input must be above 0 where the output is 1, and below 0 elsewhere. "
            + ("Each hidden unit draws one line, and the output unit combines the sides. " if self.hidden else "")
            + "Any values that meet them all are right. Here is one choice, and then its check.",
        )
        flags = [*(equal(target, 1) for target in t), *(sign * offset > 0 for offset in offsets)]
        case = builder.scaffold(
            "case_number", "case", total(2**k * flag for k, flag in enumerate(flags)), Role.DECISION
        )
        cases: dict[int, Design] = {}
        for design in possible:
            values = (*design.outputs, *(design.biases if offsets else ()))
            cases.setdefault(sum(2**k for k, value in enumerate(values) if value == 1), design)

        def choose(label: Label, values: list[float], scale: list[Expr]) -> Expr:
            found = total(value * equal(case, number) for number, value in zip(cases, values, strict=True) if value)
            return builder.step(*label, product([found, *map(abs, scale)]), Group("weights", free=True, printed=False))

        units = []
        weights = [*self.hidden_weights, numbered("w", self.hidden or self.inputs)]
        for j, into in enumerate([*numbered("h", self.hidden), self.output_label]):
            given, offset = offsets[j : j + 1], [*self.hidden_offsets, self.offset_label][j]
            w = [choose(label, [d.weights[j][i] for d in cases.values()], given) for i, label in enumerate(weights[j])]
            units.append(w + (given or [choose(offset, [sign * d.biases[j] for d in cases.values()], [])]))
            builder.show(listing(f"Into ${into.symbol}$", units[-1]))
        return units

    def _state(
        self, builder: Builder, hidden: list[Weights], output: Weights, t: list[Expr], offsets: list[Expr]
    ) -> None:
        subject = "this network of threshold units" if hidden else "a threshold unit"
        gate = f"{self.gates[0]}, as in the table" if len(self.gates) == 1 and "t" not in self.given else "this table"
        plural = {"bias": "biases", "threshold": "thresholds"}[self.offset_word]
        wanted = "weights" if offsets else f"weights and {plural if hidden else f'a {self.offset_word}'}"
        builder.state(
            Text(f"Find {wanted} with which {subject} computes {gate}. Any values that work earn full marks."),
            truth_table(self.inputs, self.coding, {self.output_label: t}),
            self.network(builder, hidden, output),
        )
        if hidden:
            v, b, y = self.hidden_weight("i ", "j ").symbol, self.offset_label.symbol, self.output_label.symbol
            weights = f"${v}$ is the weight from $x_i$ to $h_j$, and $w_j$ from $h_j$ to ${y}$."
            builder.state(Text(f"{weights} The {self.offset_word} of $h_j$ is ${b}_j$, and that of ${y}$ is ${b}$."))
        if offsets:
            builder.state(listing(f"Use these {plural}" if hidden else f"Use this {self.offset_word}", offsets))
        self.state_conventions(builder, self.step_function)
