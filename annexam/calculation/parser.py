"""Formulas as instructors type them. Python's parser reads the text, but nothing in it is ever run."""

from __future__ import annotations

import ast
import difflib
import keyword
import math
import re
import warnings
from collections.abc import Collection
from itertools import pairwise

from annexam import limits
from annexam.calculation.expr import COMPARISONS, Expr, exp, largest, lift, name, smallest, walk, when
from annexam.calculation.floats import Floats
from annexam.errors import AnnexamError

LARGEST_NUMBER = 1e15
LARGEST_EXPONENT = 1000
# The tolerance tries the groupings of a product's factors, at a cost that grows with the cube of their number.
MOST_FACTORS = 20

_FUNCTIONS = {
    **{function: function for function in ["exp", "log", "sqrt", "abs", "tanh", "sigmoid", "min", "max"]},
    "ln": "log",
}
_COMPARISONS = dict(zip((ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq), COMPARISONS, strict=True))
_CHAINED = {ast.Add: Expr.__add__, ast.Sub: Expr.__sub__, ast.Mult: Expr.__mul__, ast.Div: Expr.__truediv__}
_AS_PYTHON = str.maketrans({"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!="})
_ALLOWED = (
    f"A formula has numbers, names, + - * / ^, round brackets, comparisons, and, or, not, 'a if c else b', "
    f"and the functions {', '.join(_FUNCTIONS)}."
)
_SPLIT = "Split it into several steps."


