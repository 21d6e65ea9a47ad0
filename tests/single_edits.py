"""Simulated students who change one thing in one step's formula, and work on rightly from there.

They read the formulas from a solution's JSON, and share no code with annexam's own list of edits.
"""

import ast
import copy
import math
import re

FUNCTIONS = {
    **{name: getattr(math, name) for name in ("exp", "log", "sqrt", "tanh", "floor", "sin", "cos", "erf", "log10")},
    **{"abs": abs, "min": min, "max": max, "sigmoid": lambda x: 1 / (1 + math.exp(-x)), "exp10": lambda x: 10**x},
}
SWAPS = {"exp": "exp10", "log": "log10", "sigmoid": "tanh", "tanh": "sigmoid"}


def _edits_of_node(node, known):
    """Pairs of the sort of edit and what stands in the node's place."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        subtracts = isinstance(node.op, ast.Sub)
        yield "term", node.left
        yield "sign", ast.BinOp(node.left, ast.Add() if subtracts else ast.Sub(), node.right)
        if not (isinstance(node.left, ast.BinOp) and isinstance(node.left.op, ast.Add | ast.Sub)):
            yield "term", ast.UnaryOp(ast.USub(), node.right) if subtracts else node.right
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        yield "factor", node.left
        if isinstance(node.op, ast.Mult) and not isinstance(node.left, ast.BinOp):
            yield "factor", node.right
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        yield "function", node.left
    elif isinstance(node, ast.UnaryOp):
        yield "sign", node.operand
    elif isinstance(node, ast.Call) and len(node.args) == 1:
        yield "function", node.args[0]
        if node.func.id in SWAPS:
            yield "function", ast.Call(ast.Name(SWAPS[node.func.id], ast.Load()), node.args, [])
    elif isinstance(node, ast.Name):
        for digit in re.finditer(r"\d", node.id):
            for other in (int(digit[0]) - 1, int(digit[0]) + 1):
                neighbour = f"{node.id[: digit.start()]}{other}{node.id[digit.end() :]}"
                if neighbour in known:
                    yield "neighbour", ast.Name(neighbour, ast.Load())


def edited_formulas(formula, known):
    """Every single edit of a Python formula, as pairs of its sort and the new formula."""
    tree = ast.parse(formula, mode="eval")
    for place, node in enumerate(ast.walk(tree)):
        for sort, instead in _edits_of_node(node, known):
            changed = copy.deepcopy(tree)
            target = list(ast.walk(changed))[place]

            class Replace(ast.NodeTransformer):
                def visit(self, each, target=target, instead=instead):
                    return instead if each is target else self.generic_visit(each)

            yield sort, ast.unparse(Replace().visit(changed))


def every_edit(problem):
    """(step, sort, formula) for each step of a problem's JSON that is not a decision."""
    known, found = set(problem["given"]), []
    for step in problem["steps"]:
        if step["formula"] and " if " not in step["formula"]:
            found += [(step["name"], *edit) for edit in edited_formulas(step["formula"], known)]
        known.add(step["name"])
    return found


def work_with(problem, edited_step, formula, decimals):
    """The answers as typed, or None if the edit leaves a step with no value."""
    values, typed = dict(problem["given"]), {}
    try:
        for step in problem["steps"]:
            name = step["name"]
            values[name] = eval(formula if name == edited_step else step["formula"], dict(FUNCTIONS), values)
            if step["asked"]:
                typed[name] = f"{values[name]:.{decimals}f}"
    except (ArithmeticError, ValueError, TypeError):
        return None
    return typed
