"""Fetch the data, train one of the reader's two networks, and write its weights.

python benchmarks/handwriting/train.py annexam/handwriting/second.npz --seed 2
"""

import argparse
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from examples import Examples
from optimiser import Optimiser
from torch import nn
from torch.nn import functional

from annexam.handwriting.cells import MEASURES, VIEW, prepare
from annexam.handwriting.network import CHARACTERS, CONVOLUTIONS, SQUEEZED

CHANNELS = (32, 32, 64, 64, 128, 128)
HIDDEN = 160
BATCH = 256
POOL = 400_000  # the latest cells, from which batches are drawn
STEPS_PER_REFILL = 10  # so each cell is used two or three times
FIRST_REFILLS = 30
LABEL_SMOOTHING = 0.001
WARM_UP_STEPS = 100
STEPS_PER_REPORT = 1000
GREY_LEVELS = 200  # the pool holds views as bytes
KERNEL_RMS = 0.05  # behind a normalisation, a kernel's size sets only how fast it learns


class Network(nn.Module):
    """The twin of annexam.handwriting.network, with batch normalisation, which `arrays` folds away."""

    def __init__(self) -> None:
        super().__init__()
        layers, channels, side = [], 1, VIEW
        for (size, stride), width in zip(CONVOLUTIONS, CHANNELS, strict=True):
            convolution = nn.Conv2d(channels, width, size, stride, size // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            channels, side = width, side // stride
        self.convolutions = nn.Sequential(*layers)
        self.hidden = nn.Linear(channels * side * side, HIDDEN)
        self.measures = nn.Linear(MEASURES, HIDDEN, bias=False)
        self.output = nn.Linear(HIDDEN, len(CHARACTERS) + len(SQUEEZED))

    def forward(self, views: torch.Tensor, measures: torch.Tensor) -> torch.Tensor:
        features = self.convolutions(views[:, None]).permute(0, 2, 3, 1).flatten(1)
        return self.output(functional.relu(self.hidden(features) + self.measures(measures)))

    def inner_weights(self) -> list[torch.Tensor]:
        kernels = [layer.weight for layer in self.convolutions if isinstance(layer, nn.Conv2d)]
        return [*kernels[1:], self.hidden.weight]

    @torch.no_grad()
    def restore(self, arrays: Mapping[str, np.ndarray], views: torch.Tensor) -> None:
        """Undo `arrays`. Each normalisation gets the mean and spread that its layer has on these views."""
        tensors = {name: torch.from_numpy(array).float() for name, array in arrays.items()}
        for name in ("hidden", "measures", "output"):
            getattr(self, name).weight.copy_(tensors[name].T)
        self.hidden.bias.copy_(tensors["hidden_bias"])
        self.output.bias.copy_(tensors["output_bias"])
        layer = views[:, None]
        for index, (size, _) in enumerate(CONVOLUTIONS):
            convolution, norm = self.convolutions[3 * index : 3 * index + 2]
            kernel = tensors[f"kernel{index}"].unflatten(0, (size, size, -1)).permute(3, 2, 0, 1)
            convolution.weight.copy_(kernel)
            layer = convolution(layer) + tensors[f"bias{index}"][:, None, None]
            norm.weight.copy_(layer.std((0, 2, 3)))
            norm.bias.copy_(layer.mean((0, 2, 3)))
            convolution.weight.mul_(KERNEL_RMS / kernel.std((1, 2, 3), keepdim=True).clamp(min=1e-6))
            layer = layer.relu()

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """Return the weights as the NumPy network stores them, at half precision."""
        tensors = {
            "hidden": self.hidden.weight.T,
            "hidden_bias": self.hidden.bias,
            "measures": self.measures.weight.T,
            "output": self.output.weight.T,
            "output_bias": self.output.bias,
        }
        for index in range(len(CONVOLUTIONS)):
            convolution, norm = self.convolutions[3 * index : 3 * index + 2]
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            tensors[f"kernel{index}"] = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2) * gain
            tensors[f"bias{index}"] = norm.bias - gain * norm.running_mean
        return {name: np.ascontiguousarray(tensor.detach().numpy(), np.float16) for name, tensor in tensors.items()}