def check_name(word: str) -> None:
    """Refuse a name for a given or step that a formula or an answer file could not use."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", word):
        raise AnnexamError(
            f"{word!r:.60} cannot be a name.", "Use up to 40 letters, digits and underscores, starting with a letter."
        )
    if keyword.iskeyword(word) or word in _FUNCTIONS:
        raise AnnexamError(f"{word} cannot be a name, since formulas reserve it.", f"Call it {word}_ instead.")


def parse_formula(text: str, names: Collection[str]) -> Expr:
    """The formula that `text` states, over the given names."""
    if len(text) > limits.FORMULA_LENGTH:
        raise AnnexamError(f"The formula is over {limits.FORMULA_LENGTH:,} characters long.", _SPLIT)
    source = " ".join(text.translate(_AS_PYTHON).split())
    if stray := re.search(r"[^A-Za-z0-9_ .,()+*/<>=!-]", source):
        raise AnnexamError(f"The formula has {stray[0]!r} in it.", _ALLOWED)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source, mode="eval")
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise _too_deep() from None
        raise AnnexamError(f"The formula {text!r:.80} cannot be read.", _syntax_mend(source)) from None
    return _Reader(names, source).read(tree.body, 1)


def _too_deep() -> AnnexamError:
    return AnnexamError(f"The formula is nested over {limits.FORMULA_DEPTH} deep.", _SPLIT)


def _factors(formula: Expr) -> int:
    return sum(map(_factors, formula.args)) if formula.op in ("product", "divide", "negate") else 1


def _syntax_mend(source: str) -> str:
    if source.count("(") != source.count(")"):
        return "Its brackets do not pair up."
    if re.search(r"(?<![<>=!])=(?!=)", source):
        return "Write only what follows the equals sign. To compare two values, write ==."
    if re.search(r"\blambda\b", source):
        return "Formulas reserve the word lambda: call it lambda_ instead."
    return "Put an operator between every two values, as in 2 * x, and end every 'a if c' with 'else b'."


class _Reader:
    def __init__(self, names: Collection[str], source: str) -> None:
        self._names = names
        self._source = source
        self._depths: dict[Expr, int] = {}
        self._constants: dict[Expr, float | None] = {}

    def read(self, node: ast.expr, depth: int) -> Expr:
        # A comparison under `and` or a sign on a number adds a level of syntax, but none to the formula.
        if depth > 2 * limits.FORMULA_DEPTH:
            raise _too_deep()
        formula = self._convert(node, depth + 1)
        if self._depth(formula) > limits.FORMULA_DEPTH:
            raise _too_deep()
        if _factors(formula) > MOST_FACTORS:
            raise AnnexamError(f"{self._quote(node)} has over {MOST_FACTORS} factors.", _SPLIT)
        constant = self._constant(formula)
        if constant is not None and not math.isfinite(constant):
            raise AnnexamError(f"{self._quote(node)} has no value, or one too large to hold.", "Check its numbers.")
        return formula

    def _convert(self, node: ast.expr, depth: int) -> Expr:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                if number > LARGEST_NUMBER:
                    raise AnnexamError(f"{self._quote(node)} is too large.", f"Keep it within {LARGEST_NUMBER:g}.")
                return lift(number)
            case ast.Name(id=word):
                return self._name(word)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.read(node.operand, depth)
            case ast.UnaryOp(op=ast.USub()):
                operand = self.read(node.operand, depth)
                return lift(-operand.value) if isinstance(node.operand, ast.Constant) else -operand
            case ast.UnaryOp(op=ast.Not()):
                return when(self._condition(node.operand, depth), 0, 1)
            case ast.BinOp(op=ast.Pow()):
                return self._power(node, depth)
            case ast.BinOp() if type(node.op) in _CHAINED:
                return self._chain(node, depth)
            case ast.BoolOp():
                combine = smallest if isinstance(node.op, ast.And) else largest
                return combine(self._condition(value, depth) for value in node.values)
            case ast.Compare() if all(type(op) in _COMPARISONS for op in node.ops):
                return self._comparison(node, depth)
            case ast.IfExp():
                return when(*(self.read(part, depth) for part in (node.test, node.body, node.orelse)))
            case ast.Call(func=ast.Name(id=word), keywords=[]) if word in _FUNCTIONS:
                return self._call(word, node.args, depth)
            case ast.Call(func=callee) if not isinstance(callee, ast.Name) or callee.id in self._names:
                raise AnnexamError(
                    f"{self._quote(callee)} is not a function.", "To multiply, put * before the bracket."
                )
            case ast.Tuple():
                raise AnnexamError(f"{self._quote(node)} is not one value.", "Write decimals with a point, as in 0.5.")
        raise AnnexamError(f"{self._quote(node)} is not allowed.", _ALLOWED)

    def _name(self, word: str) -> Expr:
        if word not in self._names:
            near = difflib.get_close_matches(word, self._names, n=1)
            mend = f"Did you mean {near[0]}?" if near else "Add it to [given], or work it out in a step above."
            raise AnnexamError(f"{word:.60} is neither a given nor an earlier step.", mend)
        return name(word)

    def _chain(self, node: ast.expr, depth: int) -> Expr:
        """`a + b - c` leans left as deep as it is long, so it is read in a loop."""
        links = []
        while isinstance(node, ast.BinOp) and type(node.op) in _CHAINED:
            links.append((_CHAINED[type(node.op)], node.right))
            node = node.left
        formula = self.read(node, depth)
        for combine, operand in reversed(links):
            formula = combine(formula, self.read(operand, depth))
            if self._depth(formula) > limits.FORMULA_DEPTH:
                raise _too_deep()
        return formula

    def _power(self, node: ast.BinOp, depth: int) -> Expr:
        exponent = self.read(node.right, depth)
        if isinstance(node.left, ast.Name) and node.left.id == "e" and "e" not in self._names:
            return exp(exponent)
        if abs(self._constant(exponent) or 0) > LARGEST_EXPONENT:
            raise AnnexamError(
                f"The exponent in {self._quote(node)} is too large.", f"Keep it within ±{LARGEST_EXPONENT}."
            )
        return self.read(node.left, depth) ** exponent

    def _comparison(self, node: ast.Compare, depth: int) -> Expr:
        sides = [self.read(side, depth) for side in (node.left, *node.comparators)]
        # The middle of `a < b < c` is used twice, so nesting there would double the formula at each level.
        if any(part.op in COMPARISONS for part in walk(*sides[1:-1])):
            raise AnnexamError(f"{self._quote(node)} has a comparison inside a chain of them.", _SPLIT)
        return smallest(Expr(_COMPARISONS[type(op)], pair) for op, pair in zip(node.ops, pairwise(sides), strict=True))

    def _condition(self, node: ast.expr, depth: int) -> Expr:
        """1 or 0. As in Python, any number but 0 is true."""
        formula = self.read(node, depth)
        return formula if isinstance(node, ast.Compare | ast.BoolOp) else Expr("!=", [formula, 0])

    def _call(self, word: str, arguments: list[ast.expr], depth: int) -> Expr:
        several = word in ("min", "max")
        if len(arguments) < 2 if several else len(arguments) != 1:
            wanted = f"two or more values, as in {word}(x, 0)" if several else f"one value, as in {word}(x)"
            raise AnnexamError(f"{word} is given {len(arguments)}.", f"It takes {wanted}.")
        return Expr(_FUNCTIONS[word], [self.read(argument, depth) for argument in arguments])

    def _depth(self, formula: Expr) -> int:
        if formula not in self._depths:
            self._depths[formula] = 1 + max(map(self._depth, formula.args), default=0)
        return self._depths[formula]

    def _constant(self, formula: Expr) -> float | None:
        """The value of a formula that has no names in it."""
        if formula not in self._constants:
            varies = formula.op == "name" or any(self._constant(part) is None for part in formula.args)
            self._constants[formula] = None if varies else float(Floats(1).evaluate(formula, {})[0])
        return self._constants[formula]

    def _quote(self, node: ast.expr) -> str:
        return f"{self._source[node.col_offset : node.end_col_offset].replace('**', '^'):.60}"
