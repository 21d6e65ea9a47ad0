"""Pack feedback under the names that Canvas and Moodle take back."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from pathlib import Path

from annexam.readers.submissions import Submission
from annexam.writers.files import atomic_file


def write_feedback_zip(path: Path, items: Iterable[tuple[Submission, Path]]) -> int:
    """Pack each submission's feedback file, and say how many were packed. With none, nothing is written."""
    files = {
        f"{submission.feedback_prefix}feedback{feedback.suffix}": feedback
        for submission, feedback in items
        if submission.feedback_prefix
    }
    if files:
        with atomic_file(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            for name, feedback in files.items():
                # An entry made by hand has a fixed date, so grading again gives the same bytes.
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, feedback.read_bytes(), zipfile.ZIP_DEFLATED, 1)
    return len(files)
