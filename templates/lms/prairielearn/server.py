"""Shows one of the variants that annexam drew. They hold no answers: only the external grader has the key."""

import json
from pathlib import Path


def generate(data):
    folder = Path(data["options"]["question_path"], "variants")
    number = data["variant_seed"] % len(list(folder.glob("*.json")))
    data["params"].update(json.loads((folder / f"{number}.json").read_bytes()))
