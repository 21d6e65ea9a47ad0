"""What a printer, a pencil and a scanner do to cells."""

import io

import numpy as np
from ink import SIDE
from PIL import Image, ImageFilter

from annexam.handwriting.cells import CELL_HEIGHT, CELL_WIDTH, MARGIN


def with_neighbours(layers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cut each layer to a cell and its margin, with whatever reaches in from the cells beside and below it."""
    ink = layers.copy()
    overlap = SIDE - CELL_WIDTH
    left, right, below = ((rng.random((len(ink), 1, 1)) < chance).astype("f") for chance in (0.8, 0.8, 0.1))
    ink[:, :, :overlap] += np.roll(layers[:, :, -overlap:], 1, axis=0) * left
    ink[:, :, -overlap:] += np.roll(layers[:, :, :overlap], -1, axis=0) * right
    ink[:, CELL_HEIGHT:] += np.roll(layers[:, : SIDE - CELL_HEIGHT], 2, axis=0) * below
    edge = overlap // 2 - MARGIN
    return np.minimum(ink[:, :, edge:-edge], 1)


def _lines(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return how much of each pixel the printed lines cover, when registration is a little off."""
    count, height, width = shape
    y, x = (np.arange(side, dtype=np.float32) - side / 2 + 0.5 for side in (height, width))
    shift = np.clip(rng.normal(0, 1.2, (2, count, 1, 1)), -2.8, 2.8).astype("f")
    tilt = rng.normal(0, 0.006, (count, 1, 1)).astype("f")
    half_width = rng.uniform(0.3, 1.2, (2, count, 1, 1)).astype("f") + 0.5
    across = half_width[0] - np.abs(np.abs(y[:, None] + shift[0] + tilt * x) - CELL_HEIGHT / 2)
    down = half_width[1] - np.abs(np.abs(x + shift[1] - tilt * y[:, None]) - CELL_WIDTH / 2)
    # The first and last cells of a comb have no lines beyond their outer sides.
    ends = (rng.random((2, count, 1, 1)) < 0.15).astype("f") * 9
    across -= ends[0] * (x + shift[1] < -CELL_WIDTH / 2) + ends[1] * (x + shift[1] > CELL_WIDTH / 2)
    lowest = np.where(rng.random((count, 1, 1)) < 0.5, height, CELL_HEIGHT / 2)
    down *= (y[:, None] + shift[0] > -CELL_HEIGHT / 2) & (y[:, None] + shift[0] < lowest)
    # The row for corrections has dotted lines, a millimetre apart.
    dots = (y[:, None] + rng.uniform(0, 6)) % 6 < 1.6, (x + rng.uniform(0, 6)) % 6 < 1.6
    solid = rng.random((count, 1, 1)) < 0.88
    return np.clip(np.maximum(across * (solid | dots[1]), down * (solid | dots[0])), 0, 1)


def scanned(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return grey pictures of cells that all went through one random scanner."""
    count, _, width = ink.shape
    one_bit = rng.random() < 0.22
    noise = rng.standard_normal(ink.shape, dtype=np.float32)
    darkness = rng.uniform(0.8 if one_bit else 0.5, 1, count)
    faint = (rng.random(count) < 0.18) & (not one_bit)
    darkness[faint] = rng.uniform(0.15, 0.5, faint.sum())
    grain = rng.uniform(0, 0.3, count) * (faint | (rng.random(count) < 0.25))
    ink = ink * darkness.astype("f")[:, None, None] * (1 + grain.astype("f")[:, None, None] * noise[::-1])
    lines = _lines(ink.shape, rng) * rng.triangular(0.15, 1, 1, (count, 1, 1)).astype("f")
    light = (1 - np.clip(ink, 0, 1)) * (1 - lines)
    specks = rng.integers(light.size, size=int(count * rng.choice([0, 0.1, 0.3, 1.2])))
    light.reshape(-1)[specks] *= rng.uniform(0.1, 0.9, len(specks))
    page = Image.fromarray((light * 255).astype(np.uint8).reshape(-1, width))
    if one_bit:
        scale, level = rng.uniform(1, 1.6), rng.uniform(140, 200)
        fine = page.resize((round(page.width * scale), round(page.height * scale)), Image.Resampling.BILINEAR)
        page = fine.point(lambda grey: 255 if grey > level else 0).resize(page.size, Image.Resampling.BILINEAR)
        return np.asarray(page).reshape(ink.shape)
    page = page.filter(ImageFilter.GaussianBlur(float(rng.choice([0, 0.4, 0.5, 0.6, 0.8, 1.1]))))
    grey = np.asarray(page) * np.float32(rng.uniform(0.92, 1.03)) + noise.reshape(-1, width) * rng.choice([0, 2, 4, 7])
    page = Image.fromarray(np.clip(grey, 0, 255).astype(np.uint8))
    if rng.random() < 0.5:
        file = io.BytesIO()
        page.save(file, "JPEG", quality=int(rng.integers(35, 90)))
        page = Image.open(file)
    return np.asarray(page).reshape(ink.shape)
