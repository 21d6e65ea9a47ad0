"""Problems with tensors of any shape, built without the formula language."""

from itertools import product

from annexam.calculation.builder import Builder, Group
from annexam.calculation.exact import solve_class
from annexam.calculation.outline import Equation, Values
from annexam.course.assignment import Heading, Question
from annexam.course.problem import Problem
from annexam.course.sheet import Part, Sheet, Solution
from annexam.course.student import Student
from annexam.course.variants import sample_givens


def entry_names(name, shape):
    joint = "_" if name[-1].isdigit() else ""
    return [name + joint + "_".join(map(str, index)) for index in product(*(range(1, size + 1) for size in shape))]


def thirds(*shapes, column=False, asked=lambda name: True):
    """For each shape, a given tensor (A, B ...) whose entries all differ, and a third of it (P, Q ...) to work out."""
    builder = Builder()
    builder.phase("Thirds")
    for given, result, shape in zip("ABCDEFG", "PQRSTUV", shapes, strict=False):
        entries, steps = [], []
        for source, name in zip(entry_names(given, shape), entry_names(result, shape), strict=True):
            count = len(builder.calculation.givens) + 1
            entries += builder.draw({source: given}, [((-1) ** count * count / 10,)])
            group = Group(result, asked=asked(name), printed=False)
            steps.append(builder.step(name, f"{result}_{{{name[1:].replace('_', ',')}}}", entries[-1] / 3, group))
        builder.tensor(given, given, shape, entries, column=column)
        builder.tensor(result, result, shape, steps, column=column)
        builder.state(Values("Given", [given]))
        builder.show(Equation([[result], [rf"\frac{{1}}{{3}} {given}"], [f"[[{result}]]"]]))
    return builder


def built(builder, decimals=4, figures=0):
    settings = {"title": "Tensors", "kind": "formula", "text": ""}
    return Problem("test", settings, builder.calculation, builder.outline, decimals, figures=figures)


def solution_of(builder, **options):
    problem = built(builder, **options)
    columns = solve_class(problem.calculation, sample_givens(problem, 1), problem.decimals)
    values = {name: float(column[0]) for name, column in columns.items()}
    part = Part(Question("q1", 10, [problem], [{}]), problem, {n: values[n] for n in problem.calculation.givens})
    return Solution(Sheet(Heading(title="Homework 1"), Student("s001", "Student 1"), "7KQ2M9XA", [part]), [values])
