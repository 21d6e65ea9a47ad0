"""From the picture of a comb box to what the network sees of each cell.

A box arrives as a strip: a grey picture, with white paper, in which each cell is CELL_WIDTH by CELL_HEIGHT pixels and
MARGIN pixels of the page show on all four sides. The printed lines are still in it.
Training prepares its cells with these same functions.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]

CELL_WIDTH, CELL_HEIGHT, MARGIN = 36, 48, 6
VIEW = 32  # the side of the square that the network sees
MEASURES = 5  # how many numbers tell it what that square leaves out: the ink's place, size and darkness

_INSET = MARGIN + 3  # past what may be left of the printed lines
_DARKEST_PAPER = 200  # a cell that is darker all over has been filled in
FAINTEST_INK = 14  # grey levels below the paper, as the mean of 2 by 2 pixels
_FULL_CONTRAST = 40  # fainter ink is not brightened in full, so that noise stays faint
_HEAVIEST_SPECK = 260  # grey levels summed over its pixels: one black pixel of a scan at 150 dpi
_SMALLEST_VIEW = 22  # pixels: a point must stay small
_PATCH = 4  # pixels in a patch, which is a square of 2 by 2
_INKED_PATCH = _PATCH * FAINTEST_INK
_DOT_WIDTH = 4  # pixels
_LIGHTEST_DOT = 300  # grey levels summed over its pixels, which is more than a speck has


class NetworkInput(NamedTuple):
    """The cells that may hold ink: their indices, a view of each that is zoomed to its ink, and its MEASURES."""

    indices: NDArray[np.intp]
    views: Floats
    measures: Floats


class MiddleInk(NamedTuple):
    """The ink in the middle of each cell: how many pixels it covers, and how many grey levels dark it is at most."""

    areas: NDArray[np.intp]
    peaks: NDArray[np.int16]


class _Extent(NamedTuple):
    """Where each cell's ink lies along one axis, in pixels."""

    middle: Floats
    length: Floats


class _LineSample(NamedTuple):
    """The pixels at which a printed line is measured along its length, and how many of those it may miss."""

    pixels: slice
    gaps: int


# A level line runs on into the next cells, but an upright one ends with its cell.
_ALONG_LEVEL_LINE = _LineSample(slice(1, None, 4), gaps=3)
_ALONG_UPRIGHT_LINE = _LineSample(slice(_INSET, -_INSET + 1, 4), gaps=1)


def strip_shape(cells: int) -> tuple[int, int]:
    """Return the height and width of the strip for a box with this many cells: 2 -> (60, 84)."""
    return CELL_HEIGHT + 2 * MARGIN, CELL_WIDTH * cells + 2 * MARGIN


