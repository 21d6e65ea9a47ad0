"""Evaluation for a whole class at once: a value is an array with an entry for each student."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from annexam.calculation.arithmetic import Arithmetic
from annexam.calculation.expr import Expr
from annexam.calculation.intervals import TIE as TIE
from annexam.calculation.intervals import Array as Array
from annexam.calculation.intervals import Mask as Mask
from annexam.calculation.operations import OPERATIONS
from annexam.calculation.operations.decisions import COMPARE

Columns = dict[str, Array]


# Screening, marking and printing each ask for the same run, one after another.
@lru_cache(maxsize=6)
def _results_of(long_run: Callable[[list[Array]], Columns], inputs: bytes, count: int) -> Columns:
    return long_run(list(np.frombuffer(inputs).reshape(count, -1).copy()))


class Floats(Arithmetic[Array]):
    def __init__(self, rows: int) -> None:
        self.rows = rows
        # Students for whom a comparison was too close for floats to be trusted.
        self.close_calls: Mask = np.zeros(rows, dtype=bool)

    def number(self, value: Fraction) -> Array:
        return np.full(self.rows, float(value))

    def run(self, node: Expr, inputs: list[Array]) -> Array:
        """A long run is a function from its inputs to all its named results, so it is run once for them all."""
        long_run, result = node.value
        return _results_of(long_run, np.array(inputs, dtype=float).tobytes(), len(inputs))[result]

    def apply(self, node: Expr, read: Callable[[Expr], Array]) -> Array:
        operands = list(map(read, node.args))
        if node.op in COMPARE:
            left, gap = operands[0], operands[0] - operands[1]
            self.close_calls |= (np.abs(gap) < TIE) & ((gap != 0) | (left != np.rint(left)))
        result: Array = OPERATIONS[node.op].floats(*operands)
        return result

    def evaluate(self, formula: Expr, values: Mapping[str, Array]) -> Array:
        with np.errstate(all="ignore"):
            return super().evaluate(formula, values)


def tidied(values: Array) -> Array:
    """With short decimals cleared of float noise, so that 0.30000000000000004 is 0.3 and -0.0 is 0."""
    with np.errstate(all="ignore"):
        short = np.round(values, 10)
        return np.where(np.abs(values - short) < 1e-14 * np.maximum(1, np.abs(values)), short, values) + 0.0


def ends_within(values: Array, places: int) -> Mask:
    """Whether each value has at most this many decimals."""
    return np.asarray(np.abs(values - np.round(values, places)) < TIE)


def row_count(columns: Mapping[str, Array]) -> int:
    return len(next(iter(columns.values())))


def by_student(columns: Columns) -> Iterator[dict[str, float]]:
    return (dict(zip(columns, row, strict=True)) for row in np.array(list(columns.values())).T.tolist())


def take(columns: Mapping[str, Array], rows: Any) -> Columns:
    """Some students' entries. `rows` is a slice, a mask or an array of positions."""
    return {name: column[..., rows] for name, column in columns.items()}
