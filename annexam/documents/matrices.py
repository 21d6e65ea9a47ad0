"""Tensors as math. A vector or matrix is one matrix, and a tensor with more axes is a matrix for each slice."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from annexam.calculation.model import Calculation, Tensor
from annexam.calculation.notation import (
    COMMA,
    EMPTY,
    IMPLIED_TIMES,
    Node,
    base_of,
    fence,
    joined,
    matrix,
    parse_math,
    row,
    scripts,
)

_WHOLE_AXIS = Node("symbol", ":")
TRANSPOSED = row(Node("symbol", "⊤"))
# A longer column is written as a row, transposed.
_LONGEST_COLUMN = 10


class Slice(NamedTuple):
    """A matrix of names. `indices` are its place in a tensor of more than two axes, counting from 1."""

    symbol: Node
    rows: list[Sequence[str]]
    indices: tuple[int, ...] = ()
    transposed: bool = False

    @property
    def math(self) -> Node:
        values = matrix([Node("slot", name) for name in line] for line in self.rows)
        return scripts(values, above=TRANSPOSED) if self.transposed else values


def slices(tensor: Tensor) -> list[Slice]:
    symbol, names = parse_math(tensor.symbol), tensor.names
    if len(tensor.shape) == 1:
        if tensor.column and len(names) <= _LONGEST_COLUMN:
            return [Slice(symbol, [[name] for name in names])]
        return [Slice(symbol, [names], transposed=tensor.column)]
    *outer, height, width = tensor.shape
    rows: list[Sequence[str]] = [names[start : start + width] for start in range(0, len(names), width)]
    indices = product(*(range(1, size + 1) for size in outer))
    return [
        Slice(_indexed(symbol, index), rows[at * height : (at + 1) * height], index) for at, index in enumerate(indices)
    ]


def _indexed(symbol: Node, index: Sequence[int]) -> Node:
    """`K` with the subscript `2,:,:`. A symbol that could not take a subscript is put in brackets first."""
    if not index:
        return symbol
    below = joined([*(Node("number", str(place)) for place in index), _WHOLE_AXIS, _WHOLE_AXIS], COMMA)
    first, *rest = row(symbol).parts or [EMPTY]
    if first.kind == "scripts" and not rest and first.parts[1] == EMPTY:
        return scripts(first.parts[0], below, first.parts[2])
    return scripts(fence(symbol) if rest or first.kind in ("scripts", "fraction") else first, below)


def is_tensor(name: str, calculation: Calculation) -> bool:
    return name in calculation.tensors and name not in calculation.symbols


def with_matrices(node: Node, calculation: Calculation) -> Node:
    """The same math, with a matrix wherever a slot names a tensor."""
    if not calculation.tensors:
        return node
    if node.kind.endswith("slot") and is_tensor(node.text, calculation):
        parts = slices(calculation.tensors[node.text])
        if not parts[0].indices:
            return parts[0].math
        return joined([Node("captioned", parts=(part.math, part.symbol)) for part in parts], COMMA)
    if not node.parts:
        return node
    written = [with_matrices(part, calculation) for part in node.parts]
    if node.kind == "scripts" and written[0] != node.parts[0] and written[0].kind in ("row", "scripts"):
        written[0] = fence(written[0])
    if node.kind == "row" and written != list(node.parts) and not _is_line_of_cells(node):
        # A number or a matrix multiplies a matrix with no sign between them.
        after = [*written[1:], EMPTY]
        kept = [a for a, b in zip(written, after, strict=True) if a is not IMPLIED_TIMES or base_of(b).kind != "matrix"]
        written = [piece for part in kept for piece in (part.parts if part.kind == "row" else [part])]
    return node._replace(parts=tuple(written))


def _is_line_of_cells(node: Node) -> bool:
    """Rows are flat, so one that holds rows is a line of a matrix."""
    return any(part.kind == "row" for part in node.parts)
