"""A class in pieces, so that its tables stay in the processor's cache."""

from __future__ import annotations

from collections.abc import Iterator

from annexam.calculation.model import Calculation


def batches(calculation: Calculation, students: int) -> Iterator[slice]:
    """Students in groups that are large enough for NumPy and small enough for the cache."""
    size = max(180, min(2048, 100_000 // len(calculation.steps)))
    return (slice(start, start + size) for start in range(0, students, size))
