"""What a quick hand does to the strokes that it means to make. Strokes are polylines in a box from -0.5 to 0.5."""

import numpy as np

from annexam.handwriting.strokes import smooth

_POINTS = 48  # along a stroke whose length is 2
_WAVES = np.arange(1, 4) * np.pi


def hurried(strokes: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Return one more writing of these strokes."""
    haste = rng.uniform(0.2, 1)
    strokes = [_drifted(_at_steady_speed(stroke), haste, rng) + rng.normal(0, 0.03, 2) for stroke in strokes]
    if len(strokes) > 1 and rng.random() < 0.14:
        strokes = _dragged(strokes, rng)
    if rng.random() < 0.3:
        strokes = [_with_round_corners(stroke, rng) for stroke in strokes]
    return [_with_flicks(stroke, rng) for stroke in strokes]


def evenly_spaced(strokes: list[np.ndarray], count: int) -> np.ndarray:
    """Return so many evenly spaced points along some polylines."""
    points = np.vstack(strokes)
    steps = np.hypot(*np.diff(points, axis=0).T)
    steps[np.cumsum([len(stroke) for stroke in strokes])[:-1] - 1] = 0
    along = np.concatenate([[0], np.cumsum(steps)])
    wanted = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(wanted, along, points[:, axis]) for axis in range(2)])


def _at_steady_speed(stroke: np.ndarray) -> np.ndarray:
    length = np.hypot(*np.diff(stroke, axis=0).T).sum()
    return evenly_spaced([stroke], max(6, round(_POINTS * length / 2)))


def _drifted(stroke: np.ndarray, haste: float, rng: np.random.Generator) -> np.ndarray:
    """Let the pen's speed and heading stray. The errors add up, so loops fail to close, overshoot, swell and shrink."""
    steps = np.diff(stroke @ (1, 1j))
    waves = np.sin(np.linspace(0, 1, len(steps))[:, None] * _WAVES + rng.uniform(0, 2 * np.pi, len(_WAVES)))
    speed, heading = (waves @ rng.normal(0, haste * spread, len(_WAVES)) for spread in (0.15, 0.1))
    path = np.concatenate([[0], np.cumsum(steps * np.exp(speed + 1j * heading))])
    moved = np.column_stack([path.real, path.imag])
    return moved - moved.mean(axis=0) + stroke.mean(axis=0)


def _dragged(strokes: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Leave the pen on the paper for part or all of its way from the first stroke to the second."""
    first, second, *rest = strokes
    way = smooth(3) @ np.array([first[-1], (first[-1] + second[0]) / 2 + rng.normal(0, 0.07, 2), second[0]])
    return [np.vstack([first, way[: rng.integers(3, 2 * len(way))]]), second, *rest]


def _with_round_corners(stroke: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    reach = int(rng.integers(1, 5))
    padded = np.pad(stroke, ((reach, reach), (0, 0)), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0).mean(axis=2)


def _with_flicks(stroke: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the stroke with each end cut short, hooked or carried on, as a pen leaves it where it lands or lifts."""
    for _ in range(2):
        stroke = stroke[::-1]
        if len(stroke) > 20:
            stroke = stroke[: len(stroke) - rng.integers(3)]
        chance = rng.random()
        if chance < 0.14:
            stroke = np.vstack([stroke, stroke[-1] + rng.normal(0, 0.07, 2)])
        elif chance < 0.24:
            stroke = np.vstack([stroke, _run_on(stroke, rng)])
    return stroke


def _run_on(stroke: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a few more points, which curl away from the end of a stroke."""
    step = (stroke[-1] - stroke[-2]) @ (1, 1j)
    path = np.cumsum(step * np.exp(1j * rng.normal(0, 0.35) * np.arange(1, rng.integers(3, 8))))
    return stroke[-1] + np.column_stack([path.real, path.imag])
