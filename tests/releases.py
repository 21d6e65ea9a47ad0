"""Short ways to make and look into a release, in the working folder of the `course` fixture."""

import json
from pathlib import Path

GENERATE = "generate hw.toml --roster roster.csv --out release --format md,json"


def files(folder="release"):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def key(folder="release"):
    return json.loads(Path(folder, "private/key.json").read_text())


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def add_student():
    edit("roster.csv", "id,name,email\n", "id,name,email\ns0,Late,late@example.edu\n")
