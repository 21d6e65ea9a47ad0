"""Read the sheets of an xlsx workbook as rows of text."""

from __future__ import annotations

import io
import re
import warnings
from typing import BinaryIO

from annexam.errors import AnnexamError
from annexam.limits import TABLE_CELLS, TABLE_COLUMNS, TABLE_ROWS, WORKBOOK_EXPANDED_BYTES, ZIP_ENTRIES
from annexam.readers.archives import ZIP_FAULTS, open_entry, open_zip

_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]{0,200}\s)?r=["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>/]{0,200}>""")


def read_workbook(data: bytes, source: str) -> dict[str, list[list[str]]]:
    """Each visible sheet by its name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(data, source)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        with warnings.catch_warnings():
            # Either default suits us, and no version for Python 3.10 takes the argument that the warning asks for.
            warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
            return {
                sheet.name: [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                for sheet in map(workbook.get_sheet_by_name, visible)
            }
    except (CalamineError, *ZIP_FAULTS) as error:
        raise AnnexamError("This is not a readable xlsx workbook.", "Save it as xlsx or CSV.", source) from error


def check_table_size(rows: int, columns: int, source: str) -> None:
    """Refuse a table that is past the limits."""
    if rows > TABLE_ROWS or columns > TABLE_COLUMNS or rows * columns > TABLE_CELLS:
        raise AnnexamError(
            f"This table is over the limit of {TABLE_ROWS:,} rows, {TABLE_COLUMNS:,} columns or {TABLE_CELLS:,} cells.",
            "Delete stray cells far from the data, or split the table.",
            source,
        )


def _check_size(data: bytes, source: str) -> None:
    """A sheet is loaded as a full rectangle, so one far cell in a tiny file could take all memory."""
    with open_zip(io.BytesIO(data), source, ZIP_ENTRIES) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("not an xlsx workbook")
        if sum(entry.file_size for entry in archive.infolist()) > WORKBOOK_EXPANDED_BYTES:
            raise AnnexamError(
                f"This workbook unpacks to more than the limit of {WORKBOOK_EXPANDED_BYTES:,} bytes.",
                "Save the sheet as CSV.",
                source,
            )
        for entry in archive.infolist():
            with open_entry(archive, entry) as stream:
                check_table_size(*_extent(stream), source)


def _extent(stream: BinaryIO) -> tuple[int, int]:
    rows, letters, tail = 0, {b""}, b""
    while chunk := stream.read(1 << 20):
        cells = _FILLED_CELL.findall(tail + chunk)
        letters.update(column for column, _ in cells)
        rows = max([rows, *(int(row) for _, row in cells)])
        tail = chunk[-500:]
    columns = 0
    for letter in max(letters, key=lambda column: (len(column), column)).upper():
        columns = columns * 26 + letter - ord("A") + 1
    return rows, columns


def _text(cell: object) -> str:
    # A workbook keeps 15 digits, and stores the id 123 as 123.0.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
