"""What each kind declares about its steps, against what their values do."""

import numpy as np
import pytest
from helpers import as_problem

from annexam.calculation.floats import Floats
from annexam.calculation.model import Role

PROBLEMS = [
    {"kind": "backprop", "layers": [2, 2, 1], "activations": ["relu", "sigmoid"], "penalty": "l1", "epochs": 2},
    {"kind": "backprop", "layers": [2, 1], "train_for": [3]},
    {"kind": "descent", "surface": "bowl", "momentum": True, "updates": 3},
    {"kind": "hebb", "given": {"rate": 0.5}},
    {"kind": "perceptron"},
    {"kind": "perceptron", "converge": True, "epochs": 3},
    {"kind": "som", "patterns": 2},
    {"kind": "som", "patterns": 2, "radius": 1},
]
DECIDING = [
    {"kind": "neuron", "activations": ["binary-step", "relu"], "derivatives": "output"},
    {"kind": "gate", "hidden": 2, "gates": ["XOR", "AND"]},
    {"kind": "decision-line"},
    {"kind": "separability", "reason": "signs"},
    {"kind": "hopfield"},
]


def solved(use, **fixed):
    calculation, rng, givens = as_problem(use).calculation, np.random.default_rng(0), {}
    for draw in calculation.draws:
        givens.update(zip(draw.names, rng.choice(np.array(draw.options), 200).T, strict=True))
    givens |= {name: np.full(200, value) for name, value in fixed.items()}
    return calculation.steps.values(), Floats(200).solve(calculation, givens)


@pytest.mark.parametrize("use", PROBLEMS, ids=lambda use: use["kind"])
def test_at_a_rate_of_0_an_update_is_what_it_starts_from(use):
    steps, values = solved(use, rate=0.0)
    updates = [step for step in steps if step.role is Role.UPDATE]
    assert updates == [step for step in steps if step.old]
    assert all(step in updates for step in steps if step.group in ("weights", "final", "trained-weights"))
    assert updates
    for step in updates:
        (old,) = step.old
        np.testing.assert_allclose(values[step.name], values[old], err_msg=step.name)


@pytest.mark.parametrize("use", PROBLEMS + DECIDING, ids=lambda use: use["kind"])
def test_a_decision_picks_among_a_few_whole_numbers(use):
    steps, values = solved(use)
    # A map's share picks among 0 and the student's own rates.
    for step in (step for step in steps if step.role is Role.DECISION and step.group != "shares"):
        assert set(values[step.name]) <= {-2, -1, 0, 1, 2, 3}, step.name
