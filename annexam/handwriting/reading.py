"""Reads comb boxes. It is given pictures and a grammar, and never a value to expect."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate, pairwise, product
from operator import attrgetter
from statistics import median
from typing import NamedTuple

import numpy as np

from annexam.handwriting.cells import (
    FAINTEST_INK,
    Floats,
    Grey,
    cut,
    has_dot_on_bottom_line,
    ink_in_the_middle,
    prepare,
    tops_and_bottoms,
)
from annexam.handwriting.network import CHARACTERS, SQUEEZED, UNREADABLE, Probabilities, classify_carefully
from annexam.handwriting.strikes import is_struck_through

# The least confidence at which a reading that earns its mark needs no person. A blank takes a mark away, so needs more.
ACCEPT = 0.5
ACCEPT_BLANK = 0.99
# The network suspects a digit if it gives this probability to the cell being unreadable.
SUSPECTED = 0.01

# What one cell can be read as. A comma is a decimal point, so the two are one text.
_CELL_TEXTS = (*(place.format(digit) for place in SQUEEZED for digit in range(10)), "-", "+", ".", "", UNREADABLE)
_UNLIKELY = 0.001  # candidates below this are not followed, and count against the confidence
_UNGRAMMATICAL = 0.05  # the prior weight of a text that the grammar refuses
_SMALLEST_STROKE = 24  # pixels of ink in a cell, which is more than a speck
_GHOST = 0.2  # a ghost has less than this share of the darkness of its box's darkest digit
_INFERRED_POINT = 0.85  # for a point that the network missed: enough to earn a mark, and too little to lose one
_HIGHEST_COMMA = 0.35  # a comma starts at least this share of the way down the digits
_BEAM = 12  # texts that the search keeps after each cell
_CELLS_AT_ONCE = 512
_BY_PROBABILITY = attrgetter("probability")


class Grammar(Enum):
    """The texts that a box is meant to hold. Either may be left empty."""

    NUMBER = re.compile(r"([-+]?(\d+\.?\d*|\.\d+))?")
    ID = re.compile(r"\d*")


@dataclass(frozen=True)
class CellReading:
    """One cell, read alone. Its text is "" if it is empty, "?" if it holds no character, and "3." for a shared cell."""

    text: str
    confidence: float
    # The probability that it holds no character, but a crossing-out, say, or one digit written over another.
    unreadable: float = 0.0


class Candidate(NamedTuple):
    """A text that a cell or a box may hold."""

    text: str
    probability: float


@dataclass(frozen=True)
class BoxReading:
    """One box. Empty cells are left out of the text, and a decimal comma is given as a point.

    The confidence estimates the chance that the whole text is right. It is 0 if the grammar refuses the text, and for
    a blank with a stroke in it or a row that is struck through. The alternatives are other texts, likeliest first.
    """

    text: str
    confidence: float
    cells: tuple[CellReading, ...]
    alternatives: tuple[Candidate, ...] = ()


class _Cell(NamedTuple):
    """What the network makes of one cell, the area and greatest darkness of the ink in its middle, and its reach."""

    reading: CellReading
    candidates: list[Candidate]
    area: int
    peak: int
    top: float = 0.0
    bottom: float = 0.0


_EMPTY = CellReading("", 1.0)
_SURELY_EMPTY = [Candidate("", 1.0)]


def read_boxes(strips: Sequence[Grey], grammar: Grammar = Grammar.NUMBER) -> list[BoxReading]:
    """Read each strip (see `cells`). Give a whole page's boxes in one call, which is much faster than one by one."""
    if not strips:
        return []
    boxes = [cut(strip) for strip in strips]
    pictures = np.concatenate(boxes)
    cells = []
    for start in range(0, len(pictures), _CELLS_AT_ONCE):
        cells += _read_cells(pictures[start : start + _CELLS_AT_ONCE])
    edges = pairwise(accumulate(map(len, boxes), initial=0))
    return [_read_box(cells[start:end], strip, grammar) for strip, (start, end) in zip(strips, edges, strict=True)]


def _read_box(cells: list[_Cell], strip: Grey, grammar: Grammar) -> BoxReading:
    cells = _without_ghosts(cells)
    if grammar is Grammar.NUMBER:
        cells = _with_missed_point(cells, strip)
    (text, confidence), *alternatives = _weighed_by_grammar(_beam_search(cells), grammar)
    if text:
        is_contradicted = is_struck_through(strip, any(cell.reading.unreadable >= SUSPECTED for cell in cells))
    else:
        # A wrong blank loses a mark unseen, so it does not rest on the network alone.
        is_contradicted = any(cell.area >= _SMALLEST_STROKE for cell in cells)
    if is_contradicted or not grammar.value.fullmatch(text):
        confidence = 0.0
    return BoxReading(text, confidence, tuple(cell.reading for cell in cells), tuple(alternatives))


