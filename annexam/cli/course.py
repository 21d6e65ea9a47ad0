"""The commands that take a class from a roster to grades."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annexam.cli.shared import (
    FILE,
    FOLDER,
    NEW_FOLDER,
    echo_table,
    jobs_option,
    printable,
    progress_bar,
    templates_option,
    warn,
)
from annexam.formats import FEEDBACK_FORMATS, LOOK_UPS, OLD_ANSWERS

if TYPE_CHECKING:
    from annexam.course.results import ClassResults
    from annexam.workflows.releasing.generate import Release
    from annexam.workflows.releasing.print_run import PrintRun

_MOST_LISTED = 10


@click.command()
@click.option("--out", type=NEW_FOLDER, default="annexam-demo", show_default=True, help="Where to put it all.")
@jobs_option
def demo(out: Path, jobs: int) -> None:
    """Take a simulated class from sheets to grades."""

    from annexam.workflows.simulation import demo as workflow

    made = workflow.demo(out, jobs=jobs, progress=progress_bar)
    click.echo(f"Made the standard homework for {workflow.STUDENTS} simulated students, and graded their answers.\n")
    _echo_summary(made.results)
    click.echo(f"\nThen {len(made.exam_results.grades)} of them sat an exam on paper, which was scanned and read.\n")
    _echo_summary(made.exam_results)
    release, grades = (_quoted(made.exam / name) for name in ("release", "grades"))
    click.echo(f"To settle them, run: annexam review {release} --out {grades}")
    click.echo("\nOpen these:")
    echo_table([[what, str(path)] for what, path in made.files.items()], "  ")


@click.command()
@click.argument("assignment", type=FILE)
@click.option("--roster", type=FILE, required=True, help="CSV, TSV or xlsx: hand-made, or exported from an LMS.")
@click.option("--out", type=NEW_FOLDER, required=True, help="The release folder.")
@click.option(
    "--format",
    "formats",
    multiple=True,
    default=["pdf,html"],
    show_default=True,
    help="Any of pdf,html,md,tex,json. Several of these options add up.",
)
@click.option("--id-column", help="The roster's column of student ids, where that is not clear.")
@click.option("--booklet", is_flag=True, help="Also write one PDF of all the sheets, for two-sided printing.")
@click.option(
    "--look-up",
    type=click.Choice(LOOK_UPS),
    help="What students type into the class page: by default their id. The release remembers it.",
)
@click.option("--correct", is_flag=True, help="Accept a corrected problem, and keep everyone's numbers and codes.")
@click.option(
    "--old-answers",
    type=click.Choice(OLD_ANSWERS),
    help="With --correct: whether answers by the old key still count. By default they do only if the sheet changes.",
)
@templates_option
@jobs_option
def generate(assignment: Path, roster: Path, out: Path, formats: tuple[str, ...], **options: Any) -> None:
    """Make each student's sheet and worked solution.

    Run it again on the same folder to add late students or to apply new points or tolerances. Nobody's numbers change.
    """
    from annexam.workflows.releasing import generate as workflow

    wanted = " ".join(formats).lower().replace(",", " ").split()
    release = workflow.generate(assignment, roster, out, wanted, progress=progress_bar, **options)
    if release.corrections:
        click.echo("\n".join(["Changed:", *(f"  {printable(line)}" for line in release.corrections)]))
        exports = "" if release.print_run else " Export any autograder or quiz again."
        click.echo(f"Grade again to see whose mark moves.{exports}")
    elif options["correct"]:
        click.echo("No problem differs from the release, so nothing is corrected.")
    echo_release(release, options["booklet"])


def echo_release(release: Release, has_booklet: bool) -> None:
    from annexam.readers.submissions.outputs import BOOKLET, CLASS_PAGE

    out = release.folder
    for warning in release.warnings:
        warn(warning)
    click.echo(f"The release has {_counted(release.students, 'student')}, {release.added:,} new.")
    if release.print_run:
        _echo_print_run(release.print_run, out)
        return
    rows = [[f"Post for the class (by {release.look_up})", out / CLASS_PAGE], ["Or hand out singly", out / "students"]]
    rows += [["Or print", out / BOOKLET]] if has_booklet else []
    echo_table([list(map(str, row)) for row in [*rows, ["Keep private, and back up", out / "private"]]], "  ")


@click.command()
@click.argument("release", type=FOLDER)
@click.argument("submissions", metavar="SUBMISSION...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=NEW_FOLDER, required=True, help="The folder for grades, feedback and the class report.")
@click.option(
    "--feedback",
    type=click.Choice(FEEDBACK_FORMATS),
    default="html",
    show_default=True,
    help="The format of each student's feedback.",
)
@click.option("--hold-solutions", is_flag=True, help="Leave solutions out of feedback, while others may still submit.")
@click.option("--gradebook", type=FILE, help="A grade sheet downloaded from your LMS, to fill in.")
@click.option("--column", help="The gradebook's column for this homework, where that is not clear.")
@click.option(
    "--groups",
    type=click.Choice(["own", "shared"]),
    help="Whether each member of a group works their own sheet, or all share one. By default the download shows it.",
)
@click.option("--overrides", type=FILE, help="Scores set by hand. By default overrides.csv in the --out folder.")
@click.option("--extensions", type=FILE, help="Students' own due times. By default extensions.csv in the --out folder.")
@click.option("--times", type=FILE, help="When work came in, if the download does not say. By default times.csv there.")
@templates_option
@jobs_option
def grade(release: Path, submissions: tuple[Path, ...], out: Path, feedback: str, **options: Any) -> None:
    """Mark students' answers.

    A SUBMISSION is an answer file, a folder, an LMS's download zip, or a table with a row for each student.
    For an exam on paper it may also be scans or photos, as PDF, TIFF, JPEG or PNG.
    """
    from annexam.readers.submissions.outputs import FEEDBACK, FEEDBACK_ZIP, GRADES, INPUTS, REPORT, UPLOAD
    from annexam.scans.model import READINGS
    from annexam.workflows.grading import grade as workflow

    results = workflow.grade(release, submissions, out, feedback, progress=progress_bar, **options)
    _echo_summary(results)
    files = {"Grades": GRADES, "Class report": REPORT, "Every input's fate": INPUTS, "How each box was read": READINGS}
    files |= {} if feedback == "none" else {"Feedback": FEEDBACK}
    if options["gradebook"] or (out / FEEDBACK_ZIP).exists():
        files["To upload to the LMS"] = UPLOAD
    click.echo()
    echo_table([[what, str(out / name)] for what, name in files.items() if (out / name).exists()])
    if (
        results.unplaced
        or results.reviews
        or results.pages
        or any(grade.status == "needs-attention" for grade in results.grades)
    ):
        click.echo(f"\nTo settle these: annexam review {_quoted(release)} --out {_quoted(out)}")


def _quoted(path: Path) -> str:
    import shlex

    return shlex.quote(path.as_posix())


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _echo_print_run(run: PrintRun, out: Path) -> None:
    from annexam.readers.submissions.outputs import BOOKLET, MARKING_SCHEME

    kinds = [(run.named, "named sheet"), (run.unnamed, "spare" if run.named else "unnamed sheet")]
    sheets = " and ".join(_counted(count, kind) for count, kind in kinds if count)
    click.echo(f"It is an exam on paper: {sheets}, {_counted(run.pages, 'page')} in all. Post none of it.")
    if run.estimated_minutes:
        click.echo(
            f"The cover allows {run.estimated_minutes} minutes, an estimate. To set it, add minutes under [exam]."
        )
    rows = [["Print two-sided, at actual size", out / BOOKLET]]
    rows += [["Or print only what is new" if path == run.new[0] else "", path] for path in run.new[:_MOST_LISTED]]
    rows += [["", f"and {len(run.new) - _MOST_LISTED:,} more"]] if len(run.new) > _MOST_LISTED else []
    rows += [["To mark with a pen", out / MARKING_SCHEME], ["Keep private, and back up", out / "private"]]
    echo_table([list(map(str, row)) for row in rows], "  ")
    click.echo("Every sheet has its own codes, so photocopy none. After the exam, scan every page and run:")
    click.echo(f"  annexam grade {_quoted(out)} scans.pdf --out graded")


def echo_list(heading: str, lines: Sequence[str]) -> None:
    if lines:
        click.echo(f"{heading} ({len(lines):,}):")
        for line in lines[:_MOST_LISTED]:
            click.echo(f"  {printable(line)}")
        if len(lines) > _MOST_LISTED:
            click.echo(f"  and {len(lines) - _MOST_LISTED:,} more, in the report")


def _echo_summary(results: ClassResults) -> None:
    for warning in results.warnings:
        warn(warning)
    grades = results.grades
    scores = [grade.score for grade in grades if grade.score is not None]
    mean = f" The mean is {sum(scores) / len(scores):.2f} out of {results.assignment.max_score:g}." if scores else ""
    click.echo(f"Graded {len(scores):,} of {_counted(len(grades), 'student')}.{mean}")
    stuck = [f"{grade.student.id}: {grade.note}" for grade in grades if grade.status == "needs-attention"]
    echo_list("Needs attention, and has no grade", stuck)
    echo_list("Whose these are is not known", [f"{source}: {reason}" for source, reason in results.unplaced])
    fits = [f"{c.student.id}: {c.summary}" for c in results.copies]
    echo_list("May be copied", fits)
    echo_list("Graded, with a note", [f"{g.student.id}: {g.note}" for g in grades if g.note and g.status == "graded"])
    echo_list("Late", [f"{g.student.id}: {g.late}" for g in grades if g.late.startswith("Late")])
    echo_list("Excused", [grade.student.id for grade in grades if grade.status == "excused"])
    if missing := [grade.student.id for grade in grades if grade.status == "missing"]:
        more = ", ..." if len(missing) > _MOST_LISTED else ""
        click.echo(printable(f"Missing ({len(missing):,}): {', '.join(missing[:_MOST_LISTED])}{more}"))
    moved = [f"{c.student.id}: {c.before} -> {c.after}{c.problems and f' ({c.problems})'}" for c in results.changes]
    echo_list("Changed since the last grading", moved)
