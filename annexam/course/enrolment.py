"""Which rows of a roster are students whom a release already has, although their ids may have changed."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

import msgspec

from annexam.course.student import Student, fold
from annexam.errors import AnnexamError

# What stays with a person. Moodle's participant number does not: each assignment has its own.
_LASTING = {"email": "email", "canvas": "Canvas id", "sis": "SIS id", "login": "username", "integration": "SIS key"}
# The kinds of alias "id 2", "id 3" and so on hold the ids that later rosters gave a student.
_LATER_ID = "id "


class Enrolment(msgspec.Struct, frozen=True):
    """`known` is the release's students with what the roster adds. `ids` is the release's id for each row."""

    known: list[Student]
    new: list[Student]
    ids: list[str]


def match_roster(known: Sequence[Student], roster: Sequence[Student]) -> Enrolment:
    """Give each row to one student of the release, or to none. Where that is in doubt, refuse."""
    if not known:
        return Enrolment([], list(roster), [row.id for row in roster])
    matcher = _Matcher(known, roster)
    updated, new, ids = list(known), [], []
    claims: dict[int, Student] = {}
    for row in roster:
        position = matcher.position(row)
        if position is None:
            new.append(row)
        elif (first := claims.setdefault(position, row)) is row:
            updated[position] = _updated(known[position], row)
        else:
            raise AnnexamError(
                f"The rows of {_label(first)} and {_label(row)} are both {_label(known[position])} of the release, "
                f"by their {' and '.join(dict.fromkeys(_link(each, known[position]) for each in (first, row)))}.",
                "Remove one row. If they are two people, give the new one an id, email and username of their own.",
            )
        ids.append(row.id if position is None else known[position].id)
    return Enrolment(updated, new, ids)


class _Matcher:
    def __init__(self, known: Sequence[Student], roster: Sequence[Student]) -> None:
        self._known = known
        self._by_id = {fold(student.id): position for position, student in enumerate(known)}
        self._listed = {self._by_id.get(fold(row.id)) for row in roster}
        self._by_identity = _index(_identities(student).items() for student in known)
        self._by_any = _index(map(_possible_ids, known)) if None in self._listed else {}
        self._names = {student.name for student in known if student.name}

    def position(self, row: Student) -> int | None:
        own = self._by_id.get(fold(row.id))
        found = self._by_identities(row) if own is None else [own, *self._rivals(row, self._known[own])]
        if len(found) > 1:
            first, second = (f"{_label(self._known[n])}, by its {_link(row, self._known[n])}" for n in found[:2])
            raise AnnexamError(
                f"The row of {_label(row)} fits two students of the release: {first}, and {second}.",
                "Give the row the id of the one who is meant, and remove from it what belongs to the other.",
            )
        return found[0] if found else None

    def _rivals(self, row: Student, own: Student) -> list[int]:
        """Others whom a row describes, although it has the id of `own`."""
        if row.id == row.aliases.get("moodle") and row.name != own.name and row.name in self._names:
            raise AnnexamError(
                f"Participant {row.id} is {row.name} here and {own.name or 'unnamed'} in the release.",
                "Moodle numbers participants anew for each assignment: use the worksheet of the release's own.",
            )
        held = _identities(own).items()
        others = [n for each in _identities(row).items() if each not in held for n in self._by_identity.get(each, ())]
        # Where the name sides with the id, the roster has only corrected a misplaced email.
        return [n for n in others if not _same_name(row, own) or _same_name(row, self._known[n])]

    def _by_identities(self, row: Student) -> list[int]:
        groups = [self._by_identity.get(each, []) for each in _identities(row).items()]
        # An address that several listed students share, such as an office's, is nobody's in particular.
        groups = [group for group in groups if len(group) == 1 or not self._listed.issuperset(group)]
        if single := {group[0] for group in groups if len(group) == 1}:
            return sorted(single)
        if groups:
            return groups[0]
        # One roster's id is another's username or SIS id. That can be chance, so nothing may speak against it.
        alike = {n for text in _possible_ids(row) for n in self._by_any.get(text, ())}
        return sorted(n for n in alike if _is_other_id(row, self._known[n]))


def _index(names: Iterable[Iterable[Hashable]]) -> dict[Hashable, list[int]]:
    index: dict[Hashable, list[int]] = {}
    for position, own in enumerate(names):
        for name in own:
            index.setdefault(name, []).append(position)
    return index


def _identities(student: Student) -> dict[str, str]:
    """By kind, without fillers such as "-" and an email of "none"."""
    found = {kind: fold(text) for kind, text in student.aliases.items() if kind in _LASTING and text.strip("-?0 ")}
    if "@" in student.email:
        found["email"] = fold(student.email)
    return found


def _ids(student: Student) -> set[str]:
    return {fold(student.id), *(fold(text) for kind, text in student.aliases.items() if kind.startswith(_LATER_ID))}


def _possible_ids(student: Student) -> set[str]:
    return _ids(student) | {text for kind, text in _identities(student).items() if kind != "canvas"}


def _is_other_id(row: Student, student: Student) -> bool:
    is_linked = _ids(row) & _possible_ids(student) or _ids(student) & _possible_ids(row)
    # This is asked only where no identity is the same, so one of a kind that both have differs.
    return bool(is_linked) and (_same_name(row, student) or _identities(row).keys().isdisjoint(_identities(student)))


def _same_name(one: Student, other: Student) -> bool:
    first, second = (sorted(fold(each.name).replace(",", " ").split()) for each in (one, other))
    return bool(first) and first == second


def _link(row: Student, student: Student) -> str:
    shared = [kind for kind, text in _identities(row).items() if _identities(student).get(kind) == text]
    return _LASTING[shared[0]] if shared and fold(row.id) != fold(student.id) else "id"


def _label(student: Student) -> str:
    return f"{student.id} ({student.name})" if student.name else student.id


def _updated(old: Student, row: Student) -> Student:
    aliases = {**old.aliases, **row.aliases}
    if fold(row.id) not in (ids := _ids(old)):
        aliases[f"{_LATER_ID}{len(ids) + 1}"] = row.id
    return Student(old.id, row.name or old.name, row.email or old.email, aliases)
