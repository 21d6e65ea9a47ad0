"""`annexam init`: an assignment and a roster to start from."""

from __future__ import annotations

from pathlib import Path

from annexam.errors import AnnexamError
from annexam.writers.files import write_atomic

ASSIGNMENT = """\
title = "Homework 1"
decimals = 4
# course = "Neural networks"
# instructions = "Due on Friday at noon."
# paper = "letter"

# `annexam list` shows the bank, and `annexam solve ID` shows a problem worked.
[[problem]]
use = "gate/truth-table"
points = 4

[[problem]]
use = "backprop/sigmoid-2-2-1"
points = 10

[[problem]]
use = "softmax/cross-entropy"
points = 6
"""


def sample_roster(students: int) -> str:
    rows = (f"s{number:03},Sample Student {number},s{number:03}@example.edu\n" for number in range(1, students + 1))
    return "id,name,email\n" + "".join(rows)


def init(folder: str | Path) -> list[Path]:
    """Write assignment.toml and roster.csv. Nothing that is already there is replaced."""
    files = {Path(folder, "assignment.toml"): ASSIGNMENT, Path(folder, "roster.csv"): sample_roster(3)}
    for path in files:
        if path.exists():
            raise AnnexamError("This file is already there.", "Choose another folder.", path)
    for path, text in files.items():
        write_atomic(path, text)
    return list(files)
