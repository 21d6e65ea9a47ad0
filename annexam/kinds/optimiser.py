"""One step of gradient descent on any weights, with or without momentum and a penalty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, either, lift, product, total
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Values
from annexam.kinds import update_rules
from annexam.kinds.givens import Givens, one_of, values_of
from annexam.kinds.labels import Label, Tag
from annexam.kinds.penalties import Penalty, PenaltyName
from annexam.kinds.settings import L2Term, MomentumForm, Settings

MOMENTUM_LEFT_OUT = Mistake(
    "momentum-left-out", r"The momentum was left out. Each change also carries $\alpha$ times the change before it."
)
MOMENTUM_TIMES_RATE = Mistake(
    "momentum-times-rate",
    "The momentum term was multiplied by the learning rate. The last change already holds the rate.",
)
MOMENTUM_NOT_STORED = Mistake(
    "momentum-not-stored",
    "Only the gradient's part of the last change was carried on. Carry the whole change, with its own momentum.",
)


@dataclass(frozen=True)
class Slope:
    """The gradient of the loss for one weight: `size`, or minus that where `negated`. `wrong` replaces `size`.

    Where `size` is a step that adds up several terms, such as one for each pattern, those are its `terms`.
    """

    size: Expr
    negated: bool = False
    wrong: Mapping[Mistake, Operand] = field(default_factory=dict)
    is_bias: bool = False
    terms: Sequence[Expr] = ()


@dataclass(frozen=True)
class State:
    """The weights, the last change of each, and the part of that change that came from the gradient."""

    weights: Mapping[Label, Expr]
    changes: Mapping[Label, Expr] = field(default_factory=dict)
    descents: Mapping[Label, Expr] = field(default_factory=dict)


class DescentSettings(Settings, kw_only=True):
    """The settings of every kind that descends a gradient."""

    momentum: bool = False
    momentum_form: MomentumForm = "plain"
    penalty: PenaltyName = "none"
    l2_term: L2Term = "half"

    def draw_penalty(self, givens: Givens) -> Penalty | None:
        if self.penalty == "none":
            return None
        strength = givens.nested("lambda", ("lam", r"\lambda"), one_of(0.04, 0.05, 0.08, 0.1, 0.2))
        return Penalty(self.penalty, self.l2_term, strength)

    def draw_optimiser(self, builder: Builder, givens: Givens, rates: Any, penalty: Penalty | None) -> Optimiser:
        rate = givens.scalar("rate", r"\eta", rates)
        alpha = givens.scalar("alpha", r"\alpha", one_of(0.6, 0.7, 0.8, 0.9)) if self.momentum else None
        rate_is_one = values_of(builder, rate) == {1}
        return Optimiser(rate, rate_is_one, alpha, self.momentum_form == "scaled", penalty)


@dataclass(frozen=True)
class Optimiser:
    rate: Expr
    rate_is_one: bool
    alpha: Expr | None
    scaled: bool
    penalty: Penalty | None

    def statement(self) -> list[Values]:
        constants = [self.rate, *([] if self.alpha is None else [self.alpha])]
        found = [
            Values(
                "Learning rate" if self.alpha is None else "Learning rate and momentum",
                [each.value for each in constants],
            )
        ]
        return found + (self.penalty.statement() if self.penalty else [])

    def rule(self, size: str = r"\partial E/\partial w", *, negated: bool = False) -> str:
        """Prose for the sheet. The gradient is the math `size`, or minus that."""
        descent = (
            ("" if negated else "-")
            + (r"(1 - \alpha) " if self.alpha is not None and self.scaled else "")
            + rf"\eta {size}"
        )
        if self.alpha is None:
            return rf"$\Delta w = {descent}$"
        return rf"$\Delta w^{{(n)}} = {descent} + \alpha \Delta w^{{(n-1)}}$, starting from $\Delta w^{{(0)}} = 0$"

    def gradients(
        self, builder: Builder, state: State, slopes: Mapping[Label, Slope], tag: Tag, *, printed: bool = True
    ) -> dict[Label, Slope]:
        """Add a step for each weight's gradient, penalty included."""
        found = {}
        for label, slope in slopes.items():
            data, *wrong_data = (
                -size if slope.negated else size for size in (slope.size, *map(lift, slope.wrong.values()))
            )
            pull, wrong_pulls = (
                self.penalty.pulls(builder, state.weights[label], tag, is_bias=slope.is_bias)
                if self.penalty
                else ([], {})
            )
            formula = sum(pull, data)
            wrong = {mistake: sum(pull, other) for mistake, other in zip(slope.wrong, wrong_data, strict=True)}
            wrong.update({mistake: data + other for mistake, other in wrong_pulls.items()})
            step = builder.step(*(label.gradient() + tag).pair, formula, Group("gradient", printed=printed), wrong)
            parts = slope.size.args if slope.size.op == "sum" else [slope.size]
            terms = [*(-part if slope.negated else part for part in parts), *pull]
            found[label] = Slope(step, is_bias=slope.is_bias, terms=terms)
        return found

    def change(self, state: State, label: Label, slope: Slope) -> Expr:
        return self._with_momentum(self._descent(slope, slope.size), state, label)

    def update(
        self,
        builder: Builder,
        state: State,
        slopes: Mapping[Label, Slope],
        tags: tuple[Tag, Tag],
        *,
        printed: bool = True,
    ) -> State:
        """Add each weight's change, then each new weight. `tags` mark the one and the other."""
        changes = {
            label: builder.step(
                *(label.change() + tags[0]).pair,
                self._with_momentum(self._by_any_route(slope), state, label),
                Group("changes", asked=self.alpha is not None, printed=printed),
                self._wrong_changes(state, label, slope),
            )
            for label, slope in slopes.items()
        }
        weights = dict(state.weights)
        for label, slope in slopes.items():
            formula, wrong = update_rules.new_weight(
                weights[label], changes[label], None if self.rate_is_one else self.rate, is_bias=slope.is_bias
            )
            weights[label] = builder.step(
                *(label + tags[1]).pair,
                formula,
                Group("weights", Role.UPDATE, printed=printed),
                wrong,
                old=[weights[label]],
            )
        if self.alpha is None:
            return State(weights)
        # The first change has no momentum in it, so it cannot be stored without.
        descents = {label: self._descent(slope, slope.size) for label, slope in slopes.items() if state.changes}
        return State(weights, changes, descents)

    def _descent(self, slope: Slope, size: Expr, *, with_rate: bool = True) -> Expr:
        factors = [
            *([1 - self.alpha] if self.alpha is not None and self.scaled else []),
            *([self.rate] if with_rate else []),
        ]
        step = product([*factors, *(size.args if size.op == "product" else [size])])
        return step if slope.negated else -step

    def _by_any_route(self, slope: Slope) -> Expr:
        """Students also find each term's own change and add those up, which rounds more often."""
        whole = self._descent(slope, slope.size)
        if len(slope.terms) < 2:
            return whole
        # The rest is 0 in right work. With it, this route too follows a student's own wrong gradient.
        rest = slope.size - total(slope.terms)
        # A minus sign outside a term would keep the rate from joining its factors in any order.
        changes = (
            -self._descent(slope, term.args[0]) if term.op == "negate" else self._descent(slope, term)
            for term in (*slope.terms, rest)
        )
        return either(whole, total(changes))

    def _with_momentum(self, descent: Expr, state: State, label: Label) -> Expr:
        return descent + self.alpha * state.changes[label] if self.alpha is not None and state.changes else descent

    def _wrong_changes(self, state: State, label: Label, slope: Slope) -> dict[Mistake, Operand]:
        descents = {mistake: self._descent(slope, lift(size)) for mistake, size in slope.wrong.items()}
        if not self.rate_is_one:
            descents[update_rules.RATE_LEFT_OUT] = self._descent(slope, slope.size, with_rate=False)
        wrong: dict[Mistake, Operand] = {
            mistake: self._with_momentum(descent, state, label) for mistake, descent in descents.items()
        }
        if self.alpha is not None and state.changes:
            descent = self._descent(slope, slope.size)
            wrong[MOMENTUM_LEFT_OUT] = descent
            if not self.rate_is_one:
                wrong[MOMENTUM_TIMES_RATE] = descent + self.rate * self.alpha * state.changes[label]
            if state.descents:
                wrong[MOMENTUM_NOT_STORED] = descent + self.alpha * state.descents[label]
        return wrong
