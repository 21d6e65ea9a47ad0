"""Numbers and formulas as plain text."""

from __future__ import annotations

from decimal import ROUND_HALF_UP, Context, Decimal

from annexam.calculation.expr import COMPARISONS, Expr, walk

_WIDE = Context(prec=400)


def print_given(value: float) -> str:
    """Exactly the number that the key uses, with no exponent and no padding."""
    text = repr(float(value) + 0.0)
    return format(Decimal(text), "f") if "e" in text else text.removesuffix(".0")


def print_value(value: float, decimals: int) -> str:
    """A step's value: as it is where it ends within `decimals` places, else rounded with halves away from zero."""
    text = f"{value:.{decimals}f}"
    if float(text) == value:
        return print_given(value)
    if abs(value * 10**decimals % 1 - 0.5) < 1e-4:
        text = format(Decimal(repr(float(value))).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP, _WIDE), "f")
    return text if text.strip("-0.") else text.removeprefix("-")


_BINDING = {"if": 0, **dict.fromkeys(COMPARISONS, 1), "sum": 2, "product": 3, "divide": 3, "negate": 4, "power": 5}


def python_formula(formula: Expr) -> str | None:
    """A Python expression that another program can check, or None for a step that comes from a long run."""
    return None if any(node.op == "run" for node in walk(formula)) else _python(formula, 0)


def _python(node: Expr, needed: int) -> str:
    op, args = node.op, node.args
    binding = _BINDING.get(op, 6)
    if op == "either":
        return _python(args[0], needed)
    if op == "name":
        text = str(node.value)
    elif op == "number":
        text, binding = print_given(float(node.value)), 4 if node.value < 0 else 6
    elif op == "sum":
        later = (f"- {_python(t.args[0], 3)}" if t.op == "negate" else f"+ {_python(t, 3)}" for t in args[1:])
        text = " ".join([_python(args[0], 2), *later])
    elif op in ("product", "divide"):
        text = (" * " if op == "product" else " / ").join([_python(args[0], 3), *(_python(a, 5) for a in args[1:])])
    elif op == "negate":
        text = f"-{_python(args[0], 5)}"
    elif op == "power":
        text = f"{_python(args[0], 6)} ** {_python(args[1], 6)}"
    elif op == "if":
        text = f"{_python(args[1], 1)} if {_python(args[0], 1)} else {_python(args[2], 0)}"
    elif op in COMPARISONS:
        text = f"{_python(args[0], 2)} {op} {_python(args[1], 2)}"
    else:
        text = f"{op}({', '.join(_python(arg, 0) for arg in args)})"
    return f"({text})" if binding < needed else text
