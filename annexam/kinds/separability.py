"""A threshold unit's decision line, and whether a truth table has one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import (
    Expr,
    Operand,
    all_different,
    equal,
    largest,
    lift,
    smallest,
    total,
    unequal,
    varies,
    when,
)
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Equation, Plane, Table, Text, Values
from annexam.errors import AnnexamError
from annexam.kinds.givens import Givens, one_of, span, values_of
from annexam.kinds.labels import cell, indexed, leaves, names
from annexam.kinds.settings import Coding, Settings
from annexam.kinds.threshold import low_value
from annexam.kinds.threshold_units import ThresholdUnits, Weights, table_rows, truth_table

AXES_EXCHANGED = Mistake(
    "axes-exchanged", "The line was solved for $x_1$. With $x_2$ on the upright axis, solve for $x_2$: divide by $w_2$."
)
SIGN_KEPT = Mistake("sign-kept", "A term crossed the equals sign and kept its sign. Moving it across changes the sign.")
NOT_DIVIDED = Mistake("not-divided", "This describes $w_2 x_2$. Divide by $w_2$ to get $x_2$ alone.")

_WEIGHT = span(-3, 3, 0.1, least=0.4)


class DecisionLine(ThresholdUnits, kw_only=True):
    # How many points to classify.
    points: Annotated[int, msgspec.Meta(ge=0, le=8)] = 2

    def build(self, builder: Builder, givens: Givens) -> None:
        unit = self.draw_unit(givens, 2, _WEIGHT, _WEIGHT)
        shape = [[(f"x{i}_{k}", f"x_{{{i},{k}}}") for i in (1, 2)] for k in range(1, self.points + 1)]
        points = givens.nested("X", shape, span(-3, 3, 1, least=1)) if shape else []
        self._line(builder, unit)
        classes = self._classify(builder, unit, points) if points else []
        builder.state(
            Text("The decision line of a threshold unit is where its net input is 0."),
            self.network(builder, [], unit),
            Values(self.weights_in_words.capitalize(), names(unit.all)),
            Text("Write the line as $x_2 = m x_1 + c$, and find its slope $m$ and its intercept $c$."),
        )
        if points:
            builder.state(
                Text("Then find the net input and the output at each point."),
                Table(["Point", "$x_1$", "$x_2$"], [[str(k), *map(cell, x)] for k, x in enumerate(points, 1)]),
            )
        self.state_conventions(builder, self.step_function)
        builder.show(self.plane(builder, [(*x, y) for x, y in zip(points, classes, strict=True)], [unit]))

    def _line(self, builder: Builder, unit: Weights) -> None:
        w1, w2 = unit.w
        builder.require(unequal(w2, 0), "w2 is not 0, so that the line has a slope")
        builder.phase("The line", "Set the net input to 0, and solve for $x_2$.")
        moved = {"bias": " - b", "none": ""}.get(self.offset, r" + \theta")
        builder.show(Equation([["w_2 x_2"], [f"-w_1 x_1{moved}"]]))
        wrong = {AXES_EXCHANGED: -w2 / w1, SIGN_KEPT: w1 / w2, NOT_DIVIDED: -w1}
        builder.step("slope", "m", -w1 / w2, "line", wrong, label="slope")
        top = lift(0) if unit.offset is None else -unit.offset if self.offset == "bias" else unit.offset
        wrong = {} if unit.offset is None else {AXES_EXCHANGED: top / w1, SIGN_KEPT: -top / w2, NOT_DIVIDED: top}
        builder.step("intercept", "c", top / w2, "line", wrong, label="intercept")

    def _classify(self, builder: Builder, unit: Weights, points: list[list[Expr]]) -> list[Expr]:
        builder.phase("The points", "The sign of the net input says on which side of the line a point lies.")
        classes = []
        for k, x in enumerate(points, 1):
            formula, wrong = self.net(unit, x)
            label = f"point {k}"
            net = builder.step(f"net_{k}", indexed(self.net_symbol, k), formula, "nets", wrong, label=label)
            classes.append(self.decide(builder, self.step_function, net, k, label))
        builder.show(Values("Outputs", names(classes)))
        builder.prefer(varies(classes), "points lie on both sides of the line")
        return classes


class Separability(Settings, kw_only=True):
    """With up to three inputs, a table is separable exactly when no input both raises and lowers the output."""

    inputs: Annotated[int, msgspec.Meta(ge=2, le=3)] = 2
    tables: Annotated[int, msgspec.Meta(ge=1, le=4)] = 3
    coding: Coding = "binary"

    def build(self, builder: Builder, givens: Givens) -> None:
        low = low_value(self.coding)
        letters = "ABCD"[: self.tables]
        tables = givens.nested("T", [leaves(letter, 2**self.inputs) for letter in letters], one_of(low, 1))
        if any(values_of(builder, output) - {low, 1} for table in tables for output in table):
            raise AnnexamError(f"given.T has an output that is neither {low} nor 1.", "Correct it, or change coding.")
        builder.state(
            Text(
                "Each lettered column of this truth table is an output."
                if self.tables > 1
                else "Here is a truth table."
            ),
            truth_table(self.inputs, self.coding, *zip(letters, tables, strict=True)),
            Text(
                "Take the pairs of rows that differ in one input only. "
                f"For each input{' and each output' * (self.tables > 1)}, count the pairs in which switching that "
                "input on raises the output, and those in which it lowers the output. "
                "Then say whether the output is linearly separable, so that one threshold unit can compute it."
            ),
        )
        verdicts = [self._judge(builder, *table) for table in zip(letters, tables, strict=True)]
        builder.prefer(smallest(map(varies, tables)), "no output is the same in every row")
        if self.tables > 1:
            builder.prefer(varies(verdicts), "some outputs are separable, and some not")
            builder.prefer(all_different(tables), "the outputs differ from each other")

    def _judge(self, builder: Builder, letter: str, t: list[Expr]) -> Expr:
        reason = (
            "Switching $x_i$ on moves the net input up if $w_i > 0$ and down if $w_i < 0$, whatever the other inputs "
            "are. So a rise needs a positive weight, and a fall needs a negative one."
        )
        builder.phase(f"Output {letter}", "" if builder.outline.phases else reason)
        counts, rows = [], []
        for i in range(1, self.inputs + 1):
            gap = 2 ** (self.inputs - i)
            pairs = [(k, k + gap) for k in range(len(t)) if not k & gap]
            rises, falls = (
                builder.step(
                    f"{word}_{letter.lower()}{i}",
                    f"{word}_{{{i}}}",
                    total(smallest([unequal(t[pair[1 - on]], 1), equal(t[pair[on]], 1)]) for pair in pairs),
                    Group("counts", Role.COUNT, printed=False),
                    label=f"$x_{i}$ {verb} ${letter}$",
                )
                for word, verb, on in (("rises", "raises", 1), ("falls", "lowers", 0))
            )
            counts.append((rises, falls))
            changes = ", ".join(rf"$[[{t[off].value}]] \to [[{t[on].value}]]$" for off, on in pairs)
            listed = ", ".join(f"{off + 1} to {on + 1}" for off, on in pairs)
            rows.append([f"$x_{i}$", listed, changes, cell(rises), cell(falls)])
        builder.show(Table(["Input", "Rows", f"${letter}$", "Rises", "Falls"], rows))
        clashes = [unequal(rises * falls, 0) for rises, falls in counts]
        for i, clash in enumerate(clashes, 1):
            shown = builder.scaffold(f"clash_{letter}{i}", f"clash_{{{i}}}", clash, Role.DECISION)
            builder.show(Text(f"$x_{i}$ does both, and $w_{i}$ cannot be both positive and negative.", shown.value))
        verdict = builder.step(
            f"separable_{letter.lower()}",
            "separable",
            when(largest(clashes), 0, 1),
            Group("verdicts", choices=["no", "yes"], printed=False),
        )
        self._conclude(builder, letter, t, counts, verdict)
        return verdict

    def _conclude(
        self, builder: Builder, letter: str, t: list[Expr], counts: Sequence[tuple[Expr, Expr]], verdict: Expr
    ) -> None:
        """Show weights where there are some. Rises less falls will do, with a bias midway between the classes."""
        rows = table_rows(self.inputs, self.coding)
        w = [builder.scaffold(f"w_{letter}{i}", f"w_{i}", up - down) for i, (up, down) in enumerate(counts, 1)]
        sums = [total(weight * x for weight, x in zip(w, row, strict=True)) for row in rows]
        beyond: Operand = len(rows)
        lowest_on = smallest(when(equal(y, 1), summed, beyond) for y, summed in zip(t, sums, strict=True))
        highest_off = largest(when(equal(y, 1), -beyond, summed) for y, summed in zip(t, sums, strict=True))
        bias = builder.scaffold(f"b_{letter}", "b", -(lowest_on + highest_off) / 2)
        fails = builder.scaffold(f"inseparable_{letter}", "inseparable", 1 - verdict, Role.DECISION)
        weights = ", ".join(f"$w_{i} = [[{weight.value}]]$" for i, weight in enumerate(w, 1))
        xor = " This is the trouble with XOR and XNOR: the two classes lie on crossing diagonals." * (self.inputs == 2)
        builder.show(Text(f"So ${letter}$ is not linearly separable.{xor}", fails.value))
        builder.show(
            Text(
                f"No input does both, and ${letter}$ is linearly separable: "
                f"{weights} and a bias of $[[{bias.value}]]$ compute it.",
                verdict.value,
            )
        )
        if self.inputs == 2:
            points: list[Any] = [(*row, y.value) for row, y in zip(rows, t, strict=True)]
            builder.show(Plane(points, [(w[0].value, w[1].value, bias.value)]))
