"""The tests that a candidate draw must pass before it is handed out."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from itertools import combinations
from typing import TypeVar

import msgspec
import numpy as np

from annexam.calculation.arithmetic import Arithmetic
from annexam.calculation.expr import Expr, names_in, walk
from annexam.calculation.floats import TIE, Columns, Floats, Mask, row_count
from annexam.calculation.model import Calculation, Mistake, Role
from annexam.marking.bounds import Bounds, Rounding, apart, width
from annexam.marking.fitness import is_loose, passes_nonsense
from annexam.marking.precision import Precision

Value = TypeVar("Value")

# A bounded value this near either end of its range, as a share of the range, is saturated.
_SATURATED = 0.02
_MORE_ROOM = "Wider ranges or fewer fixed givens would help."
_MORE_DECIMALS = "Another decimal would help, or larger inputs or a larger learning rate."


class Need(IntEnum):
    """How much a test matters. Where the ranges cannot satisfy all, the later needs give way."""

    ESSENTIAL = 0
    MEANINGFUL = 1
    CAUGHT = 2
    SOUND = 3
    NAMED = 4
    EVERY_STEP = 5
    VARIED = 6


class Test(msgspec.Struct, frozen=True):
    """`shortfall` tells the instructor what is lost, and what would help, where the test cannot be met.

    A `silent` test is only a preference, and nobody is told.
    """

    need: Need
    shortfall: str
    mistakes: tuple[str, ...] = ()
    silent: bool = False


Result = tuple[Test, Mask]
MEANINGFUL = Test(Need.MEANINGFUL, "A tolerance is so wide that it passes nonsense. More decimals would help.")


def run_tests(calculation: Calculation, givens: Columns, precision: Precision) -> Iterator[Result]:
    """Each test, and the candidates that pass it."""
    floats = Floats(row_count(givens))
    values = floats.solve(calculation, givens)
    finite = np.abs(np.array([values[name] for name in calculation.steps])) < 1e15
    yield Test(Need.ESSENTIAL, "every step has a finite value"), finite.all(axis=0)
    conditions: dict[Test, Mask] = {}
    for name in (name for name, step in calculation.steps.items() if step.whole):
        yield Test(Need.ESSENTIAL, f"{name} is a whole number"), np.abs(values[name] - np.rint(values[name])) < 1e-9
    for condition in calculation.conditions:
        test = Test(Need.SOUND, f"Few variants or none can be found in which {condition.wanted}. {_MORE_ROOM}")
        test = Test(Need.ESSENTIAL, condition.wanted) if condition.essential else test
        conditions[test] = conditions.get(test, True) & (floats.evaluate(condition.holds, values) > 0)
    yield from conditions.items()
    rounding = precision.rounding(floats.rows)
    key = rounding.key(calculation, values)
    yield from _threshold_tests(calculation, rounding, key)
    saturated = Test(Need.SOUND, "A unit is saturated. Smaller weights or inputs would help.")
    yield saturated, _is_unsaturated(calculation, values)
    yield from _answer_tests(calculation, values, rounding, key, precision)
    yield from _mistakes(calculation, floats, values, rounding, key)


def _everywhere(masks: list[Mask], rows: int) -> Mask:
    return np.asarray(np.all([np.ones(rows, dtype=bool), *masks], axis=0))


def _threshold_tests(calculation: Calculation, rounding: Rounding, key: dict[str, Bounds]) -> Iterator[Result]:
    edges = _thresholds(calculation)
    settled = [width(rounding.evaluate(edge, key)) == 0 for edge in edges]
    yield (
        Test(Need.CAUGHT, f"Honest rounding could take a student across a threshold. {_MORE_DECIMALS}"),
        _everywhere(settled, rounding.rows),
    )
    if not calculation.allow_ties:
        clear = [apart(*(rounding.evaluate(side, key) for side in edge.args)) for edge in edges]
        yield Test(Need.SOUND, f"A value lands exactly on a threshold. {_MORE_ROOM}"), _everywhere(clear, rounding.rows)


def _thresholds(calculation: Calculation) -> list[Expr]:
    """The comparisons of measured amounts. Those among 0s and 1s, such as of targets and outputs, tie by design."""
    discrete = {name for name, step in calculation.steps.items() if step.role is Role.DECISION}
    discrete.update(
        name
        for draw in calculation.draws
        for place, name in enumerate(draw.names)
        if all(option[place] in (-1, 0, 1) for option in draw.options)
    )
    nodes = walk(*(step.formula for step in calculation.steps.values() if not step.free))
    return [node for node in nodes if node.op in ("<", "<=", ">", ">=") and not discrete.issuperset(names_in(node))]


def _is_unsaturated(calculation: Calculation, values: Columns) -> Mask:
    """A value exactly at an end of its range, as a masked attention weight is, is there by design."""
    bounded = [s for s in calculation.steps.values() if s.group and np.isfinite(s.possible).all() and not s.whole]
    offsets = [np.abs((values[s.name] - s.possible[0]) / (s.possible[1] - s.possible[0]) - 0.5) for s in bounded]
    return _everywhere([(offset < 0.5 - _SATURATED) | (offset == 0.5) for offset in offsets], row_count(values))


def _answer_tests(
    calculation: Calculation, values: Columns, rounding: Rounding, key: dict[str, Bounds], precision: Precision
) -> Iterator[Result]:
    rows = rounding.rows
    real = [step for step in calculation.asked_steps if not step.whole and not step.free]
    dull, visible = np.zeros(rows), []
    for step in real:
        same = np.zeros(rows, dtype=bool)
        for start in (None, *(step.old or step.inputs)):
            if start is None or start in calculation.givens:
                idle = np.zeros(rows) if start is None else values[start]
                is_idle = np.abs(values[step.name] - idle) < TIE
                visible.append(is_idle | ~rounding.holds(key[step.name], idle))
                same |= is_idle & (start is None or start in step.old)
        dull += same
    # Some gradients are mostly 0 by nature. Where that lets a lazy student earn marks, `check` says so.
    yield Test(Need.SOUND, "Most answers are 0 or an unchanged given.", silent=True), 2 * dull <= len(real)
    yield (
        Test(Need.SOUND, f"A 0 or a weight copied unchanged would pass for some answer. {_MORE_DECIMALS}"),
        _everywhere(visible, rows),
    )
    if len(real) >= 10:
        reach = np.stack([key[step.name] for step in real], axis=1)
        ends = np.sort(-reach[0], axis=0)[1:] - np.sort(reach[1], axis=0)[:-1]
        yield Test(Need.VARIED, "One number is right for two answers."), np.asarray((ends > TIE).all(axis=0))
    yield MEANINGFUL, _everywhere([~passes_nonsense(step, values, key, precision) for step in real], rows)
    yield (
        Test(Need.SOUND, "Rounding can move an answer by over a fifth. Another decimal would help."),
        _everywhere([~is_loose(step, values, key, precision) for step in real], rows),
    )


def results_under(
    mistake: Mistake, calculation: Calculation, arithmetic: Arithmetic[Value], key: dict[str, Value]
) -> dict[str, tuple[Value, Value]]:
    """At each asked step where a mistake can show: its result, and what the right rule makes of the same answers."""
    steps, asked = list(calculation.steps.values()), set(calculation.asked)
    shows: set[str] = set()
    unwritten: set[str] = set()
    for step in steps:
        if mistake in step.wrong or not unwritten.isdisjoint(step.inputs):
            (shows if step.name in asked else unwritten).add(step.name)
    wrong, right, changed = dict(key), dict(key), set[str]()
    found: dict[str, tuple[Value, Value]] = {}
    for step in steps:
        if len(found) == len(shows):
            break
        name = step.name
        if mistake not in step.wrong and changed.isdisjoint(step.inputs):
            continue
        changed.add(name)
        wrong[name] = arithmetic.evaluate(step.wrong.get(mistake, step.formula), wrong)
        if name in shows:
            found[name] = (wrong[name], arithmetic.evaluate(step.formula, right))
        right[name] = arithmetic.evaluate(step.formula, right) if name in unwritten else wrong[name]
    return found


def _mistakes(
    calculation: Calculation, floats: Floats, values: Columns, rounding: Rounding, key: dict[str, Bounds]
) -> Iterator[Result]:
    results: dict[str, dict[str, Bounds]] = {}
    caught: dict[str, dict[str, Mask]] = {}
    for mistake in calculation.mistakes:
        name = mistake.id
        reached = results_under(mistake, calculation, rounding.branch(), key)
        if not reached:
            continue
        exact = results_under(mistake, calculation, floats, values)
        with np.errstate(all="ignore"):
            acts = np.array([~(np.abs(wrong - right) < TIE) for wrong, right in exact.values()])
            # Applied twice, a wrong rule can land on the key again, and that answer is simply right.
            harms = acts & np.array([~(np.abs(wrong - values[step]) < TIE) for step, (wrong, _) in exact.items()])
            results[name] = {step: wrong for step, (wrong, _) in reached.items()}
            caught[name] = {step: apart(w, right) & apart(w, key[step]) for step, (w, right) in reached.items()}
        seen = np.array(list(caught[name].values()))
        if not mistake.situational:
            unseen = f"The mistake {name} cannot be seen: it changes no answer. {_MORE_ROOM}"
            yield _about(Need.CAUGHT, unseen, mistake), np.asarray(acts.any(axis=0))
        hidden = f"The mistake {name} cannot be seen: rounding hides it. {_MORE_DECIMALS}"
        yield _about(Need.CAUGHT, hidden, mistake), np.asarray(seen.any(axis=0) | ~acts.any(axis=0))
        partly = f"The mistake {name} is caught, but not at every step. {_MORE_DECIMALS}"
        yield _about(Need.EVERY_STEP, partly, mistake), (seen | ~harms).all(axis=0)
    anywhere = {name: np.any(list(steps.values()), axis=0) for name, steps in caught.items()}
    for first, second in combinations([mistake for mistake in calculation.mistakes if mistake.id in results], 2):
        one, other = first.id, second.id
        shared = results[one].keys() & results[other].keys()
        if shared:
            with np.errstate(all="ignore"):
                differ = [apart(results[one][step], results[other][step]) for step in shared]
            differ += [mask for name in (one, other) for step, mask in caught[name].items() if step not in shared]
            alike = f"The mistakes {one} and {other} lose marks, but look the same. Asking for more steps would help."
            yield _about(Need.NAMED, alike, first, second), np.any(differ, axis=0) | ~(anywhere[one] & anywhere[other])


def _about(need: Need, shortfall: str, *mistakes: Mistake) -> Test:
    """A mistake that came with an operation is not the author's point, so it gives way first, and silently."""
    automatic = any(mistake.automatic for mistake in mistakes)
    ids = tuple(mistake.id for mistake in mistakes)
    return Test(max(need, Need.NAMED) if automatic else need, shortfall, ids, silent=automatic)
