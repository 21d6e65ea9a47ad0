"""One problem laid out in one format, once for the whole class."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from annexam.calculation.expr import Expr
from annexam.calculation.model import Step
from annexam.calculation.notation import (
    COMMA,
    EMPTY,
    EQUALS,
    Node,
    append_pairing,
    check_math,
    check_prose,
    joined,
    parse_math,
    parse_prose,
    row,
)
from annexam.calculation.outline import Block, Curve, Equation, Lines, Matrix, Network, Plane, Table, Text, Values
from annexam.course.problem import Problem
from annexam.documents.dialect import Dialect
from annexam.documents.formulas import worked_sides
from annexam.documents.shapes import Drawing
from annexam.documents.slots import Slotted, Texts, condition_marks, slot_mark
from annexam.documents.templating import Templates
from annexam.documents.widths import Ruler, text_width

# In ems. Math in a sentence that is wider than this goes in pieces, so that the line can break between them.
_INLINE_WIDTH = 18
# On paper, the title of each stage stands to the left of its answers.
_STAGE_COLUMN = 8
_WRAPPED_COLUMN, _COLUMN_GAP, _SMALL_TABLE = 14, 1.3, 0.8

Figure = Callable[[Mapping[str, float]], Drawing]


class Row(NamedTuple):
    """A row of a worked line. One that `continues` the side above starts with a term, and others with =."""

    math: Markup
    continues: bool


class Line(NamedTuple):
    """`name` is the step's, or empty for an equation that is not a step."""

    name: str
    left: Markup
    rows: list[Row]


class TableRow(NamedTuple):
    """A template prints `before` and `after` round the row. They drop it for students who should not see it."""

    cells: list[Markup]
    before: Markup
    after: Markup


class Space(NamedTuple):
    """Where one answer goes. `name` is as in the answer file."""

    name: str
    symbol: Markup
    label: Markup
    choices: Sequence[str]
    whole: bool