def cut(strip: Grey) -> Grey:
    """Return each cell of a strip with its margin, which overlaps its neighbours."""
    count = max(1, strip.shape[-1] // CELL_WIDTH)
    if strip.shape != strip_shape(count) or strip.dtype != np.uint8:
        raise ValueError(f"a strip must be uint8 with a shape such as {strip_shape(count)}, not {strip.shape}")
    return sliding_window_view(strip, strip_shape(1))[0, ::CELL_WIDTH]


def prepare(cells: Grey) -> NetworkInput:
    """Return what the network is shown of these cells. Those that are plainly empty are left out."""
    inside, paper = cells[:, _INSET:-_INSET, _INSET:-_INSET], _paper_levels(cells)
    marked = np.flatnonzero(inside.min(axis=(1, 2)) <= paper - FAINTEST_INK)
    ink = np.maximum(paper[marked, None, None] - cells[marked], 0)
    _remove_lines(ink, _ALONG_LEVEL_LINE)
    _remove_lines(ink.transpose(0, 2, 1), _ALONG_UPRIGHT_LINE)
    _remove_specks(ink)
    patches = _patch_sums(ink[:, _INSET:-_INSET, _INSET:-_INSET])
    is_inked = patches.max(axis=(1, 2)) >= _INKED_PATCH
    ink, patches = ink[is_inked], patches[is_inked]

    row_peaks, column_peaks = patches.max(axis=2), patches.max(axis=1)
    peak = np.maximum(row_peaks.max(axis=1), 1)
    # Capped, so that a black speck does not draw the zoom away from a character in pencil.
    threshold = np.minimum(0.35 * peak, 2 * _INKED_PATCH)[:, None]
    across, down = _extent(column_peaks >= threshold), _extent(row_peaks >= threshold)
    views = _zoomed(ink, across, down)
    views /= np.maximum(peak / _PATCH, _FULL_CONTRAST).astype(np.float32)[:, None, None]
    return NetworkInput(marked[is_inked], np.clip(views, 0, 1.25, out=views), _measures(across, down, peak))


def _zoomed(ink: NDArray[np.int16], across: _Extent, down: _Extent) -> Floats:
    """Return VIEW by VIEW pixels round each cell's ink, with a little paper on every side."""
    height = np.maximum(np.maximum(down.length, 0.8 * across.length) * 1.2 + 4, _SMALLEST_VIEW)
    # A narrow character is widened a little, since the square has room for it.
    width = np.maximum(across.length * 1.2 + 6, 0.8 * height)
    rows = _resampling(down.middle, height, ink.shape[1])
    columns = _resampling(across.middle, width, ink.shape[2])
    return rows @ ink.astype(np.float32) @ columns.transpose(0, 2, 1)


def _measures(across: _Extent, down: _Extent, peak: NDArray[np.int16]) -> Floats:
    """Return the place, size and darkness of each cell's ink, each scaled to lie between about -2 and 2."""
    shares = [
        (across.middle - MARGIN) / CELL_WIDTH,
        (down.middle - MARGIN) / CELL_HEIGHT,
        across.length / CELL_WIDTH,
        down.length / CELL_HEIGHT,
    ]
    darkness = np.log(np.maximum(peak, 20) / 400)
    return np.column_stack([*(4 * share - 2 for share in shares), darkness]).astype(np.float32)


def tops_and_bottoms(measures: Floats) -> Floats:
    """Return a row for each cell: how far down the cell its ink starts and ends, from 0 to 1."""
    middle, length = (measures[:, [1, 3]].T + 2) / 4
    return np.column_stack([middle - length / 2, middle + length / 2])


def ink_in_the_middle(cells: Grey) -> MiddleInk:
    """Measure the ink of each cell, away from its printed lines and its neighbours."""
    edge = 2 * MARGIN + 2
    patches = _patch_sums(_paper_levels(cells)[:, None, None] - cells[:, edge:-edge, edge:-edge])
    return MiddleInk((patches >= _INKED_PATCH).sum(axis=(1, 2)), patches.max(axis=(1, 2)) // _PATCH)


def has_dot_on_bottom_line(cell: Grey) -> bool:
    """Return whether a dot touches the middle of a cell's bottom line, where `prepare` does not look."""
    columns = (255 - cell[-2 * MARGIN :, 2 * MARGIN : -2 * MARGIN]).sum(axis=0, dtype=np.float32)
    # The line darkens every column alike.
    dots = sliding_window_view(columns - np.median(columns), _DOT_WIDTH).sum(axis=1)
    return bool(dots.max() > _LIGHTEST_DOT)


def _paper_levels(cells: Grey) -> NDArray[np.int16]:
    """Return the grey level of each cell's paper, as the upper quartile of a sample of its pixels."""
    sample = cells[:, _INSET:-_INSET:7, _INSET:-_INSET:5].reshape(len(cells), -1).astype(np.int16)
    levels: NDArray[np.int16] = np.maximum(np.sort(sample, axis=1)[:, sample.shape[1] * 3 // 4], _DARKEST_PAPER)
    return levels


def _remove_lines(ink: NDArray[np.int16], along: _LineSample) -> None:
    """Lighten each row near the top and bottom edges by the darkness that it has along most of its length."""
    for band in (ink[:, : 2 * MARGIN - 1], ink[:, 1 - 2 * MARGIN :]):
        line = np.sort(band[:, :, along.pixels], axis=2)[:, :, along.gaps, None]
        np.maximum(band - line - line // 4, 0, out=band)


def _remove_specks(ink: NDArray[np.int16]) -> None:
    """Clear tiny, isolated dots from cells that have several. A lone one may be a point: the network judges it."""
    patches = _patch_sums(ink * (ink >= FAINTEST_INK))
    # A speck is a patch that has most of the ink in the 6 by 6 pixels round it.
    rows = patches[:, :-4] + patches[:, 2:-2] + patches[:, 4:]
    around = rows[:, :, :-4] + rows[:, :, 2:-2] + rows[:, :, 4:]
    middle = patches[:, 2:-2, 2:-2]
    specks = (around <= _HEAVIEST_SPECK) & (middle >= _INKED_PATCH) & (3 * middle >= 2 * around)
    cell, y, x = np.unravel_index(np.flatnonzero(specks), specks.shape)
    # One speck can be found at up to four places that touch, so count only those that start a new one.
    first = np.ones(len(cell), bool)
    first[1:] = (np.diff(cell) != 0) | (np.diff(y) > 1) | (np.abs(np.diff(x)) > 1)
    several = np.bincount(cell[first], minlength=len(ink))[cell] >= 2
    for down, across in np.ndindex(4, 4):
        ink[cell[several], y[several] + down + 1, x[several] + across + 1] = 0


def _patch_sums(ink: NDArray[np.int16]) -> NDArray[np.int16]:
    """Return the sum of each 2 by 2 pixels, in which a stroke stands out from noise."""
    pairs = ink[:, 1:] + ink[:, :-1]
    return pairs[:, :, 1:] + pairs[:, :, :-1]


def _extent(inked: NDArray[np.bool_]) -> _Extent:
    """Return the stretch from the first inked row or column of each cell to the last."""
    first = inked.argmax(axis=1)
    end = inked.shape[1] - inked[:, ::-1].argmax(axis=1)
    return _Extent((_INSET + 0.5 + (first + end) / 2).astype(np.float32), (end - first).astype(np.float32))


def _resampling(middle: Floats, length: Floats, size: int) -> Floats:
    """Return a matrix for each cell that resamples a stretch of its `size` pixels to VIEW, with a triangle filter."""
    step = (length / VIEW).astype(np.float32)[:, None]
    places = middle[:, None] + step * (np.arange(VIEW, dtype=np.float32) - (VIEW - 1) / 2)
    reach = np.maximum(step, 1)[:, :, None]
    weights: Floats = np.abs(places[:, :, None] - (np.arange(size, dtype=np.float32) + 0.5))
    np.subtract(reach, weights, out=weights)
    np.maximum(weights, 0, out=weights)
    weights /= reach * reach
    return weights
