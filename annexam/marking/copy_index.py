"""Find whose values are near a student's, without comparing every pair of students."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from annexam.calculation.floats import Array

Positions = NDArray[np.intp]

_LOOK_UPS = 3
# A look-up that finds a crowd singles nobody out. Taking only its first few keeps the search linear.
_CROWD, _FIRST_FEW = 32, 4


def telling_pairs(keys: Array, reach: Array) -> set[tuple[int, int]]:
    """Pairs of steps to search by: the first, which fit where the source went wrong later, and the most varied."""
    steps = range(len(keys))
    varied = sorted(steps, key=lambda row: -len(np.unique(keys[row] // reach[row])))
    return {pair for order in (steps, varied) for pair in list(pairwise(order))[: 2 * _LOOK_UPS : 2]}


class Index:
    """`table` has a row for each step. Of many equal columns, the earlier ones are found."""

    def __init__(self, table: Array, reach: Array, pairs: set[tuple[int, int]]) -> None:
        self._reach, self._columns = reach, table.shape[1]
        self._sorted = {}
        for first, second in pairs:
            # Complex numbers sort by their real part and then their imaginary part: here a cell, then a value.
            places = np.floor(table[first] / (2 * reach[first])) + 1j * table[second]
            order = np.argsort(places, kind="stable")
            self._sorted[first, second] = (places[order], order)

    def candidates(self, answers: Array) -> tuple[Positions, Positions]:
        """Pairs of a column of `answers` and a column of the table that is near it at two steps."""
        pairs = []
        for (first, second), (places, order) in self._sorted.items():
            for side in (-0.5, 0.5):
                centre = np.floor(answers[first] / (2 * self._reach[first]) + side) + 1j * answers[second]
                start = np.searchsorted(places, centre - 1j * self._reach[second])
                count = np.searchsorted(places, centre + 1j * self._reach[second]) - start
                count = np.where(count > _CROWD, _FIRST_FEW, count.clip(0)) * np.isfinite(centre)
                within = np.arange(count.sum()) - np.repeat(count.cumsum() - count, count)
                sources = order[np.repeat(start, count) + within]
                pairs.append(np.repeat(np.arange(len(count)), count) * self._columns + sources)
        return np.divmod(np.unique(np.concatenate(pairs)), self._columns)
