"""The perceptron rule, step by step or until an epoch makes no error."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, equal, total, unequal, when
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Table, Text, Values
from annexam.errors import AnnexamError
from annexam.kinds.givens import Givens, one_of, span, values_of
from annexam.kinds.labels import cell, indexed, leaves, names
from annexam.kinds.learner import Learner, Pattern
from annexam.kinds.settings import Coding, PerceptronChange
from annexam.kinds.threshold import StepFunction
from annexam.kinds.threshold_units import Weights

OTHER_CHANGE = Mistake(
    "other-perceptron-rule",
    "This is the other form of the perceptron rule. One multiplies by $t - y$ and one by $t$, which differ by a "
    "factor of 2 when outputs are $-1$ and $1$. Use the form that the sheet states.",
)
CLEAN_EPOCH_LEFT_OUT = Mistake(
    "clean-epoch-left-out", "The last epoch was not counted. The count includes the epoch that makes no error."
)

_WEIGHT = span(-0.9, 0.9, 0.1, least=0.1)
_TABLE_NOTE = "Each row ends with the values after its pattern. Only an error changes them."


class Epoch(NamedTuple):
    unit: Weights
    errors: Expr
    rows: list[list[str]]


Train = Callable[[Weights, int], Epoch]


class Perceptron(Learner, kw_only=True):
    perceptron_change: PerceptronChange = "error"
    # With `converge`, the most that a variant may need.
    epochs: Annotated[int, msgspec.Meta(ge=1, le=12)] = 1
    # Train until an epoch makes no error, and ask for the outcome in place of every step.
    converge: bool = False
    allow_ties: bool = False

    def build(self, builder: Builder, givens: Givens) -> None:
        if self.converge and self.epochs < 2:
            raise AnnexamError("converge needs the most epochs that a variant may take.", "Set epochs = 6, say.")
        builder.calculation.allow_ties = self.allow_ties
        # A target of 0 would never change a weight under rate x target x input.
        targets: Coding = "bipolar" if self.perceptron_change == "target" else self.coding
        patterns = self.draw_patterns(builder, givens, span(-3, 3, 1, least=1), targets)
        unit = self.draw_unit(givens, self.inputs, _WEIGHT, _WEIGHT)
        rate = givens.scalar("rate", r"\eta", one_of(0.1, 0.2, 0.3, 0.4))
        self.state_start(builder, "the perceptron rule", patterns, unit)
        builder.state(Values("Learning rate", [rate.value]))
        step = self._draw_step(builder, givens, targets)
        self._state_task(builder, step)

        def train(unit: Weights, number: int) -> Epoch:
            rows, misses = [], []
            for k, pattern in enumerate(patterns, 1):
                n = (number - 1) * len(patterns) + k
                if not self.converge:
                    builder.phase(f"Step {n}")
                net, y, signal = self._respond(builder, step, unit, pattern, n)
                unit = self.update(builder, unit, pattern.x, rate, signal, n, in_full=not self.converge)
                misses.append(unequal(y, pattern.t))
                label = "" if k > 1 else str(number)
                rows.append([label, *map(cell, (*pattern.x, pattern.t, net, y, *self.learned(unit)))])
            return Epoch(
                unit, builder.scaffold(f"errors_{number}", f"errors_{{{number}}}", total(misses), Role.COUNT), rows
            )

        end = (self._converge if self.converge else self._run)(builder, train, unit)
        self.show_line(builder, patterns, end)
        self.add_figure(builder, unit)

    def _run(self, builder: Builder, train: Train, unit: Weights) -> Weights:
        epochs = [train(unit, 1)]
        for number in range(2, self.epochs + 1):
            epochs.append(train(epochs[-1].unit, number))
        builder.phase("As a table", _TABLE_NOTE)
        builder.show(self._table([row for epoch in epochs for row in epoch.rows]))
        builder.prefer(2 * epochs[0].errors >= len(epochs[0].rows), "at least half the patterns cause an update")
        return epochs[-1].unit

    def _converge(self, builder: Builder, train: Train, unit: Weights) -> Weights:
        builder.phase("After the first epoch", _TABLE_NOTE)
        epochs = [train(unit, 1)]
        builder.show(self._table(epochs[0].rows))
        # Later epochs start from the values that the student gives, so that they follow through.
        unit = after_first = self._report(builder, unit, epochs[0].unit, "first")
        count = builder.step(
            "errors_first", "errors^{first}", epochs[0].errors, Group("first", Role.COUNT, printed=False)
        )
        builder.show(Values("In this epoch", [count.value]))
        builder.phase("At the end", "Training goes on until an epoch changes nothing.")
        early = len(builder.calculation.steps)
        # After a slip, a student's own run may be longer than any variant's.
        for number in range(2, 2 * self.epochs + 1):
            epochs.append(train(unit, number))
            unit = epochs[-1].unit
        # A mistake is named from the first epoch. Tracing each through every epoch would make screening slow.
        for later in list(builder.calculation.steps.values())[early:]:
            builder.calculation.steps[later.name] = msgspec.structs.replace(later, wrong={})
        shown = [(row, before.errors.value) for before, epoch in pairwise(epochs[: self.epochs]) for row in epoch.rows]
        builder.show(self._table(*zip(*shown, strict=True)))
        unit = self._report(builder, after_first, unit, "final")

        errors = [count, *(epoch.errors for epoch in epochs[1:])]
        with_errors = total(unequal(made, 0) for made in errors)
        builder.step("errors_final", "errors^{final}", total(errors), Group("counts", Role.COUNT, printed=False))
        wrong = {CLEAN_EPOCH_LEFT_OUT: with_errors}
        builder.step("epochs", "epochs", with_errors + 1, Group("counts", Role.COUNT, printed=False), wrong)
        builder.show(
            Text("Epoch [[epochs]] is the first with no error. The errors before it add up to [[errors_final]].")
        )
        builder.require(equal(errors[self.epochs - 1], 0), f"training ends within epochs = {self.epochs}")
        builder.prefer(unequal(errors[1], 0), "training takes at least three epochs")
        return unit

    def _report(self, builder: Builder, start: Weights, unit: Weights, word: str) -> Weights:
        steps = [
            builder.step(
                f"{stem}_{word}", f"{symbol}^{{{word}}}", value, Group(word, Role.UPDATE, printed=False), old=[old]
            )
            for (stem, symbol), old, value in zip(
                self.weight_leaves(), self.learned(start), self.learned(unit), strict=True
            )
        ]
        builder.show(Values("From the last row", names(steps)))
        return self.replaced(unit, steps)

    def _table(self, rows: Sequence[list[str]], only_if: Sequence[str] = ()) -> Table:
        inputs, learned = ([symbol for _, symbol in part] for part in (leaves("x", self.inputs), self.weight_leaves()))
        symbols = [*inputs, "t", self.net_symbol, self.output_symbol, *learned]
        return Table(["Epoch", *(f"${symbol}$" for symbol in symbols)], rows, only_if)

    def _draw_step(self, builder: Builder, givens: Givens, targets: Coding) -> StepFunction:
        if self.step_at_zero != "dead-zone" or targets == "binary":
            return StepFunction(targets, self.step_at_zero)
        symbol = r"\theta" if self.offset in ("bias", "none") else "d"
        zone = givens.scalar("zone", symbol, one_of(0.15, 0.25))
        if min(values_of(builder, zone)) < 0:
            raise AnnexamError("given.zone is negative.", "It is the distance from 0 to each edge of the dead zone.")
        builder.state(Values("Edge of the dead zone", [zone.value]))
        return StepFunction(targets, "dead-zone", zone, symbol)

    def _state_task(self, builder: Builder, step: StepFunction) -> None:
        learned = self.weights_in_words if self.offset_learns else "weights"
        if self.converge:
            task = (
                f"Train it until a whole epoch makes no error. Give the {learned} after the first epoch, and the "
                f"number of errors in it. Then give the final {learned}, the number of errors in all the epochs "
                "together, and the number of epochs, counting the last."
            )
        else:
            task = (
                f"Train it for {'one epoch' if self.epochs == 1 else f'{self.epochs} epochs'}. At each step find the "
                f"net input, the output and the new {learned}. $w_i^{{(n)}}$ is $w_i$ after step $n$."
            )
        builder.state(Text(task))
        self.state_conventions(builder, step)
        y = self.output_symbol
        if self.perceptron_change == "error":
            builder.convention(self.stated_update(rf"\eta (t - {y})"))
        else:
            update = self.stated_update(r"\eta t")
            builder.convention(rf"Nothing changes if ${y} = t$. Otherwise {update}")

    def _respond(
        self, builder: Builder, step: StepFunction, unit: Weights, pattern: Pattern, number: int
    ) -> tuple[Expr, Expr, Expr]:
        """The net input, the output, and the signal that the update multiplies."""
        in_full = not self.converge
        formula, wrong = self.net(unit, pattern.x)
        symbol = indexed(self.net_symbol, number)
        net = builder.step(f"net_{number}", symbol, formula, Group("nets", asked=in_full, printed=in_full), wrong)
        y = self.decide(builder, step, net, number, asked=in_full)
        by_error, by_target = pattern.t - y, when(equal(y, pattern.t), 0, pattern.t)
        right, other = (by_error, by_target) if self.perceptron_change == "error" else (by_target, by_error)
        rules: Mapping[Mistake, Operand] = {OTHER_CHANGE: other} if step.low else {}
        signal = builder.step(
            f"e_{number}",
            f"e_{{{number}}}",
            right,
            Group("errors", Role.DECISION, asked=False, printed=False, whole=True),
            rules,
        )
        if in_full:
            meaning = f"t - {self.output_symbol} = " if right is by_error else ""
            builder.show(
                Text(
                    f"The output is ${builder.calculation.symbols[y.value]} = [[{y.value}]]$ and the target is "
                    f"$[[{pattern.t.value}]]$, so the update uses $e_{{{number}}} = {meaning}[[{signal.value}]]$."
                )
            )
        return net, y, signal
