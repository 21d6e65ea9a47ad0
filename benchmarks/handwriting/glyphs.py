"""Characters to train on, each as a cloud of points along the middle of its strokes, so that any pen can draw it.

A cloud is centred on the origin, and its longer side is 1.
"""

import numpy as np
import sources
from hand import evenly_spaced, hurried
from hurried_forms import HURRIED_FORMS
from PIL import Image, ImageDraw, ImageFont

from annexam.handwriting.strokes import FORMS, smooth, trace

POINTS = 112
_REWRITINGS = 3
# Letters that no careful person takes for a digit. The likes of O, l, S, Z, b and g are left out.
LETTERS = "AEFHKMNPRUVWXYacdefhkmnpruvwx%=?*#<>"


def cloud_of_strokes(strokes: list[np.ndarray]) -> np.ndarray:
    return evenly_spaced(strokes, POINTS)


def normalised(clouds: np.ndarray) -> np.ndarray:
    """Return the clouds centred on the origin, and scaled so that the longer side of each is 1."""
    low, high = clouds.min(axis=1, keepdims=True), clouds.max(axis=1, keepdims=True)
    return ((clouds - (low + high) / 2) / np.maximum((high - low).max(axis=2, keepdims=True), 1e-6)).astype(np.float32)


def _removable(step: int) -> np.ndarray:
    """Return Zhang and Suen's thinning rule for each of 256 neighbourhoods, whose bits run clockwise from north."""
    ring = (np.arange(256)[:, None] >> np.arange(8)) & 1
    north, east, south, west = ring[:, ::2].T
    crossings = (np.roll(ring, -1, axis=1) > ring).sum(axis=1)
    kept = (east & south & (north | west)) if step == 0 else (north & west & (east | south))
    return (ring.sum(axis=1) >= 3) & (ring.sum(axis=1) <= 6) & (crossings == 1) & (kept == 0)


