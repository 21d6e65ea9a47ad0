"""Where answers go: a space for a number or a word, and a grid of boxes for a vector or a matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from annexam.calculation.model import Calculation, Step
from annexam.calculation.notation import Node, check_math, parse_math, scripts
from annexam.course.answer_rows import answer_rows
from annexam.course.problem import Problem
from annexam.documents.dialect import Dialect
from annexam.documents.matrices import TRANSPOSED, Slice, slices
from annexam.documents.plain import PLAIN
from annexam.documents.templating import Templates
from annexam.documents.widths import Ruler

# In ems. On paper, the title of each stage stands to the left of its answers.
_STAGE_COLUMN = 8
# A handwritten character, and the least that a box may be narrowed to, as a share of the room that it wants.
_CHARACTER_WIDTH, _NARROWEST = 0.59, 0.8


class Space(NamedTuple):
    """Where one answer goes. `name` is as in the answer file."""

    name: str
    symbol: Markup
    label: Markup
    choices: Sequence[str]
    whole: bool
    probability: bool


class Box(NamedTuple):
    """One entry of a grid. `place` says where it is, in words. `row` names its line of the answer file, if any."""

    name: str
    place: str
    row: str
    whole: bool
    probability: bool


class Grid(NamedTuple):
    """A vector, a matrix or a slice of a tensor. An entry that is not asked is None.

    `spoken` is the symbol as plain text, and `names` says what the answer file calls the rows. A box has room for
    `characters`. On paper it is `box_width` ems wide, and a line holds `across` of them.
    """

    symbol: Markup
    spoken: str
    label: Markup
    names: str
    rows: list[list[Box | None]]
    characters: int
    box_width: float
    across: int


class AskedSlice(NamedTuple):
    """`steps` has the entries that are asked. `is_vector` tells a vector from a matrix of one row or column."""

    part: Slice
    steps: dict[str, Step]
    is_vector: bool

    @property
    def symbol(self) -> Node:
        return scripts(self.part.symbol, above=TRANSPOSED) if self.part.transposed else self.part.symbol

    @property
    def label(self) -> str:
        return next(iter(self.steps.values())).label

    def place(self, row: int, column: int) -> str:
        return (
            f"entry {row + column + 1}"
            if self.is_vector
            else f"row {self.part.rows_above + row + 1}, column {column + 1}"
        )


def in_grids(calculation: Calculation, steps: Sequence[Step]) -> Iterator[Step | AskedSlice]:
    """These steps in order, with the entries of each tensor gathered. Words, and a tensor's only entry, stand alone."""
    numbers = {step.name: step for step in steps if not step.choices}
    gathered: dict[str, AskedSlice] = {}
    for tensor in calculation.tensors.values():
        uses = Counter(name for name in tensor.names if name in numbers and name not in gathered)
        if len(uses) < 2 or max(uses.values()) > 1:
            continue
        for part in slices(tensor, whole_rows=True):
            own = {name: numbers[name] for line in part.rows for name in line if name in uses}
            gathered.update(dict.fromkeys(own, AskedSlice(part, own, len(tensor.shape) == 1)))
    given: set[str] = set()
    for step in steps:
        if step.name not in gathered:
            yield step
        elif step.name not in given:
            given.update(gathered[step.name].steps)
            yield gathered[step.name]


class AnswerSpaces:
    """The answers of one problem. `prose` writes prose whose slots are givens."""

    def __init__(
        self,
        question_id: str,
        problem: Problem,
        dialect: Dialect,
        templates: Templates,
        ruler: Ruler,
        prose: Callable[[str], Markup],
    ) -> None:
        self._prefix, self._problem = f"{question_id}.", problem
        self._dialect, self._templates, self._ruler, self._prose = dialect, templates, ruler, prose
        self._width = templates.width("line_width")
        rows = answer_rows(problem.calculation)
        self._row_of = {entry: self._prefix + name for name, entries in rows.items() for entry in entries}

    def markup(self) -> Markup:
        """Each run of single answers goes to the macro `answers`, and each run of tensors to `grids`."""
        calculation = self._problem.calculation
        runs: list[tuple[Markup, list[Step], list[AskedSlice]]] = []
        for phase, steps in groupby(calculation.asked_steps, lambda step: step.phase):
            title = self._prose(phase)
            for _, run in groupby(in_grids(calculation, list(steps)), type):
                items = list(run)
                singles = [item for item in items if isinstance(item, Step)]
                runs.append((title, singles, [item for item in items if isinstance(item, AskedSlice)]))
                title = Markup()
        columns = self._columns([step for _, singles, _ in runs for step in singles])
        written = []
        for are_single, alike in groupby(runs, lambda run: bool(run[1])):
            if are_single:
                groups = [(title, list(map(self._space, singles))) for title, singles, _ in alike]
                written.append(self._templates.block("answers", groups, columns))
            else:
                written += [self._templates.block("grids", title, list(map(self._grid, of))) for title, _, of in alike]
        return Markup().join(written)

    def _columns(self, steps: Sequence[Step]) -> int:
        symbol = min(max((self._ruler.width(parse_math(step.symbol)) for step in steps), default=0), self._width / 2)
        name = max((len(self._prefix + step.name) for step in steps), default=0) * 0.45
        return max(1, min(4, int((self._width - _STAGE_COLUMN) // max(symbol + 6.5, name + 1))))

    def _space(self, step: Step) -> Space:
        check_math(step.symbol, self._problem.calculation.givens)
        symbol = self._dialect.inline(self._ruler.shrunk(parse_math(step.symbol), self._width / 2))
        label = self._prose(step.label)
        return Space(self._prefix + step.name, Markup(symbol), label, step.choices, step.whole, step.possible == (0, 1))

    def _box(self, step: Step, place: str) -> Box:
        return Box(
            self._prefix + step.name, place, self._row_of.get(step.name, ""), step.whole, step.possible == (0, 1)
        )

    def _grid(self, asked: AskedSlice) -> Grid:
        part, steps = asked.part, asked.steps
        rows = [
            [
                self._box(steps[name], asked.place(down, along)) if name in steps else None
                for along, name in enumerate(line)
            ]
            for down, line in enumerate(part.rows)
        ]
        symbol = self._ruler.shrunk(asked.symbol, self._width / 4)
        # A sign, a digit and a point go before the decimals.
        decimals = self._problem.decimals + self._problem.figures
        characters = 4 if all(step.whole for step in steps.values()) else decimals + 3
        wanted = (characters + 1) * _CHARACTER_WIDTH
        # A box that the answer file knows only by its own name has that name printed in it.
        named = max((len(box.name) for line in rows for box in line if box and not box.row), default=0) * 0.37 + 0.5
        room = self._width - _STAGE_COLUMN - self._ruler.width(symbol) - 4
        box_width = max(min(wanted, room / len(rows[0])), wanted * _NARROWEST, named)
        return Grid(
            Markup(self._dialect.inline(symbol)),
            PLAIN.inline(part.symbol),
            self._prose(asked.label),
            _names([box for line in rows for box in line if box]),
            rows,
            characters,
            int(box_width * 100) / 100,
            max(1, int(room / box_width + 1e-6)),
        )


def _names(boxes: Sequence[Box]) -> str:
    rows = list(dict.fromkeys(box.row for box in boxes if box.row))
    if len(rows) > 2 and all(box.row for box in boxes):
        return f"{rows[0]} to {rows[-1]}"
    return ", ".join(rows)
