"""The two convolutional networks, in NumPy. benchmarks/handwriting/train.py makes their weights."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from annexam.handwriting.cells import Floats

UNREADABLE = "?"
# What a cell can hold: one character, nothing, or something else, such as a crossing-out.
CHARACTERS = (*"0123456789", "-", "+", ".", ",", "", UNREADABLE)
# A digit is alone in its cell, or has a point squeezed in after or before it.
SQUEEZED = ("{}", "{}.", ".{}")
# Each convolution's kernel size and stride.
CONVOLUTIONS = ((5, 2), (3, 1), (3, 2), (3, 1), (3, 2), (3, 1))
# The first network sees every cell, and the second those that are doubtful. They were trained apart.
FIRST, SECOND = Path(__file__).with_name("first.npz"), Path(__file__).with_name("second.npz")

_DOUBTFUL = 0.99  # a cell is doubtful if no character is this likely
_BATCH = 16  # so that a layer's patches stay in the processor's cache


class Probabilities(NamedTuple):
    """A row for each cell: the probabilities of CHARACTERS, and those of SQUEEZED given that it holds a digit."""

    characters: Floats
    squeezed: Floats


@cache
def _weights(network: Path) -> dict[str, Floats]:
    with np.load(network) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def classify_carefully(views: Floats, measures: Floats) -> Probabilities:
    """Classify each cell. The second network sees a doubtful one twice, shifted each way, and it gets the mean."""
    first = classify(FIRST, views, measures)
    doubtful = np.flatnonzero(first.characters.max(axis=1) < _DOUBTFUL)
    padded = np.pad(views[doubtful], ((0, 0), (1, 1), (1, 1)))
    shifted = np.concatenate([padded[:, 2:, 2:], padded[:, :-2, :-2]])
    again = classify(SECOND, shifted, np.tile(measures[doubtful], (2, 1)))
    for table, more in zip(first, again, strict=True):
        second, third = np.split(more, 2)
        table[doubtful] = (table[doubtful] + second + third) / 3
    return first


def classify(network: Path, views: Floats, measures: Floats) -> Probabilities:
    """Run one network on the views and measures that `cells.prepare` made."""
    weights = _weights(network)
    features = np.empty((len(views), len(weights["hidden"])), np.float32)
    for start in range(0, len(views), _BATCH):
        layer = views[start : start + _BATCH, :, :, None]
        for index, (size, stride) in enumerate(CONVOLUTIONS):
            layer = _convolve(layer, weights[f"kernel{index}"], weights[f"bias{index}"], size, stride)
        features[start : start + _BATCH] = layer.reshape(len(layer), -1)
    hidden = np.maximum(features @ weights["hidden"] + measures @ weights["measures"] + weights["hidden_bias"], 0)
    logits = hidden @ weights["output"] + weights["output_bias"]
    return Probabilities(_softmax(logits[:, : len(CHARACTERS)]), _softmax(logits[:, len(CHARACTERS) :]))


def _convolve(images: Floats, kernel: Floats, bias: Floats, size: int, stride: int) -> Floats:
    """Apply a padded convolution and a ReLU, as one matrix product. Channels come last."""
    count, side, _, channels = images.shape
    pad = size // 2
    padded = np.zeros((count, side + 2 * pad, side + 2 * pad, channels), np.float32)
    padded[:, pad:-pad, pad:-pad] = images
    patches = sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]
    result: Floats = patches.transpose(0, 1, 2, 4, 5, 3).reshape(-1, len(kernel)) @ kernel
    result += bias
    return np.maximum(result, 0, out=result).reshape(count, side // stride, side // stride, -1)


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = powers / powers.sum(axis=1, keepdims=True)
    return probabilities
