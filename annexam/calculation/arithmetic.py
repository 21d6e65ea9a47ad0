"""The walk that every evaluation shares. Subclasses say what a value is, and ask each operation for one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Generic, TypeVar

from annexam.calculation.expr import Expr
from annexam.calculation.model import Calculation

Value = TypeVar("Value")


class Arithmetic(Generic[Value]):
    def number(self, value: Fraction) -> Value:
        raise NotImplementedError

    def run(self, node: Expr, inputs: list[Value]) -> Value:
        raise NotImplementedError

    def apply(self, node: Expr, read: Callable[[Expr], Value]) -> Value:
        """The value of one operation. `read` gives the value of any part of it."""
        raise NotImplementedError

    def either(self, node: Expr, read: Callable[[Expr], Value]) -> Value:
        return read(node.args[0])

    def evaluate(self, formula: Expr, values: Mapping[str, Value]) -> Value:
        return _Reading(self, values).read(formula)

    def solve(self, calculation: Calculation, givens: Mapping[str, Value]) -> dict[str, Value]:
        """The givens and every step. A step that is among the givens, as a student's free choice is, is kept."""
        values = dict(givens)
        for step in calculation.steps.values():
            if step.name not in values:
                values[step.name] = self.evaluate(step.formula, values)
        return values


class _Reading(Generic[Value]):
    """One evaluation of a formula. A closure would refer to itself, and keep large arrays from being freed."""

    def __init__(self, arithmetic: Arithmetic[Value], values: Mapping[str, Value]) -> None:
        self._arithmetic, self._values = arithmetic, values
        self._done: dict[Expr, Value] = {}

    def read(self, node: Expr) -> Value:
        op, done = node.op, self._done
        if op == "name":
            return self._values[node.value]
        if node not in done:
            if op == "number":
                done[node] = self._arithmetic.number(node.value)
            elif op == "either":
                done[node] = self._arithmetic.either(node, self.read)
            elif op == "run":
                done[node] = self._arithmetic.run(node, list(map(self.read, node.args)))
            else:
                done[node] = self._arithmetic.apply(node, self.read)
        return done[node]
