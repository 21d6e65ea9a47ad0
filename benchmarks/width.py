"""Every way in, for one student and for 1,000. Run `python benchmarks/width.py [PART...]` on Linux.

The parts are interfaces, large and bank.
"""

import csv
import json
import subprocess
import sys
import zipfile
from pathlib import Path

from processes import ANNEXAM, generate, header, measure, row, scratch_folder, simulate_answers

SIZES = (1, 1000)
HOMEWORK = "hw/assignment.toml"
LARGE = {
    "6-5-4-3 network": 'use = "backprop/two-hidden-layers"\nlayers = [6, 5, 4, 3]\ngiven.t = [1, 0, 0]\ndecimals = 7',
    "10,000 epochs": 'use = "training/xor"\ntrain_for = [100, 1000, 10000]',
}
THROUGH_PYTHON = """
import annexam, sys
annexam.generate(sys.argv[1], f"roster{sys.argv[2]}.csv", f"api{sys.argv[2]}", ["html"])
annexam.grade(f"html{sys.argv[2]}", f"inbox{sys.argv[2]}", f"api-grades{sys.argv[2]}")
"""


def seconds(cost):
    return f"{cost.wall:.2f} s, {cost.megabytes:.0f} MB"


def grade(release, submissions, *options):
    return measure(ANNEXAM, "grade", release, submissions, "--out", f"{submissions}-graded", *options)


def pack(students):
    """The same answers as a Canvas download and as one table."""
    files = sorted(Path(f"inbox{students}").iterdir())
    with zipfile.ZipFile(f"canvas{students}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, path in enumerate(files):
            archive.write(path, f"student_{900000 + number}_{number}_answers.txt")
    rows = [dict(line.replace(" ", "").split("=") for line in path.read_text().splitlines()) for path in files]
    with Path(f"table{students}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(each.values() for each in rows)])


def interfaces():
    header("Standard homework", *(f"{size:,}" for size in SIZES))
    for name in ("pdf", "html", "md", "tex", "json"):
        row(f"`generate --format {name}`", *(seconds(generate(HOMEWORK, n, f"{name}{n}", name)) for n in SIZES))
    for students in SIZES:
        simulate_answers(f"html{students}", f"inbox{students}")
        pack(students)
    booklet = ("--format", "", "--booklet")
    jobs = {
        "`generate --booklet`": lambda n: measure(
            ANNEXAM, "generate", HOMEWORK, "--roster", f"roster{n}.csv", "--out", f"pdf{n}", *booklet
        ),
        **{
            f"`grade --feedback {name}`": lambda n, name=name: grade(f"html{n}", f"inbox{n}", "--feedback", name)
            for name in ("none", "html", "md", "pdf")
        },
        "`grade` a Canvas zip": lambda n: grade(f"html{n}", f"canvas{n}.zip"),
        "`grade` a table": lambda n: grade(f"html{n}", f"table{n}.csv"),
        **{
            f"`export {lms}`": lambda n, lms=lms: measure(ANNEXAM, "export", lms, f"html{n}", "-o", f"{lms}{n}.out")
            for lms in ("gradescope", "prairielearn", "moodle", "canvas")
        },
        "`check --variants`": lambda n: measure(ANNEXAM, "check", HOMEWORK, "--variants", n),
        "`generate` and `grade` from Python": lambda n: measure(sys.executable, "-c", THROUGH_PYTHON, HOMEWORK, n),
    }
    for work, job in jobs.items():
        row(work, *(seconds(job(students)) for students in SIZES))


def one_problem(label, table):
    name = "".join(filter(str.isalnum, label))
    Path(f"{name}.toml").write_text(f"[[problem]]\n{table}\n")
    made = [generate(f"{name}.toml", students, f"{name}{students}", "html") for students in SIZES]
    for students in SIZES:
        simulate_answers(f"{name}{students}", f"{name}-inbox{students}")
    row(label, *map(seconds, made), *(seconds(grade(f"{name}{n}", f"{name}-inbox{n}")) for n in SIZES))


def problems(tables):
    header("Problem, in HTML", *(f"`{command}`, {size:,}" for command in ("generate", "grade") for size in SIZES))
    for label, table in tables.items():
        one_problem(label, table)


def large():
    problems(LARGE)


def bank():
    entries = json.loads(subprocess.check_output([ANNEXAM, "list", "--json"]))
    problems({entry["id"]: f'use = "{entry["id"]}"' for entry in entries})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (interfaces, large, bank)}
    with scratch_folder():
        measure(ANNEXAM, "init", "hw")
        for name in sys.argv[1:] or parts:
            parts[name]()