def _without_ghosts(cells: list[_Cell]) -> list[_Cell]:
    """Empty the cells after a number that are far fainter than it: they were rubbed out, or show through the paper."""
    faintest_real = _GHOST * max((cell.peak for cell in cells if cell.reading.text.isdigit()), default=0)
    kept = list(cells)
    for index, cell in reversed(list(enumerate(cells))):
        if cell.peak >= faintest_real:
            break
        # A character beside a line leaves the middle of its cell white, and is no ghost.
        if cell.peak >= FAINTEST_INK:
            kept[index] = cell._replace(reading=_EMPTY, candidates=_SURELY_EMPTY)
    return kept


def _with_missed_point(cells: list[_Cell], strip: Grey) -> list[_Cell]:
    """Read a dot on the bottom line, or a long comma, between two digits as the point, unless the number has one."""
    texts = [cell.reading.text for cell in cells]
    if "." in "".join(texts):
        return cells
    for index in range(1, len(cells) - 1):
        before, own, after = texts[index - 1 : index + 2]
        if not (before.isdigit() and after.isdigit()):
            continue
        if _is_long_comma(cells[index], cells) if own else has_dot_on_bottom_line(cut(strip)[index]):
            candidates = [Candidate(".", _INFERRED_POINT), Candidate(own, 1 - _INFERRED_POINT)]
            point = cells[index]._replace(reading=CellReading(".", _INFERRED_POINT), candidates=candidates)
            return [*cells[:index], point, *cells[index + 1 :]]
    return cells


def _is_long_comma(cell: _Cell, row: list[_Cell]) -> bool:
    """Return whether a 1 hangs below the other digits. The network sees one cell, and cannot know their height."""
    if cell.reading.text != "1":
        return False
    digits = [other for other in row if other is not cell and other.reading.text.isdigit()]
    top, bottom = median(digit.top for digit in digits), median(digit.bottom for digit in digits)
    return cell.top >= top + _HIGHEST_COMMA * (bottom - top) and cell.bottom >= bottom


def _read_cells(pictures: Grey) -> list[_Cell]:
    middle = ink_in_the_middle(pictures)
    inks = zip(middle.areas.tolist(), middle.peaks.tolist(), strict=True)
    cells = [_Cell(_EMPTY, _SURELY_EMPTY, area, peak) for area, peak in inks]
    indices, views, measures = prepare(pictures)
    table = _cell_text_probabilities(classify_carefully(views, measures))
    reaches = tops_and_bottoms(measures).tolist()
    for index, row, (top, bottom) in zip(indices.tolist(), table.tolist(), reaches, strict=True):
        probabilities = dict(zip(_CELL_TEXTS, row, strict=True))
        candidates = [Candidate(text, chance) for text, chance in probabilities.items() if chance >= _UNLIKELY]
        best = max(candidates, key=_BY_PROBABILITY)
        reading = CellReading(best.text, best.probability, probabilities[UNREADABLE])
        cells[index] = cells[index]._replace(reading=reading, candidates=candidates, top=top, bottom=bottom)
    return cells


def _cell_text_probabilities(probabilities: Probabilities) -> Floats:
    """Return a row for each cell, with the probability of each of _CELL_TEXTS."""
    characters, squeezed = probabilities
    column = dict(zip(CHARACTERS, characters.T, strict=True))
    digits = (squeezed[:, :, None] * characters[:, None, :10]).reshape(len(characters), 10 * len(SQUEEZED))
    point = column["."] + column[","]
    return np.column_stack([digits, column["-"], column["+"], point, column[""], column[UNREADABLE]])


def _beam_search(cells: Sequence[_Cell]) -> list[Candidate]:
    """Return the likeliest texts of a row of cells, likeliest first."""
    beam = _SURELY_EMPTY
    for cell in cells:
        if cell.candidates is _SURELY_EMPTY:
            continue
        longer: defaultdict[str, float] = defaultdict(float)
        for start, end in product(beam, cell.candidates):
            longer[start.text + end.text] += start.probability * end.probability
        beam = sorted(map(Candidate._make, longer.items()), key=_BY_PROBABILITY, reverse=True)[:_BEAM]
    return beam


def _weighed_by_grammar(beam: list[Candidate], grammar: Grammar) -> list[Candidate]:
    """Return the texts, likeliest first, with the grammar as a prior.

    The grammar never argues that a lone mark is a blank, nor that a crossing-out is a digit.
    """
    if any(not candidate.text for candidate in beam):
        return beam
    weights = {
        text: probability * (1 if UNREADABLE in text or grammar.value.fullmatch(text) else _UNGRAMMATICAL)
        for text, probability in beam
    }
    outside_beam = max(0.0, 1 - sum(candidate.probability for candidate in beam))
    total = sum(weights.values()) + outside_beam
    weighed = (Candidate(text, weight / total) for text, weight in weights.items())
    return sorted(weighed, key=_BY_PROBABILITY, reverse=True)
