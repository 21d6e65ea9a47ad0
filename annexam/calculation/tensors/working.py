"""How a step with vectors or matrices is set out in the worked solution."""

from __future__ import annotations

from collections.abc import Iterator

from annexam.calculation.expr import Expr
from annexam.calculation.model import Calculation
from annexam.calculation.notation import parse_math
from annexam.calculation.outline import Block, Equation, Lines
from annexam.calculation.tensors.core import TensorExpr
from annexam.calculation.tensors.elementwise import Either, op_of
from annexam.calculation.tensors.linear import MatMul, Outer
from annexam.calculation.tensors.writing import Writer, is_listing
from annexam.errors import AnnexamError

# Past this many entries, or this many across, a line of matrices is harder to read than one entry worked in full.
_MOST_NUMBERS, _MOST_ACROSS = 40, 12
# An entry with more values in it than this is too long to print.
_LONGEST_ENTRY = 64
_MOST_LINES = 4


def printed_nodes(formula: TensorExpr) -> Iterator[TensorExpr]:
    """The nodes that a reader sees, which leaves out the other routes."""
    yield formula
    for arg in formula.args[:1] if isinstance(formula.op, Either) else formula.args:
        yield from printed_nodes(arg)


def has_shapes(formula: TensorExpr) -> bool:
    """Whether a reader sees a vector or a matrix in it, and not just single entries of one."""
    return formula.ndim > 0 or (not is_listing(formula) and any(map(has_shapes, formula.args)))


def sets_vectors_upright(formula: TensorExpr) -> bool:
    return any(
        isinstance(node.op, Outer) or (isinstance(node.op, MatMul) and node.args[0].ndim > 1 == node.args[1].ndim)
        for node in printed_nodes(formula)
    )


def lays_vectors_flat(formula: TensorExpr) -> bool:
    """Whether a vector multiplies a matrix from the left, or is broadcast over its rows."""
    return any(
        (node.op.broadcasts and node.ndim > 1 and any(arg.ndim == 1 for arg in node.args))
        or (isinstance(node.op, MatMul) and node.args[1].ndim > 1 == node.args[0].ndim)
        for node in printed_nodes(formula)
    )


def matrix_form(writer: Writer, formula: TensorExpr) -> str | None:
    """The formula as math, unless a textbook would have no way to write it or it is too long to print."""
    if not all(node.op.has_matrix_form for node in printed_nodes(formula)):
        return None
    math = writer.form(formula)[0]
    try:
        parse_math(math)
    except AnnexamError:
        return None
    return math


def _operands(formula: TensorExpr) -> Iterator[TensorExpr]:
    """What would be printed as numbers."""
    if is_listing(formula):
        yield formula
    else:
        for arg in formula.args[:1] if isinstance(formula.op, Either) else formula.args:
            yield from _operands(arg)


def _can_be_followed(formula: TensorExpr, columns: bool) -> bool:
    """Whether a reader can check the result from the matrices alone."""
    operands = [operand for operand in _operands(formula) if operand.ndim]
    across = sum(1 if operand.ndim == 1 and columns else operand.shape[-1] for operand in operands)
    if sum(operand.entries.size for operand in operands) > _MOST_NUMBERS or across > _MOST_ACROSS:
        return False
    for node in printed_nodes(formula):
        # A quotient or power of matrices would be read as an inverse or a matrix product.
        op = op_of(node)
        misleads = (op == "divide" and node.args[1].ndim > 0) or (op == "power" and node.args[0].ndim > 1)
        if not node.op.self_evident or node.ndim > 2 or misleads:
            return False
    return True


def working(calculation: Calculation, step: TensorExpr, formula: TensorExpr, columns: bool) -> list[Block]:
    """Symbol = formula = numbers = result, or else the formula, one entry in full, and the result."""
    rows = lays_vectors_flat(formula) and not sets_vectors_upright(formula)
    symbols = Writer(calculation, columns=columns, rows=rows)
    symbol, result = symbols.symbol(str(step.name)), f"[[{step.name}]]"
    in_symbols = matrix_form(symbols, formula)
    lengths = {name.value: _length(entry) for name, entry in zip(step.flat, formula.flat, strict=True)}
    instructive = all(node.op.entry_instructive for node in printed_nodes(formula))
    if not step.ndim and instructive and lengths[step.name] <= _LONGEST_ENTRY // 2:
        return [Lines([str(step.name)])]
    if in_symbols is not None and is_listing(formula):
        return [_equation(symbol, *([in_symbols] if formula.sources else []), result)]
    if in_symbols is not None and _can_be_followed(formula, columns):
        in_numbers = matrix_form(Writer(calculation, with_numbers=True, columns=columns, rows=rows), formula)
        return [_equation(symbol, in_symbols, *([in_numbers] if in_numbers else []), result)]
    worked = [name for name, length in lengths.items() if 0 < length <= _LONGEST_ENTRY and instructive and step.ndim]
    if in_symbols is None:
        return [*([Lines(worked[:_MOST_LINES])] if worked else []), _equation(symbol, result)]
    if not worked:
        return [_equation(symbol, in_symbols, result)]
    return [_equation(symbol, in_symbols), Lines([max(worked, key=lengths.__getitem__)]), _equation(symbol, result)]


def _length(entry: Expr) -> int:
    """How many values it shows when it is printed."""
    if entry.op == "name":
        return 1
    return sum(map(_length, entry.args[:1] if entry.op == "either" else entry.args))


def _equation(*sides: str) -> Equation:
    return Equation([[side] for side in dict.fromkeys(sides)])