def clouds_of_bitmaps(bitmaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Thin each bitmap to its skeleton."""
    ink = np.pad(bitmaps, ((0, 0), (1, 1), (1, 1))).astype(np.uint8)
    flat, width = ink.reshape(-1), ink.shape[2]
    ring = (-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1)
    inked = np.flatnonzero(flat)
    for rule in [_removable(0), _removable(1)] * 6:
        removed = rule[sum(flat[inked + offset] << bit for bit, offset in enumerate(ring))]
        flat[inked[removed]] = 0
        inked = inked[~removed]
    clouds = []
    for skeleton in ink:
        points = np.argwhere(skeleton)[:, ::-1] if skeleton.any() else np.zeros((1, 2))
        clouds.append(points[np.sort(np.resize(rng.permutation(len(points)), POINTS))])
    return normalised(np.array(clouds))


def mnist_clouds(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a cloud of each MNIST picture, and their digits."""
    pictures, digits = sources.mnist()
    clouds = []
    for part in np.array_split(pictures, 100):
        column = Image.fromarray(part.reshape(-1, 28)).resize((56, 56 * len(part)), Image.Resampling.BICUBIC)
        clouds.append(clouds_of_bitmaps(np.asarray(column).reshape(-1, 56, 56) > 110, rng))
    return np.concatenate(clouds), digits


def regional_clouds(clouds: np.ndarray, digits: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return MNIST's 0, 1, 7 and 9 with the strokes that programmers and Europeans add, and their digits."""
    additions = {0: _slash, 1: _flag_and_foot, 7: _crossbar, 9: _tail}
    chosen = np.flatnonzero(np.isin(digits, list(additions)))
    changed = clouds[chosen]
    for cloud, digit in zip(changed, digits[chosen], strict=True):
        # A third of the cloud's points move to the new strokes.
        cloud[::3] = cloud_of_strokes(additions[digit](cloud, rng))[::3]
    return normalised(changed), digits[chosen]


def _slash(zero: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return a stroke through a 0, which may stay inside it or stand out at either end. Few lean to the left."""
    angle = rng.uniform(0.35, 0.95) * (1 if rng.random() < 0.9 else -1)
    along = np.array([np.sin(angle), -np.cos(angle)])
    ends = np.abs(zero @ along).max() * rng.uniform(0.7, 1.6, 2)
    middle = rng.normal(0, 0.04, 2)
    return [_arc(middle + ends[0] * along, middle - ends[1] * along, rng)]


def _flag_and_foot(one: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return a flag for the top of a 1, and sometimes a foot."""
    top, foot = one[one[:, 1].argmin()], one[one[:, 1].argmax()]
    angle = np.arctan2(*(foot - top)) - rng.uniform(0.35, 1.05)
    has_foot = rng.random() < 0.2
    # A long, level flag would make it a 7.
    length = rng.uniform(0.2, 0.5 if angle < -1.1 else 0.8)
    flag = _arc(top, top + length * np.array([np.sin(angle), np.cos(angle)]), rng)
    return [flag, _bar(foot, rng)] if has_foot else [flag]


def _crossbar(seven: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return a bar across the stem of a 7."""
    foot = seven[seven[:, 1].argmax()]
    on_stem = seven[np.abs(seven - (foot[0], rng.uniform(0, 0.2))).dot((0.1, 1)).argmin()]
    return [_bar(on_stem, rng)]


def _tail(nine: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return a curl to the left from the foot of a 9."""
    foot = nine[nine[:, 1].argmax()]
    end = foot + rng.uniform((-0.55, -0.12), (-0.15, 0.08))
    return [_curve(np.array([foot, (foot + end) / 2 + (0, rng.uniform(0.03, 0.12)), end]))]


def _arc(start: np.ndarray, end: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a slightly bent stroke from `start` to `end`."""
    return smooth(3) @ np.array([start, (start + end) / 2 + rng.normal(0.01, 0.02, 2), end])


def _bar(middle: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a nearly level stroke through `middle`."""
    along = np.array([1, rng.normal(-0.08, 0.12)])
    return _arc(middle - along * rng.uniform(0.1, 0.3), middle + along * rng.uniform(0.1, 0.35), rng)


def pen_digit_clouds(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a few writings of each pen-based digit whose strokes are clear, and their digits."""
    clouds, digits = [], []
    for path, digit in zip(*sources.pen_digits(), strict=True):
        if strokes := _pen_strokes(path, digit):
            for writing in [strokes, *(hurried(strokes, rng) for _ in range(_REWRITINGS))]:
                # The collection stretches every digit to a square.
                width = rng.uniform(0.25, 0.55) if digit == 1 else rng.uniform(0.5, 0.9)
                clouds.append(cloud_of_strokes([stroke * (width, 1) for stroke in writing]))
                digits.append(digit)
    return normalised(np.array(clouds)), np.array(digits)


def _pen_strokes(path: np.ndarray, digit: int) -> list[np.ndarray]:
    """Split eight points, which include the pen's travel in the air, into strokes. Return none if that is unclear."""
    if digit == 1:
        return _strokes_of_one(path)
    # Only the second stroke of a 4, 5 or 7 makes the pen climb steeply.
    steps = np.diff(path, axis=0)
    climbs = (steps[:, 1] < -0.15) & (steps[:, 0] < (0.05 if digit == 4 else 1)) & (np.arange(7) >= 2)
    if digit not in (4, 5, 7) or not climbs.any():
        return [_curve(path)]
    first, rest = np.split(path, [climbs.argmax() + 1])
    if digit == 4:
        stem = rest[rest[:, 1].argmin() :]
        return [_curve(first), _curve(stem)] if len(first) > 3 and len(stem) > 1 else []
    if steps[-1, 0] < 0.3 or first[-1, 1] < 0.4:
        return []
    if digit == 5:
        return [_curve(first), path[[0, -1]]]
    # A last step that is mostly sideways is already on its way to the 7's bar.
    across, down = first[-1] - first[-2]
    body = first if down > -0.6 * across else np.vstack([first[:-2], (first[-2, 0] - 0.05, 0.5)])
    bar = np.array([(min(path[-2, 0], body[-2, 0] - 0.3), path[-1, 1] + 0.03), path[-1]])
    corner = body[:-1].dot((1, -1)).argmax()
    return [_curve(body[: corner + 1]), _curve(body[corner:]), bar] if corner else []


def _strokes_of_one(path: np.ndarray) -> list[np.ndarray]:
    """Return the flag, stem and any foot of a 1. A plain stroke is left out: the collection stretches it to a slash."""
    apex = path[:5, 1].argmin()
    if path[0, 1] - path[apex, 1] < 0.2:
        return []
    flag, stem = _curve(path[: apex + 1]), path[apex:]
    if path[-1, 1] - path[-2, 1] > 0.15:
        return [flag, stem]
    # It ends in a foot. Carry the stem straight down to it.
    stem = stem[: max(2, np.argmax(stem[:, 1] > 0.2))]
    end = stem[-1] + (stem[-1] - stem[0]) * (0.47 - stem[-1, 1]) / max(stem[-1, 1] - stem[0, 1], 0.2)
    foot = np.array([(min(path[-3:, 0].min(), end[0] - 0.3), 0.5), path[-1]])
    return [flag, np.vstack([stem, end]), foot] if path[-1, 0] > end[0] + 0.2 else []


def _curve(points: np.ndarray) -> np.ndarray:
    """Return a smooth polyline through the points."""
    return smooth(len(points)) @ points


def font_clouds(characters: str, fonts: list[str], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a cloud of each character in each font, and its index in `characters`."""
    bitmaps = []
    for name in fonts:
        font = ImageFont.truetype(sources.font_file(name), 100)
        for character in characters:
            large = Image.new("L", (240, 240))
            ImageDraw.Draw(large).text((60, 40), character, 255, font, stroke_width=1)
            large = large.crop(large.getbbox())
            picture = Image.new("L", (44, 44))
            picture.paste(large.resize([max(1, round(side * 44 / max(large.size))) for side in large.size]))
            bitmaps.append(np.asarray(picture) > 90)
    return clouds_of_bitmaps(np.array(bitmaps), rng), np.resize(np.arange(len(characters)), len(bitmaps))


def form_clouds(characters: str, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return writings by the simulated pen, sloppier than the demo's, and their indices in `characters`."""
    indices = rng.integers(len(characters), size=count)
    clouds = []
    for index in indices:
        forms = FORMS[characters[index]] + HURRIED_FORMS.get(characters[index], ())
        strokes = hurried(trace(forms[rng.integers(len(forms))], rng.uniform(0.015, 0.055), rng), rng)
        width = {"-": 1, "+": 1, ".": 1}.get(characters[index], rng.uniform(0.45, 0.9))
        clouds.append(cloud_of_strokes(strokes) * (width, 0.5 if characters[index] == "-" else 1))
    return normalised(np.array(clouds)), indices


def crossing_clouds(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ways to cross a character out: a cross, two or three slashes, a zigzag, or loops."""
    clouds = []
    for kind in rng.choice(["cross", "slashes", "zigzag", "loops"], size=count):
        turns = rng.integers(4, 9)
        if kind == "cross":
            strokes = trace("00 99; 90 09", 0.07, rng)
        elif kind == "slashes":
            strokes = trace(rng.choice(["60 07; 92 39", "03 93; 06 96", "50 05; 81 18; 94 49"]), 0.05, rng)
        elif kind == "zigzag":
            zigzag = np.column_stack([np.resize([-0.5, 0.5], turns), np.linspace(-0.5, 0.5, turns)])
            strokes = [(zigzag + rng.normal(0, 0.07, zigzag.shape))[:, :: rng.choice([1, -1])]]
        else:
            strokes = [smooth(2 * turns) @ rng.uniform(-0.5, 0.5, (2 * turns, 2))]
        clouds.append(cloud_of_strokes(strokes) * (rng.uniform(0.6, 0.9), 1))
    return normalised(np.array(clouds))
