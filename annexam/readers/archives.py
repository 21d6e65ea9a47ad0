"""Open zips within the stated limits. Entries are read into memory and never written to disk."""

from __future__ import annotations

import struct
import zipfile
import zlib
from typing import BinaryIO

from annexam.errors import AnnexamError

# What the standard library raises on a damaged, encrypted or unusual zip.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError, RuntimeError, ValueError, OverflowError)
_DIRECTORY_RECORD = b"PK\x01\x02"


def open_zip(stream: BinaryIO, source: str, most_entries: int) -> zipfile.ZipFile:
    """The zip in `stream`. Entries are counted first, because opening a zip loads its whole directory."""
    entries = 0
    while chunk := stream.read(1 << 22):
        entries += chunk.count(_DIRECTORY_RECORD)
        if entries > most_entries:
            raise AnnexamError(f"This zip is over the limit of {most_entries:,} entries.", "Split it.", source)
    try:
        return zipfile.ZipFile(stream)
    except ZIP_FAULTS as error:
        raise AnnexamError("This zip is damaged or incomplete.", "Download or make it again.", source) from error


def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> BinaryIO:
    """A stream of one entry, of which `read(n)` unpacks no more than n bytes. It may raise any of ZIP_FAULTS."""
    if entry.flag_bits & 1:
        raise zipfile.BadZipFile("it has a password")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # For the other methods the standard library puts no bound on what one read unpacks.
        raise zipfile.BadZipFile("it is not packed with the usual method, deflate")
    return archive.open(entry)  # type: ignore[return-value]
