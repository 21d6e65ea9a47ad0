import json
import math
import random
import subprocess
from decimal import Decimal
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annexam.readers.numbers import GRAMMAR, read_choice, read_number

READABLE = {
    (0.5227, 4): [
        *["0.5227", ".5227", "+0.5227", "0.5227.", "5.227e-1", "5.227 E-1", "5.227×10^-1", "5.227 x 10^(-1)"],
        *["5.227·10⁻¹", r"$5.227 \times 10^{-1}$", "5,227*10**-1", "0,5227", "≈ 0.5227", "~0.5227", "0.5227..."],
        *["0.5227 # rounded", "0.5227 (4 d.p.)", "０．５２２７", "٠٫٥٢٢٧", '"0.5227"', "**0.5227**", "\u200b0.5227;"],
    ],
    (-0.25, 2): ["−0.25", "–0.25", "－0.25", "- 0.25", "(-0.25)", "-(0.25)", "[ -0.25 ]", "y = -.25"],
    (0.522741, 6): ["0.522 741", "0.522\u2009741", "0.522\u00a0741", "0,522\u202f741"],
    (1 / 3, 99): ["1/3", "1 / 3"],
    (-0.375, 99): ["-3/8", "3/-8"],
    (0.22, 2): ["0.4*0.55 = 0.22", "0.4*0.55 -> 0.22"],
    (0.5, 2): ["0.50"],
    (3.0, 0): ["3", "3."],
    (3.994, 3): ["3,994"],
    (0.0, 4): ["-0.0000"],
    (1e-16, 16): ["1e-16", "10^-16"],
    (1200.0, 0): ["1.2e3"],
}
UNREADABLE = {
    "finite": ["nan", "inf", "-Infinity"],
    "separator": ["1_0", "1,234.5", "0.5.2"],
    "0 below": ["1/0"],
    "more than one": ["0.5 or 0.6", "y = 0.5 or y = 0.6", "0.5 0.6", "0, 5227", "100 200"],
    "calculation": ["sigmoid(0.2)", "9**9**9", "0.5²", "1 1/2", "0.4+0.1", "1/1.9"],
    "percentage": ["52.27%"],
    "date": ["2026-01-02", "02-Jan"],
    "too long": ["1" * 201, "1" * 100_000],
    "not a number": ["", "no idea", "<= 0.5", "0x10", "-"],
}
GATES = ["AND", "OR", "NAND", "NOR", "XOR", "AND NOT"]


@pytest.mark.parametrize(("typed", "expected"), [(t, value) for value, forms in READABLE.items() for t in forms])
def test_reads_numbers_as_students_type_them(typed, expected):
    assert read_number(typed) == expected


@pytest.mark.parametrize(("typed", "reason"), [(t, reason) for reason, forms in UNREADABLE.items() for t in forms])
def test_says_why_a_number_is_unreadable(typed, reason):
    assert reason in read_number(typed)


def test_thousands_are_read_only_where_a_whole_number_is_asked():
    assert {read_number(typed, whole=True) for typed in ["3994", "3,994", "3 994", "3'994"]} == {(3994, 0)}
    assert read_number("1.234.567", whole=True) == (1234567, 0)
    assert read_number("1.000", whole=True) == (1, 3)
    assert read_number("0,5", whole=True) == (0.5, 1)
    assert "thousands or decimals" in read_number("3.994", whole=True)


@pytest.mark.parametrize("typed", ["9" * 80, "1e999999", "-1e999999", "1e-999999", "1e" + "9" * 150, "9" * 190 + "/1"])
def test_huge_numbers_are_finite(typed):
    value, decimals = read_number(typed)
    assert math.isfinite(value)
    assert 0 <= decimals <= 99


@pytest.mark.parametrize(
    ("typed", "choice"),
    [
        ("and", "AND"),
        ("Nand.", "NAND"),
        ('"OR"', "OR"),
        ("an AND gate", "AND"),
        ("ex-or", "XOR"),
        ("and-not", "AND NOT"),
    ],
)
def test_reads_a_gate(typed, choice):
    assert GATES[read_choice(typed, GATES)] == choice


def test_reads_yes_and_no():
    assert [read_choice(typed, ["no", "yes"]) for typed in ["Y", "TRUE", "Yes!", "n", "false."]] == [1, 1, 1, 0, 0]
    assert read_choice("yes or no", ["no", "yes"]) == "Write one of: no, yes."
    assert isinstance(read_choice("AND OR", GATES), str)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.decimals(-(10**6), 10**6, places=5), st.sampled_from("-−–"), st.sampled_from(".,"), st.sampled_from("fEe"))
def test_agrees_with_decimal(number, minus, mark, style):
    plain = format(number, style)
    decimals = max(0, -Decimal(plain).as_tuple().exponent)
    assert read_number(plain.replace("-", minus).replace(".", mark)) == (float(number), decimals)


def fuzzed(count):
    pieces = [*"0123456789", *"00115..,,  --+/eE()=#*^%'\"\n\t;_x−×≈²⁻٣９😀İ\u00a0\u2028\u200b\x1c\x85"]
    pieces += ["10^", " or ", "994", "000", "and", "gate", "yes", "N"]
    rng = random.Random(5)
    return ["".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(count)]


def test_the_browser_agrees_with_the_grader():
    texts = [text for forms in (*READABLE.values(), *UNREADABLE.values()) for text in forms] + fuzzed(4000)
    choices = [*GATES, "yes", "no"]
    script = files("annexam.templates").joinpath("number.js").read_text("utf-8") + (
        "const [grammar, texts, choices] = JSON.parse(require('fs').readFileSync(0, 'utf8'));"
        "console.log(JSON.stringify(texts.map((text) => [unreadableReason(grammar, text, false),"
        "unreadableReason(grammar, text, true), unreadableChoice(grammar, text, choices)])));"
    )
    sent = json.dumps([GRAMMAR, texts, choices]).encode()
    answers = json.loads(subprocess.run(["node", "-e", script], input=sent, capture_output=True, check=True).stdout)
    for text, theirs in zip(texts, answers, strict=True):
        ours = [read_number(text), read_number(text, whole=True), read_choice(text, choices)]
        assert [result if isinstance(result, str) else None for result in ours] == theirs, text
        assert all(isinstance(result, str) or math.isfinite(result[0]) for result in ours[:2])
    assert sum(theirs[0] is None for theirs in answers) > 300
