"""What the names in an LMS's download say: whose file it is, and which attempt."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

import msgspec

_MOODLE = re.compile(r"(.*?)_([0-9]{1,18})_assignsubmission_([a-z]+)")
_BLACKBOARD = re.compile(r"(.+?)_attempt_([0-9]{4}(?:-[0-9]{2}){5})(_|\.txt$)")
_CANVAS = re.compile(r"(?=(_LATE|_late)?_([0-9]{1,18})_(?:([0-9]{1,18})_.|(?:text|link)\.html$))")
_RECEIPT_ENTRY = re.compile(r"^Submission Field:(.*?)(?:^Comments:|^Files:|\Z)", re.MULTILINE | re.DOTALL)
_RECEIPT_FILE = re.compile(r"^[ \t]*Filename: *(.+)", re.MULTILINE)


class Account(msgspec.Struct, frozen=True, gc=False):
    """The LMS account that handed in a file."""

    lms: str
    # Canvas's user id, Moodle's participant number or Blackboard's username.
    user: str
    name: str = ""
    # Larger is later: Blackboard's time or Canvas's attachment id. 0 where there is neither.
    order: int = 0
    # What a feedback file's name starts with, if the LMS takes one back.
    feedback_prefix: str = ""
    late: bool = False
    is_receipt: bool = False
    # Which part of the file's path names the account.
    depth: int = 0

    def __str__(self) -> str:
        return f"{self.lms} {'participant' if self.lms == 'Moodle' else 'user'} {self.user}"


class Known(NamedTuple):
    """What the roster knows, which settles where an ambiguous name is split."""

    ids: Container[str]
    usernames: Container[str]
    canvas_ids: Container[str]


def find_account(parts: Sequence[str], known: Known) -> Account | None:
    """The account in a path. The outermost name counts, since a student chooses the inner ones."""
    for depth, part in enumerate(parts):
        if "_" in part and (account := _account(part[:500], known)):
            return msgspec.structs.replace(account, depth=depth)
    return None


def _account(name: str, known: Known) -> Account | None:
    # A student's own file name follows the LMS's prefix and may imitate another, so the first marker counts.
    found: list[tuple[int, Account]] = []
    if moodle := _MOODLE.match(name):
        person = re.sub(r"[^\w '-]|_", " ", moodle[1]).strip() or "Participant"
        prefix = f"{person}_{moodle[2]}_assignsubmission_{moodle[3]}_"
        found.append((moodle.start(3), Account("Moodle", moodle[2], moodle[1], feedback_prefix=prefix)))
    if blackboard := _BLACKBOARD.match(name):
        # Both the title and the username may hold "_": take the longest ending that is someone's username.
        pieces = blackboard[1].split("_")
        endings = ("_".join(pieces[start:]) for start in range(1, len(pieces)))
        user = next((ending for ending in endings if ending in known.usernames), pieces[-1])
        time = int(blackboard[2].replace("-", ""))
        found.append((blackboard.start(2), Account("Blackboard", user, order=time, is_receipt=blackboard[3] != "_")))
    # A group's name may end in digits, so prefer the split that gives a known user.
    splits = list(_CANVAS.finditer(name))
    if splits:
        canvas = next((split for split in splits if split[2] in known.canvas_ids), splits[0])
        person = name[: canvas.start()]
        is_known = canvas[2] in known.canvas_ids
        # Students' own names such as s001_2026_10_answers.txt have the same shape.
        looks_real = person == person.lower() and person not in known.ids and len(canvas[3] or "text") > 2
        if re.fullmatch(r"[^ .:]*", person) and (is_known or (looks_real and not found)):
            prefix = f"{name[: canvas.end(3)]}_" if canvas[3] else ""
            account = Account("Canvas", canvas[2], person, int(canvas[3] or 0), prefix, bool(canvas[1]))
            found.append((canvas.end(2), account))
    return min(found, key=lambda entry: entry[0])[1] if found else None


def read_receipt(text: str) -> tuple[str, list[str]]:
    """The text entry in a Blackboard receipt, and the stored names of that attempt's files."""
    entry = _RECEIPT_ENTRY.search(text)
    files = text.rpartition("\nFiles:")[2] if "\nFiles:" in text else ""
    return (entry[1].strip() if entry else ""), [name.strip() for name in _RECEIPT_FILE.findall(files)]
