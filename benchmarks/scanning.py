"""How well and how fast paper exams are read, from printed sheets to marks. docs/scanning.md has the figures.

python benchmarks/scanning.py accuracy    real people's digits on simulated scans and photos
python benchmarks/scanning.py ids         the same people's ids, written on unnamed sheets
python benchmarks/scanning.py speed       pages a second, beside Debian's auto-multiple-choice
"""

import argparse
import os
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from processes import ANNEXAM, generate, header, measure, row, scratch_folder

sys.path.insert(0, str(Path(__file__).with_name("handwriting")))

import auto_multiple_choice
from real_writers import DEVELOPMENT_WRITERS, held_out_writers
from tablet_writers import tablet_writers

from annexam.course.exams.paper_layout import ID_BOX, id_digits
from annexam.course.keys.key_file import read_key
from annexam.readers.answers.answer_file import AnswerFile
from annexam.readers.staff.decisions import BoxText, Decisions
from annexam.scans.model import read_index
from annexam.scans.simulation import photographed, save_as_pdf, scanned
from annexam.workflows.grading.mark_class import MarkedClass
from annexam.workflows.paper.marking import PaperMarker, answers_of
from annexam.workflows.simulation.simulated_exam import answers_to_write, written_pages
from annexam.workflows.starter import ASSIGNMENT


class Condition(NamedTuple):
    """The resolution at which pages are written on, what is then done to them, and the suffix of their files."""

    dpi: int
    distort: Callable
    suffix: str

    def save(self, page, stem, rng):
        options = {"compression": "group4"} if self.suffix == "tif" else {"quality": 75}
        self.distort(page, rng).rotate(90 * rng.integers(4), expand=True).save(f"{stem}.{self.suffix}", **options)


CONDITIONS = {
    "Grey scans, 200 dpi": Condition(200, scanned, "jpg"),
    "Black and white, A4 on Letter, 200 dpi": Condition(200, partial(scanned, bilevel=True, letter=True), "tif"),
    "Grey scans, 150 dpi": Condition(150, scanned, "jpg"),
    "Photos": Condition(200, photographed, "jpg"),
}
# The share of answers that have one wrong digit.
WRONG = 0.065
# A class of its own has this many wrong digits, since few are credited and so many must be tried.
MANY_WRONG = 0.4
# One student in so many is absent when ids are measured. A misread id can pass only for an absent student's.
ABSENT_EVERY = 10
ID_EXAM = """title = "Quiz"
secret = "for the benchmark of ids"
hand_in = "paper"
exam = { hand_out = "unnamed", spares = 0 }
problem = [{ use = "gate/truth-table" }]
"""


def make_release(students):
    if not Path("release").exists():
        Path("exam.toml").write_text(f'hand_in = "paper"\nsecret = "for the benchmark of scanning"\n{ASSIGNMENT}')
        generate("exam.toml", students, "release", "pdf")
    return read_key(Path("release"))


def with_wrong_digits(answers, share, rng):
    """Change one digit in this share of the answers. Nothing follows from it, so a person must see each one."""
    changed = dict(answers)
    for name, text in answers.items():
        if rng.random() < share:
            place = rng.choice([place for place, character in enumerate(text) if character.isdigit()])
            changed[name] = f"{text[:place]}{(int(text[place]) + rng.integers(1, 10)) % 10}{text[place + 1 :]}"
    return changed


def write_class(key, writers, share, dpi, rng):
    """Return what each student wrote, by the code of their sheet, and a generator of all their pages."""
    written = [with_wrong_digits(answers, share, rng) for answers in answers_to_write(key, key.records, erring=0)]
    pages = (
        page
        for number, (record, answers) in enumerate(zip(key.records, written, strict=True))
        for page in written_pages(Path("release"), record, answers, writers[number % len(writers)], rng, dpi)
    )
    return {record.code: answers for record, answers in zip(key.records, written, strict=True)}, pages


def scores(key, paper, file):
    marked = MarkedClass(key, [key.by_code()[paper.sheet]], [file])
    return {name: score for part in marked.cohorts for name, score in zip(part.names, part.scores[:, 0], strict=True)}


class Cause(NamedTuple):
    """A key of the counts, under which the boxes that were shown for one reason are counted."""

    reason: str


def why_shown(box, written, right):
    name = box.scan.name
    if written[name] != right[name]:
        return "The answer is wrong."
    return "It is misread." if box.text != written[name] else box.reason


