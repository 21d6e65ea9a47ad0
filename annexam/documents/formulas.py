"""Formulas as math, in their author's order and with no needless brackets."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from annexam.calculation.expr import COMPARISONS, Expr, lift, names_in, sign, walk
from annexam.calculation.model import Calculation, Step
from annexam.calculation.notation import (
    COMMA,
    COMMANDS,
    MINUS,
    PLUS,
    SLASH,
    THIN,
    TIMES,
    Node,
    base_of,
    fence,
    joined,
    parse_math,
    row,
    scripts,
)
from annexam.calculation.printing import print_given

# How tightly a printed form holds together. One that holds less tightly than its place needs is put in brackets.
_CONDITION, _SUM, _NEGATIVE, _QUOTIENT, _PRODUCT, _POWER, _ATOM = range(7)
_SIGNS = dict(zip(COMPARISONS, "<≤>≥=≠", strict=True))
_Form = tuple[Node, int]


def _printed(formula: Expr) -> Expr:
    return _printed(formula.args[0]) if formula.op == "either" else formula


def _is_condition(formula: Expr) -> bool:
    formula = _printed(formula)
    return formula.op in COMPARISONS or (formula.op in ("min", "max") and all(map(_is_condition, formula.args)))


def _is_sign_function(formula: Expr) -> bool:
    return formula.op == "if" and formula.args[0].op == ">" and formula is sign(formula.args[0].args[0])


def _symbol(math: str) -> _Form:
    symbol = parse_math(math)
    parts = symbol.parts
    if any(part in (PLUS, MINUS) or part.kind == "relation" or base_of(part).kind == "large" for part in parts):
        return symbol, _SUM
    if SLASH in parts:
        return symbol, _QUOTIENT
    if len(parts) != 1:
        return symbol, _PRODUCT
    raised = parts[0].kind == "fraction" or (parts[0].kind == "scripts" and parts[0].parts[2].parts)
    return symbol, _POWER if raised else _ATOM


def _number(value: Fraction) -> _Form:
    size = abs(value)
    digits = str(size) if size.denominator == 1 else print_given(float(size))
    return (row(MINUS, Node("number", digits)), _NEGATIVE) if value < 0 else (Node("number", digits), _ATOM)


class FormulaPrinter:
    """Prints each name as its symbol or, `with_numbers`, as a slot for its value."""

    def __init__(self, calculation: Calculation, with_numbers: bool = False) -> None:
        self._symbols = calculation.symbols
        self._with_numbers = with_numbers
        self._in_exponent = False

    def math(self, formula: Expr, choices: Sequence[str] = ()) -> Node:
        formula = _printed(formula)
        if _is_condition(formula):
            formula = Expr("if", [formula, 1, 0])
        if formula.op == "if" and (choices or not _is_sign_function(formula)):
            return self._cases(formula, choices)
        if formula.op == "number" and formula.value in range(len(choices)):
            return Node("text", choices[int(formula.value)])
        return self._within(formula, _CONDITION)

    def _within(self, formula: Expr, needed: int) -> Node:
        node, binding = self._form(formula)
        return fence(node) if binding < needed else node

    def _form(self, formula: Expr) -> _Form:
        formula = _printed(formula)
        op, args = formula.op, formula.args
        if op == "name":
            return (Node("slot", formula.value), _ATOM) if self._with_numbers else _symbol(self._symbols[formula.value])
        if op == "number":
            return _number(formula.value)
        if _is_condition(formula):
            return fence(self._condition(formula), "[]"), _ATOM
        if _is_sign_function(formula):
            return row(Node("word", "sign"), fence(self._within(args[0].args[0], _SUM))), _PRODUCT
        if op == "if":
            return self._cases(formula, ()), _CONDITION
        if op == "sum":
            return row(self._within(args[0], _SUM), *map(self._later_term, args[1:])), _SUM
        if op == "negate":
            return row(MINUS, self._within(args[0], _QUOTIENT)), _NEGATIVE
        if op == "product":
            return self._product(args)
        if op == "divide" and self._in_exponent:
            return row(self._within(args[0], _PRODUCT), SLASH, self._within(args[1], _POWER)), _QUOTIENT
        if op == "divide":
            return Node("fraction", parts=(self._within(args[0], _SUM), self._within(args[1], _SUM))), _POWER
        if op == "power":
            return scripts(self._within(args[0], _ATOM), above=self._exponent(args[1])), _POWER
        if op == "exp" and len(list(walk(args[0]))) <= 4:
            return scripts(Node("letter", "e"), above=self._exponent(args[0])), _POWER
        inside = joined([self._within(arg, _SUM) for arg in args], COMMA)
        if op == "sqrt":
            return Node("root", parts=(inside,)), _POWER
        if op == "abs":
            return fence(inside, "||"), _ATOM
        function = COMMANDS["sigma"] if op == "sigmoid" else Node("word", "ln" if op == "log" else op)
        return row(function, fence(inside)), _PRODUCT

    def _later_term(self, term: Expr) -> Node:
        term = _printed(term)
        if term.op == "negate":
            return row(MINUS, self._within(term.args[0], _QUOTIENT))
        if term.op == "number" and term.value < 0:
            return _number(term.value)[0]
        return row(PLUS, self._within(term, _QUOTIENT))

    def _product(self, factors: Sequence[Expr]) -> _Form:
        first, binding = self._form(factors[0])
        items = [first if binding == _NEGATIVE or binding >= _PRODUCT else fence(first)]
        for factor in factors[1:]:
            node = self._within(factor, _PRODUCT)
            leading = base_of(row(node).parts[0])
            in_words = any(base_of(part).kind == "word" for part in (row(items[-1]).parts[-1], row(node).parts[-1]))
            if self._with_numbers or in_words or not names_in(factor):
                items += [TIMES, node]
            else:
                items += [COMMANDS["cdot"] if leading.kind in ("number", "fraction") else THIN, node]
        return row(*items), _NEGATIVE if binding == _NEGATIVE else _PRODUCT

    def _exponent(self, formula: Expr) -> Node:
        outer, self._in_exponent = self._in_exponent, True
        node = row(self._within(formula, _SUM))
        self._in_exponent = outer
        return node

    def _condition(self, formula: Expr, nested: bool = False) -> Node:
        formula = _printed(formula)
        if not _is_condition(formula):
            formula = Expr("!=", [formula, lift(0)])
        if formula.op in COMPARISONS:
            left, right = (self._within(side, _SUM) for side in formula.args)
            return row(left, Node("relation", _SIGNS[formula.op]), right)
        word = Node("text", " and " if formula.op == "min" else " or ")
        chain = joined([self._condition(part, nested=True) for part in formula.args], word)
        return fence(chain) if nested else chain

    def _cases(self, formula: Expr, choices: Sequence[str]) -> Node:
        lines = []
        while formula.op == "if":
            condition, then, otherwise = formula.args
            lines.append((self.math(then, choices), row(Node("text", "if "), self._condition(condition))))
            formula = _printed(otherwise)
        lines.append((self.math(formula, choices), Node("text", "otherwise")))
        return Node("cases", parts=tuple(Node("row", parts=line) for line in lines))


def _ran(formula: Expr) -> bool:
    formula = _printed(formula)
    return formula.op == "run" or any(map(_ran, formula.args))


def worked_sides(calculation: Calculation, step: Step, exact: Expr | None = None) -> list[Node]:
    """Symbol, formula, numbers put in, exact form and value, less any that would only repeat its neighbour."""
    formula = _printed(step.formula)
    symbols = FormulaPrinter(calculation)
    sides = [parse_math(step.symbol)]
    value = Node("slot", step.name)
    if step.free:
        return [*sides, row(value, Node("space", "quad"), Node("text", "(chosen)"))]
    bare = _printed(formula.args[0]) if formula.op == "negate" else formula
    if step.worked and bare.op != "number" and not _ran(formula):
        sides.append(symbols.math(formula, step.choices))
        if bare.op != "name" and names_in(formula):
            sides.append(FormulaPrinter(calculation, with_numbers=True).math(formula, step.choices))
    if exact is not None and (exact.args[0] if exact.op == "negate" else exact).op != "number":
        sides.append(symbols.math(exact))
    return list(dict.fromkeys(row(side) for side in [*sides, value]))
