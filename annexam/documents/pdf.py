"""PDFs from Typst source. The system's fonts are looked for only when some text needs them."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from annexam.errors import AnnexamError

if TYPE_CHECKING:
    import typst

# The same document is the same file on every run.
_TIMESTAMP = 946684800
# Latin letters and the signs that annexam's own wording uses, which Typst's built-in fonts are known to have.
_BUILT_IN = {*map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x17F)]), *"−–—‘’“”…\u200b"}


@cache
def _compiler(system_fonts: bool) -> typst.Compiler:
    import typst

    return typst.Compiler(font_paths=typst.Fonts(include_system_fonts=system_fonts))


@cache
def _shows(character: str, system_fonts: bool) -> bool:
    import typst

    try:
        # PDF/A forbids the empty box that stands for a missing glyph, so asking for it is the test.
        source = f'#"\\u{{{ord(character):x}}}"'.encode()
        _compiler(system_fonts).compile(source, format="pdf", pdf_standards=["a-2b"], timestamp=_TIMESTAMP)
    except typst.TypstError:
        return False
    return True


def _built_in(character: str) -> bool:
    return character in _BUILT_IN or character.isspace() or _shows(character, False)


def has_glyph(character: str) -> bool:
    return _built_in(character) or _shows(character, True)


def compile_pdf(source: str) -> bytes:
    import typst

    system_fonts = "// system fonts" in source or not all(map(_built_in, set(source) - _BUILT_IN))
    try:
        pdf = _compiler(system_fonts).compile(source.encode(), format="pdf", timestamp=_TIMESTAMP)
    except typst.TypstError as error:
        raise AnnexamError(f"Typst could not make the PDF: {error.message}.", "Check the .typ.j2 templates.") from None
    assert isinstance(pdf, bytes)
    return pdf
