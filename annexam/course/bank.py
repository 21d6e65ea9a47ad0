"""The problem bank, and problem files beside it. `annexam list` needs only this, so it imports nothing heavy."""

from __future__ import annotations

from importlib import resources
from pathlib import Path
from typing import Any

from annexam.course.toml_files import read_toml
from annexam.errors import AnnexamError

_LISTED = ("kind", "title", "topic", "difficulty")


def _files() -> dict[str, Path]:
    root = Path(str(resources.files("annexam.problem_bank")))
    return {f"{path.parent.name}/{path.stem}": path for path in sorted(root.glob("*/*.toml"))}


def list_problems(topic: str | None = None, difficulty: str | None = None) -> list[dict[str, str]]:
    """The bank's entries: id, kind, title, topic and difficulty."""
    tables = {entry: read_toml(path) for entry, path in _files().items()}
    entries = [{"id": entry, **{key: table[key] for key in _LISTED}} for entry, table in tables.items()]
    topics = sorted({entry["topic"] for entry in entries})
    if topic is not None and topic.lower() not in topics:
        raise AnnexamError(f"The bank has no topic {topic!r}.", f"Its topics are {', '.join(topics)}.")
    return [e for e in entries if (topic or e["topic"]).lower() == e["topic"] and difficulty in (None, e["difficulty"])]


def find_problem(use: str, beside: Path = Path()) -> Path:
    """The file of a bank id, or of a path relative to `beside`."""
    files = _files()
    if use in files:
        return files[use]
    if (beside / use).is_file():
        return beside / use
    import difflib

    close = difflib.get_close_matches(use, files, n=1)
    mend = f"Did you mean {close[0]}? " if close else ""
    raise AnnexamError(f"{use!r} is neither a bank id nor a problem file.", f"{mend}`annexam list` shows the bank.")


def read_problem(use: str, beside: Path = Path()) -> tuple[dict[str, Any], Path]:
    path = find_problem(use, beside)
    return read_toml(path), path
