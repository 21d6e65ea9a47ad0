"""How well annexam marks, beside fixed tolerances. Run `python benchmarks/marking.py [VARIANTS]`.

On the standard homework, the simulated students are those of tests/plain_students.py, which share no code with
annexam. On the whole bank they are those of `annexam check`.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from plain_students import MISTAKES
from processes import header, row
from trials import Trial

from annexam import check, list_problems
from annexam.calculation.exact import solve_class

BACKPROP = "backprop/sigmoid-2-2-1"
FIXED = {
    "absolute 0.01": (0.01, 0),
    "absolute 0.001": (0.001, 0),
    "relative 1%": (0, 0.01),
    "absolute 0.00005": (5e-5, 0),
}


def unchanged(trial):
    return [{f"{name}_new": str(value) for name, value in g.items() if name[0] in "vw"} for g in trial.givens]


def against_fixed_tolerances(trial):
    asked = trial.calculation.asked
    hidden = [n for n, name in enumerate(asked) if name[0] == "v"]
    groups = [trial.mark(trial.work(habits=["round", "truncate"])), trial.mark(unchanged(trial))]
    groups.append(trial.mark(trial.work("updated-weights", habits=["full"])))
    values = solve_class(trial.calculation, groups[0].cohort.givens, 4)
    key = np.array([values[name] for name in asked])
    rules = {
        name: [np.abs(g.answers.values - key) <= np.maximum(absolute, relative * np.abs(key)) + 1e-12 for g in groups]
        for name, (absolute, relative) in FIXED.items()
    }
    rules["derived"] = [group.credit > 0.999 for group in groups]
    header(
        "Tolerance",
        "Honest students who lose marks",
        "Unchanged hidden weights that pass",
        "Updated weights: full marks",
    )
    for name, (honest, lazy, updated) in rules.items():
        row(name, *(f"{share:.1%}" for share in (1 - honest.all(0).mean(), lazy[hidden].mean(), updated.all(0).mean())))


def lazy_scores(trial):
    constants = ["0", "1", "-1", "0.1", "0.25", "0.5", "-0.5", "0.6", "0.5000", "0.0001"]
    everywhere = [trial.mark([dict.fromkeys(trial.calculation.asked, c)] * len(trial.givens)) for c in constants]
    shares = np.array([marked.credit.mean(axis=0) for marked in everywhere])
    print(f"One constant everywhere: mean {shares.mean():.2%}, best {shares.max():.1%}")
    print(f"All weights unchanged: best {trial.mark(unchanged(trial)).credit.mean(axis=0).max():.1%}")


def standard_homework(variants):
    trials = {use: Trial(use, variants) for use in MISTAKES}
    against_fixed_tolerances(trials[BACKPROP])
    header("Problem", "Honest who lose", "Mistakes", "Least caught", "Least named", "Slips contained", "Slips misnamed")
    for use, trial in trials.items():
        caught, named = np.array([trial.mistaken(mistake) for mistake in MISTAKES[use]]).min(axis=0) / variants
        slips, contained, misnamed = trial.slipping()
        shares = (f"{share:.2%}" for share in (caught, named, contained / slips, misnamed / slips))
        row(f"`{use}`", str(trial.honest_who_lose()), str(len(MISTAKES[use])), *shares)
    print()
    lazy_scores(trials[BACKPROP])


def bank(variants):
    checks = [result for entry in list_problems() for result in check(entry["id"], variants)]
    header("Kind", "Entries", "Honest who lose", "Least caught", "Least named", "Least contained", "Most misnamed")
    kinds = {entry["id"]: entry["kind"] for entry in list_problems()}
    for kind in sorted(set(kinds.values())):
        own = [result for result in checks if kinds[result.source] == kind]
        mistakes, slipped = [m for result in own for m in result.mistakes], [result for result in own if result.slips]
        shares = (
            min((m.caught / m.applies for m in mistakes), default=None),
            min((m.named / m.applies for m in mistakes), default=None),
            min((result.slips_contained / result.slips for result in slipped), default=None),
            max((result.slips_misnamed / result.slips for result in slipped), default=None),
        )
        lost = sum(result.honest_lost for result in own)
        row(f"`{kind}`", len(own), lost, *("" if share is None else f"{share:.2%}" for share in shares))
    for result in checks:
        for message in (*result.faults, *result.warnings, *result.notes):
            print(f"{result.source}: {message}")


if __name__ == "__main__":
    for part in (standard_homework, bank):
        part(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
