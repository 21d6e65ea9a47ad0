"""Answers that fit another student's variant and not the student's own."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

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


@dataclass(frozen=True)
class Fit:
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
            if source != student:
                fits.append(Fit(int(student), int(source), index.odds(match), steps))
    return fits, len(searched)


class _Index:
    """Everyone's keys, searchable by pairs of steps."""

    def __init__(self, calculation: Calculation, givens: Columns, decimals: int, names: list[str]) -> None:
        self._calculation, self.names = calculation, names
        parts = [take(givens, batch) for batch in batches(calculation, row_count(givens))]
        solved = (Floats(row_count(part)).solve(calculation, part) for part in parts)
        self.keys = np.concatenate([[values[name] for name in names] for values in solved], axis=1)
        sample = take(givens, slice(256))
        bounds = Rounding(decimals, row_count(sample)).key(
            calculation, Floats(row_count(sample)).solve(calculation, sample)
        )
        self.reach = np.array([np.median(width(bounds[name])) for name in names]) + 10.0**-decimals
        self._rarity = [_rarity(keys, reach) for keys, reach in zip(self.keys, self.reach, strict=True)]
        self._odds: dict[bytes, float] = {}
        # The first steps fit even where the source went wrong later. The most varied ones single a student out.
        varied = sorted(range(len(names)), key=lambda row: -self._rarity[row])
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
        """A step adds evidence only so far as it rests on givens, and not just on steps that already fit."""
        if match.tobytes() not in self._odds:
            draws = self._calculation.draws
            rarity = {name: self._rarity[row] for row, name in enumerate(self.names) if match[row]}
            behind = {name: {number} for number, draw in enumerate(draws) for name in draw.names}
            by_steps, used = 0.0, set[int]()
            for name, step in self._calculation.steps.items():
                fresh = {number for source in step.inputs for number in behind.get(source, ())}
                if name in rarity:
                    by_steps += min(rarity[name], sum(math.log10(len(draws[number].options)) for number in fresh))
                    used |= fresh
                else:
                    behind[name] = fresh
            by_givens = sum(math.log10(len(draws[number].options)) for number in used) + math.log10(_SCREENED_SHARE)
            self._odds[match.tobytes()] = max(0.0, min(by_steps, by_givens))
        return self._odds[match.tobytes()]


def _rarity(keys: Array, reach: float) -> float:
    """The logarithm of the odds against two students' keys agreeing, as far as a class of this size can show."""
    ordered = np.sort(keys)
    agreeing = int((np.searchsorted(ordered, ordered + reach, side="right") - np.arange(1, len(keys) + 1)).sum())
    return math.log10((len(keys) * (len(keys) - 1) / 2 + 30) / (agreeing + 1))
