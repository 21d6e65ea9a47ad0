"""Evaluation for one student in fractions, for threshold decisions and roundings that floats cannot settle."""

from __future__ import annotations

import decimal
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from annexam.calculation.arithmetic import COMPARE, PLAIN_OPERATIONS, Arithmetic
from annexam.calculation.expr import Expr, as_fraction
from annexam.calculation.floats import Columns, Floats, row_count, tidied
from annexam.calculation.model import Calculation

_DIGITS = decimal.Context(prec=40, Emax=400, Emin=-400)
# Repeated squaring would otherwise double a fraction's length at every step.
_MOST_BITS = 2000


def _to_decimal(x: Fraction) -> decimal.Decimal:
    return _DIGITS.divide(decimal.Decimal(x.numerator), decimal.Decimal(x.denominator))


def _exp(x: Fraction) -> Fraction:
    return Fraction(_DIGITS.exp(_to_decimal(x)))


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator == 1 and abs(exponent) <= 16:
        return base ** int(exponent)
    return Fraction(_DIGITS.power(_to_decimal(base), _to_decimal(exponent)))


class Exact(Arithmetic[Fraction]):
    """Rational steps are exact. Irrational ones, which can never tie, are carried to 40 digits."""

    operations: ClassVar[Mapping[str, Callable[..., Any]]] = {
        **PLAIN_OPERATIONS,
        **COMPARE,
        "power": _power,
        "exp": _exp,
        "log": lambda x: Fraction(_DIGITS.ln(_to_decimal(x))),
        "sqrt": lambda x: Fraction(_DIGITS.sqrt(_to_decimal(x))),
        "tanh": lambda x: 1 - 2 / (1 + _exp(2 * x)),
        "sigmoid": lambda x: 1 / (1 + _exp(-x)),
        "min": min,
        "max": max,
    }

    def __init__(self) -> None:
        self._floats = Floats(1)

    def number(self, value: Fraction) -> Fraction:
        return value

    def run(self, node: Expr, inputs: list[Fraction]) -> Fraction:
        return Fraction(self._floats.run(node, [np.array([float(value)]) for value in inputs])[0])

    def apply(self, node: Expr, read: Callable[[Expr], Fraction]) -> Fraction:
        if node.op == "if":
            condition, then, otherwise = node.args
            return read(then if read(condition) else otherwise)
        value = Fraction(super().apply(node, read))
        if max(value.denominator.bit_length(), value.numerator.bit_length()) > _MOST_BITS:
            return Fraction(_to_decimal(value))
        return value


def solve_class(calculation: Calculation, givens: Columns, decimals: int) -> Columns:
    """Every student's givens and steps. Floats do the work; fractions redo anyone who is on an edge."""
    floats = Floats(row_count(givens))
    values = floats.solve(calculation, givens)
    table = np.array([values[name] for name in calculation.steps])
    with np.errstate(all="ignore"):
        on_edge = floats.close_calls | (np.abs(table * 10.0**decimals % 1 - 0.5) < 1e-6).any(axis=0)
    table = tidied(table)
    for row in np.flatnonzero(on_edge & np.isfinite(table).all(axis=0)):
        try:
            exact = Exact().solve(calculation, {name: as_fraction(column[row]) for name, column in givens.items()})
        except ArithmeticError:
            continue  # an overflow inside a step whose float value is sound, such as sigmoid(-1000)
        table[:, row] = [float(exact[name]) for name in calculation.steps]
    return {**givens, **dict(zip(calculation.steps, table, strict=True))}
