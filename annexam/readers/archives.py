"""Open zips and tars within the stated limits. Entries are read into memory and never written to disk."""

from __future__ import annotations

import gzip
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple

from annexam.errors import AnnexamError
from annexam.limits import INNER_ZIP_BYTES

# What the standard library raises on a damaged, encrypted or unusual zip.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError, RuntimeError, ValueError, OverflowError)
ARCHIVE_FAULTS = (*ZIP_FAULTS, tarfile.TarError)
_DIRECTORY_RECORD = b"PK\x01\x02"
_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")


class Member(NamedTuple):
    """A file in an archive. `read(n)` unpacks no more than n bytes of it, and may raise any of ARCHIVE_FAULTS."""

    name: str
    size: int
    packed_size: int
    read: Callable[[int], bytes]


def archive_suffix(name: str) -> str:
    """The ending by which `name` is that of a zip or a tar, or ""."""
    name = name.lower()
    return next(suffix for suffix in _SUFFIXES if name.endswith(suffix)) if name.endswith(_SUFFIXES) else ""


@contextmanager
def open_archive(stream: BinaryIO, source: str, most_entries: int, most_bytes: int) -> Iterator[list[Member]]:
    """The files in a zip or a tar. Listing a tar means unpacking it, which stops after `most_bytes`."""
    if archive_suffix(source) != ".zip":
        yield _tar_members(stream, source, most_entries, most_bytes)
        return
    with open_zip(stream, source, most_entries) as archive:
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
        yield [
            Member(entry.filename, entry.file_size, entry.compress_size, partial(_read_entry, archive, entry))
            for entry in sorted(entries, key=lambda entry: entry.filename)
        ]


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, size: int) -> bytes:
    with open_entry(archive, entry) as stream:
        return stream.read(size)


class _BoundedGzip(gzip.GzipFile):
    """tarfile reads a long header whole, at whatever size it declares."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= INNER_ZIP_BYTES + 1:
            raise tarfile.ReadError("a header is too long")
        return super().read(size)


def _tar_members(stream: BinaryIO, source: str, most_entries: int, most_bytes: int) -> list[Member]:
    """They stay in the archive's order, since going back means unpacking it again from the start."""

    def read(entry: tarfile.TarInfo, size: int) -> bytes:
        content = archive.extractfile(entry) if entry.isfile() else None
        if content is None:
            raise tarfile.ReadError("it is a link or a device, not a file")
        return content.read(size)

    # A browser may unpack a download and leave its name.
    is_packed = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    members = []
    try:
        archive = tarfile.TarFile(fileobj=_BoundedGzip(fileobj=stream, mode="rb") if is_packed else stream)
        for count, entry in enumerate(archive, 1):
            if count > most_entries or entry.offset_data + entry.size > most_bytes:
                limit = f"{most_entries:,} entries or {most_bytes:,} bytes"
                raise AnnexamError(f"This archive is over the limit of {limit}, unpacked.", "Split it.", source)
            if not entry.isdir():
                members.append(Member(entry.name.removeprefix("./"), entry.size, entry.size, partial(read, entry)))
    except ARCHIVE_FAULTS as error:
        raise AnnexamError("This archive is damaged or incomplete.", "Download or make it again.", source) from error
    return members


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
