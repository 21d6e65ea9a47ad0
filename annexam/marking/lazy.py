"""The simulated lazy student, who searches for the recipe that earns most without working the problem."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from annexam.calculation.floats import Array, Columns, Floats, row_count, take
from annexam.calculation.model import Calculation, Role, Step
from annexam.marking.chance import other_variants
from annexam.marking.dependencies import dependencies
from annexam.marking.idle import starting_values
from annexam.marking.simulate import written
from annexam.marking.verdicts import Answers

# Each recipe is tried on this many variants, and the best few on more.
_TRIAL, _FINAL, _FINALISTS = 24, 400, 4
_FEW_VALUES = 3
_CONSTANTS = (0, 0.0001, 0.1, 0.5, 1, -1, 1.11)

COMMONEST = "the commonest value"
FIRST_INPUT, LAST_INPUT = "the first number that the step uses", "the last number that the step uses"
NEGATED = "minus the last number that the step uses"
NUDGED = "the old value plus 0.0001"
AGREEABLE = "0.5 or -0.5, whichever spares an update"
BLANK = "nothing"
FOLLOWED = "a value to match, where that takes no arithmetic"
Habit = float | str
_INVENTIONS: tuple[Habit, ...] = (*_CONSTANTS, COMMONEST, FIRST_INPUT, LAST_INPUT, NEGATED, NUDGED, AGREEABLE, BLANK)

# From givens and answers to each student's share of the marks.
Marker = Callable[[Columns, Answers], Array]


class Recipe(NamedTuple):
    """What to write for each group of steps, and with how many decimals.

    Whatever the habit, an answer that takes no arithmetic at all is written rightly: a decision that follows from a
    made-up value, or a value that is only ever 0 or a copy.
    """

    habits: Mapping[str, Habit]
    decimals: int

    def __str__(self) -> str:
        groups: dict[Habit, list[str]] = {}
        for group, habit in self.habits.items():
            groups.setdefault(habit, []).append(group)
        return "; ".join(f"for {' and '.join(names)}, write {habit}" for habit, names in groups.items())


class LazyStudent:
    """`givens` are variants as students get them."""

    def __init__(self, calculation: Calculation, givens: Columns, decimals: int) -> None:
        self._calculation, self._givens, self._decimals = calculation, givens, decimals
        self._order = dependencies(calculation)
        self._groups = list(dict.fromkeys(map(_group, calculation.asked_steps)))
        self._position = {name: at for at, name in enumerate(calculation.symbols)}
        sample = Floats(row_count(givens)).solve(calculation, givens)
        self._commonest = {name: _commonest(sample[name]) for name in calculation.asked}
        self._effortless = set(compress(calculation.asked, other_variants(calculation).effortless))

    def best_recipe(self, marker: Marker) -> tuple[Recipe, float]:
        """The recipe that earns most on average, and its share of the marks."""
        trial = take(self._givens, slice(_TRIAL))
        recipes = list(self._uniform_recipes())
        earned = self._earnings(recipes, trial, marker)
        best = recipes[int(np.argmax(earned))]
        variations = [
            Recipe({**best.habits, group: habit}, best.decimals)
            for group, habit in product(self._groups[:12], (*_INVENTIONS, FOLLOWED))
            if habit != best.habits[group]
        ]
        ranking = np.argsort(-np.concatenate([earned, self._earnings(variations, trial, marker)]), kind="stable")
        finalists = [[*recipes, *variations][at] for at in ranking[:_FINALISTS]]
        # On fresh variants, since the best of many trials is partly luck.
        final = self._earnings(finalists, take(self._givens, slice(-_FINAL, None)), marker)
        return finalists[int(np.argmax(final))], float(final.max())

    def answers(self, recipe: Recipe, givens: Columns) -> Answers:
        floats, values = Floats(row_count(givens)), dict(givens)
        made_up: set[str] = set()
        table = []
        for name, step in self._calculation.steps.items():
            has_made_up_input = not made_up.isdisjoint(step.inputs) and not step.free
            if name not in self._order.row_of:
                values[name] = floats.evaluate(step.formula, values)
                made_up.update([name] if has_made_up_input else [])
                continue
            habit = recipe.habits[_group(step)]
            decided = step.role is Role.DECISION and (has_made_up_input or self._rests_on_effortless(step))
            answer = floats.evaluate(step.formula, values)
            to_match = habit == FOLLOWED and has_made_up_input and self._takes_no_arithmetic(step, answer, values)
            if name in self._effortless or decided or to_match:
                made_up.update([name] if has_made_up_input else [])
            else:
                answer = self._invented(step, COMMONEST if habit == FOLLOWED else habit, values)
                made_up.add(name)
            values[name] = np.round(answer, recipe.decimals)
            table.append(values[name])
        return written(np.array(table), recipe.decimals)

    def _uniform_recipes(self) -> Iterator[Recipe]:
        """One habit for the first steps, and for the rest the same, or the old weights, or values to match."""
        steps = self._calculation.asked_steps
        starts = {_group(s) for s in steps if self._order.sources[s.name].isdisjoint(self._order.row_of)}
        updates = {_group(step) for step in steps if step.role is Role.UPDATE}
        for habit in _INVENTIONS:
            plain = dict.fromkeys(self._groups, habit)
            for decimals in {self._decimals, min(self._decimals, 2)}:
                yield Recipe(plain, decimals)
            yield Recipe({group: habit if group in starts else FOLLOWED for group in self._groups}, self._decimals)
            if updates:
                yield Recipe({**plain, **dict.fromkeys(updates, NUDGED if habit == 0.0001 else FIRST_INPUT)}, 4)

    def _earnings(self, recipes: Sequence[Recipe], givens: Columns, marker: Marker) -> Array:
        """All in one call, since marking a class costs little more than marking a student."""
        each = [self.answers(recipe, givens) for recipe in recipes]
        together = written(np.hstack([a.values for a in each]), np.hstack([a.decimals for a in each]))
        repeated = {name: np.tile(column, len(recipes)) for name, column in givens.items()}
        return np.asarray(marker(repeated, together).reshape(len(recipes), -1).mean(axis=1))

    def _takes_no_arithmetic(self, step: Step, answer: Array, values: Columns) -> bool:
        """The same few values on every sheet, as the sum of three exponentials of 1.11 is, or nearly always a copy."""
        copies = (np.abs(answer - values[source]) < 1e-3 for source in starting_values(self._calculation, step))
        return len(np.unique(answer.round(4))) <= _FEW_VALUES or any(copy.mean() > 0.9 for copy in copies)

    def _rests_on_effortless(self, step: Step) -> bool:
        return self._order.sources[step.name] <= self._effortless

    def _invented(self, step: Step, habit: Habit, values: Columns) -> Array:
        ones = np.ones(row_count(values))
        sources = starting_values(self._calculation, step) if not step.free else self._calculation.givens[-1:]
        inputs = [values[name] for name in sorted(sources, key=self._position.__getitem__)] or [0 * ones]
        if habit == AGREEABLE:
            return self._agreeable(step, values)
        simple: dict[Habit, Array] = {
            COMMONEST: self._commonest[step.name] * ones,
            FIRST_INPUT: inputs[0],
            LAST_INPUT: inputs[-1],
            NEGATED: -inputs[-1],
            NUDGED: inputs[0] + 0.0001,
            BLANK: np.nan * ones,
        }
        return simple[habit] if isinstance(habit, str) else habit * ones

    def _agreeable(self, step: Step, values: Columns) -> Array:
        """A net input with the target's sign leaves a perceptron nothing to update."""
        rows = row_count(values)
        later = list(self._calculation.steps.values())[list(self._calculation.steps).index(step.name) + 1 :]
        changes = []
        for guess in (0.5, -0.5):
            floats, trial = Floats(rows), {**values, step.name: np.full(rows, guess)}
            change = np.zeros(rows)
            for each in later[:8]:
                trial[each.name] = floats.evaluate(each.formula, trial)
                if each.role is Role.UPDATE and each.old:
                    change = np.abs(trial[each.name] - trial[each.old[0]])
                    break
            changes.append(change)
        return np.where(changes[0] <= changes[1], 0.5, -0.5)


def _group(step: Step) -> str:
    return step.group or step.name


def _commonest(values: Array) -> float:
    """The mode or, where no value recurs, the median."""
    value, count = Counter(values.round(4).tolist()).most_common(1)[0]
    return float(value if count > len(values) / 50 else np.median(values))
