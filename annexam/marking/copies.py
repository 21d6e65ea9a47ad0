"""Answers that fit another student's variant and not the student's own."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from annexam.calculation.floats import Array, Columns, Floats, Mask, row_count, take
from annexam.calculation.model import Calculation
from annexam.marking.bounds import Rounding, width
from annexam.marking.shapes import batches, decisions

Positions = NDArray[np.intp]

_FEWEST_FITS = 3
# A look-up that finds more students than this singles nobody out. Skipping it keeps the search linear.
_MOST_CANDIDATES = 32
_LOOK_UPS = 3
# Screening leaves only some combinations of givens, which makes a chance fit likelier.
_SCREENED_SHARE = 0.2


class Fit(msgspec.Struct, frozen=True):
    """`odds` is the base-10 logarithm of the odds against these answers fitting one given classmate by chance."""

    student: int
    source: int
    odds: float
    steps: list[tuple[str, float, float, float]]


def find_fits(
    calculation: Calculation, givens: Columns, decimals: int, students: Positions, answers: Array, correct: Mask
) -> tuple[list[Fit], int]:
    """The fits, and how many students were searched for.

    `givens` are everyone's. `answers` and `correct` have a column for each of `students`, who are positions in it.
    """
    picks = decisions(calculation)
    rows = [row for row, name in enumerate(calculation.asked) if name not in picks]
    if len(rows) < _FEWEST_FITS or calculation.goals:
        return [], 0
    answers, own_fits = answers[rows], correct[rows].sum(axis=0)
    answers = np.where(correct[rows], np.nan, answers)
    searched = np.flatnonzero((~np.isnan(answers)).sum(axis=0) >= np.maximum(_FEWEST_FITS, own_fits + 1))
    if not len(searched):
        return [], 0
    index = _Index(calculation, givens, decimals, [calculation.asked[row] for row in rows])
    fits = []
    for batch in batches(calculation, len(searched)):
        found, sources = index.candidates(answers[:, searched[batch]])
        columns = searched[batch][found]
        matches = np.abs(answers[:, columns] - index.keys[:, sources]) <= index.reach[:, None]
        enough = matches.sum(axis=0) >= np.maximum(_FEWEST_FITS, own_fits[columns] + 1)
        for column, source, match in zip(columns[enough], sources[enough], matches.T[enough], strict=True):
            student = students[column]
            steps = [
                (index.names[row], answers[row, column], index.keys[row, student], index.keys[row, source])
                for row in np.flatnonzero(match)
            ]
            # Scattered fits had many ways to come about. An unbroken run from the first step had only one.
            tried = int((~np.isnan(answers[: np.flatnonzero(match)[-1] + 1, column])).sum())
            odds = index.odds(match) - math.log10(math.comb(tried, len(steps)))
            if source != student and odds > 0:
                fits.append(Fit(int(student), int(source), odds, steps))
    return fits, len(searched)


class _Index:
    """Everyone's keys, searchable by pairs of steps."""

    def __init__(self, calculation: Calculation, givens: Columns, decimals: int, names: list[str]) -> None:
        self._calculation, self.names = calculation, names
        self.keys = self._solve(givens)
        sample = take(givens, slice(256))
        bounds = Rounding(decimals, row_count(sample)).key(
            calculation, Floats(row_count(sample)).solve(calculation, sample)
        )
        self.reach = np.array([np.median(width(bounds[name])) for name in names]) + 10.0**-decimals
        self._odds: dict[bytes, float] = {}
        # The first steps fit even where the source went wrong later. The most varied ones single a student out.
        varied = sorted(range(len(names)), key=lambda row: -len(np.unique(self.keys[row] // self.reach[row])))
        pairs = {*list(pairwise(range(len(names))))[: 2 * _LOOK_UPS : 2], *list(pairwise(varied))[: 2 * _LOOK_UPS : 2]}
        self._sorted = {}
        for first, second in pairs:
            # Complex numbers sort by their real part and then their imaginary part: here a cell, then a value.
            places = np.floor(self.keys[first] / (2 * self.reach[first])) + 1j * self.keys[second]
            order = np.argsort(places)
            self._sorted[first, second] = (places[order], order)

    def candidates(self, answers: Array) -> tuple[Positions, Positions]:
        """Pairs of a column of `answers` and a student whose key is near it at two steps."""
        pairs = []
        for (first, second), (places, order) in self._sorted.items():
            for side in (-0.5, 0.5):
                centre = np.floor(answers[first] / (2 * self.reach[first]) + side) + 1j * answers[second]
                start = np.searchsorted(places, centre - 1j * self.reach[second])
                count = np.searchsorted(places, centre + 1j * self.reach[second]) - start
                count[(count > _MOST_CANDIDATES) | (count < 0)] = 0
                within = np.arange(count.sum()) - np.repeat(count.cumsum() - count, count)
                sources = order[np.repeat(start, count) + within]
                pairs.append(np.repeat(np.arange(len(count)), count) * len(order) + sources)
        return np.divmod(np.unique(np.concatenate(pairs)), self.keys.shape[1])

    def odds(self, match: Mask) -> float:
        """Steps depend on each other, so the odds are counted: how often do two fresh draws agree at all of these?"""
        if match.tobytes() not in self._odds:
            _, counts = np.unique(self._fresh_cells[match].sum(axis=0), return_counts=True)
            pairs, agreeing = math.comb(int(counts.sum()), 2), int((counts * (counts - 1)).sum()) // 2
            odds = pairs / agreeing if agreeing else 1000 * pairs
            self._odds[match.tobytes()] = max(0.0, math.log10(odds * _SCREENED_SHARE))
        return self._odds[match.tobytes()]

    @cached_property
    def _fresh_cells(self) -> NDArray[np.int64]:
        """For many unscreened draws, a number for each step's value such that equal sums mean equal values."""
        random, count = np.random.default_rng(0), min(max(40 * self.keys.shape[1], 5000), 50_000)
        givens: Columns = {}
        for draw in self._calculation.draws:
            options = np.array(draw.options, dtype=float)
            givens.update(zip(draw.names, options[random.integers(len(options), size=count)].T, strict=True))
        cells = np.nan_to_num(np.rint(self._solve(givens) / (2 * self.reach[:, None]))).clip(-1e15, 1e15)
        return np.asarray(cells.astype(np.int64) * random.integers(2**62, size=(len(self.names), 1)))

    def _solve(self, givens: Columns) -> Array:
        parts = [take(givens, batch) for batch in batches(self._calculation, row_count(givens))]
        solved = (Floats(row_count(part)).solve(self._calculation, part) for part in parts)
        return np.concatenate([[values[name] for name in self.names] for values in solved], axis=1)
