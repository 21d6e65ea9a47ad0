"""Options and output that several commands have in common."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from annexam.workflows.progress import Advance

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

templates_option = click.option(
    "--templates", type=FOLDER, help="A folder of templates that replace the built-in ones."
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1),
    default=min(os.cpu_count() or 1, 8),
    help="The most processes to use for long work.",
)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Advance]:
    with click.progressbar(length=total, label=f"{label:<10}", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        yield bar.update


def warn(message: str) -> None:
    click.echo(f"Warning: {printable(message)}", err=True)


def printable(text: str) -> str:
    """A student's file name or answer must not be able to move the cursor."""
    return "".join(character if character.isprintable() else " " for character in text)


def echo_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    click.echo("\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
