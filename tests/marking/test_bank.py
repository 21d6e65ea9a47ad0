"""Every bank entry passes `annexam check`, and check fails where it should."""

import pytest
from helpers import as_problem

from annexam import list_problems
from annexam.course.variants import drawer
from annexam.marking.tolerance import Tolerance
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
