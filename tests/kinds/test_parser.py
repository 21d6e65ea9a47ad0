"""The formula parser, against Python's own reading of the same text."""

import contextlib
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from annexam.calculation.floats import Floats
from annexam.calculation.parser import Scope, parse_formula
from annexam.calculation.printing import python_formula
from annexam.errors import AnnexamError

VALUES = {"a": 0.7, "b": -1.3, "c": 2.0}
FUNCTIONS = {name: getattr(math, name) for name in ("exp", "log", "sqrt", "tanh")}
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def parsed(text):
    return parse_formula(text, Scope(VALUES)).flat[0]


def value(text, floats=None):
    columns = {name: np.array([number]) for name, number in VALUES.items()}
    return (floats or Floats(1)).evaluate(parsed(text), columns)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-c^2", -4),
        ("c^3^2", 512),
        ("1 + c^2 * 3", 13),
        ("c^-1", 0.5),
        ("8 / c / c * 3", 6),
        ("ln(e^c)", 2),
        ("  c ×\n (1 − 3)", -4),
        ("b < a <= c", 1),
        ("a > 0 and not (b > 0 or c ≠ 2)", 1),
        ("b and c", 1),
        ("not b", 0),
        ("1 if b > 0 else 2 if a > 0 else 3", 2),
        ("sigmoid(0) + max(a, b, c)", 2.5),
        ("+".join(["c"] * 900), 1800),
    ],
    ids=lambda case: str(case)[:30],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "cannot be read"),
        ("2a", r"2 \* x"),
        ("2(a + b)", r"put \* before"),
        ("a(b + c)", r"put \* before"),
        ("(a + b", "do not pair up"),
        ("y = a", "what follows the equals sign"),
        ("0,5 * a", "decimals with a point"),
        ("lambda * a", "lambda_"),
        ("aa", "Did you mean a?"),
        ("sinn(a)", "no function sinn. Did you mean sin?"),
        ("log(a, 2)", "one value"),
        ("max(a)", "two or more"),
        ("a >> b", "not allowed"),
        ("a.real", "not allowed"),
        ("a in b", "not allowed"),
        ("True", "not allowed"),
        ("1j", "not allowed"),
        ("exp(y=a)", "one value"),
        ("max(*a, b)", "not allowed"),
        ("open('x')", "no function open"),
        ("a'", "transpose as .T"),
        ("a # b", "has '#' in it"),
        ("a + 1/0", "1/0 has no value"),
        ("1e999", "too large"),
    ],
)
def test_errors_say_how_to_mend(text, words):
    with pytest.raises(AnnexamError, match=words):
        parsed(text)


def larger(parts):
    operators = st.sampled_from(["+", "-", "*", "/", "**"])
    comparisons = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
    return st.one_of(
        st.builds("{} {} {}".format, parts, operators, parts),
        st.builds("{}({})".format, st.sampled_from(["", "-", "abs", *FUNCTIONS]), parts),
        st.builds("-{}".format, parts),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        st.builds("({} if {} {} {} else {})".format, parts, parts, comparisons, parts, parts),
        st.builds("({} < {} {} c > {})".format, parts, parts, st.sampled_from(["and", "or", "and not"]), parts),
    )


@seeded
@given(st.recursive(st.sampled_from([*VALUES, "0.5", "3.0", "1e-2"]), larger, max_leaves=10))
def test_agrees_with_python_and_survives_printing(text):
    try:
        expected = float(eval(text, {**FUNCTIONS, **VALUES}))
        formula = parsed(text)
    except (ArithmeticError, TypeError, ValueError):
        assume(False)
    except AnnexamError as error:
        assert "too large" in error.cause
        assume(False)
    assert parsed(python_formula(formula)) is formula
    floats = Floats(1)
    found = value(text, floats)
    assume(math.isfinite(found) and not floats.close_calls.any())
    assert found == pytest.approx(expected)


TOKENS = [
    *VALUES,
    *"()+-*/^,.<>=!e019_ [\\'\0é",
    " if ",
    " else ",
    " not ",
    " and ",
    " for ",
    " in ",
    "max",
    "ln",
    "await ",
]


@seeded
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join))
def test_any_text_is_a_formula_or_a_plain_error(text):
    with contextlib.suppress(AnnexamError):
        formula = parsed(text)
        assert parsed(python_formula(formula)) is formula


PAST_THE_LIMITS = """
import resource
from annexam.calculation.parser import Scope, parse_formula
from annexam.errors import AnnexamError

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
chain = "a"
for _ in range(30):
    chain = f"(a < {chain} < a)"
texts = ["9**9**9", "a^9^9", "((9^999)^999)^999", "9" * 1999, "a+" * 500_000 + "a", "-" * 1999 + "a", "a^" * 999 + "a"]
texts += ["(" * 999 + "a" + ")" * 999, "a/" * 999 + "a", "exp(" * 41 + "a" + ")" * 41, "not " * 499 + "a"]
texts += ["a*" * 999 + "a", chain]
for text in texts:
    try:
        parse_formula(text, Scope(["a"]))
    except AnnexamError:
        print("refused")
"""


def test_input_past_the_limits_is_refused_within_capped_memory_and_time():
    run = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, text=True, timeout=120)
    assert (run.stderr, run.stdout.split()) == ("", ["refused"] * 13)
