"""Every operation's value and gradient, against PyTorch."""

import ast
import re

import numpy as np
import pytest
from programs import program, ranged, worked_out

from annexam.calculation.floats import Floats
from annexam.calculation.operations import OPERATIONS
from annexam.calculation.tensors.library import FUNCTIONS

SHAPES = {
    **{"s": (), "r": (), "u": (3,), "v": (3,), "w": (2,), "z": (7,), "c": (2, 1)},
    **{"A": (2, 3), "B": (3, 2), "C": (2, 3), "D": (3, 3), "X": (5, 5), "K": (2, 3)},
    **{"I": (2, 4, 4), "J": (2, 2, 2), "N": (2, 2, 3, 3), "H": (3, 2, 2, 2), "P": (2, 2, 2, 2), "G": (2, 3, 2)},
    "Z": (2, 6),
}
# Our formula, and PyTorch's where it is written differently.
CASES = """
u + v - s | A + u | A - c | -A | A * C | A * u * s | u / v | A / c | s / u | A / s | u**2 | u**3 | u**-1 | 2**u
abs(u)**0.5 | abs(u)**v | s * r + s | s // 0.3 | u % 0.7 | u * u * v / u | (u + v) * (u - v) | s - (r - s)
exp(u) | log(abs(u)) | ln(abs(u)) -> log(abs(u)) | log2(abs(u)) | log10(abs(u)) | sqrt(abs(A)) | tanh(A) | sigmoid(A)
floor(u) * u | ceil(u) * u | sin(u) | cos(u) | erf(u) | sign(u) * v | relu(A) | relu(s) | gelu(u) -> F.gelu(u)
gelu(u, approximate='tanh') -> F.gelu(u, approximate='tanh') | leaky_relu(A, 0.1) -> F.leaky_relu(A, 0.1)
clip(u, -0.5, 0.5) | maximum(u, v) | minimum(A, u) | max(s, r, 0) -> max(stack([s, r])).clamp(min=0)
where(u > v, u, v * s) | (u < 0) * v | (u <= v) * u + (u >= s) * v | (u == v) * u + (u != v) * v
s if s > r else r * s | ((u > 0) & (v > 0)) * u | (~(u > 0)) * v
A @ B | A @ u | w @ A | u @ v | A @ B @ w | A.T @ C | (A @ B).T | D @ D | A @ B / sqrt(2) -> A @ B / 2**0.5
I @ I | J @ w | w @ J | G @ A | A @ G | matmul(A, B) | outer(u, w) | outer(u, u)
A[0] | A[:, 1] | A[1, 2] * A[0, 0] | z[1:6:2] | z[-1] | u[:, None] * v | I[1, 1:3, ...] | u1 * A2_3 -> u[0] * A[1, 2]
A2 * u -> A[1] * u | B[[2, 0, 2]] | u[argmax(v)] | B[argmax(v)] | A[:, argmin(v)] | A[arange(2), argmax(C, axis=1)]
transpose(G, (1, 0, 2)) -> G.permute(1, 0, 2) | A.reshape(3, 2) | reshape(I, (4, -1)) | flatten(A)
concat([u, w]) | concat([A, C], axis=1) | concat(A, D) -> cat([A, D]) | stack([u, v]) | stack([u, v], 1)
[s, r * s] -> stack([s, r * s]) | concat(u, s) -> cat([u, s[None]]) | pad(A, 1) -> F.pad(A, (1, 1, 1, 1))
flip(A) -> flip(A, (0, 1)) | flip(A, 1) -> flip(A, (1,)) | diag(u) | diag(D) | tril(D) | triu(D, 1)
D + eye(3) | u + ones(3) + zeros(2, 3) | u * arange(3) | u / len(u)
sum(A) | sum(A, axis=0) | sum(A, axis=1, keepdims=True) | sum(I, axis=(0, 2)) | A.sum(1) | sum(A @ u) | sum(A + u)
mean(A) | mean(A, axis=0) | mean(I, axis=-1, keepdims=True) | A - mean(A, axis=1, keepdims=True) | prod(u) | prod(A, 1)
var(u) -> var(u, correction=0) | var(A, axis=1, ddof=1) -> var(A, 1) | std(A, axis=0) -> std(A, 0, correction=0)
max(A) | max(A, axis=0) -> amax(A, 0) | min(A, axis=1, keepdims=True) -> amin(A, 1, True) | argmax(A) * s
cumsum(u) -> cumsum(u, 0) | cumsum(A, 1) | norm(u) | norm(A, axis=1) -> norm(A, dim=1)
one_hot(argmax(u), 3) * v -> F.one_hot(argmax(u), 3) * v | top_k(z, 3) * z -> (z >= z.topk(3).values[-1]) * z
top_p(softmax(z), 0.7) * z -> nucleus(softmax(z, 0), 0.7) * z | distinct(u) * s -> s
softmax(u) -> softmax(u, 0) | softmax(A) -> softmax(A, 1) | softmax(A, axis=0) | softmax(G, axis=1)
softmax(D, causal=True) -> softmax(D.masked_fill(ones(3, 3).triu(1) > 0, -inf), 1)
softmax(where(tril(ones(3, 3)), D, -inf)) -> softmax(D.masked_fill(ones(3, 3).triu(1) > 0, -inf), 1)
softmax(z, mask=top_k(z, 3)) -> softmax(z.masked_fill(z < z.topk(3).values[-1], -inf), 0)
log_softmax(A) -> log_softmax(A, 1) | cross_entropy(A, softmax(C)) -> F.cross_entropy(A, softmax(C, 1))
cross_entropy(A, [2, 0]) -> F.cross_entropy(A, tensor([2, 0])) | cross_entropy(u, 1) -> F.cross_entropy(u, tensor(1))
layer_norm(A) -> F.layer_norm(A, (3,)) | layer_norm(u, s * s) -> (u - u.mean()) / sqrt(var(u, correction=0) + s * s)
rms_norm(A, eps=0.01) -> F.rms_norm(A, (3,), eps=0.01) | batch_norm(B) -> F.batch_norm(B, None, None, training=True)
batch_norm(P) -> F.batch_norm(P, None, None, training=True) | dropout(u, v > 0, s / 4) -> u * (v > 0) / (1 - s / 4)
conv1d(z, u) -> F.conv1d(z[None], u[None, None])[0] | conv1d(Z, G.reshape(2, 2, 3), 2, 1) -> F.conv1d(Z, G.reshape(2, 2, 3), None, 2, 1)
conv2d(X, D) -> F.conv2d(X[None], D[None, None])[0] | conv2d(X, K, 2, 1) -> F.conv2d(X[None], K[None, None], None, 2, 1)[0]
conv2d(X, K, stride=(1, 2), dilation=2) -> F.conv2d(X[None], K[None, None], stride=(1, 2), dilation=2)[0]
conv2d(X, D, padding='same') -> F.conv2d(X[None], D[None, None], padding='same')[0] | conv2d(I, J) -> F.conv2d(I, J[None])[0]
conv2d(X, J) -> F.conv2d(X[None], J[:, None]) | conv2d(I, H, 2, bias=u) -> F.conv2d(I, H, u, 2) | conv2d(N, H) -> F.conv2d(N, H)
conv_transpose1d(u, w, 2) -> F.conv_transpose1d(u[None], w[None, None], stride=2)[0]
conv_transpose2d(A, D, 2, 1) -> F.conv_transpose2d(A[None], D[None, None], None, 2, 1)[0]
conv_transpose2d(J, N) -> F.conv_transpose2d(J, N)
max_pool(X, 2) -> F.max_pool2d(X[None], 2)[0] | max_pool(I, 3, 1, 1) -> F.max_pool2d(I, 3, 1, 1)
max_pool(z, 3, 2) -> F.max_pool1d(z[None], 3, 2)[0] | max_pool1d(Z, 2) -> F.max_pool1d(Z, 2)
avg_pool(I, 2) -> F.avg_pool2d(I, 2) | avg_pool(X, 3, 2, 1) -> F.avg_pool2d(X[None], 3, 2, 1)[0] | avg_pool1d(Z, 3) -> F.avg_pool1d(Z, 3)
square(A) | softplus(A) -> F.softplus(A) | silu(u) -> F.silu(u) | elu(A) -> F.elu(A) | elu(u, 0.5) -> F.elu(u, 0.5)
logsumexp(u) -> logsumexp(u, 0) | logsumexp(A, 1) | logsumexp(A, 0, True) | trace(D) | trace(A) | trace(A @ B)
u * v + detach(u * u) -> u * v + (u * u).detach() | u * u.detach() | clip(u, 0, None) | u.clamp(max=0.5)
norm(u, 2) | norm(u, 1) | torch.norm(A, p=1, dim=0) | torch.linalg.norm(A, 2, 1) | np.linalg.norm(A) -> norm(A)
A / A.shape[0] | u[:, np.newaxis] * v -> u[:, None] * v | torch.var(u) | torch.std(A, 1) | A.var(dim=1)
torch.var(u, correction=0) | np.var(u) -> var(u, correction=0) | F.layer_norm(A, (3,), eps=0.1) | torch.amax(A, dim=0)
F.layer_norm(u, 3) -> F.layer_norm(u, (3,)) | F.rms_norm(A, [3]) | F.conv2d(I, H, u, 2) | F.conv1d(Z, G.reshape(2, 2, 3), None, 2, 1)
F.conv_transpose2d(J, N, None, 2) | F.leaky_relu(u, negative_slope=0.1) | torch.nn.functional.softmax(A, 0)
"""  # noqa: E501
PAIRS = [(case.split(" -> ")[0], case.split(" -> ")[-1]) for case in re.split(r" \| |\n", CASES.strip())]


