"""What lazy, copying and coarse students earn on the standard homework, out of 20."""

import numpy as np
import pytest
from homework_students import Homework, right_work, typed
from plain_students import MISTAKES
from trials import Trial

from annexam.marking.verdicts import NONE, Verdict


@pytest.fixture(scope="module")
def homework():
    return Homework(400)


@pytest.mark.parametrize("student", ["No arithmetic", "No arithmetic, other numbers", "A classmate's answers"])
def test_no_work_earns_next_to_nothing(homework, student):
    assert homework.marked(student)[0].mean() <= 1


@pytest.mark.parametrize(
    ("student", "least", "most"),
    [
        ("Right, to 3 decimals", 18, 19.5),
        ("Right, to 2 decimals", 15.5, 17),
        ("Right, to 4 significant figures", 20, 20),
        ("Right, in float32", 20, 20),
        ("Right, with e = 2.718", 20, 20),
    ],
)
def test_right_work_is_never_called_wrong(homework, student, least, most):
    scores, marks = homework.marked(student)
    assert least <= scores.round(6).min() <= scores.mean().round(6) <= most
    assert not any((each.verdict == Verdict.WRONG).any() or (each.mistake != NONE).any() for each in marks)


def test_a_copy_goes_to_a_person_and_made_up_numbers_do_not(homework):
    assert homework.marked("A classmate's answers")[1][2].for_review.mean() > 0.85
    assert not any(marks.for_review.mean() > 0.02 for marks in homework.marked("No arithmetic")[1])


def test_steps_weigh_what_they_teach():
    xor = Trial("backprop/xor", 100)
    right = [typed(right_work(xor.use, givens), ".4f") for givens in xor.givens]
    forward = [{name: text for name, text in each.items() if "delta" not in name} for each in right]
    # The new weights are copied from the sheet, which is right where an input is 0.
    for each, givens in zip(forward, xor.givens, strict=True):
        each.update({f"{name}_new": str(value) for name, value in givens.items() if name[0] in "vw"})
    assert xor.mark(forward).subtotals.max() <= 3.5
    xor.use = "backprop/sigmoid-2-2-1"
    assert xor.mark(xor.work("updated-weights")).subtotals.max() <= 8


@pytest.mark.parametrize("decimals", [2, 3])
@pytest.mark.parametrize("use", ["backprop/sigmoid-2-2-1", "softmax/cross-entropy"])
def test_writing_fewer_decimals_does_not_pay(use, decimals):
    trial, gains = Trial(use, 30), []
    for mistake in MISTAKES[use]:
        fine = trial.work(mistake, habits=["full"])
        coarse = [{name: f"{float(text):.{decimals}f}" for name, text in each.items()} for each in fine]
        gains.append(trial.mark(coarse).subtotals.mean() - trial.mark(fine).subtotals.mean())
    assert np.mean(gains) < 0
