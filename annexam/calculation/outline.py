"""What a problem says and shows, in no particular format.

*Math* is a safe subset of TeX, such as `\\delta_{h1}` or `\\frac{1}{1 + e^{-x}}`. A run of letters is one upright
word (`net`, `exp`), so a product needs a space: `w x`. *Prose* is plain text with `$math$` in it. In both, `[[name]]`
stands for the student's value of a given or, in the working only, of a step.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Text:
    """A paragraph of prose. With `only_if`, it is shown to students for whom that given or step is not 0."""

    prose: str
    only_if: str | None = None


@dataclass(frozen=True)
class Values:
    """`symbol = value` for each name, after a label in prose such as "Inputs"."""

    label: str
    names: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Cells of prose. `only_if` has a name or None for each row, as in Text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    only_if: Sequence[str | None] = ()


@dataclass(frozen=True)
class Matrix:
    """Rows of names, printed as their values in brackets."""

    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Equation:
    """Displayed math. The sides are joined by equals signs, and a side is a row of math and matrices."""

    sides: Sequence[Sequence[str | Matrix]]


@dataclass(frozen=True)
class Lines:
    """Steps worked as aligned lines of symbol = formula = numbers = value."""

    names: list[str]


@dataclass(frozen=True)
class Unit:
    """A circle in a network. `step` colours it in the class report; `offset` is its bias or threshold."""

    symbol: str
    steps: Sequence[str] = ()
    offset: str | None = None


@dataclass(frozen=True)
class Link:
    """A weight from one (layer, position) to another. `steps` colour it in the class report."""

    source: tuple[int, int]
    target: tuple[int, int]
    weight: str | None = None
    steps: Sequence[str] = ()


@dataclass(frozen=True)
class Network:
    """Units in layers, from left to right."""

    layers: Sequence[Sequence[Unit]]
    links: Sequence[Link]


@dataclass(frozen=True)
class Plane:
    """Points (x, y, class) and lines (a, b, c) with a x + b y + c = 0. Each entry is a name or a constant.

    A point whose class is above 0 is filled. A plane that is the answer to a question belongs in the working.
    """

    points: Sequence[tuple[str | float, str | float, str | float]]
    lines: Sequence[tuple[str | float, str | float, str | float]] = ()
    axes: tuple[str, str] = ("x_1", "x_2")


@dataclass(frozen=True)
class Curve:
    """Points (x, name of y) joined in order. The axis labels are plain words."""

    points: Sequence[tuple[float, str]]
    x_label: str = "epoch"
    y_label: str = "error"


Block = Text | Values | Table | Equation | Lines | Network | Plane | Curve


@dataclass
class Phase:
    """One stage of the working. Its title also heads its answers on the sheet, so it must not give any away."""

    title: str
    blocks: list[Block] = field(default_factory=list)
