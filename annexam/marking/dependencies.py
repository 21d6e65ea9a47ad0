"""Which answers of a problem rest on which, seen past the steps that are not asked."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from annexam.calculation.floats import Array, Mask
from annexam.calculation.model import Calculation, Role, Step


class Dependencies:
    """Each method takes a table with a row for each asked step and a column for each student, and gives counts.

    For `net -> y -> loss`, with an error marked at `net`, `upstream` gives 0, 1, 1 and `directly_upstream` 0, 1, 0.
    """

    def __init__(self, calculation: Calculation) -> None:
        self._steps = calculation.asked_steps
        self.row_of = {name: row for row, name in enumerate(calculation.asked)}
        # The givens and answers from which a student works each step.
        self.sources: dict[str, frozenset[str]] = {}
        for name, step in calculation.steps.items():
            behind = ({used} if used in self.row_of else self.sources.get(used, {used}) for used in step.inputs)
            self.sources[name] = frozenset() if step.free else frozenset().union(*behind)

        self._direct = np.zeros((len(self._steps), len(self._steps)), dtype=np.float32)
        self._upstream = self._direct.copy()
        for name, row in self.row_of.items():
            sources = [self.row_of[source] for source in self.sources[name] if source in self.row_of]
            self._direct[row, sources] = 1
            self._upstream[row] = np.max([self._direct[row], *self._upstream[sources]], axis=0)
        groups = np.array([step.group or step.name for step in self._steps])
        self._same_group = (groups[:, None] == groups).astype(np.float32)
        self.groups = [np.flatnonzero(groups == group) for group in dict.fromkeys(groups)]
        self.is_decision = self.column(lambda step: step.role is Role.DECISION)
        self.is_update = self.column(lambda step: step.role is Role.UPDATE)
        self.is_whole = self.column(lambda step: step.whole)

    def column(self, holds: Callable[[Step], bool]) -> Mask:
        """A fact about each asked step, shaped to combine with a table."""
        return np.array([[holds(step)] for step in self._steps])

    def upstream(self, table: Mask) -> Array:
        return _counted(self._upstream, table)

    def directly_upstream(self, table: Mask) -> Array:
        return _counted(self._direct, table)

    def downstream(self, table: Mask) -> Array:
        return _counted(self._upstream.T, table)

    def in_group(self, table: Mask) -> Array:
        return _counted(self._same_group, table)


def _counted(relation: np.ndarray, table: Mask) -> Array:
    # einsum, because BLAS starts threads for a product of this size and they cost more than they save.
    counts = np.zeros(table.shape)
    rows = np.flatnonzero(table.any(axis=1))
    if len(rows):
        counts += np.einsum("ij,jk->ik", relation[:, rows], table[rows].astype(np.float32))
    return counts


@lru_cache(maxsize=256)
def dependencies(calculation: Calculation) -> Dependencies:
    return Dependencies(calculation)
