"""Published tables for threshold units and a Kohonen map. Each problem file credits its source."""

from pathlib import Path

import pytest
from helpers import solved

HERE = Path(__file__).parent


def figures(case):
    values = solved(HERE / f"{case}.toml")
    return lambda *names: pytest.approx([values[name] for name in names], abs=1e-9)


def rows(stem, numbers=(1, 2, 3, 4)):
    return [f"{stem}_{n}" for n in numbers]


def test_negnevitsky_takes_five_epochs_where_floats_take_four():
    found = figures("negnevitsky_and_perceptron")
    assert found(*rows("y", range(1, 21))) == [0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1]
    assert found(*rows("w1", range(4, 21, 4))) == [0.3, 0.2, 0.2, 0.1, 0.1]
    assert found(*rows("w2", range(4, 21, 4))) == [0, 0, 0.1, 0.1, 0.1]
    assert found("w1_final", "w2_final", "epochs") == [0.1, 0.1, 5]


def test_fausett_bipolar_and():
    found = figures("fausett_perceptron_bipolar_and")
    assert found(*rows("net", range(1, 9))) == [0, 1, 2, -3, 1, -1, -1, -3]
    assert found(*rows("w1"), *rows("w2"), *rows("b")) == [1, 0, 1, 1, 1, 2, 1, 1, 1, 0, -1, -1]
    assert found("w1_final", "w2_final", "b_final", "epochs") == [1, 1, -1, 2]


def test_hebb_and():
    found = figures("hebb_and")
    assert found(*rows("w1"), *rows("w2"), *rows("b")) == [1, 2, 1, 2, 1, 0, 1, 2, -1, -2, -3, -2]


def test_mcculloch_pitts_xor():
    found = figures("mcculloch_pitts_xor")
    as_published = (4, 3, 2, 1)
    assert found(*rows("h1", as_published), *rows("h2", as_published)) == [0, 1, 0, 0, 0, 0, 1, 0]
    assert found(*rows("y", as_published), "gate") == [0, 1, 1, 0, 2]


@pytest.mark.parametrize(
    ("gate", "nets", "outputs", "position"),
    [
        ("and", [-1.8, -0.8, -0.8, 0.2], [-1, -1, -1, 1], 0),
        ("or", [-0.1, 0.1, 0.1, 0.3], [-1, 1, 1, 1], 1),
        ("not", [1.5, -0.5], [1, -1], 0),
    ],
)
def test_course_gates(gate, nets, outputs, position):
    numbers = range(1, len(nets) + 1)
    found = figures(f"course_gates_{gate}")
    assert found(*rows("net", numbers), *rows("y", numbers), "gate") == [*nets, *outputs, position]


def test_fausett_som():
    found = figures("fausett_som")
    assert found(*rows("d1"), *rows("d2")) == [1.86, 0.66, 1.8656, 0.7056, 0.98, 2.2768, 0.6768, 2.724288]
    assert found(*rows("winner")) == [2, 1, 2, 1]
    moved = [
        [0.92, 0.76, 0.28, 0.12],
        [0.08, 0.24, 0.2, 0.96],
        [0.968, 0.304, 0.112, 0.048],
        [0.032, 0.096, 0.68, 0.984],
    ]
    for n, weights in enumerate(moved, 1):
        assert found(*(f"new{i}_{n}" for i in (1, 2, 3, 4))) == weights
