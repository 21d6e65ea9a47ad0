"""How often copying is flagged, and how often an honest class is. Run `python benchmarks/copying.py [CLASSES]`.

The students are simulated, by tests/copying_classes.py. `python benchmarks/copying.py speed` times the search instead.
"""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from copying_classes import CASES, Population
from processes import header, row

SIZES = (50, 100, 300)


def detection(classes):
    population = Population(20_000)
    header(f"Of {classes} classes", *(f"{size} students" for size in SIZES))
    accused = 0
    for case, (copied, suits) in CASES.items():
        trials = np.array([[population.copy_trial(size, copied, suits) for _ in range(classes)] for size in SIZES])
        row(f"flagged: {case}", *(f"{share:.1%}" for share in trials[..., 0].mean(axis=1)))
        accused += trials[..., 1].sum(axis=1)
    row("a source named as the copier, in all three", *accused)
    alarms = [sum(population.honest_class_is_flagged(size) for _ in range(classes)) for size in SIZES]
    row("honest classes with any flag", *alarms)


def speed():
    population = Population(100_000)
    header("Students", "Copy check and class figures", "Honest students flagged")
    for size in (1000, 10_000, 100_000):
        start = time.process_time()
        flags = population.flags(list(range(size)))
        row(f"{size:,}", f"{time.process_time() - start:.2f} s CPU", len(flags))


if __name__ == "__main__":
    if sys.argv[1:] == ["speed"]:
        speed()
    else:
        detection(int(sys.argv[1]) if sys.argv[1:] else 500)
