"""L1 and L2 regularisation: the term that each adds to the loss and to the gradient."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from annexam.calculation import expr
from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, Operand, either, total
from annexam.calculation.model import POSITIVE, Mistake, Role
from annexam.calculation.outline import Values
from annexam.kinds.labels import LOSS, Label, Tag
from annexam.kinds.settings import L2Term

PenaltyName = Literal["none", "l1", "l2"]

PENALTY_FACTOR = Mistake(
    "penalty-factor",
    r"The penalty is out by a factor of 2. Check whether the sheet's penalty has $\frac{1}{2}$ in it, "
    "and remember that differentiating a square brings down a 2.",
)
PENALTY_SIGN = Mistake(
    "penalty-sign", "The penalty's term has the wrong sign. It should pull each weight towards 0, not push it away."
)
OTHER_PENALTY = Mistake(
    "other-penalty",
    "L1 and L2 were confused. L1 sums absolute values, and its gradient uses only each weight's sign. "
    "L2 sums squares, and its gradient is in proportion to the weight.",
)
BIASES_PENALISED = Mistake(
    "biases-penalised", "The penalty was applied to a bias. Biases learn from the data, but only weights are penalised."
)

DATA_LOSS = Label("data_loss", "E", "data")
_PENALTY = Label("penalty", "R")


@dataclass(frozen=True)
class Penalty:
    norm: PenaltyName
    l2_term: L2Term
    strength: Expr

    def statement(self) -> list[Values]:
        return [Values("Penalty strength", [self.strength.value])]

    def stated(self) -> str:
        if self.norm == "l1":
            term, note = r"\lambda \sum |w|", " The derivative of $|w|$ is the sign of $w$, and 0 at 0."
        else:
            term, note = (r"\frac{\lambda}{2}" if self.l2_term == "half" else r"\lambda") + r" \sum w^2", ""
        return f"$E = E_{{data}} + R$. The penalty $R = {term}$ covers every weight, and no bias or threshold.{note}"

    def add_to_loss(
        self, builder: Builder, data_loss: Expr, weights: Sequence[Expr], biases: Sequence[Expr], tag: Tag
    ) -> Expr:
        wrong: dict[Mistake, Operand] = {
            mistake: other._term(weights) for mistake, other in self._confused_with().items()
        }
        wrong[BIASES_PENALISED] = self._term([*weights, *biases])
        term = builder.step(*(_PENALTY + tag).pair, self._term(weights), Group("loss", possible=POSITIVE), wrong)
        return builder.step(*(LOSS + tag).pair, data_loss + term, Group("loss", possible=POSITIVE))

    def pulls(
        self, builder: Builder, weight: Expr, tag: Tag, *, is_bias: bool
    ) -> tuple[list[Expr], dict[Mistake, Expr]]:
        """The term, if any, that the penalty adds to one weight's gradient, and the wrong terms."""
        sign = expr.sign(weight)
        if is_bias:
            return [], {BIASES_PENALISED: self._pull(weight, sign)}
        if self.norm == "l1":
            name, symbol = f"sign_{weight.value}{tag.ending}", f"sgn({builder.calculation.symbols[weight.value]})"
            sign = builder.scaffold(name, symbol, sign, Role.DECISION, whole=True)
        wrong = {mistake: other._pull(weight, sign) for mistake, other in self._confused_with().items()}
        return [self._pull(weight, sign)], {**wrong, PENALTY_SIGN: -self._pull(weight, sign)}

    def _confused_with(self) -> dict[Mistake, Penalty]:
        if self.norm == "l1":
            return {OTHER_PENALTY: Penalty("l2", self.l2_term, self.strength)}
        return {
            OTHER_PENALTY: Penalty("l1", self.l2_term, self.strength),
            PENALTY_FACTOR: Penalty("l2", "full" if self.l2_term == "half" else "half", self.strength),
        }

    def _term(self, weights: Sequence[Expr]) -> Expr:
        sizes = [abs(w) if self.norm == "l1" else w**2 for w in weights]
        factor = self.strength / 2 if self.norm == "l2" and self.l2_term == "half" else self.strength
        return either(factor * total(sizes), total(factor * size for size in sizes))

    def _pull(self, weight: Expr, sign: Expr) -> Expr:
        if self.norm == "l1":
            return self.strength * sign
        return self.strength * weight if self.l2_term == "half" else 2 * self.strength * weight
