"""The subset of TeX that problems are written in."""

import pytest
from helpers import sample_solution
from hypothesis import given, settings
from hypothesis import strategies as st

from annexam.calculation.notation import COMMANDS, check_math, check_prose, parse_math
from annexam.documents.plain import PLAIN
from annexam.documents.render import Renderer
from annexam.errors import AnnexamError


@pytest.mark.parametrize(
    ("math", "plain"),
    [
        (r"\delta_{h1}", "δ_h1"),
        ("δ_1 ≤ η", "δ₁ ≤ η"),
        (r"\frac{1}{1 + e^{-x}}", "1/(1 + e^(−x))"),
        (r"\frac12 (t - y)^2", "(1/2)(t − y)²"),
        (r"f'(net) ln y", "f′(net)ln y"),
        (r"W^\top \delta \odot \hat y", "Wᵀ δ ⊙ y\u0302"),
        (r"\left( \sqrt{v} \right) \text{ costs } \$3", "(√(v)) costs $3"),
        ("x \\in [0, 1)", "x ∈ [0, 1)"),
    ],
)
def test_math_reads_as_written(math, plain):
    assert PLAIN.inline(parse_math(math)) == plain


@pytest.mark.parametrize(
    ("prose", "cause"),
    [
        (r"$\input{notes}$", r"uses \input"),
        (r"$a \\ b$", r"uses \\"),
        ("$a & b$", "uses &"),
        ("$#x$", "uses #"),
        ("$x_{1$", "unbalanced"),
        ("$x}$", "unbalanced"),
        ("$x_1_2$", "two _"),
        (r"$\frac{1}$", "nothing after"),
        ("It costs $5.", "never closed"),
        ("[[y]]", "[[y]] names nothing"),
        (r"$\text{at [[y]]}$", "[[y]] names nothing"),
        ("$" + "{" * 50 + "x" + "}" * 50 + "$", "nested"),
        ("$" + "(" * 900 + "x" + ")" * 900 + "$", "nested"),
        ("$" + r"\hat" * 400 + " x$", "nested"),
        ("$" + "x " * 5000 + "$", "longer"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_printed_is_refused(prose, cause):
    with pytest.raises(AnnexamError) as refusal:
        check_prose(prose, ["x"])
    assert cause in refusal.value.cause


PIECES = [
    *"xyW12.,;:!?/|'()[]{}{}__^^+-=<>*~ é",
    *["net", "0.5", "[[z1]]", r"\{", r"\}", r"\|", r"\,", r"\quad", r"\%", r"\$", r"\sum", r"\alpha", r"\top"],
    *[r"\frac", r"\sqrt", r"\hat", r"\vec", r"\mathbf", r'\text{a "#_%$ b}', r"\text{}"],
]


@pytest.mark.parametrize("format", ["pdf", "tex"])
def test_whatever_is_accepted_compiles(format, printed):
    accepted = [f"\\{command}" for command in COMMANDS]

    @settings(derandomize=True, max_examples=1200, database=None, deadline=None)
    @given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join))
    def collect(math):
        try:
            check_math(math, ["z1"])
            check_prose(f"${math}$", ["z1"])
        except AnnexamError:
            return
        accepted.append(math)

    collect()
    assert len(accepted) > 400
    text = "\n\n".join(f"Case ${math}$ ends." for math in accepted)
    sheet = sample_solution({"kind": "softmax", "text": text}).sheet
    assert " ".join(printed(Renderer(format).sheet(sheet))).count("ends.") == len(accepted)
