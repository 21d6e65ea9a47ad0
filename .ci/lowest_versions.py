"""Print pip constraints that pin each dependency to the lowest version that pyproject.toml allows."""

import re
import sys
from pathlib import Path

import tomli

project = tomli.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    lowest = re.match(r"([\w.-]+)>=([\w.]+)", requirement)
    if not lowest:
        sys.exit(f"{requirement} has no lowest version.")
    print(f"{lowest[1]}=={lowest[2]}")
