"""People whose strokes were recorded by a tablet, from a JSON file that docs/scanning.md describes."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from annexam.handwriting.pen import Writer
from annexam.handwriting.strokes import Points

_WIDEST = 0.66  # cell heights: people narrow a character to fit its cell


@dataclass(frozen=True)
class TabletWriter(Writer):
    """Follows one person's strokes with the simulated pen, which makes up any character that they never wrote."""

    writings: dict[str, list[list[Points]]] = field(default_factory=dict)

    def _strokes(self, character: str, rng: np.random.Generator) -> list[Points]:
        if character not in self.writings:
            return super()._strokes(character, rng)
        strokes = self.writings[character][rng.integers(len(self.writings[character]))]
        low, high = np.vstack(strokes).min(axis=0), np.vstack(strokes).max(axis=0)
        width, height = np.maximum(high - low, 1e-6)
        scale = min(self.height * rng.uniform(0.93, 1.07) / (height if character.isdigit() else 1), _WIDEST / width)
        place = rng.normal(0, 0.03, 2) + np.array([0, 0.45 * self.height if character == "." else 0])
        return [(stroke - (low + high) / 2) * scale + place for stroke in strokes]


def tablet_writers(path: Path) -> list[TabletWriter]:
    """Return the file's writers, each with a random pen."""
    rng = np.random.default_rng(0)
    return [
        TabletWriter(
            **vars(Writer.random(rng)),
            writings={
                character: [[np.array(stroke, float) for stroke in writing] for writing in writings]
                for character, writings in person.items()
            },
        )
        for person in json.loads(path.read_text())
    ]
