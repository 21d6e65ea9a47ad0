"""Products and sums as a textbook would tidy them, for the formulas that the chain rule builds."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from annexam.calculation.expr import Expr
from annexam.calculation.tensors.core import TensorExpr, TensorLike
from annexam.calculation.tensors.elementwise import Elementwise, as_tensor, op_of


class _Product:
    """A constant, and the power of each other factor, in the order in which they came."""

    def __init__(self, factors: Iterable[TensorLike]) -> None:
        self.constant = Fraction(1)
        self.powers: dict[object, tuple[TensorExpr, int]] = {}
        for factor in factors:
            self._take(as_tensor(factor), 1)

    def _take(self, factor: TensorExpr, power: int) -> None:
        op, number = op_of(factor), _number(factor)
        exponent = _number(factor.args[1]) if op == "power" else None
        if number is not None and (number or power > 0) and abs(power) <= 4:
            self.constant *= number**power
        elif op == "negate":
            self.constant *= -1 if power % 2 else 1
            self._take(factor.args[0], power)
        elif op in ("product", "divide"):
            for place, part in enumerate(factor.args):
                self._take(part, -power if op == "divide" and place else power)
        elif exponent is not None and exponent.denominator == 1:
            self._take(factor.args[0], power * int(exponent))
        else:
            _, so_far = self.powers.get(factor.identity, (factor, 0))
            self.powers[factor.identity] = (factor, so_far + power)

    def tidied(self) -> TensorExpr:
        if not self.constant:
            return as_tensor(0)
        # Single numbers stand before vectors and matrices.
        ordered = sorted(self.powers.values(), key=lambda pair: pair[0].ndim > 0)
        above = [_raised(factor, power) for factor, power in ordered if power > 0]
        below = [_raised(factor, -power) for factor, power in ordered if power < 0]
        size, negative = abs(self.constant), self.constant < 0
        if not above and not below and size.denominator == 1:
            return _constant(self.constant)
        if negative and above and (turned := _turned_round(above[0])) is not None:
            above[0], negative = turned, False
        if size.denominator not in (2, 4, 8) and 10**6 % size.denominator == 0:
            above = [_constant(size), *above] if size != 1 else above
        elif below:
            above = [_constant(size.numerator), *above] if size.numerator != 1 else above
            below = [_constant(size.denominator), *below]
        else:
            above = [_constant(size.numerator) / size.denominator, *above]
        result = _chained(above) / _chained(below) if below else _chained(above)
        return -result if negative else result


def times(*factors: TensorLike) -> TensorExpr:
    """Their product, with constants gathered, no factor of 1, and what cancels cancelled."""
    return _Product(factors).tidied()


def split_scale(tensor: TensorExpr) -> tuple[TensorExpr, TensorExpr]:
    """Its factors that are single numbers, and the rest."""
    scale, rest = _Product([tensor]), _Product([])
    rest.powers = {key: pair for key, pair in scale.powers.items() if pair[0].ndim}
    scale.powers = {key: pair for key, pair in scale.powers.items() if not pair[0].ndim}
    return scale.tidied(), rest.tidied()


def plus(terms: Iterable[TensorExpr]) -> TensorExpr:
    """Their sum, with no term of 0, and like terms gathered."""
    gathered: dict[object, tuple[_Product, TensorExpr]] = {}
    for term in (term for term in terms if not term.is_zero):
        factors = _Product([term])
        key = frozenset((identity, power) for identity, (_, power) in factors.powers.items())
        if key in gathered:
            factors.constant += gathered[key][0].constant
            term = factors.tidied()
        gathered[key] = (factors, term)
    left = [term for factors, term in gathered.values() if factors.constant]
    return Elementwise("sum")(*left) if len(left) > 1 else left[0] if left else as_tensor(0)


def _number(tensor: TensorExpr) -> Fraction | None:
    value: Fraction | None = tensor.flat[0].value if not tensor.ndim and tensor.flat[0].op == "number" else None
    return value


def _constant(value: Fraction | int) -> TensorExpr:
    return as_tensor(Expr("number", value=Fraction(value)))


def _raised(factor: TensorExpr, power: int) -> TensorExpr:
    if op_of(factor) == "sqrt" and power > 1:
        return factor.args[0] if power == 2 else factor.args[0] ** (power / 2)
    return factor if power == 1 else factor**power


def _chained(factors: list[TensorExpr]) -> TensorExpr:
    return Elementwise("product")(*factors) if len(factors) > 1 else factors[0] if factors else as_tensor(1)


def _turned_round(factor: TensorExpr) -> TensorExpr | None:
    """`y - t` for `t - y`, which spares a minus sign in front."""
    if op_of(factor) != "sum" or len(factor.args) != 2 or op_of(factor.args[1]) != "negate":
        return None
    return factor.args[1].args[0] - factor.args[0] if factor.args[0].sources else None