def nucleus(p, bound):
    falling, order = p.sort(descending=True)
    return (falling.cumsum(0) - falling < bound)[order.argsort()]


def in_pytorch(formula, arrays):
    import torch

    tensors = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
    names = {**vars(torch), "F": torch.nn.functional, "torch": torch, "nucleus": nucleus, **tensors}
    return eval(formula, names), tensors


def drawn(formula):
    random = np.random.default_rng(0)
    used = dict.fromkeys(word for word in re.findall(r"\b([A-Za-z])(?:\d|\b)", formula) if word in SHAPES)
    return {name: random.uniform(-2, 2, SHAPES[name]) for name in used}


@pytest.mark.torch
@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=[ours for ours, _ in PAIRS])
def test_value_and_gradients(ours, theirs):
    import torch

    arrays = drawn(ours)
    expected, tensors = in_pytorch(theirs, arrays)
    upstream = np.random.default_rng(1).uniform(-1, 1, tuple(expected.shape))
    given = {name: ranged(array.shape) for name, array in {**arrays, "up": upstream}.items()}
    by = [name for name in arrays if not ours.startswith("distinct") or name == "s"]
    steps = {"out": ours, **{f"by_{name}_{ord(name)}": f"grad(out, {name}, up)" for name in by}}
    found = worked_out(program(given, steps).calculation, {**arrays, "up": upstream})
    assert found("out").shape == tuple(expected.shape)
    np.testing.assert_allclose(found("out"), expected.detach(), atol=1e-10)
    loss = (expected * torch.tensor(upstream)).sum()
    for name in by:
        # PyTorch has no derivative for //, whose gradient is 0.
        (gradient,) = (
            [None] if "//" in ours else torch.autograd.grad(loss, tensors[name], None, True, allow_unused=True)
        )
        np.testing.assert_allclose(found(f"by_{name}_{ord(name)}"), 0 if gradient is None else gradient, atol=1e-9)