def tally(key, out, written):
    """Have a simulated assistant read each shown box without fault, and compare the marks with the true ones.

    Return the counts for each sheet, by its code.
    """
    marker, decisions = PaperMarker(key, Path("release"), read_index(out)), Decisions()
    by_sheet = {sheet: Counter() for sheet in written}
    pile = marker.pile(decisions)
    if pile.problems:
        print(f"{out}: {len(pile.problems)} pages need a person, and their boxes may not be counted")
    right = dict(zip(written, answers_to_write(key, key.records, erring=0), strict=True))
    for paper in pile.papers:
        truth, counts = written[paper.sheet], by_sheet[paper.sheet]
        counts["boxes"] += len(paper.boxes)
        counts["read right"] += sum(box.text == truth[name] for name, box in paper.boxes.items())
        counts["to review"] += len(paper.to_review)
        counts.update(Cause(why_shown(box, truth, right[paper.sheet])) for box in paper.to_review)
        while shown := paper.to_review:
            for box in shown:
                decisions.add(BoxText(paper.id, box.scan.name, truth[box.scan.name], ink=box.scan.ink))
            marker.mark_again(paper, decisions)
        given, due = scores(key, paper, answers_of(paper)), scores(key, paper, AnswerFile(answers=truth))
        for name in paper.boxes:
            counts["lost"] += given[name] < due[name] - 1e-9
            # A last digit that is one out may be within the tolerance, and then the mark is earned.
            if truth[name] != right[paper.sheet][name] and not due[name]:
                counts["wrong digits"] += 1
                counts["credited"] += given[name] > 0
    return by_sheet


def mixed_writers(options, turn):
    """Return the writers for one turn. A file's take turns; of Optical Digits, half are pasted and half redrawn."""
    if options.strokes:
        writers = tablet_writers(Path(options.strokes))
        first = turn * options.students % len(writers)
        return writers[first:] + writers[:first]
    pairs = list(zip(held_out_writers(), held_out_writers(redrawn=True), strict=True))
    if options.development:
        pairs = pairs[:DEVELOPMENT_WRITERS]
    return [pair[(number + turn) % 2] for number, pair in enumerate(pairs)]


