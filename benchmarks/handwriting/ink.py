"""Draws many characters at once. A layer is how much ink covers each pixel round one cell, from 0 to 1."""

import numpy as np
import torch
from torch.nn import functional

# A layer is square, and its middle is the middle of the cell.
SIDE = 60
_REACH = 3


def warped(clouds: np.ndarray, strength: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bend each cloud by a few long waves, which moves the parts of a character against each other."""
    count = len(clouds)
    waves = rng.normal(0, 2.6, (count, 2, 4)).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, (count, 1, 4)).astype(np.float32)
    pushes = (rng.normal(0, 1, (count, 4, 2)) * strength[:, None, None]).astype(np.float32)
    return clouds + np.sin(clouds @ waves + phases) @ pushes


def roughened(clouds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give some clouds a tremor, and some a gap where the pen skipped."""
    count = len(clouds)
    tremor = rng.uniform(0, 0.035, count) * (rng.random(count) < 0.4)
    clouds = warped(clouds * 3.5, tremor, rng) / 3.5
    gaps = clouds[np.arange(count), rng.integers(clouds.shape[1], size=count)][:, None]
    distances = np.abs(clouds - gaps).max(axis=2, keepdims=True)
    reach = (rng.uniform(0.04, 0.09, count) * (rng.random(count) < 0.12))[:, None, None]
    return np.where(distances < reach, np.take_along_axis(clouds, distances.argmax(1, keepdims=True), 1), clouds)


def spread(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Let the ink of pictures run or shrink, unevenly and at a lower resolution, as a soft pen and a poor scan do."""
    ink = torch.from_numpy(pictures)[:, None] / 255
    side = int(rng.integers(11, 24))
    small = functional.interpolate(ink, [side] * 2, mode="bilinear", antialias=True)
    # Without this, only one digit over another has strokes of uneven width, and a blotchy pen passes for that.
    flow = rng.normal(0, 1, (len(ink), 1, 6, 6)) * rng.uniform(0, 0.4, (len(ink), 1, 1, 1))
    gain = functional.interpolate(torch.from_numpy(flow).float(), [side] * 2, mode="bicubic").exp()
    small = (small * gain).clamp(0, 1)
    ink = functional.interpolate(small, pictures.shape[1:], mode="bicubic")[:, 0].numpy()
    level = rng.uniform(0.22, 0.55, (len(ink), 1, 1)) * ink.max(axis=(1, 2), keepdims=True)
    sharpness = rng.uniform(2.5, 6, level.shape)
    return (np.clip((ink - level) * sharpness + 0.5, 0, 1) * (ink > 0.1) * 255).astype(np.uint8)


def draw_clouds(clouds: np.ndarray, radius: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw clouds, in pixels from the cell's middle, with round pens whose pressure varies over the character."""
    count = len(clouds)
    wave = rng.normal(0, 0.15, (count, 2, 1)).astype(np.float32)
    pressure = np.sin(clouds @ wave + rng.uniform(0, 7, (count, 1, 1))) * rng.uniform(0, 0.3, (count, 1, 1))
    radii = torch.from_numpy((radius[:, None, None] * (1 + pressure)).astype(np.float32))[..., None]
    points = torch.from_numpy(clouds.astype(np.float32)) + SIDE / 2
    pixels = points.floor()[..., None] + torch.arange(-_REACH, _REACH + 1)
    squares = (pixels + 0.5 - points[..., None]) ** 2
    cover = (radii + 0.5 - (squares[:, :, 0, None, :] + squares[:, :, 1, :, None]).sqrt_()).clamp_(0, 1)
    places = (pixels + 1).clamp_(0, SIDE + 1).long()
    flat = places[:, :, 0, None, :] + places[:, :, 1, :, None] * (SIDE + 2)
    layers = torch.zeros(count, (SIDE + 2) ** 2).scatter_reduce_(1, flat.flatten(1), cover.flatten(1), "amax")
    return layers.reshape(count, SIDE + 2, SIDE + 2)[:, 1:-1, 1:-1].numpy()


def draw_pictures(pictures: np.ndarray, shapes: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """Draw MNIST pictures where `cloud @ shape + middle` would put their clouds."""
    rows, columns = (pictures > 60).any(axis=2), (pictures > 60).any(axis=1)
    centres = np.column_stack([(inked.argmax(1) - inked[:, ::-1].argmax(1)) / 28 for inked in (columns, rows)])
    back = np.linalg.inv(shapes) * 19 / 14
    offsets = centres[:, None] - middles[:, None] @ back
    affine = torch.from_numpy(np.concatenate([back * SIDE / 2, offsets], axis=1).transpose(0, 2, 1)).float()
    grid = functional.affine_grid(affine, [len(pictures), 1, SIDE, SIDE], align_corners=False)
    return functional.grid_sample(torch.from_numpy(pictures)[:, None] / 255, grid, align_corners=False)[:, 0].numpy()