@pytest.mark.torch
def test_sort_and_ties():
    import torch

    X = np.array([[1.0, 3, 0, 0], [3, 2, 0, 0]])
    steps = {"Y": "max_pool(X, 2)", "L": "sum(Y) + sum(relu(X))", "G": "grad(L, X)", "S": "sort(X)", "k": "argmax(X)"}
    found = worked_out(program({"X": ranged(X.shape)}, steps).calculation, {"X": X})
    x = torch.tensor(X, requires_grad=True)
    (torch.nn.functional.max_pool2d(x[None], 2).sum() + x.relu().sum()).backward()
    assert found("G").tolist() == x.grad.tolist()
    assert (found("S").tolist(), found("k")) == (x.sort().values.tolist(), x.argmax().item())


def test_every_function_and_operation_is_among_the_cases():
    called = {
        getattr(node.func, "id", None) or node.func.attr
        for ours, _ in PAIRS
        for node in ast.walk(ast.parse(ours))
        if isinstance(node, ast.Call)
    }
    assert FUNCTIONS.keys() - called == {"sort"}
    assert {op for op in OPERATIONS if op.isalpha()} - called == {"product", "negate", "divide", "power", "if"}


class ByEveryRoute(Floats):
    def either(self, node, read):
        first, *others = map(read, node.args)
        for other in others:
            np.testing.assert_allclose(other, first, atol=1e-9)
        return first


@pytest.mark.parametrize("formula", [ours for ours, _ in PAIRS])
def test_every_honest_route_has_the_same_value(formula):
    arrays = drawn(formula)
    given = {name: ranged(array.shape) for name, array in arrays.items()}
    steps = {"out": formula, "loss": "sum(sin(out))", "back": f"grad(loss, {list(arrays)[-1]})"}
    calculation = program(given, steps).calculation
    random = np.random.default_rng(2)
    values = ByEveryRoute(2).solve(calculation, {name: random.uniform(-2, 2, 2) for name in calculation.givens})
    assert np.isfinite(list(values.values())).all()