def read_class(options, seed):
    """Write, scan and grade one class. Each condition has two seeds, and the odd one has many wrong digits.

    Return the counts for each row of the report that the class adds to.
    """
    key, writers = make_release(options.students), mixed_writers(options, seed // 2)
    name, condition = list(CONDITIONS.items())[seed // 2]
    share = MANY_WRONG if seed % 2 else WRONG
    rng, folder = np.random.default_rng(seed), Path(f"scans-{seed}")
    written, pages = write_class(key, writers, share, condition.dpi, rng)
    if not folder.exists():
        folder.mkdir()
        for number, page in enumerate(pages):
            condition.save(page, folder / str(number), rng)
    measure(ANNEXAM, "grade", "release", folder, "--out", f"graded-{seed}", "--feedback", "none", "--jobs", 1)
    rows = defaultdict(Counter)
    for number, counts in enumerate(tally(key, Path(f"graded-{seed}"), written).values()):
        counts["all boxes"] = counts["boxes"]
        if share == MANY_WRONG:
            counts = Counter({what: counts[what] for what in ("all boxes", "wrong digits", "credited", "lost")})
        writer = number % len(writers)
        labels = [name, "All"]
        if not options.strokes:
            labels.append("Redrawn" if writers[writer].redrawn else "Pasted")
            labels.append("Development writers" if writer < DEVELOPMENT_WRITERS else "Test writers")
        for label in labels:
            rows[label] += counts
    return rows


def accuracy(options):
    make_release(options.students)
    # Once here, so that no two processes fetch the digits at once.
    mixed_writers(options, 0)
    # Making the pages takes longer than reading them, so each core makes and reads whole classes.
    with ProcessPoolExecutor() as pool:
        classes = list(pool.map(partial(read_class, options), range(2 * len(CONDITIONS))))
    header("Pages", "Boxes", "Read right", "To review", "Marks lost unseen", "Wrong digits credited")
    labels = [*CONDITIONS, "Pasted", "Redrawn", "Development writers", "Test writers", "All"]
    totals = {label: sum((rows[label] for rows in classes), Counter()) for label in labels}
    for label, counts in totals.items():
        if counts:
            report(label, counts)
    header("Why a box is shown", "Share of boxes")
    for cause, count in totals["All"].most_common():
        if isinstance(cause, Cause):
            row(cause.reason, f"{count / totals['All']['boxes']:.1%}")


def report(label, counts):
    row(
        label,
        f"{counts['boxes']:,}",
        f"{counts['read right'] / counts['boxes']:.1%}",
        f"{counts['to review'] / counts['boxes']:.1%}",
        f"{counts['lost']} of {counts['all boxes']:,}",
        f"{counts['credited']} of {counts['wrong digits']:,}",
    )


def make_id_release(name, ids):
    if not Path(name).exists():
        Path("quiz.toml").write_text(ID_EXAM)
        Path("ids.csv").write_text("id,name\n" + "".join(f"s{each},Student {each}\n" for each in ids))
        measure(ANNEXAM, "generate", "quiz.toml", "--roster", "ids.csv", "--out", name, "--format", "pdf")
    return read_key(Path(name))


def read_ids(release, key, writers, rng):
    """Have the students who are present write their ids, grade the covers, and count whose each is taken to be."""
    folder, out, conditions = Path("covers"), Path("graded-ids"), list(CONDITIONS.values())
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    present = [record.student.id for number, record in enumerate(key.records) if number % ABSENT_EVERY]
    owners = {}
    for number, (student, sheet) in enumerate(zip(present, key.unnamed, strict=False)):
        condition, writer = conditions[number % len(conditions)], writers[number % len(writers)]
        cover = next(written_pages(release, sheet, {ID_BOX: id_digits(student)}, writer, rng, condition.dpi))
        condition.save(cover, folder / str(number), rng)
        owners[sheet.code] = student
    measure(ANNEXAM, "grade", release, folder, "--out", out, "--feedback", "none", "--jobs", 1)
    pages = read_index(out)
    taken_for = {paper.sheet: paper.student for paper in PaperMarker(key, release, pages).pile(Decisions()).papers}
    counts = Counter(papers=len(owners))
    counts["read right"] = sum(page.box(ID_BOX).text == id_digits(owners[page.sheet]) for page in pages if page.boxes)
    for sheet, student in owners.items():
        counts["to a person"] += not taken_for.get(sheet)
        counts["wrong owner"] += taken_for.get(sheet, "") not in ("", student)
    return counts


def ids(options):
    rng = np.random.default_rng(0)
    rosters = {
        "random": 1_000_000 + rng.choice(9_000_000, options.students, replace=False),
        "consecutive": 2_748_500 + np.arange(options.students),
    }
    header("Ids of 7 digits", "Papers", "Read right", "To a person", "Given to the wrong student")
    for turn, (name, roster) in enumerate(rosters.items()):
        counts = read_ids(Path(name), make_id_release(name, roster), mixed_writers(options, turn), rng)
        shares = (f"{counts[what] / counts['papers']:.1%}" for what in ("read right", "to a person"))
        row(name.capitalize(), counts["papers"], *shares, counts["wrong owner"])


def speed(options):
    key, rng = make_release(options.students), np.random.default_rng(0)
    _, pages = write_class(key, held_out_writers(), WRONG, 200, rng)
    count = save_as_pdf((scanned(page, rng) for page in pages), Path("scans.pdf"), 200)
    header(f"{count} grey pages at 200 dpi, in one PDF", "Cost", "Pages a second")
    shutil.rmtree("graded", ignore_errors=True)
    for name in ("annexam grade", "annexam grade, again"):
        cost = measure(ANNEXAM, "grade", "release", "scans.pdf", "--out", "graded")
        row(name, cost, f"{count / cost.wall:.1f}")
    for name, cost in auto_multiple_choice.costs(count, rng).items():
        row(name, cost, f"{count / cost.wall:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "ids", "speed"])
    parser.add_argument("--students", type=int, default=43)
    parser.add_argument("--development", action="store_true", help="use only the writers on whom choices may be made")
    parser.add_argument("--strokes", type=os.path.abspath, help="a JSON file of other writers' strokes")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the simulated pages for the next run")
    options = parser.parse_args()
    kept = options.keep and options.keep.resolve()
    with scratch_folder():
        if kept:
            kept.mkdir(exist_ok=True)
            os.chdir(kept)
        {"accuracy": accuracy, "ids": ids, "speed": speed}[options.what](options)


if __name__ == "__main__":
    main()
