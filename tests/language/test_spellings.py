"""What NumPy or PyTorch would read otherwise is refused, with a message that leads to the right spelling."""

import pytest
from programs import program, ranged, worked_out

from annexam.errors import AnnexamError

GIVEN = {"x": ranged((3,)), "y": ranged((3,)), "A": ranged((2, 3)), "G": ranged((2, 2, 2))}


def refusal(steps, given=GIVEN):
    with pytest.raises(AnnexamError) as caught:
        program(given, steps)
    return str(caught.value)


@pytest.mark.parametrize(
    "index",
    ["y == 1", "~(y > 0)", "(y > 0) & (x > 0)", "(y > 0) * m", "arange(3) > 0", "top_k(y, 2)", "m", "flip(m)", "m1"],
)
def test_a_mask_is_no_index(index):
    assert "where(" in refusal({"m": "y > 0", "r": f"sum(x[{index}])"})
    assert "where(" in refusal({"m": "y > 0", "r": f"A[:, {index}]"})


def test_numbers_made_from_a_condition_are_indices():
    calculation = program({"x": [10, 20, 30], "y": [0, 0, 1]}, {"r": "x[where(y == 1, 0, 1)]"}).calculation
    assert worked_out(calculation, {"x": [10, 20, 30], "y": [0, 0, 1]})("r").tolist() == [20, 20, 10]


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("x.var()", "ddof=1"),
        ("torch.var(A, 1, True)", "ddof=1"),
        ("layer_norm(x, 3)", "eps"),
        ("F.layer_norm(A, (2, 3))", "last axis"),
        ("F.layer_norm(x, 3, y)", "gamma"),
        ("F.batch_norm(A, x)", "running"),
        ("F.dropout(x, 0.5, 1)", "mask"),
        ("torch.max(A, dim=0)[0]", "indices"),
        ("A.min(dim=0)[0]", "indices"),
        ("torch.sort(x)[0]", "sort(x)"),
        ("np.dot(G, G)", "over two axes"),
        ("np.pad(G, 1)", "over two axes"),
        ("F.softmax(G)", "over two axes"),
        ("F.cross_entropy(G, G)", "over two axes"),
        ("np.concatenate(A)", "list"),
        ("np.linalg.norm(A, 2)", "order"),
        ("A.shape[2]", "no axis 2"),
        ("min(axis=0)", "does not suit"),
        ("concat(axis=0)", "does not suit"),
        ("A[::0, x1]", "step of 0"),
        ("log1p(x)", "log(1 + x)"),
        ("np.hstack([x, y])", "concat("),
        ("sofmax(x)", "Did you mean softmax?"),
        ("ReLU(x)", "Did you mean relu?"),
        ("sqtr(x)", "Did you mean sqrt?"),
        *((f"{word}(x)", "lists the functions") for word in ("selu", "softmin", "arctanh", "cumprod", "conv3d")),
    ],
)
def test_a_call_is_refused_with_its_mend(formula, said):
    assert said in refusal({"r": formula})


def test_a_shape_with_no_range_and_names_that_differ_in_case_are_explained():
    assert "no values to draw from" in refusal({"r": "W"}, {"W": {"shape": [2, 2]}})
    assert "H and h differ only in case" in refusal({"H": "2 * A", "h": "H.mean(0)"})
