"""Each student's givens: the first of their candidate draws that passes screening."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from annexam.calculation.floats import Array, Columns, Mask, take
from annexam.course.problem import Problem
from annexam.errors import AnnexamError
from annexam.marking.batches import batches
from annexam.marking.sampling import candidates, first_candidates, options_of
from annexam.marking.screen import Need, Test, run_tests

_PILOT = 512
# A test is dropped if, with those before it, it would leave fewer of the pilot's draws than this.
_FEWEST_LEFT = {
    Need.ESSENTIAL: 1,
    Need.MEANINGFUL: 6,
    Need.CAUGHT: 6,
    Need.SOUND: 6,
    Need.NAMED: 6,
    Need.EVERY_STEP: 20,
    Need.VARIED: 100,
}
_MOST_ATTEMPTS = 100_000


def digest(*parts: str) -> int:
    """64 bits that depend on every part, and from which no part can be worked out."""
    return int.from_bytes(hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).digest(), "big")


class Screening(msgspec.Struct, frozen=True):
    """Which tests a problem's ranges allow, as found on a fixed pilot sample, and the share of draws that pass."""

    kept: frozenset[Test]
    dropped: list[Test]
    pass_rate: float

    @property
    def warnings(self) -> list[str]:
        return [test.shortfall for test in self.dropped if test.need < Need.EVERY_STEP and not test.silent]

    @property
    def notes(self) -> list[str]:
        return [test.shortfall for test in self.dropped if test.need == Need.EVERY_STEP and not test.silent]


class Drawer:
    """Draws one problem's variants. A table of givens has a row for each given and a column for each candidate."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._options = options_of(problem.calculation)
        self.combinations = math.prod(options.shape[1] for options in self._options)
        self._screening: Screening | None = None

    @property
    def screening(self) -> Screening:
        return self._screening or self._calibrate(self._results(self._pilot()))

    def columns(self, table: Array) -> Columns:
        return dict(zip(self._problem.calculation.givens, table, strict=True))

    def every_candidate(self) -> Array:
        picks = np.unravel_index(
            np.arange(self.combinations), [o.shape[1] for o in self._options if o.shape[1] > 1] or 1
        )
        varying = iter(picks)
        fixed = np.zeros(self.combinations, dtype=int)
        return np.concatenate([o[:, next(varying) if o.shape[1] > 1 else fixed] for o in self._options])

    def passes(self, table: Array) -> Mask:
        if self._screening:
            results = self._results(table)
        else:
            # One pass for both, which halves the time for a single student.
            both = self._results(np.concatenate([self._pilot(), table], axis=1))
            self._calibrate({test: mask[:_PILOT] for test, mask in both.items()})
            results = {test: mask[_PILOT:] for test, mask in both.items()}
        return np.asarray(np.all([mask for test, mask in results.items() if test in self.screening.kept], axis=0))

    def draw(
        self, seeds: Sequence[int], start: Sequence[int] | None = None, tick: Callable[[int], object] | None = None
    ) -> tuple[Array, NDArray[np.int64]]:
        """The first passing candidate of each seed, from attempt `start` on, and the attempt that it was."""
        all_seeds = np.array(seeds, dtype=np.uint64)
        attempt = np.zeros(len(seeds), dtype=np.int64) if start is None else np.array(start, dtype=np.int64)
        table = np.empty((len(self._problem.calculation.givens), len(seeds)))
        for first in range(0, len(seeds), 4096):
            waiting = np.arange(first, min(first + 4096, len(seeds)))
            while len(waiting):
                if attempt[waiting].max() > _MOST_ATTEMPTS:
                    raise self._impossible("the problem's conditions hold")
                # A small batch costs no more than a single draw, so stragglers try many at once.
                enough = math.ceil(8 / self._screening.pass_rate) if self._screening else 16
                tries = max(1, min(enough, 1024 // len(waiting)))
                attempts = (attempt[waiting, None] + np.arange(tries)).ravel()
                drawn = candidates(self._options, np.repeat(all_seeds[waiting], tries), attempts)
                passed = self.passes(drawn).reshape(-1, tries)
                done, skipped = passed.any(axis=1), passed.argmax(axis=1)
                table[:, waiting[done]] = drawn[:, (np.arange(len(waiting)) * tries + skipped)[done]]
                attempt[waiting] += np.where(done, skipped, tries)
                waiting = waiting[~done]
                if tick:
                    tick(int(done.sum()))
        return table, attempt

    def _results(self, table: Array) -> dict[Test, Mask]:
        calculation = self._problem.calculation
        repeats = np.arange(table.shape[1])
        if self.combinations < 4 * len(repeats):
            table, repeats = np.unique(table, axis=1, return_inverse=True)
        givens = self.columns(table)
        with np.errstate(all="ignore"):
            parts = [
                dict(run_tests(calculation, take(givens, batch), self._problem.precision))
                for batch in batches(calculation, table.shape[1])
            ]
        return {test: np.concatenate([part[test] for part in parts])[repeats.ravel()] for test in parts[0]}

    def _pilot(self) -> Array:
        return first_candidates(self._options, _PILOT)

    def _calibrate(self, results: dict[Test, Mask]) -> Screening:
        left, kept, dropped = np.ones(_PILOT, dtype=bool), set(), []
        for test in sorted(results, key=lambda test: (test.need, -results[test].sum())):
            after = left & results[test]
            if after.sum() >= min(_FEWEST_LEFT[test.need], left.sum()):
                left = after
                kept.add(test)
            elif test.need is Need.ESSENTIAL:
                raise self._impossible(test.shortfall)
            else:
                dropped.append(test)
        self._screening = Screening(frozenset(kept), dropped, float(left.mean()))
        return self._screening

    def _impossible(self, wanted: str) -> AnnexamError:
        cause = f"No variant could be drawn in which {wanted}."
        return AnnexamError(cause, "Change its fixed givens or its ranges.", self._problem.source)


@lru_cache(maxsize=256)
def drawer(problem: Problem) -> Drawer:
    return Drawer(problem)


def sample_givens(problem: Problem, count: int, seed: int = 0) -> Columns:
    """Screened variants that belong to no student."""
    table, _ = drawer(problem).draw([digest("sample", str(seed), str(index)) for index in range(count)])
    return drawer(problem).columns(table)
