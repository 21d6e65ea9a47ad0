"""What the sheet shows beyond the problem's own text: the steps' definitions, and the computational graph."""

from __future__ import annotations

import re
from collections.abc import Iterator

from annexam.calculation.outline import MOST_GRAPH_NODES, Equation, Graph, Text
from annexam.calculation.programs.program import Program
from annexam.calculation.tensors.core import TensorExpr
from annexam.calculation.tensors.gradient import Gradient
from annexam.calculation.tensors.reductions import Sum
from annexam.calculation.tensors.working import has_shapes, matrix_form, printed_args
from annexam.calculation.tensors.writing import Writer
from annexam.errors import AnnexamError


def state_definitions(program: Program, *, with_formulas: bool) -> None:
    """Each step's formula in symbols, and what its operations mean. A gradient's formula is the student's to find."""
    builder, writer = program.builder, Writer(program.builder.calculation)
    equations = []
    conventions: dict[str, None] = {}
    for step in program.listed:
        formula = program.definitions[step.name][1]
        is_derived = any(isinstance(node.op, Gradient) for node in formula.nodes())
        if step.worked and not step.choices and not is_derived and (math := matrix_form(writer, formula)):
            equations.append(Equation([[writer.symbol(step.name)], [math]]))
            conventions |= dict.fromkeys(re.split(r"(?<=\.) +", " ".join(_conventions(formula)).strip()))
    if equations and with_formulas:
        builder.state(Text("The steps are defined by"), *equations)
    builder.convention(*filter(None, conventions))


def _conventions(formula: TensorExpr) -> Iterator[str]:
    yield formula.op.convention(*formula.args)
    # With subscripts, a sum's terms are single numbers and need no explaining.
    if not (isinstance(formula.op, Sum) and formula.op.has_indices(*formula.args)):
        for arg in printed_args(formula):
            yield from _conventions(arg)


def state_task(program: Program) -> None:
    """For a problem that has no text, a sentence that says what to find."""
    writer = Writer(program.builder.calculation)
    symbols = [f"${writer.symbol(name)}$" for name, (step, _) in program.definitions.items() if program.is_asked(step)]
    if symbols:
        program.builder.state(Text(f"Find {' and '.join(filter(None, [', '.join(symbols[:-1]), symbols[-1]]))}."))


def draw_graph(program: Program) -> None:
    """On the sheet with the givens' values, and after the working with every value and gradient."""
    builder, writer = program.builder, Writer(program.builder.calculation)
    backward: set[str] = set()
    for name, (_, formula) in program.definitions.items():
        if any(isinstance(node.op, Gradient) for node in formula.nodes()) or not backward.isdisjoint(formula.sources):
            backward.add(name)
    forward = {name: formula for name, (_, formula) in program.definitions.items() if name not in backward}
    calculation = builder.calculation
    used = {source for formula in forward.values() for source in formula.sources} - forward.keys()
    names = [*(given for given in (*calculation.tensors, *calculation.givens) if given in used), *forward]
    if not 0 < len(names) <= MOST_GRAPH_NODES:
        raise AnnexamError(f"The graph would have {len(names)} nodes.", f"It can have from 1 to {MOST_GRAPH_NODES}.")
    operations = {name: matrix_form(writer, formula) or "" for name, formula in forward.items() if has_shapes(formula)}
    walks = list(program.walks.values())[:1]
    gradients = {by: str(step.name) for walk in walks for by, step in walk.steps.items() if by in names}
    graph = Graph(names, operations, gradients)
    builder.state(graph)
    builder.phase("The graph with its values")
    builder.show(graph)
