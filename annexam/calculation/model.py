"""A calculation: givens, then named steps, each a formula over the givens and earlier steps."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import msgspec

from annexam import limits
from annexam.calculation.expr import Expr, Operand, lift, name, names_in
from annexam.calculation.outline import Block, Lines, Phase, Text
from annexam.errors import AnnexamError

ANY_VALUE = (-math.inf, math.inf)
POSITIVE = (0.0, math.inf)
_RANGE_OF = {"sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0), "exp": POSITIVE}


class Mistake(msgspec.Struct, frozen=True):
    """A known wrong rule. `advice` is a sentence or two of prose for the student.

    A `situational` mistake shows only in special cases, such as a tie, so variants need not be drawn to expose it.
    """

    id: str
    advice: str
    situational: bool = False


class Draw(msgspec.Struct, frozen=True):
    """Givens that are chosen together: each student gets one row of `options`."""

    names: tuple[str, ...]
    options: Sequence[tuple[float, ...]]


class Step(msgspec.Struct, frozen=True, dict=True):
    """One named value.

    `group` is the word by which `ask` picks it. `label` says in prose what it is, where the symbol does not.
    A `whole` step is marked exactly. With `choices` it is answered by a word, and its value is that word's position.
    `possible` is the open range outside which a student's value earns no follow-through.
    A `free` step is the student's to choose: goals mark it, and its formula is only one answer that works.
    A step that is not `worked` is printed as its value alone, without its formula.
    """

    name: str
    symbol: str
    formula: Expr
    group: str
    phase: str
    label: str = ""
    wrong: Mapping[Mistake, Expr] = {}
    whole: bool = False
    choices: Sequence[str] = ()
    possible: tuple[float, float] = ANY_VALUE
    free: bool = False
    worked: bool = True

    @cached_property
    def inputs(self) -> frozenset[str]:
        return frozenset(names_in(self.formula))


class Condition(msgspec.Struct, frozen=True):
    """Something that should hold of a variant. `wanted` completes "a variant in which ..."."""

    holds: Expr
    wanted: str
    essential: bool


class Goal(msgspec.Struct, frozen=True):
    """Something that the free steps must achieve. `failure` is prose, filled in with the student's own values."""

    holds: Expr
    failure: str


class Calculation:
    """What a kind of problem builds. The key, the working and the marking are all readings of it."""

    def __init__(self) -> None:
        self.symbols: dict[str, str] = {}
        self.givens: list[str] = []
        self.draws: list[Draw] = []
        self.steps: dict[str, Step] = {}
        self.asked: list[str] = []
        self.conditions: list[Condition] = []
        self.goals: list[Goal] = []
        self.statement: list[Block] = []
        self.conventions: list[str] = []
        self.phases: list[Phase] = []
        # Set where landing exactly on a threshold is the point of the problem.
        self.allow_ties = False
        self._folded: set[str] = set()

    def draw(self, symbols: Mapping[str, str], options: Sequence[tuple[float, ...]]) -> list[Expr]:
        """Add givens, from names to symbols, whose values are one row of `options`."""
        self.givens += symbols
        self.draws.append(Draw(tuple(symbols), options))
        return [self._declare(given, symbol) for given, symbol in symbols.items()]

    def phase(self, title: str, sentence: str = "") -> None:
        """Start a stage of the working."""
        self.phases.append(Phase(title, [Text(sentence)] if sentence else []))

    def show(self, block: Block) -> None:
        """Add to the working."""
        self.phases[-1].blocks.append(block)

    def step(
        self,
        step_name: str,
        symbol: str,
        formula: Operand,
        *,
        group: str,
        asked: bool = True,
        printed: bool = True,
        label: str = "",
        wrong: Mapping[Mistake, Operand] | None = None,
        whole: bool = False,
        choices: Sequence[str] = (),
        possible: tuple[float, float] | None = None,
        free: bool = False,
        worked: bool = True,
    ) -> Expr:
        """Add a step and return its name, for use in later formulas.

        `asked` is the default that a problem's `ask` replaces. A step that is not `printed` gets no line of its own in
        the working, because a table, matrix or figure shows it.
        """
        formula = lift(formula)
        rules = {mistake: lift(rule) for mistake, rule in (wrong or {}).items() if lift(rule) is not formula}
        for used in (used for rule in (formula, *rules.values()) for used in names_in(rule)):
            if used not in self.symbols:
                raise AnnexamError(f"Step {step_name} uses {used}, which is neither a given nor an earlier step.")
        reference = self._declare(step_name, symbol)
        phase = self.phases[-1]
        possible = possible or _RANGE_OF.get(formula.op, ANY_VALUE)
        self.steps[step_name] = Step(
            step_name,
            symbol,
            formula,
            group,
            phase.title,
            label,
            rules,
            whole or bool(choices),
            choices,
            possible,
            free,
            worked,
        )
        if asked:
            self.asked.append(step_name)
        if printed:
            if phase.blocks and isinstance(phase.blocks[-1], Lines):
                phase.blocks[-1].names.append(step_name)
            else:
                self.show(Lines([step_name]))
        return reference

    def scaffold(self, step_name: str, symbol: str, formula: Operand, *, whole: bool = False) -> Expr:
        """Add a step that belongs to no group, is not asked, and has no line of its own."""
        return self.step(step_name, symbol, formula, group="", asked=False, printed=False, whole=whole)

    def require(self, holds: Expr, wanted: str) -> None:
        """Never hand out a variant in which this fails."""
        self.conditions.append(Condition(holds, wanted, essential=True))

    def prefer(self, holds: Expr, wanted: str) -> None:
        """Redraw a variant in which this fails, unless the ranges leave no choice."""
        self.conditions.append(Condition(holds, wanted, essential=False))

    @property
    def asked_steps(self) -> list[Step]:
        return [self.steps[asked] for asked in self.asked]

    @property
    def mistakes(self) -> list[Mistake]:
        return list(dict.fromkeys(mistake for step in self.steps.values() for mistake in step.wrong))

    def _declare(self, new_name: str, symbol: str) -> Expr:
        # Answer files are read without regard to case.
        if new_name.lower() in self._folded:
            raise AnnexamError(f"The name {new_name} is used twice.", "Names must differ in more than case.")
        if len(self.symbols) >= limits.STEPS_PER_PROBLEM:
            raise AnnexamError(
                f"The problem has more than {limits.STEPS_PER_PROBLEM} givens and steps.", "Make it smaller."
            )
        self._folded.add(new_name.lower())
        self.symbols[new_name] = symbol
        return name(new_name)
