"""Every value that honest rounding can reach: interval arithmetic that rounds outwards after each operation.

An interval is held as two rows, minus its lower end and its upper end, with a column for each student. In that form
adding is `+`, negating is swapping the rows, a union is `maximum`, and both ends round by the same rule.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations

import numpy as np

from annexam.calculation.arithmetic import COMPARE, Arithmetic
from annexam.calculation.expr import Expr, lift
from annexam.calculation.floats import TIE, Array, Columns, Floats, Mask
from annexam.calculation.model import Calculation

Bounds = Array

_SIGNS: Array = np.array([[-1.0], [1.0]])
# Float noise, in units of the last asked decimal.
_NOISE = 1e-6
# The orders of multiplication grow exponentially, so longer products keep their factors in the written sequence.
_MOST_SHUFFLED = 5


def point(values: Array | float) -> Bounds:
    return _SIGNS * values


def middle(bounds: Bounds) -> Array:
    centre: Array = (bounds[1] - bounds[0]) / 2
    return centre


def width(bounds: Bounds) -> Array:
    extent: Array = bounds[0] + bounds[1]
    return extent


def apart(a: Bounds, b: Bounds) -> Mask:
    return np.asarray(np.minimum(a[0] + b[1], a[1] + b[0]) < -TIE)


def stacked(calculation: Calculation, bounds: Mapping[str, Bounds]) -> Bounds:
    """The asked steps' intervals as one, whose ends each have a row for each step."""
    return np.stack([bounds[name] for name in calculation.asked], axis=1)


def rounded(bounds: Bounds, scale: Array | float) -> Bounds:
    """Widened to hold what rounding or truncating gives, to the decimals of `scale` or to more."""
    scaled = bounds * scale
    whole = np.floor(scaled + _NOISE)
    rest = scaled - whole
    # Truncation raises a negative value. Rounding raises one from .45, by way of an extra decimal.
    rises = rest > np.where(scaled < 0, _NOISE, 0.45 - _NOISE)
    finer = np.minimum(np.ceil(rest * 10 - 10 * _NOISE) / 10, 0.45 - 2 * _NOISE)
    return np.asarray((whole + np.maximum(rises, finer)) / scale)


def _size(bounds: Bounds) -> Bounds:
    """Of the absolute value."""
    size = np.empty_like(bounds)
    np.minimum(np.minimum(bounds[0], bounds[1]), 0, out=size[0])
    np.maximum(bounds[0], bounds[1], out=size[1])
    return size


def _rising(function: Callable[[Array], Array], bounds: Bounds) -> Bounds:
    return np.asarray(function(bounds * _SIGNS) * _SIGNS)


@cache
def _splits(count: int) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The ways to part a product's factors in two."""
    places = range(count)
    if count > _MOST_SHUFFLED:
        return [(tuple(places[:cut]), tuple(places[cut:])) for cut in places[1:]]
    lefts = [(0, *others) for size in range(count - 1) for others in combinations(places[1:], size)]
    return [(left, tuple(place for place in places if place not in left)) for left in lefts]


def _factors(node: Expr) -> Iterator[tuple[Expr, bool]]:
    """Each factor of a product or quotient, and whether it divides."""
    if node.op == "product":
        for factor in node.args:
            yield from _factors(factor)
    elif node.op == "divide" and any(arg.op != "number" for arg in node.args):
        yield from _factors(node.args[0])
        yield node.args[1], True
    elif node.op == "power" and node.args[1] is lift(2):
        yield from [(node.args[0], False)] * 2
    else:
        yield node, False


