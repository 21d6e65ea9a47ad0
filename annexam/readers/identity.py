"""Decide whose work an input is: by the LMS's identity, else the sheet code, else the file's name."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from annexam.readers.directory import Directory
from annexam.readers.found import Found
from annexam.readers.lms_names import Account
from annexam.readers.text import quoted

_JOIN = "Give the LMS's downloaded sheet with --gradebook."


class Owner(msgspec.Struct, frozen=True, gc=False):
    """Whose an input is, and any doubt about that."""

    student: str = ""
    # Why it must not be graded.
    fault: str = ""
    # Another student whose work it may be.
    other: str = ""
    # Something that the instructor may want to know, although it is graded.
    remark: str = ""


class Identifier:
    """Weighs what an input says about its author."""

    def __init__(self, directory: Directory, codes: Mapping[str, str]) -> None:
        self.directory = directory
        self.codes = codes
        self.code_of = {student: code for code, student in codes.items()}
        self._has_number = {kind: set(index.values()) for kind, index in directory.numbers.items()}

    def owner(self, found: Found) -> Owner:
        """The student of `found`. A disagreement is a fault, never a grade for either student."""
        if found.account:
            if student := self.directory.by_account(found.account):
                return self._check_code(found, student, f"{found.account} is {student}", is_certain=True)
            return self._unknown_account(found, found.account)
        if found.claims:
            return self._row(found)
        student = self.directory.by_path(found.parts)
        return self._check_code(found, student, f"The name of the file or its folder says {student}")

    def _check_code(self, found: Found, student: str, evidence: str, is_certain: bool = False) -> Owner:
        code = found.file.code
        holder = self.codes.get(code, "")
        if holder and student and holder != student:
            fault = f"{evidence}, but the sheet code {code} is that of {holder}."
            return Owner(student, fault, "" if is_certain else holder)
        if holder or (student and not code):
            return Owner(holder or student)
        if not code:
            return Owner(fault="It has no sheet code, and nothing else in it or its name matches the roster.")
        own = self.code_of.get(student, "")
        if own and _one_slip_apart(code, own):
            return Owner(student, remark=f"The sheet code {quoted(code)} is taken as a slip for {own}.")
        return Owner(student, f"The sheet code {quoted(code)} is not one of this release. Is it another homework?")

    def _unknown_account(self, found: Found, account: Account) -> Owner:
        named = self.directory.by_name(account.name)
        holder = self.codes.get(found.file.code, "")
        student = named or holder or self.directory.by_path(found.parts)
        # A roster made from an earlier Moodle worksheet has other participant numbers.
        is_renumbered = account.lms == "Moodle" and named
        if student in self._has_number.get(account.lms.lower(), ()) and not is_renumbered:
            return Owner(fault=f"{account} is not on the roster, although the file points to {student}. {_JOIN}")
        if not student:
            return Owner(fault=f"{account} matches nobody on the roster. {_JOIN}")
        owner = self._check_code(found, student, f"The name of {account} is that of {student}")
        if owner.fault or owner.remark:
            return owner
        basis = "the sheet code" if holder else "name"
        return Owner(student, remark=f"{account} is not in the roster, so it was matched by {basis}.")

    def _row(self, found: Found) -> Owner:
        known = [
            (student, f"The {kind} {quoted(text)} is that of {student}", kind)
            for kind, text in found.claims
            if (student := self.directory.by_name(text) if kind == "name" else self.directory.find(text))
        ]
        if not known:
            # A column headed "Student" may hold ids.
            student = next(filter(None, (self.directory.find(text) for _, text in found.claims)), "")
            return self._check_code(found, student, f"The row names {student}")
        student, evidence, kind = known[0]
        for other, counter_evidence, _ in known[1:]:
            if other != student:
                fault = f"{evidence}, but t{counter_evidence[1:]}."
                return Owner(student, fault, "" if kind == "email" else other)
        return self._check_code(found, student, evidence, is_certain=kind == "email")


def _one_slip_apart(typed: str, issued: str) -> bool:
    """Whether one character was changed, added, dropped or moved."""

    def shortened(code: str) -> set[str]:
        return {code, *(code[:index] + code[index + 1 :] for index in range(len(code)))}

    return abs(len(typed) - len(issued)) <= 1 and not shortened(typed).isdisjoint(shortened(issued))