class Batch(NamedTuple):
    views: torch.Tensor
    measures: torch.Tensor
    characters: torch.Tensor
    squeezed: torch.Tensor


class Pool:
    """Keeps the latest cells. Making a cell costs as much as learning from it, so each is used a few times."""

    def __init__(self, examples: Examples) -> None:
        self.examples, self.made = examples, 0
        self.views = np.zeros((POOL, VIEW, VIEW), np.uint8)
        self.measures = np.zeros((POOL, MEASURES), np.float32)
        self.characters = np.zeros(POOL, np.int64)
        self.squeezed = np.zeros(POOL, np.int64)

    def refill(self) -> None:
        """Put new cells in place of the oldest. Plainly empty ones are left out, as they are in reading."""
        labelled = self.examples.cells()
        indices, views, measures = prepare(labelled.cells)
        places = (self.made + np.arange(len(views))) % POOL
        self.views[places] = views * GREY_LEVELS + 0.5
        self.measures[places] = measures
        self.characters[places] = labelled.characters[indices]
        self.squeezed[places] = labelled.squeezed[indices]
        self.made += len(views)

    def batch(self) -> Batch:
        chosen = self.examples.rng.integers(min(self.made, POOL), size=BATCH)
        return Batch(
            views=torch.from_numpy(self.views[chosen]) / GREY_LEVELS,
            measures=torch.from_numpy(self.measures[chosen]),
            characters=torch.from_numpy(self.characters[chosen]),
            squeezed=torch.from_numpy(self.squeezed[chosen]),
        )


def loss_of(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Return the cross-entropy of the character plus, for a digit, that of a point squeezed in beside it."""
    of_characters, of_squeezed = logits.float().split([len(CHARACTERS), len(SQUEEZED)], dim=1)
    is_digit = batch.characters < 10
    points = functional.cross_entropy(of_squeezed, batch.squeezed, reduction="none") * is_digit
    return functional.cross_entropy(of_characters, batch.characters, label_smoothing=LABEL_SMOOTHING) + points.mean()


def train(network: Network, pool: Pool, options: argparse.Namespace) -> None:
    """Train with a learning rate that rises quickly to the highest and then falls in a straight line to 0."""
    inner = network.inner_weights()
    optimiser = Optimiser(inner, [each for each in network.parameters() if all(each is not one for one in inner)])
    started, losses = time.monotonic(), []
    for step in range(1, options.steps + 1):
        if step % STEPS_PER_REFILL == 0:
            pool.refill()
        batch = pool.batch()
        with torch.autocast("cpu", torch.bfloat16, enabled=options.bfloat16):
            logits = network(batch.views, batch.measures)
        loss = loss_of(logits, batch)
        network.zero_grad()
        loss.backward()
        optimiser.step(options.rate * min(step / WARM_UP_STEPS, 1 - step / options.steps))
        losses.append(loss.item())
        if step % STEPS_PER_REPORT == 0 or step == options.steps:
            print(f"step {step}: loss {np.mean(losses):.4f}, {time.monotonic() - started:.0f} s", flush=True)
            losses.clear()
            np.savez_compressed(options.out, **network.arrays())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the file of weights to write")
    parser.add_argument("--start-from", type=Path, help="a file of weights to go on from, in place of random ones")
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--rate", type=float, default=0.002, help="the highest learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bfloat16", action="store_true", help="faster on a processor with instructions for it")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    pool = Pool(Examples(np.random.default_rng(options.seed)))
    for _ in range(FIRST_REFILLS):
        pool.refill()
    network = Network().to(memory_format=torch.channels_last)
    if options.start_from:
        with np.load(options.start_from) as arrays:
            network.restore(arrays, pool.batch().views)
    train(network, pool, options)


if __name__ == "__main__":
    main()
