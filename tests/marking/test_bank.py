"""Every bank entry passes `annexam check`, and check fails where it should."""

import numpy as np
import pytest
from annexam.marking.shapes import decisions
from helpers import as_problem

from annexam import list_problems
from annexam.course.variants import drawer, sample_givens
from annexam.marking.mark import mark
from annexam.marking.tolerance import Tolerance
from annexam.marking.verdicts import Answers, Verdict
from annexam.workflows.check import check_problem

BACKPROP = "backprop/sigmoid-2-2-1"


@pytest.mark.parametrize("use", [entry["id"] for entry in list_problems()])
def test_each_entry_passes(use):
    result = check_problem(as_problem(use), 1000)
    assert (result.faults, result.warnings) == ([], [])


def test_a_loose_tolerance_is_seen_to_let_a_mistake_pass():
    problem = as_problem(BACKPROP)
    result = check_problem(problem, 200, dict.fromkeys(problem.calculation.asked, Tolerance(absolute=0.01)))
    assert any("updated-weights earned full marks" in fault for fault in result.faults)


def test_a_tight_tolerance_is_seen_to_fail_honest_students():
    problem = as_problem(BACKPROP)
    assert (
        check_problem(problem, 200, dict.fromkeys(problem.calculation.asked, Tolerance(absolute=5e-5))).honest_lost > 50
    )


def test_distinct_variants_are_counted_where_there_are_few():
    table = {"kind": "formula", "given": {"a": {"one_of": [1, 2, 3]}, "b": {"one_of": [4, 5]}}}
    result = check_problem(as_problem({**table, "step": [{"name": "c", "formula": "a * b"}]}), 50)
    assert (result.distinct, result.distinct_is_estimate) == (6, False)


def test_ranges_that_hide_a_mistake_are_reported_with_what_would_help():
    table = {"kind": "backprop", "layers": [2, 2, 1], "activations": ["sigmoid", "sigmoid"], "given": {"rate": 0.01}}
    shortfalls = [test.shortfall for test in drawer(as_problem(table)).screening.dropped]
    assert any("updated-weights cannot be seen" in text and "Another decimal" in text for text in shortfalls)
    assert not drawer(as_problem({**table, "decimals": 7})).screening.dropped


@pytest.mark.parametrize("use", [entry["id"] for entry in list_problems()])
@pytest.mark.parametrize("constant", [0, 1])
def test_one_constant_everywhere_earns_no_follow_through(use, constant):
    problem = as_problem(use)
    steps = [problem.calculation.steps[name] for name in problem.calculation.asked]
    shape = (len(steps), 50)
    answers = Answers(np.full(shape, float(constant)), np.zeros(shape, np.int16), np.zeros(shape, bool))
    marks = mark(problem.calculation, sample_givens(problem, 50), answers, problem.decimals)
    # Where fewer than three numbers are asked, a repeat is no sign of anything.
    if len({step.name for step in steps} - decisions(problem.calculation)) >= 3:
        assert not (marks.verdict == Verdict.FOLLOW_THROUGH).any()
    assert not (marks.verdict == Verdict.CORRECT).all()
