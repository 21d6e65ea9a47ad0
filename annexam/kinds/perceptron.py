"""One threshold unit that learns a pattern at a time, by the perceptron rule or by Hebb's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from annexam.calculation.expr import Expr, Operand, equal, largest, product, smallest, total, unequal, when
from annexam.calculation.model import Calculation, Mistake
from annexam.calculation.outline import Table, Text, Values
from annexam.errors import AnnexamError
from annexam.kinds import net_input
from annexam.kinds.givens import Givens, one_of, span
from annexam.kinds.settings import Biases, Coding, PerceptronChange
from annexam.kinds.threshold import StepFunction, low_value
from annexam.kinds.threshold_units import (
    GateName,
    ThresholdUnits,
    Weights,
    cell,
    gate_outputs,
    indexed,
    leaves,
    names,
    scaffold,
    table_rows,
)
from annexam.kinds.update_rules import RATE_LEFT_OUT, input_rules, new_weight, values_of

OTHER_CHANGE = Mistake(
    "other-perceptron-rule",
    "This is the other form of the perceptron rule. One multiplies by $t - y$ and one by $t$, which differ by a "
    "factor of 2 when outputs are $-1$ and $1$. Use the form that the sheet states.",
)
CLEAN_EPOCH_LEFT_OUT = Mistake(
    "clean-epoch-left-out", "The last epoch was not counted. The count includes the epoch that makes no error."
)

_WEIGHT = span(-0.9, 0.9, 0.1, least=0.1)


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

    def draw_patterns(self, calculation: Calculation, givens: Givens, x: Any, targets: Coding) -> list[Pattern]:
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
        if any(values_of(calculation, target) - {low_value(targets), 1} for target in t_values):
            raise AnnexamError(
                f"given.T has a target that is neither {low_value(targets)} nor 1.", "Correct it, or change coding."
            )
        calculation.prefer(unequal(smallest(t_values), largest(t_values)), "both classes occur")
        differ = (largest(map(unequal, a, b)) for k, a in enumerate(rows) for b in rows[:k])
        calculation.prefer(smallest(differ), "no two patterns have the same inputs")
        return list(map(Pattern, rows, t_values))

    def state_start(self, calculation: Calculation, rule: str, patterns: list[Pattern], unit: Weights) -> None:
        calculation.statement += [
            Text(f"A threshold unit learns these patterns by {rule}. It takes them in order, and updates after each."),
            Table(
                ["Pattern", *(f"${symbol}$" for _, symbol in leaves("x", self.inputs)), "$t$"],
                [[str(k), *map(cell, (*x, t))] for k, (x, t) in enumerate(patterns, 1)],
            ),
            Values(f"Starting {self.weights_in_words}", names(unit.all)),
        ]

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
        calculation: Calculation,
        unit: Weights,
        x: list[Expr],
        rate: Expr | None,
        signal: Expr,
        number: int,
        *,
        in_full: bool,
    ) -> Weights:
        """Add the weights after presentation `number`. Steps that are not `in_full` are neither asked nor printed."""
        if rate is not None and values_of(calculation, rate) == {1}:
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
                wrong |= input_rules(formula, old + scaled, x[i], values_of(calculation, x[i]))
            new.append(
                calculation.step(
                    f"{stem}_{number}",
                    f"{symbol}^{{({number})}}",
                    formula,
                    group="weights",
                    asked=in_full,
                    printed=in_full,
                    wrong=wrong if in_full else {},
                )
            )
        return Weights(new[: len(x)], new[-1] if self.offset_learns else unit.offset)

    def show_line(self, calculation: Calculation, patterns: list[Pattern], unit: Weights) -> None:
        if self.inputs == 2:
            calculation.show(Text("This is the decision line at the end. The filled points have a target of 1."))
            calculation.show(self.plane(calculation, [(*x, t) for x, t in patterns], [unit]))


class Perceptron(Learner, kw_only=True):
    perceptron_change: PerceptronChange = "error"
    # With `converge`, the most that a variant may need.
    epochs: Annotated[int, msgspec.Meta(ge=1, le=12)] = 1
    # Train until an epoch makes no error, and ask for the outcome in place of every step.
    converge: bool = False
    allow_ties: bool = False

    def build(self, calculation: Calculation, givens: Givens) -> None:
        if self.converge and self.epochs < 2:
            raise AnnexamError("converge needs the most epochs that a variant may take.", "Set epochs = 6, say.")
        calculation.allow_ties = self.allow_ties
        # A target of 0 would never change a weight under rate x target x input.
        targets: Coding = "bipolar" if self.perceptron_change == "target" else self.coding
        patterns = self.draw_patterns(calculation, givens, span(-3, 3, 1, least=1), targets)
        unit = self.draw_unit(givens, self.inputs, _WEIGHT, _WEIGHT)
        rate = givens.scalar("rate", r"\eta", one_of(0.1, 0.2, 0.3, 0.4))
        self.state_start(calculation, "the perceptron rule", patterns, unit)
        calculation.statement.append(Values("Learning rate", [rate.value]))
        step = self._draw_step(calculation, givens, targets)
        self._state_task(calculation, step)

        errors: list[Expr] = []
        ends = []
        if self.converge:
            calculation.phase("Training", "Each row ends with the values after its pattern. Only errors change them.")
        for epoch in range(self.epochs):
            rows, misses = [], []
            for k, pattern in enumerate(patterns, 1):
                number = epoch * len(patterns) + k
                if not self.converge:
                    calculation.phase(f"Step {number}: pattern {k}")
                net, y, signal = self._respond(calculation, step, unit, pattern, number)
                unit = self.update(calculation, unit, pattern.x, rate, signal, number, in_full=not self.converge)
                misses.append(unequal(y, pattern.t))
                rows.append([str(number), *map(cell, (*pattern.x, pattern.t, net, y, *self.learned(unit)))])
            self._show_epoch(calculation, epoch + 1, rows, errors)
            errors.append(scaffold(calculation, f"errors_{epoch + 1}", f"errors_{{{epoch + 1}}}", total(misses)))
            ends.append(unit)
        if self.converge:
            self._outcome(calculation, errors, ends)
        else:
            calculation.prefer(errors[0] > (len(patterns) - 0.5) / 2, "at least half the patterns cause an update")
        self.show_line(calculation, patterns, unit)

    def _draw_step(self, calculation: Calculation, givens: Givens, targets: Coding) -> StepFunction:
        if self.step_at_zero != "dead-zone" or targets == "binary":
            return StepFunction(targets, self.step_at_zero)
        symbol = r"\theta" if self.offset in ("bias", "none") else "d"
        zone = givens.scalar("zone", symbol, one_of(0.15, 0.25))
        if min(values_of(calculation, zone)) < 0:
            raise AnnexamError("given.zone is negative.", "It is the distance from 0 to each edge of the dead zone.")
        calculation.statement.append(Values("Edge of the dead zone", [zone.value]))
        return StepFunction(targets, "dead-zone", zone, symbol)

    def _state_task(self, calculation: Calculation, step: StepFunction) -> None:
        learned = self.weights_in_words if self.offset_learns else "weights"
        if self.converge:
            task = (
                f"Train it until a whole epoch makes no error. Give the {learned} after the first epoch and at the "
                "end, the number of errors made in all, and the number of epochs, counting the last."
            )
        else:
            task = (
                f"Train it for {'one epoch' if self.epochs == 1 else f'{self.epochs} epochs'}. At each step find the "
                f"net input, the output and the new {learned}. $w_i^{{(n)}}$ is $w_i$ after step $n$."
            )
        calculation.statement.append(Text(task))
        self.state_conventions(calculation, step)
        y = self.output_symbol
        if self.perceptron_change == "error":
            calculation.conventions.append(self.stated_update(rf"\eta (t - {y})"))
        else:
            update = self.stated_update(r"\eta t")
            calculation.conventions.append(rf"Nothing changes if ${y} = t$. Otherwise {update}")

    def _respond(
        self, calculation: Calculation, step: StepFunction, unit: Weights, pattern: Pattern, number: int
    ) -> tuple[Expr, Expr, Expr]:
        """The net input, the output, and the signal that the update multiplies."""
        in_full = not self.converge
        formula, wrong = self.net(unit, pattern.x)
        symbol = indexed(self.net_symbol, number)
        net = calculation.step(
            f"net_{number}",
            symbol,
            formula,
            group="nets",
            asked=in_full,
            printed=in_full,
            wrong=wrong if in_full else {},
        )
        y = self.decide(calculation, step, net, number, asked=in_full)
        by_error, by_target = pattern.t - y, when(equal(y, pattern.t), 0, pattern.t)
        right, other = (by_error, by_target) if self.perceptron_change == "error" else (by_target, by_error)
        rules: Mapping[Mistake, Operand] = {OTHER_CHANGE: other} if step.low and in_full else {}
        signal = calculation.step(
            f"e_{number}", f"e_{{{number}}}", right, group="errors", asked=False, printed=False, wrong=rules, whole=True
        )
        if in_full:
            calculation.show(
                Text(
                    f"The output is ${calculation.symbols[y.value]} = [[{y.value}]]$ and the target is "
                    f"$[[{pattern.t.value}]]$, so the changes have the factor $e_{{{number}}} = [[{signal.value}]]$."
                )
            )
        return net, y, signal

    def _show_epoch(self, calculation: Calculation, epoch: int, rows: list[list[str]], earlier: list[Expr]) -> None:
        symbols = [s for _, s in leaves("x", self.inputs)] + ["t", self.net_symbol, self.output_symbol]
        header = ["Step", *(f"${symbol}$" for symbol in [*symbols, *(s for _, s in self.weight_leaves())])]
        if not self.converge:
            calculation.phase(f"Epoch {epoch} as a table", "Each row ends with the values after its pattern.")
            calculation.show(Table(header, rows))
            return
        # One table holds every epoch. An epoch is shown if the one before it made an error.
        blocks = calculation.phases[-1].blocks
        before = blocks.pop() if earlier else None
        table = before if isinstance(before, Table) else Table(["Epoch", *header[1:]], [])
        shown = [earlier[-1].value if earlier else None] * len(rows)
        labelled = [["" if k else str(epoch), *row[1:]] for k, row in enumerate(rows)]
        calculation.show(Table(table.header, [*table.rows, *labelled], [*table.only_if, *shown]))

    def _outcome(self, calculation: Calculation, errors: list[Expr], ends: list[Weights]) -> None:
        for title, word, unit in (("After the first epoch", "first", ends[0]), ("At the end", "final", ends[-1])):
            calculation.phase(title)
            steps = [
                calculation.step(f"{stem}_{word}", f"{symbol}^{{{word}}}", value, group=word, printed=False)
                for (stem, symbol), value in zip(self.weight_leaves(), self.learned(unit), strict=True)
            ]
            calculation.show(Values("From the table", names(steps)))
        with_errors = total(unequal(count, 0) for count in errors[:-1])
        calculation.step("errors", "errors", total(errors), group="counts", whole=True, printed=False)
        wrong = {CLEAN_EPOCH_LEFT_OUT: with_errors}
        calculation.step("epochs", "epochs", with_errors + 1, group="counts", whole=True, printed=False, wrong=wrong)
        calculation.show(Text("Epoch [[epochs]] is the first with no error. Those before it make [[errors]] in all."))
        calculation.require(equal(errors[-1], 0), f"training ends within epochs = {self.epochs}")
        calculation.prefer(unequal(errors[1], 0), "training takes at least three epochs")


class Hebb(Learner, kw_only=True):
    coding: Coding = "bipolar"

    def build(self, calculation: Calculation, givens: Givens) -> None:
        patterns = self.draw_patterns(calculation, givens, one_of(low_value(self.coding), 1), "bipolar")
        unit = self.draw_unit(givens, self.inputs, 0, 0)
        self.state_start(calculation, "Hebb's rule", patterns, unit)
        calculation.statement.append(
            Text(
                "Make one pass, and give the new values after each pattern: $w_i^{(n)}$ is $w_i$ after pattern $n$. "
                "Then test the trained unit by finding its net input for each pattern."
            )
        )
        calculation.conventions += [f"For every pattern, {self.stated_update('t')}", net_input.stated(self.offset)]
        for k, (x, t) in enumerate(patterns, 1):
            first = "Hebb's rule never looks at the output. Each weight gains its input times the target."
            calculation.phase(f"Pattern {k}", first if k == 1 else "")
            unit = self.update(calculation, unit, x, None, t, k, in_full=True)
        calculation.phase("Test", "The unit has learned a pattern if the net input has the sign of the target.")
        for k, (x, _) in enumerate(patterns, 1):
            formula, wrong = self.net(unit, x)
            symbol = indexed(self.net_symbol, k)
            calculation.step(f"net_{k}", symbol, formula, group="nets", label=f"pattern {k}", wrong=wrong)
        self.show_line(calculation, patterns, unit)
