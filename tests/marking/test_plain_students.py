"""The marking's promises, on students who share no code with it. The benchmark repeats this on 10,000 variants."""

from functools import cache

import pytest
from plain_students import MISTAKES
from trials import Trial

BACKPROP = "backprop/sigmoid-2-2-1"


@cache
def trial(use, variants):
    return Trial(use, variants)


@pytest.mark.parametrize("use", MISTAKES)
def test_no_honest_student_loses_a_mark(use):
    assert trial(use, 3000).honest_who_lose() == 0


@pytest.mark.parametrize("use", MISTAKES)
def test_a_slip_costs_its_own_step_and_is_not_called_a_method(use):
    slips, contained, misnamed = trial(use, 3000).slipping()
    assert slips > 2400
    assert contained >= 0.99 * slips
    assert misnamed <= 0.015 * slips


@pytest.mark.parametrize("use", MISTAKES)
def test_two_slips_cost_two_steps(use):
    slips, contained, _ = trial(use, 3000).slipping(2)
    assert contained >= 0.97 * slips > 2000


def test_single_edits_of_the_standard_homework_get_their_cause():
    found = {use: trial(use, 1000).single_edits() for use in MISTAKES}
    answers = {use: len(trial(use, 1000).calculation.asked) for use in MISTAKES}

    def share(what):
        return sum(found[use][what] / found[use]["edits"] * answers[use] for use in MISTAKES) / sum(answers.values())

    assert share("named") >= 0.89  # 90%, less one standard error
    assert share("hinted") >= 0.99
    assert share("false") <= 0.01


def test_single_edits_of_an_instructors_own_problem_get_their_cause():
    steps = {
        "a": "w1 * x1 + w2 * x2 + b",
        "g": "1 / (1 + exp(-a))",
        "h": "g * tanh(c) + (1 - g) * x1",
        "L": "(h - c)^2 / 2",
    }
    number = {"min": -1.5, "max": 1.5, "step": 0.05, "least": 0.2}
    own = {
        "kind": "formula",
        "given": dict.fromkeys(["w1", "w2", "x1", "x2", "b", "c"], number),
        "step": [{"name": name, "formula": formula} for name, formula in steps.items()],
    }
    found = Trial(own, 600).single_edits()
    assert found["named"] >= 0.9 * found["edits"] > 400
    assert found["false"] <= 0.01 * found["edits"]


@pytest.mark.parametrize(("use", "mistake"), [(use, mistake) for use in MISTAKES for mistake in MISTAKES[use]])
def test_each_mistake_loses_marks_and_is_named(use, mistake):
    caught, named = trial(use, 300).mistaken(mistake)
    assert caught == 300
    assert named >= 297


@pytest.mark.parametrize("use", MISTAKES)
def test_the_plain_students_make_every_mistake_that_annexam_knows(use):
    known = {mistake.id for mistake in trial(use, 300).calculation.mistakes if not mistake.situational}
    assert known <= set(MISTAKES[use])


@pytest.mark.parametrize("pair", [("bias-left-out", "rate-left-out"), ("loss-factor", "raw-error")])
def test_two_separate_mistakes_are_both_named(pair):
    assert trial(BACKPROP, 300).mistaken(set(pair))[1] >= 297


@pytest.mark.parametrize("constant", ["0", "1", "-1", "0.1", "0.5", "0.6", "-0.3", "0.5000", "0.0001"])
def test_one_constant_everywhere_earns_next_to_nothing(constant):
    lazy = trial(BACKPROP, 300)
    marked = lazy.mark([dict.fromkeys(lazy.calculation.asked, constant)] * 300)
    assert marked.subtotals.mean() <= 0.1
    assert marked.subtotals.max() <= 1.5


@pytest.mark.parametrize("deltas", ["", "0", "0.0000", "0.00001"])
def test_unchanged_weights_earn_nothing(deltas):
    lazy = trial(BACKPROP, 300)
    others = dict.fromkeys(["delta_y", "delta_h1", "delta_h2"], deltas)
    written = [{**others, **{f"{n}_new": str(v) for n, v in givens.items() if n[0] in "vw"}} for givens in lazy.givens]
    assert lazy.mark(written).credit.max() == 0


def students_given_a_method(lazy, written):
    return sum(map(bool, lazy.methods_named(lazy.mark(written).marks)))


@pytest.mark.parametrize("use", MISTAKES)
@pytest.mark.parametrize("decimals", [2, 3])
def test_right_work_with_too_few_decimals_is_not_blamed_on_a_method(use, decimals):
    exact = trial(use, 300).work(habits=["full"])
    written = [{name: f"{float(text):.{decimals}f}" for name, text in each.items()} for each in exact]
    assert students_given_a_method(trial(use, 300), written) == 0


@pytest.mark.parametrize("use", MISTAKES)
def test_zeros_everywhere_are_not_blamed_on_a_method(use):
    lazy = trial(use, 300)
    assert students_given_a_method(lazy, [dict.fromkeys(lazy.calculation.asked, "0")] * 300) == 0


def test_a_slip_in_a_step_that_is_left_blank_is_not_blamed_on_a_method():
    lazy = trial(BACKPROP, 1000)
    written = [{n: text for n, text in each.items() if "_new" in n} for each in lazy.work(slips=[["z1"]] * 1000)]
    assert students_given_a_method(lazy, written) <= 10
