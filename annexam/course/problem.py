"""A problem: its settings, and the calculation that they build."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from annexam.calculation.model import Calculation
from annexam.calculation.notation import check_prose
from annexam.calculation.outline import Outline
from annexam.course.bank import read_problem
from annexam.course.toml_files import convert
from annexam.errors import AnnexamError
from annexam.kinds import KINDS
from annexam.kinds.settings import Settings

DEFAULT_DECIMALS = 4
MOST_DECIMALS = 10


class Problem(msgspec.Struct, frozen=True, eq=False):
    """`source` is the bank id or path by which it was asked for.

    `settings` has every setting, defaults included, so that a later change of default cannot alter a stored problem.
    With `figures`, values too small for the decimals are asked to that many significant figures.
    For a bank entry, `request` is all that the assignment said about it. It tells an edit from an upgrade.
    """

    source: str
    settings: dict[str, Any]
    calculation: Calculation
    outline: Outline
    decimals: int
    request: dict[str, Any] | None = None
    figures: int = 0

    @property
    def title(self) -> str:
        return str(self.settings["title"] or self.settings["kind"].replace("-", " ").capitalize())

    @property
    def text(self) -> str:
        return str(self.settings["text"])


def build_problem(
    source: str, table: Mapping[str, Any], decimals: int = DEFAULT_DECIMALS, conventions: Mapping[str, Any] = {}
) -> Problem:
    kind = table.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        found = "It has no kind." if kind is None else f"There is no kind {kind!r}."
        raise AnnexamError(found, f"Set kind to one of {', '.join(KINDS)}.")
    schema: type[Settings] = pkgutil.resolve_name(KINDS[kind])
    applicable = {key: value for key, value in conventions.items() if key in schema.__struct_fields__}
    settings = convert({**applicable, **table}, schema)
    decimals = max(decimals, settings.decimals or 0)
    if decimals > MOST_DECIMALS:
        raise AnnexamError(f"decimals is {decimals}.", f"Ask for at most {MOST_DECIMALS}.")
    built = settings.built()
    calculation = built.calculation
    try:
        check_prose(settings.text, calculation.with_tensors(calculation.givens))
    except AnnexamError as error:
        raise AnnexamError(f"text: {error.cause}", error.mend) from None
    table = {**msgspec.to_builtins(settings), "ask": calculation.asked}
    return Problem(source, table, calculation, built.outline, decimals)


def load_problem(
    use: str,
    beside: Path = Path(),
    overrides: Mapping[str, Any] = {},
    decimals: int = DEFAULT_DECIMALS,
    conventions: Mapping[str, Any] = {},
) -> Problem:
    """A bank entry or problem file. `overrides` replace its settings, and its givens one by one."""
    table, path = read_problem(use, beside)
    merged = {**table, **overrides}
    if isinstance(table.get("given"), dict) and isinstance(overrides.get("given"), dict):
        merged["given"] = {**table["given"], **overrides["given"]}
    in_bank = path != beside / use
    try:
        problem = build_problem(use, merged, decimals, conventions)
    except AnnexamError as error:
        error.file = error.file or (use if in_bank else path)
        raise
    return (
        msgspec.structs.replace(problem, request={**conventions, **overrides, "decimals": decimals})
        if in_bank
        else problem
    )
