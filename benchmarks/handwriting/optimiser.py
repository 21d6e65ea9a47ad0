"""Muon for a network's inner layers, and Adam for the rest.

PyTorch's own Muon always works in bfloat16. Without instructions for that, it takes four times as long as the network.
"""

import torch

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients
ITERATIONS = 4
ADAM_RMS = 0.2  # updates are scaled to the size of Adam's, so that one rate serves both


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring every singular value close to 1. The matrix has no more rows than columns."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


class Optimiser:
    def __init__(self, inner: list[torch.Tensor], others: list[torch.Tensor]) -> None:
        self.inner = [(weight, torch.zeros_like(weight)) for weight in inner]
        self.adam = torch.optim.Adam(others, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, velocity in self.inner:
            velocity.lerp_(weight.grad, 1 - MOMENTUM)
            update = orthogonalised(weight.grad.lerp(velocity, MOMENTUM).flatten(1))
            weight.mul_(1 - rate * WEIGHT_DECAY)
            weight.sub_(update.view(weight.shape), alpha=rate * ADAM_RMS * update.shape[1] ** 0.5)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