class Layout:
    """No step's value may have more than `digits` digits before its point. `exact` holds for one student only.

    A network is drawn in place, with slots in its labels. Any other figure, and any that goes in a file of its own, is
    one slot, whose name is a key of `figures`.
    """

    def __init__(
        self,
        problem: Problem,
        dialect: Dialect,
        templates: Templates,
        digits: int = 1,
        exact: Mapping[str, Expr] | None = None,
    ) -> None:
        self.problem = problem
        self.figures: dict[str, Figure] = {}
        self.ruler = Ruler(problem.calculation, problem.decimals, digits)
        self._calculation = problem.calculation
        self._dialect = dialect
        self._templates = templates
        self._exact = exact or {}
        self._width: float = templates.setting("line_width")
        self._answers: dict[str, Slotted] = {}
        self._sentences: dict[str, Slotted] = {}
        self._steps: dict[str, Slotted] = {}

    @cached_property
    def statement(self) -> Slotted:
        """The statement and conventions. Its slots are givens and figures only."""
        givens = self._calculation.givens
        conventions = [self.prose(convention, givens) for convention in self.problem.outline.conventions]
        listed = self._templates.block("conventions", conventions) if conventions else ""
        return Slotted(self._blocks(self.problem.outline.statement, givens) + listed)

    @cached_property
    def working(self) -> Slotted:
        names = self._calculation.symbols
        phases = [phase for phase in self.problem.outline.phases if phase.blocks]
        return Slotted(
            "".join(
                self._templates.block("phase", self.prose(phase.title, names), self._blocks(phase.blocks, names))
                for phase in phases
            )
        )

    def answers(self, question_id: str) -> Slotted:
        """A labelled space for each asked step, grouped by phase."""
        if question_id not in self._answers:
            asked = self._calculation.asked_steps
            groups = [
                (self.prose(title, self._calculation.givens), [self._space(question_id, step) for step in steps])
                for title, steps in groupby(asked, lambda step: step.phase)
            ]
            symbol = min(max(self.ruler.width(parse_math(step.symbol)) for step in asked), self._width / 2)
            name = max(len(question_id) + len(step.name) + 1 for step in asked) * 0.45
            columns = max(1, min(4, int((self._width - _STAGE_COLUMN) // max(symbol + 6.5, name + 1))))
            self._answers[question_id] = Slotted(self._templates.block("answers", groups, columns))
        return self._answers[question_id]

    def step(self, name: str) -> Slotted:
        """One step as math for a line of text: symbol = formula = numbers = value."""
        if name not in self._steps:
            sides = worked_sides(self._calculation, self._calculation.steps[name])
            self._steps[name] = Slotted(self.inline(joined(sides, EQUALS)))
        return self._steps[name]

    def sentence(self, prose: str) -> Slotted:
        if prose not in self._sentences:
            self._sentences[prose] = Slotted(self.prose(prose, self._calculation.symbols))
        return self._sentences[prose]

    def texts(self, values: Mapping[str, float], figure: Callable[[str], str] = str) -> Texts:
        """What fills the slots for one student. `figure` gives the markup of each key of `figures`."""
        return Texts(self.problem, values, self._dialect.minus, self._dialect.choice, figure)

    def inline(self, math: Node) -> Markup:
        pieces = self.ruler.broken(math, _INLINE_WIDTH, self._width - 4) if self._dialect.breaks_lines else [math]
        return Markup(" ".join(map(self._dialect.inline, pieces)))

    def prose(self, prose: str, names: Collection[str]) -> Markup:
        """Prose with its slots marked, for Slotted to read. They must be among `names`."""
        check_prose(prose, names)
        writers: dict[str, Callable[[Node], str]] = {
            "row": self.inline,
            "slot": lambda node: self._dialect.text_slot(node.text),
            "text": lambda node: self._dialect.text(node.text),
        }
        return Markup("".join(writers[node.kind](node) for node in parse_prose(prose)))

    def _space(self, question_id: str, step: Step) -> Space:
        givens = self._calculation.givens
        check_math(step.symbol, givens)
        symbol = self._dialect.inline(self.ruler.shrunk(parse_math(step.symbol), self._width / 2))
        return Space(
            f"{question_id}.{step.name}", Markup(symbol), self.prose(step.label, givens), step.choices, step.whole
        )

    def _blocks(self, blocks: Sequence[Block], names: Collection[str]) -> Markup:
        written = []
        lists = []
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            if isinstance(block, Values):
                lists.append(self._values(block, names))
                if not isinstance(following, Values):
                    written.append(self._templates.block("values", lists))
                    lists = []
            elif isinstance(block, Text):
                before, after = map(Markup, condition_marks(block.only_if))
                leads = following is not None and not isinstance(following, Text)
                written += [before, self._templates.block("paragraph", self.prose(block.prose, names), leads), after]
            else:
                written.append(self._display(block, names))
        return Markup("".join(written))

    def _display(self, block: Table | Equation | Lines | Network | Plane | Curve, names: Collection[str]) -> Markup:
        if isinstance(block, Table):
            return self._table(block, names)
        if isinstance(block, Equation):
            return self._lines({"": [_side(side, names) for side in block.sides]})
        if isinstance(block, Lines):
            steps = [self._calculation.steps[name] for name in block.names]
            return self._lines({s.name: worked_sides(self._calculation, s, self._exact.get(s.name)) for s in steps})
        return self._templates.block("figure", Markup(self._figure(block)))

    def _figure(self, block: Network | Plane | Curve) -> str:
        from annexam.documents.network_figure import draw_network
        from annexam.documents.plots import draw_curve, draw_plane

        key = str(len(self.figures) + 1)
        if isinstance(block, Network):
            drawing = draw_network(block, self._calculation, self.ruler)
            if not self._dialect.links_figures:
                return self._dialect.draw(drawing)
            self.figures[key] = lambda values: drawing
        else:
            self.figures[key] = partial(draw_plane, block) if isinstance(block, Plane) else partial(draw_curve, block)
        return slot_mark(key, "figure")

    def _values(self, block: Values, names: Collection[str]) -> tuple[Markup, list[Markup]]:
        pairs = [(parse_math(self._calculation.symbols[name]), _item(f"[[{name}]]", names)) for name in block.names]
        return self.prose(block.label, names), [self.inline(row(symbol, EQUALS, value)) for symbol, value in pairs]

    def _lines(self, equations: Mapping[str, Sequence[Node]]) -> Markup:
        ruler, write = self.ruler, self._dialect.math
        # A long first side, or several equations in one, is broken as running math and not aligned.
        narrow = {
            name: ruler.width(first) <= self._width / 3 and bool(rest) and COMMA not in row(*rest).parts
            for name, (first, *rest) in equations.items()
        }
        left = max((ruler.width(sides[0]) for name, sides in equations.items() if narrow[name]), default=0)
        most = self._width - left - 2
        width = min(most, self._templates.setting("row_width"))
        lines = []
        for name, (first, *rest) in equations.items():
            rows = ruler.equation_rows(rest, width, most)
            if not narrow[name]:
                whole = joined([first, *rest], EQUALS)
                rows = [(part, at > 0) for at, part in enumerate(ruler.broken(whole, width - 1, most - 1))]
            written = [Row(Markup(write(math)), more) for math, more in rows]
            lines.append(Line(name, Markup(write(first if narrow[name] else EMPTY)), written))
        return self._templates.block("lines", lines)

    def _table(self, table: Table, names: Collection[str]) -> Markup:
        """Too wide a table wraps its prose, then takes smaller type, then is split, repeating its first column."""
        count = max(map(len, [table.header, *table.rows]))
        grid = [[*line, *[""] * (count - len(line))] for line in [table.header, *table.rows]]
        cells = [[self.prose(cell, names) for cell in line] for line in grid]
        widths = [
            max(self.ruler.total(parse_prose(cell)) for cell in column) * 1.03 for column in zip(*grid, strict=True)
        ]
        wraps: list[float | None] = [None] * count
        if sum(widths) + _COLUMN_GAP * count > self._width:
            for at, column in enumerate(zip(*grid, strict=True)):
                solid = max((self._unbreakable(node) for cell in column for node in parse_prose(cell)), default=0)
                if widths[at] > max(solid, _WRAPPED_COLUMN):
                    wraps[at] = widths[at] = round(max(solid, _WRAPPED_COLUMN), 1)
        small = sum(widths) + _COLUMN_GAP * count > self._width
        room = self._width / (_SMALL_TABLE * 1.07 if small else 1)  # small type is drawn a little wider
        parts = [[0]]
        for at in range(1, count):
            if len(parts[-1]) > 1 and sum(widths[taken] + _COLUMN_GAP for taken in [*parts[-1], at]) > room:
                parts.append([0])
            parts[-1].append(at)
        marks = [condition_marks(only_if) for only_if in table.only_if or [None] * len(table.rows)]
        written = []
        for part in parts:
            header, *body = ([line[at] for at in part] for line in cells)
            rows = [TableRow(line, *map(Markup, mark)) for line, mark in zip(body, marks, strict=True)]
            written.append(self._templates.block("table", header, rows, [wraps[at] for at in part], small))
        return Markup("".join(written))

    def _unbreakable(self, node: Node) -> float:
        if node.kind == "text":
            return max((text_width(word[:30]) for word in node.text.split()), default=0)
        return max(map(self.ruler.width, self.ruler.broken(node, _INLINE_WIDTH, self._width - 4)))


def _side(side: Sequence[str | Matrix], names: Collection[str]) -> Node:
    items: list[Node] = []
    for part in row(*(_item(item, names) for item in side)).parts:
        append_pairing(items, part)
    return row(*items)


def _item(item: str | Matrix, names: Collection[str]) -> Node:
    if isinstance(item, str):
        check_math(item, names)
        return parse_math(item)
    lines = (Node("row", parts=tuple(_item(f"[[{name}]]", names) for name in line)) for line in item.rows)
    return Node("matrix", parts=tuple(lines))
