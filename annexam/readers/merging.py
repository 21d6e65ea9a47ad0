"""Put together the answer files of one submission."""

from __future__ import annotations

from collections.abc import Sequence

from annexam.readers.answers import AnswerFile, same_value
from annexam.readers.text import quoted


def merge(files: Sequence[tuple[str, AnswerFile]]) -> tuple[AnswerFile, list[int]]:
    """The answers of all the named files, and the positions of those that add any, the fullest first.

    Of the files that the sheet's page saved, only the last counts. Where two others disagree, the result's `problem`
    says how.
    """
    if len(files) == 1:
        return files[0][1], [0]
    merged, used = AnswerFile(), []
    given: dict[str, tuple[str, str]] = {}
    last_saved = max(file.saved for _, file in files)
    for position in sorted(range(len(files)), key=lambda n: -len(files[n][1].answers)):
        label, file = files[position]
        if 0 < file.saved < last_saved:
            continue
        before = len(given)
        for name, value in (*file.answers.items(), *((name, "") for name in file.conflicts)):
            first_label, first = given.setdefault(name, (label, value))
            if first != value and not same_value(first, value) and not merged.problem:
                merged.problem = f"{name} is {_shown(first)} in {first_label} and {_shown(value)} in {label}."
        merged.code = merged.code or file.code
        merged.unread += [f"{label}: {cause}" for cause in file.unread]
        if len(given) > before:
            used.append(position)
            merged.conflicts.update(file.conflicts)
            merged.arrays.update(file.arrays)
            merged.caveat = merged.caveat or file.caveat
            merged.saved = max(merged.saved, file.saved)
    merged.answers = {name: value for name, (_, value) in given.items() if value}
    merged.notes = [f"{files[n][0]}, {note}" if len(used) > 1 else note for n in used for note in files[n][1].notes]
    return merged, used


def _shown(value: str) -> str:
    return quoted(value) if value else "given twice"
