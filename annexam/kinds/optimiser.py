"""One step of gradient descent on any weights, with or without momentum and a penalty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, product
from annexam.calculation.model import Mistake, Role
from annexam.calculation.outline import Values
from annexam.calculation.tensors.core import TensorExpr
from annexam.calculation.tensors.elementwise import Either, as_tensor, op_of
from annexam.kinds import update_rules
from annexam.kinds.arrays import Array, ArrayBuilder, Definition, Rules, entrywise, summed, unprinted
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

Weights = Mapping[Array, TensorExpr]


@dataclass(frozen=True)
class Gradient:
    """The gradient of the loss for an array of weights: `size`, or minus that where `negated`. `wrong` replaces `size`.

    Where `size` is a step that adds up several terms, such as one for each pattern, those are its `terms`.
    """

    size: TensorExpr
    negated: bool = False
    wrong: Mapping[Mistake, TensorExpr] = field(default_factory=dict)
    is_bias: bool = False
    terms: Sequence[TensorExpr] = ()

    def signed(self, size: TensorExpr) -> TensorExpr:
        return -size if self.negated else size


@dataclass(frozen=True)
class State:
    """Under the labels of the first weights: the weights, their last changes, and the gradient's part of those."""

    weights: Weights
    changes: Weights = field(default_factory=dict)
    descents: Weights = field(default_factory=dict)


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
        return Optimiser(rate, rate_is_one, alpha, self.momentum and self.momentum_form == "scaled", penalty)


@dataclass(frozen=True)
class Optimiser:
    """Where it is `scaled`, the gradient's part of a change is multiplied by 1 - alpha."""

    rate: Expr
    rate_is_one: bool
    alpha: Expr | None
    scaled: bool
    penalty: Penalty | None

    def statement(self) -> list[Values]:
        constants = Values("Learning rate", [self.rate.value])
        if self.alpha is not None:
            constants = Values("Learning rate and momentum", [self.rate.value, self.alpha.value])
        return [constants, *(self.penalty.statement() if self.penalty else [])]

    def rule(self, size: str = r"\partial E/\partial w", *, negated: bool = False) -> str:
        """Prose for the sheet. The gradient is the math `size`, or minus that."""
        descent = ("" if negated else "-") + (r"(1 - \alpha) " if self.scaled else "") + rf"\eta {size}"
        if self.alpha is None:
            return rf"$\Delta w = {descent}$"
        return rf"$\Delta w^{{(n)}} = {descent} + \alpha \Delta w^{{(n-1)}}$, starting from $\Delta w^{{(0)}} = 0$"

    def add_gradients(
        self, arrays: ArrayBuilder, state: State, gradients: Mapping[Array, Gradient], tag: Tag
    ) -> dict[Array, Gradient]:
        """Make a step of each weight's gradient, penalty included."""
        found, definitions = {}, []
        for array, gradient in gradients.items():
            pull, wrong_pulls = (
                self.penalty.pulls(arrays, state.weights[array], tag, is_bias=gradient.is_bias)
                if self.penalty
                else ([], {})
            )
            data, step = gradient.signed(gradient.size), array.relabelled(Label.gradient) + tag
            wrong = {mistake: sum(pull, gradient.signed(size)) for mistake, size in gradient.wrong.items()}
            wrong |= {mistake: data + other for mistake, other in wrong_pulls.items()}
            definitions.append(Definition(step, Group("gradient"), sum(pull, data), wrong))
            parts = gradient.size.args if op_of(gradient.size) == "sum" else [gradient.size]
            found[array] = Gradient(step(), is_bias=gradient.is_bias, terms=[*map(gradient.signed, parts), *pull])
        arrays.add(*definitions)
        return found

    def moved(self, state: State, gradients: Mapping[Array, Gradient]) -> Weights:
        """The weights after an update, with no step on the way."""
        changes = {
            array: self._with_momentum(self._descent(gradient, gradient.size), state, array)
            for array, gradient in gradients.items()
        }
        return {**state.weights, **{array: unprinted(state.weights[array] + changes[array]) for array in changes}}

    def update(
        self, arrays: ArrayBuilder, state: State, gradients: Mapping[Array, Gradient], tags: tuple[Tag, Tag]
    ) -> State:
        """Add each weight's change, then each new weight. `tags` mark the one and the other."""
        group, rate = Group("changes", asked=self.alpha is not None), None if self.rate_is_one else self.rate
        changes, weights = {}, {}
        for array, gradient in gradients.items():
            old, step = state.weights[array], array.relabelled(Label.change) + tags[0]
            changes[array] = Definition(step, group, *self._change(state, array, gradient))
            rules = entrywise(partial(update_rules.new_weight, rate=rate, is_bias=gradient.is_bias), old, step())
            weights[array] = Definition(array + tags[1], Group("weights", Role.UPDATE), *rules, old)
        arrays.add(*changes.values())
        arrays.add(*weights.values())
        new = {**state.weights, **{array: weight.array() for array, weight in weights.items()}}
        if self.alpha is None:
            return State(new)
        # The first change has no momentum in it, so it cannot be stored without.
        descents = {array: self._descent(each, each.size) for array, each in gradients.items() if state.changes}
        return State(new, {array: change.array() for array, change in changes.items()}, descents)

    def _change(self, state: State, array: Array, gradient: Gradient) -> Rules:
        descent = self._descent(gradient, gradient.size)
        others = {mistake: self._descent(gradient, size) for mistake, size in gradient.wrong.items()}
        if not self.rate_is_one:
            others[update_rules.RATE_LEFT_OUT] = self._descent(gradient, gradient.size, with_rate=False)
        wrong = {mistake: self._with_momentum(other, state, array) for mistake, other in others.items()}
        if self.alpha is not None and state.changes:
            wrong[MOMENTUM_LEFT_OUT] = descent
            if not self.rate_is_one:
                wrong[MOMENTUM_TIMES_RATE] = descent + as_tensor(self.rate * self.alpha) * state.changes[array]
            if state.descents:
                wrong[MOMENTUM_NOT_STORED] = descent + as_tensor(self.alpha) * state.descents[array]
        routes = [descent, *([self._term_by_term(gradient)] if len(gradient.terms) > 1 else [])]
        return Either()(*(self._with_momentum(route, state, array) for route in routes)), wrong

    def _descent(self, gradient: Gradient, size: TensorExpr, *, with_rate: bool = True) -> TensorExpr:
        factors = [
            *([1 - self.alpha] if self.alpha is not None and self.scaled else []),
            *([self.rate] if with_rate else []),
        ]
        step = as_tensor(product(factors)) * size if factors else size
        return step if gradient.negated else -step

    def _term_by_term(self, gradient: Gradient) -> TensorExpr:
        """Students also find each term's own change and add those up, which rounds more often."""
        # The rest is 0 in right work. With it, this route too follows a student's own wrong gradient.
        rest = gradient.size - summed(map(unprinted, gradient.terms))
        # A minus sign outside a term would keep the rate from joining its factors in any order.
        changes = (
            -self._descent(gradient, term.args[0]) if op_of(term) == "negate" else self._descent(gradient, term)
            for term in (*gradient.terms, rest)
        )
        return summed(map(unprinted, changes))

    def _with_momentum(self, descent: TensorExpr, state: State, array: Array) -> TensorExpr:
        if self.alpha is None or not state.changes:
            return descent
        return descent + as_tensor(self.alpha) * state.changes[array]
