"""Get the text out of a file, or say what the file is instead."""

from __future__ import annotations

import html
import re
from contextlib import suppress

ZIP_SIGNATURE = b"PK\x03\x04"
_SIGNATURES = {
    b"%PDF": "a PDF",
    b"{\\rtf": "a rich text (RTF) file",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file in the old format, or with a password",
    b"Rar!": "a RAR archive",
    b"7z\xbc\xaf": "a 7z archive",
    b"\x1f\x8b": "a gzip archive",
    **dict.fromkeys((b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"RIFF", b"II*\0", b"MM\0*"), "a photo or picture"),
}
_ANY_SIGNATURE = (ZIP_SIGNATURE, *_SIGNATURES)
_ZIP_CONTENTS = {
    b"word/": "a Word document",
    b"xl/": "an Excel workbook",
    b"opendocument": "an OpenDocument file",
    b".iwa": "a Pages or Numbers document",
}

_TAG = re.compile(r"<(/?[A-Za-z!?][A-Za-z0-9]*)(?:[^<>A-Za-z0-9][^<>]*)?>")
_LINE_TAGS = {"p", "br", "div", "li", "tr", "pre", "h2", "h3", "h4", "blockquote"}
# Canvas heads a text entry with the assignment and the student's name in an h1.
_HIDDEN_TAGS = {"title", "script", "style", "h1"}


def binary_kind(data: bytes) -> str:
    """What a file that is not text is, such as "a PDF"; "" for any other file."""
    if not data.startswith(_ANY_SIGNATURE):
        return "a photo or video" if data[4:8] == b"ftyp" else ""
    if data.startswith(ZIP_SIGNATURE):
        return next((kind for part, kind in _ZIP_CONTENTS.items() if part in data), "a zip or an Office document")
    return next(kind for signature, kind in _SIGNATURES.items() if data.startswith(signature))


def decode(data: bytes) -> str | None:
    """The text in `data`, or None if it holds none."""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode().lstrip("\ufeff")
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    return None if best is None else str(best).lstrip("\ufeff")


def html_text(markup: str) -> str:
    """The lines that a reader sees in an LMS's text entry."""
    pieces = _TAG.split(markup)
    shown = [pieces[0]]
    hidden_by = ""
    for written, text in zip(pieces[1::2], pieces[2::2], strict=True):
        tag = written.lower()
        if hidden_by and tag != f"/{hidden_by}":
            continue
        hidden_by = tag if tag in _HIDDEN_TAGS else ""
        if not hidden_by:
            shown += ["\n" if tag.lstrip("/") in _LINE_TAGS else {"/td": "\t", "sup": "^"}.get(tag, ""), text]
    # Python refuses to convert thousands of digits, and no character has a number that long.
    text = html.unescape(re.sub("&#(?=[0-9]{9})", "&amp;#", "".join(shown)))
    return "\n".join(line for line in text.splitlines() if line.strip())


def quoted(text: str, longest: int = 40) -> str:
    """Someone's text, short and printable, for a message."""
    shown = "".join(character if character.isprintable() else " " for character in text[:longest])
    return f'"{shown}{"..." if len(text) > longest else ""}"'
