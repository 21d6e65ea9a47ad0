"""Simulated students: honest ones who round in different ways, ones with a wrong rule, and ones who slip once."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from annexam.calculation.expr import Expr, exp
from annexam.calculation.floats import Array, Columns, Floats, Mask, ends_within, row_count
from annexam.calculation.model import Calculation, Mistake, Step
from annexam.marking.shapes import decisions
from annexam.marking.verdicts import Answers, Codes

HABITS = ("full precision", "rounding", "truncating", "a mixture")
_FULL, _ROUND, _TRUNCATE, _MIXED = range(len(HABITS))


class SimulatedClass(Floats):
    """Students take the habits in turn. All but the first round inside steps too, in any order and by any route."""

    def __init__(self, calculation: Calculation, givens: Columns, decimals: int, seed: int = 0) -> None:
        super().__init__(row_count(givens))
        self._calculation = calculation
        self._givens = givens
        self._decimals = decimals
        self._random = np.random.default_rng(seed)
        self._habit = np.arange(self.rows) % len(HABITS)

    def answers(self, mistake: Mistake | None = None, slip_at: Codes | None = None) -> Answers:
        """`slip_at` has, for each student, the row of the asked step that they get wrong and then carry on from."""
        values = dict(self._givens)
        written: list[Array] = []
        asked = set(self._calculation.asked)
        with np.errstate(all="ignore"):
            for name, step in self._calculation.steps.items():
                formula = step.wrong.get(mistake, step.formula) if mistake else step.formula
                values[name] = (Floats(self.rows) if step.free else self).evaluate(formula, values)
                if name in asked:
                    if slip_at is not None:
                        values[name] = np.where(
                            slip_at == len(written), self._slipped(step, values[name]), values[name]
                        )
                    written.append(values[name] if step.free else self._cut(values[name], self._habit == _TRUNCATE))
        table = np.array(written)
        table[~np.isfinite(table)] = np.nan
        return Answers(table, np.full(table.shape, self._decimals, np.int16), np.zeros(table.shape, bool))

    def slip_places(self) -> Codes | None:
        """A step for each student at which a number can be miscopied, if the problem has any."""
        picks, steps = decisions(self._calculation), self._calculation.steps
        places = [row for row, name in enumerate(self._calculation.asked) if name not in picks and not steps[name].free]
        return self._random.choice(places, self.rows).astype(np.int16) if places else None

    def either(self, node: Expr, read: Callable[[Expr], Array]) -> Array:
        return np.choose(self._random.integers(len(node.args), size=self.rows), list(map(read, node.args)))

    def apply(self, node: Expr, read: Callable[[Expr], Array]) -> Array:
        if node.op == "product":
            factors = self._random.permuted(np.array(list(map(read, node.args))), axis=0)
            return np.asarray(reduce(lambda so_far, factor: self._as_usual(so_far * factor), factors))
        if node.op == "sigmoid":
            return read(1 / (1 + exp(-node.args[0])))
        return self._as_usual(super().apply(node, read))

    def _cut(self, values: Array, truncates: Mask) -> Array:
        scale = 10.0**self._decimals
        return np.asarray(
            np.sign(values) * np.floor(np.abs(values) * scale + np.where(truncates, 0, 0.5) + 1e-7) / scale
        )

    def _as_usual(self, values: Array) -> Array:
        habit = np.where(self._habit == _MIXED, self._random.integers(_MIXED, size=self.rows), self._habit)
        return np.where(habit == _FULL, values, self._cut(values, habit == _TRUNCATE))

    def _slipped(self, step: Step, values: Array) -> Array:
        """Half get one digit wrong, and half are out by 2% to 50%. The result is a value that the step could have."""
        random, rows = self._random, self.rows
        right = self._cut(values, np.zeros(rows, bool))
        ends = [ends_within(right, places) for places in range(self._decimals + 1)]
        # An exact step's slip has no more decimals than the step's values have.
        places = 0 if step.whole else int(np.argmax(np.mean(ends, axis=1) > 0.9))
        grain = 10.0**-places
        slipped = right.copy()
        for _ in range(8):
            size = np.maximum(np.abs(np.nan_to_num(right, posinf=0, neginf=0)), grain)
            unit = 10 ** np.floor(random.uniform(-places, np.floor(np.log10(size) + 1e-9) + 1))
            digit = np.floor(size / unit + 1e-7) % 10
            by_digit = ((digit + random.integers(1, 10, rows)) % 10 - digit) * unit * np.where(right < 0, -1, 1)
            by_share = np.ceil(size * random.uniform(0.02, 0.5, rows) / grain) * grain * random.choice([-1, 1], rows)
            candidate = np.round(right + np.where(random.random(rows) < 0.5, by_digit, by_share), places)
            usable = (candidate > step.possible[0]) & (candidate < step.possible[1]) & (candidate != 0)
            slipped = np.where((slipped == right) & usable, candidate, slipped)
        return slipped