class Rounding(Arithmetic[Bounds]):
    """Results are remembered by the identity of their operands, so a wrong rule costs only the part that differs."""

    def __init__(self, decimals: int, rows: int) -> None:
        self.decimals = decimals
        self.scale = 10.0**decimals
        self.rows = rows
        self._floats = Floats(rows)
        self._log_of_rounded_e = np.log(self.round(point(np.e)) * _SIGNS)
        self._known: dict[tuple[object, ...], tuple[Bounds, object]] = {}

    def branch(self) -> Rounding:
        """One that knows all that this one does, and whose own results are freed with it."""
        other = Rounding(self.decimals, self.rows)
        other._known = dict(self._known)
        return other

    def round(self, bounds: Bounds) -> Bounds:
        return rounded(bounds, self.scale)

    def holds(self, bounds: Bounds, values: Array | float) -> Mask:
        """Edges are inclusive, whatever binary floats make of them."""
        slack = 4 * _NOISE / self.scale + 1e-13 * np.abs(values)
        return np.asarray((values >= -bounds[0] - slack) & (values <= bounds[1] + slack))

    def key(self, calculation: Calculation, values: Columns) -> dict[str, Bounds]:
        """What an honest student can reach at each step, given every step's true value."""
        reach = {name: self.round(point(values[name])) for name in calculation.givens}
        for step in calculation.steps.values():
            true = point(values[step.name])
            exact = step.whole or step.free
            reach[step.name] = true if exact else np.fmax(self.evaluate(step.formula, reach), true)
        return reach

    def evaluate(self, formula: Expr, values: Mapping[str, Bounds]) -> Bounds:
        with np.errstate(all="ignore"):
            return super().evaluate(formula, values)

    def number(self, value: Fraction) -> Bounds:
        return self._once(value, [], lambda: self.round(point(np.full(self.rows, float(value)))))

    def run(self, node: Expr, inputs: list[Bounds]) -> Bounds:
        # A run that settles on 0.25 may end at 0.2499999999 in the student's program, which truncates to 0.2499.
        def work() -> Bounds:
            return self.round(point(self._floats.run(node, list(map(middle, inputs)))) + 1e-9)

        return self._once(node, inputs, work)

    def either(self, node: Expr, read: Callable[[Expr], Bounds]) -> Bounds:
        routes = list(map(read, node.args))
        return self._once("either", routes, lambda: reduce(np.fmax, routes))

    def apply(self, node: Expr, read: Callable[[Expr], Bounds]) -> Bounds:
        op = node.op
        if op == "power" and node.args[1].op == "number" and node.args[1].value in (3, 4, 5):
            return self._product([(read(node.args[0]), False)] * int(node.args[1].value))
        if op in ("product", "divide"):
            # A fraction of constants is one factor to the products around it, and a division only here.
            is_fraction = op == "divide" and all(arg.op == "number" for arg in node.args)
            factors = zip(node.args, (False, True), strict=True) if is_fraction else _factors(node)
            return self._product([(read(factor), divides) for factor, divides in factors])
        args = list(map(read, node.args))
        if op in COMPARE:
            return self._once(op, args, lambda: _compare(op, *args))
        return self._once(op, args, lambda: getattr(self, f"_{op}")(*args))

    def _once(self, what: object, operands: list[Bounds], work: Callable[[], Bounds]) -> Bounds:
        key = (what, *map(id, operands))
        found = self._known.get(key)
        if found is None:
            # The operands are kept so that their ids cannot be reused.
            found = self._known[key] = (work(), operands)
        return found[0]

    def _product(self, factors: list[tuple[Bounds, bool]]) -> Bounds:
        """In any order, with every partial product rounded or not. Rounding is symmetric, so signs are kept aside."""

        def work() -> Bounds:
            size = self._any_order([self._factor_size(*factor) for factor in factors])
            sign = reduce(np.multiply, [self._sign(bounds) for bounds, _ in factors])
            return np.where(sign > 0, size, np.where(sign < 0, size[::-1], size[1]))

        return self._once(tuple(divides for _, divides in factors), [bounds for bounds, _ in factors], work)

    def _sign(self, bounds: Bounds) -> Array:
        """0 where the interval has both signs."""
        return self._once("sign", [bounds], lambda: np.sign(bounds[1] - bounds[0]) * (bounds.min(axis=0) <= 0))

    def _factor_size(self, bounds: Bounds, divides: bool) -> Bounds:
        if divides:
            return self._once("reciprocal", [bounds], lambda: _SIGNS / self._off_zero(_size(bounds))[::-1])
        return self._once("abs", [bounds], lambda: _size(bounds))

    def _any_order(self, sizes: list[Bounds]) -> Bounds:
        def work() -> Bounds:
            ways = (
                self._any_order([sizes[i] for i in left]) * np.abs(self._any_order([sizes[i] for i in right]))
                for left, right in _splits(len(sizes))
            )
            return self.round(reduce(np.maximum, ways))

        if len(sizes) == 1:
            return sizes[0]
        return self._once("size", sorted(sizes, key=id) if len(sizes) <= _MOST_SHUFFLED else sizes, work)

    def _off_zero(self, bounds: Bounds) -> Array:
        """The two ends, above 0: whoever rounds a divisor or a logarithm's argument to 0 goes back for a digit."""
        ends = bounds * _SIGNS
        return np.where(ends > 0, ends, np.clip(ends[1], 1e-300, 1 / self.scale))

    def _sum(self, *terms: Bounds) -> Bounds:
        return reduce(lambda running, term: self.round(running + term), terms)

    def _negate(self, x: Bounds) -> Bounds:
        return x[::-1]

    def _abs(self, x: Bounds) -> Bounds:
        return _size(x)

    def _max(self, *args: Bounds) -> Bounds:
        return np.array([np.min([x[0] for x in args], axis=0), np.max([x[1] for x in args], axis=0)])

    def _min(self, *args: Bounds) -> Bounds:
        return self._max(*(x[::-1] for x in args))[::-1]

    def _if(self, condition: Bounds, then: Bounds, otherwise: Bounds) -> Bounds:
        size = _size(condition)
        return np.where(size[0] < 0, then, np.where(size[1] == 0, otherwise, np.maximum(then, otherwise)))

    def _power(self, base: Bounds, exponent: Bounds) -> Bounds:
        ends = base * _SIGNS
        corners = [x**power for x in (*ends, np.clip(0, *ends)) for power in exponent * _SIGNS]
        return self.round(np.array([-np.fmin.reduce(corners), np.fmax.reduce(corners)]))

    def _exp(self, x: Bounds) -> Bounds:
        """By the calculator's key, or as a power of e that was itself rounded."""
        low, high = self._log_of_rounded_e
        return self.round(_rising(np.exp, np.clip(x * np.where(x > 0, high, low), -600, 600)))

    def _log(self, x: Bounds) -> Bounds:
        return self.round(np.log(self._off_zero(x)) * _SIGNS)

    def _sqrt(self, x: Bounds) -> Bounds:
        return self.round(_rising(lambda ends: np.sqrt(np.maximum(ends, 0)), x))

    def _sigmoid(self, x: Bounds) -> Bounds:
        """By 1 / (1 + e^-x) or by e^x / (1 + e^x)."""
        by_minus = _rising(lambda power: -1 / (1 + power), self._exp(x[::-1]))[::-1]
        by_plus = _rising(lambda power: power / (1 + power), self._exp(x))
        return self.round(np.maximum(by_minus, by_plus))

    def _tanh(self, x: Bounds) -> Bounds:
        """By the calculator's key, or from e^x and e^-x, e^2x or e^-2x."""

        def ratio(power: Array) -> Array:
            return (power - 1) / (power + 1)

        by_both = _rising(ratio, self._exp(x) / self._off_zero(self._exp(x[::-1]))[::-1])
        by_double = np.maximum(_rising(ratio, self._exp(2 * x)), _rising(ratio, self._exp(2 * x[::-1]))[::-1])
        return self.round(np.fmax(by_both, by_double))


def _compare(op: str, left: Bounds, right: Bounds) -> Bounds:
    """0 to 1 where rounding could decide it either way."""
    ends = (left + right[::-1]) * _SIGNS
    low, high = np.where(np.abs(ends) < TIE, 0, ends)
    outcomes = np.array([COMPARE[op](gap, 0) for gap in (low, high, np.clip(0, low, high))], dtype=float)
    return np.array([-outcomes.min(axis=0), outcomes.max(axis=0)])
