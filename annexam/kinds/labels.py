"""A quantity's name in an answer file beside its symbol, and how both are marked when it occurs more than once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from annexam.calculation.expr import Expr, Operand, lift
from annexam.calculation.outline import Table


@dataclass(frozen=True)
class Tag:
    """Says which pattern or which update a value belongs to: an ending for its name, and a superscript."""

    ending: str = ""
    superscript: str = ""

    def __add__(self, other: Tag) -> Tag:
        return Tag(self.ending + other.ending, (self.superscript + other.superscript).replace(")(", ","))


UNTAGGED = Tag()
NEW = Tag("_new", "new")
UPDATE_NOTE = (
    "A superscript $(n)$ marks update $n$. On a weight it means the value after that update. "
    "Everything else is found from the weights before it."
)
PATTERN_NOTE = "A superscript $(p)$ marks pattern $p$."


def update_tag(number: int) -> Tag:
    return Tag(f"_step{number}", f"({number})")


def pattern_tag(number: int) -> Tag:
    return Tag(f"_p{number}", f"({number})")


@dataclass(frozen=True)
class Label:
    name: str
    letter: str
    subscript: str = ""
    superscript: str = ""

    @property
    def symbol(self) -> str:
        below = f"_{{{self.subscript}}}" if self.subscript else ""
        return self.letter + below + (f"^{{{self.superscript}}}" if self.superscript else "")

    @property
    def pair(self) -> tuple[str, str]:
        return self.name, self.symbol

    def __add__(self, tag: Tag) -> Label:
        if "/" in self.letter and tag.superscript:
            # The tag belongs to the whole derivative, not to the weight below the line.
            return Label(self.name + tag.ending, f"({self.symbol})", "", tag.superscript)
        return replace(self, name=self.name + tag.ending, superscript=self.superscript + tag.superscript)

    def change(self) -> Label:
        return replace(self, name=f"d{self.name}", letter=rf"\Delta {self.letter}")

    def gradient(self, of: str = "E") -> Label:
        return replace(self, name=f"grad_{self.name}", letter=rf"\partial {of}/\partial {self.letter}")


LOSS = Label("loss", "E")


def indexed(symbol: str, index: object) -> str:
    """The symbol with a subscript, or with one more."""
    return f"{symbol[:-1]},{index}}}" if symbol.endswith("}") else f"{symbol}_{{{index}}}"


def leaves(stem: str, count: int, symbol: str = "") -> list[tuple[str, str]]:
    """Names and symbols, numbered from 1."""
    return [(f"{stem}{k}", indexed(symbol or stem, k)) for k in range(1, count + 1)]


def names(values: Sequence[Expr]) -> list[str]:
    return [value.value for value in values]


def cell(value: Operand) -> str:
    """Prose for a constant, or for the value of a given or step."""
    node = lift(value)
    return f"$[[{node.value}]]$" if node.op == "name" else f"${node.value}$"


def pattern_table(symbols: Sequence[str], rows: Iterable[Iterable[Operand]]) -> Table:
    """A numbered row of values for each pattern, under their symbols."""
    cells = [[str(number), *map(cell, row)] for number, row in enumerate(rows, 1)]
    return Table(["Pattern", *(f"${symbol}$" for symbol in symbols)], cells)
