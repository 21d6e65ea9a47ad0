"""A problem that an instructor states in full in its file: givens, steps as formulas, and wrong rules."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec

from annexam.calculation.builder import Builder, Group
from annexam.calculation.expr import Expr, either, equal, largest
from annexam.calculation.model import Mistake
from annexam.calculation.notation import COMMANDS, check_math, check_prose
from annexam.calculation.outline import Text, Values
from annexam.calculation.parser import check_name, parse_formula
from annexam.errors import AnnexamError
from annexam.kinds.givens import Givens, Shape, first_option
from annexam.kinds.settings import Settings

_GREEK = {word for word, node in COMMANDS.items() if "Α" <= node.text <= "ϵ"}
_ACCENTS = ("hat", "bar", "tilde")
_SUPERSCRIPTS = ("new", "old")
_Bound = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]


class Part(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class WrongRule(Part):
    id: Annotated[str, msgspec.Meta(max_length=60)]
    formula: str
    # Needed where the id first appears.
    advice: str = ""


class Possible(Part):
    above: _Bound | None = None
    below: _Bound | None = None


class FormulaStep(Part):
    name: str
    formula: str
    symbol: str = ""
    label: str = ""
    group: str = ""
    # A title that starts a new stage of the working.
    phase: str = ""
    sentence: str = ""
    asked: bool = True
    worked: bool = True
    whole: bool = False
    choices: Annotated[tuple[str, ...], msgspec.Meta(max_length=50)] = ()
    possible: Possible | None = None
    # Equal formulas that students may use, and that round differently.
    also: Annotated[tuple[str, ...], msgspec.Meta(max_length=10)] = ()
    wrong: Annotated[tuple[WrongRule, ...], msgspec.Meta(max_length=20)] = ()


def symbol_for(name: str) -> str:
    r"""`beta1` is `\beta_{1}`, `m_hat` is `\hat{m}`, and `w_new` is `w^{new}`."""
    first, *rest = re.findall(r"[A-Za-z]+|[0-9]+", name)
    base, *parts = (f"\\{word}" if word in _GREEK else word for word in (first, *rest))
    below = ",".join(part for part in parts if part not in (*_ACCENTS, *_SUPERSCRIPTS))
    above = ",".join(part for part in parts if part in _SUPERSCRIPTS)
    accent = next((part for part in parts if part in _ACCENTS), None)
    base = f"\\{accent}{{{base}}}" if accent else base
    return base + (f"_{{{below}}}" if below else "") + (f"^{{{above}}}" if above else "")


@contextmanager
def _at(key: str) -> Iterator[None]:
    """Put the key before the cause of an error."""
    try:
        yield
    except AnnexamError as error:
        raise AnnexamError(f"{key}: {error.cause}", error.mend) from None


class Formula(Settings, kw_only=True):
    step: tuple[FormulaStep, ...] = ()
    # Conditions that every variant meets.
    require: Annotated[tuple[str, ...], msgspec.Meta(max_length=100)] = ()
    # Symbols of givens, where those derived from their names will not do.
    symbol: dict[str, str] = msgspec.field(default_factory=dict)
    allow_ties: bool = False

    def build(self, builder: Builder, givens: Givens) -> None:
        if not self.given:
            raise AnnexamError("The problem has no givens.", "Add a [given] table with at least one number or range.")
        if not self.step:
            raise AnnexamError("The problem has no steps.", "Add a [[step]] with a name and a formula.")
        builder.calculation.allow_ties = self.allow_ties
        self._add_givens(builder, givens)
        mistakes: dict[str, Mistake] = {}
        for step in self.step:
            with _at(f"step {step.name:.40}"):
                _add_step(builder, step, mistakes)
        for number, condition in enumerate(self.require, 1):
            with _at(f"require {number}"):
                builder.require(parse_formula(condition, builder.calculation.symbols), condition)

    def _add_givens(self, builder: Builder, givens: Givens) -> None:
        for key, spec in self.given.items():
            with _at(f"given.{key:.40}"):
                check_name(key)
                shape = self._shape(key, spec)
            givens.nested(key, shape, None)
        for key, symbol in self.symbol.items():
            with _at(f"symbol.{key:.40}"):
                if key not in builder.calculation.givens:
                    raise AnnexamError("There is no such given.", "A step's symbol goes in its own [[step]].")
                check_math(symbol, ())
        if unstated := [given for given in builder.calculation.givens if f"[[{given}]]" not in self.text]:
            builder.state(Values("Given", unstated))

    def _shape(self, key: str, spec: Any, levels: int = 2) -> Shape:
        """A list `x` gives `x1`, `x2` and so on, and a list of lists `W` gives `W1_1`, `W1_2` and so on."""
        sample = first_option(spec)
        if not isinstance(sample, list):
            return (key, self.symbol.get(key) or symbol_for(key))
        if not sample or not levels:
            raise AnnexamError("This list is empty or nested too deeply.", "Use a list of numbers, or a list of rows.")
        joint = "_" if key[-1].isdigit() else ""
        return [self._shape(f"{key}{joint}{k}", entry, levels - 1) for k, entry in enumerate(sample, 1)]


def _add_step(builder: Builder, step: FormulaStep, mistakes: dict[str, Mistake]) -> None:
    known = builder.calculation.symbols
    with _at("name"):
        check_name(step.name)
    with _at("formula"):
        formula = parse_formula(step.formula, known)
    with _at("also"):
        routes = [parse_formula(route, known) for route in step.also]
    with _at("symbol"):
        check_math(step.symbol, ())
    # These stand beside the answer box on the sheet, where no step's value may appear.
    for key, prose in (("label", step.label), ("phase", step.phase)):
        with _at(key):
            check_prose(prose, ())
    with _at("sentence"):
        check_prose(step.sentence, {*known, step.name})
    with _at("choices"):
        _check_choices(step.choices)
    with _at("possible"):
        possible = _range(step.possible) if step.possible else None
    wrong: dict[Mistake, Expr] = {}
    for rule in step.wrong:
        with _at(f"wrong {rule.id}"):
            mistake, instead = _mistake(rule, mistakes), parse_formula(rule.formula, known)
            if mistake in wrong or instead is formula:
                raise AnnexamError("It repeats an id of this step, or its right formula.", "Change or remove it.")
            wrong[mistake] = instead

    if step.phase or not builder.outline.phases:
        builder.phase(step.phase or "Steps")
    if step.sentence:
        builder.show(Text(step.sentence))
    added = builder.step(
        step.name,
        step.symbol or symbol_for(step.name),
        either(formula, *routes) if routes else formula,
        Group(
            step.group or step.name,
            asked=step.asked,
            printed=not step.choices,
            whole=step.whole,
            choices=step.choices,
            possible=possible,
            worked=step.worked,
        ),
        wrong,
        label=step.label,
    )
    if step.choices:
        builder.show(Values(step.label or "So", [step.name]))
        picks = largest(equal(added, position) for position in range(len(step.choices)))
        builder.require(picks, f"{step.name} is the position of one of its choices, counting from 0")


def _check_choices(choices: tuple[str, ...]) -> None:
    words = {choice.lower() for choice in choices if re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,39}", choice)}
    if len(choices) == 1 or len(words) < len(choices):
        raise AnnexamError("These are not two or more different words.", "Use letters, digits and hyphens in each.")


def _range(possible: Possible) -> tuple[float, float]:
    low = -math.inf if possible.above is None else possible.above
    high = math.inf if possible.below is None else possible.below
    if low >= high:
        raise AnnexamError("No value is in this range.", "Make above less than below.")
    return low, high


def _mistake(rule: WrongRule, mistakes: dict[str, Mistake]) -> Mistake:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", rule.id):
        raise AnnexamError("This cannot be an id.", "Use lower-case words joined by hyphens, such as rate-left-out.")
    check_prose(rule.advice, ())
    mistake = mistakes.setdefault(rule.id, Mistake(rule.id, rule.advice))
    if not mistake.advice or rule.advice not in ("", mistake.advice):
        raise AnnexamError(
            "Each id needs one piece of advice.", "Give advice where the id first appears, and only there."
        )
    return mistake
