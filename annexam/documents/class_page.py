"""One page for the whole class: a student types an id or email and gets their own sheet.

templates/look_up.js reads what is written here. An identifier gives a key, and a key opens one entry: for an id the
sheet, and for an email or alias the key of the id. Entries are in the order of their tags, not the roster's.
"""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import shake_256
from itertools import chain
from pathlib import Path
from typing import Any

from markupsafe import Markup
from msgspec.structs import replace

from annexam.calculation.printing import print_given
from annexam.course.assignment import Question
from annexam.course.sheet import Part, Sheet
from annexam.course.student import fold
from annexam.documents.layout import Layout
from annexam.documents.render import Pictures, Renderer
from annexam.documents.script_data import script_json
from annexam.documents.slots import Slot, Texts

_KEY_BYTES, _TAG_BYTES = 15, 12
_SHEET, _KEY = b"s", b"k"


def class_page(sheets: Iterable[Sheet], templates: Path | None = None) -> bytes:
    """There must be a sheet at least, and all must be of one assignment."""
    remaining = iter(sheets)
    first = next(remaining)
    # It differs between releases, and stays the same as students are added to one.
    salt = shake_256(_packed(first)).hexdigest(8)
    entries: dict[str, str] = {}
    # None marks an email or alias that several students share.
    aliases: dict[bytes, bytes | None] = {}
    for sheet in chain([first], remaining):
        student = sheet.student
        key = _key(salt, student.id)
        tag, sealed = _sealed(key, _SHEET + _packed(sheet))
        entries[tag] = sealed
        for alias in filter(None, (student.email, *student.aliases.values())):
            alias_key = _key(salt, alias)
            if aliases.setdefault(alias_key, key) != key:
                aliases[alias_key] = None
    for alias_key, owner in aliases.items():
        if owner is not None:
            # Where one student's alias is another's id, the id holds, as it does in grading.
            entries.setdefault(*_sealed(alias_key, _KEY + owner))

    renderer = _Unfilled("html", templates)
    questions = [part.question for part in first.parts]
    pools = [[len(problem.calculation.givens) for problem in question.pool] for question in questions]
    data = {"salt": salt, "keyBytes": _KEY_BYTES, "tagBytes": _TAG_BYTES, "pools": pools, "entries": entries}
    context = {**_every_problem(renderer, first, questions), "look_up": script_json(data)}
    return renderer.templates.render("class", context).encode()


def _key(salt: str, identifier: str) -> bytes:
    return shake_256(f"{salt}{fold(identifier)}".encode()).digest(_KEY_BYTES)


def _sealed(key: bytes, plain: bytes) -> tuple[str, str]:
    """The start of the key's stream is the entry's tag, and the rest hides its content."""
    stream = shake_256(key).digest(_TAG_BYTES + len(plain))
    mixed = (int.from_bytes(stream, "big") ^ int.from_bytes(plain, "big")).to_bytes(len(stream), "big")
    text = b2a_base64(mixed, newline=False).decode()
    return text[: _TAG_BYTES * 4 // 3], text[_TAG_BYTES * 4 // 3 :]


@lru_cache(maxsize=1 << 16)
def _hex_digits(number: float) -> str:
    """Two characters go in a byte: the digits, `a` for the point, `b` for a minus, and `c` to end the number."""
    return print_given(number).replace(".", "a").replace("-", "b") + "c"


def _packed(sheet: Sheet) -> bytes:
    """The code, a space, and then for each question its position in the pool and its givens."""
    numbers: list[float] = []
    for part in sheet.parts:
        numbers += [part.question.pool.index(part.problem), *part.givens.values()]
    digits = "".join(map(_hex_digits, numbers))
    return f"{sheet.code} ".encode() + bytes.fromhex(digits + "c" * (len(digits) % 2))


class _Unfilled(Renderer):
    """Leaves a comment wherever a given goes. Text is escaped, so nobody's words can pass for one."""

    def texts(self, layout: Layout, values: Mapping[str, float], pictures: Pictures) -> Texts:
        texts = layout.texts(values)
        for position, name in enumerate(layout.problem.calculation.givens):
            texts.update({Slot(name, style): f"<!--{position} {style}-->" for style in ("text", "math", "bracketed")})
        return texts


def _every_problem(renderer: Renderer, sheet: Sheet, questions: Sequence[Question]) -> dict[str, Any]:
    """The context of a sheet that has every problem of every pool, and nothing of any student's."""
    parts = [Part(question, problem, {}) for question in questions for problem in question.pool]
    context = renderer.sheet_context(replace(sheet, parts=parts), Pictures(""))
    for part, problem in zip(parts, context["problems"], strict=True):
        problem["number"] = questions.index(part.question) + 1
    return {**context, "name": "", "id": Markup("<!--id-->"), "code": Markup("<!--code-->")}
