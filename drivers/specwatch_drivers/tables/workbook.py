"""Excel and OpenDocument workbooks, whose sheets become tables like any other."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Sequence

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, NoSpectraError, ReadError
from specwatch_drivers.mapping import Buffer
from specwatch_drivers.tables.dialect import Dialect, find_decimal, parse_number
from specwatch_drivers.tables.table import Table

_CELL_ADDRESS = re.compile(rb"""<(?:\w{1,9}:)?c\s[^<>]{0,80}?\br=["']([A-Za-z]{1,7})(\d{1,10})["']""")
# A sheet is held as a full rectangle, at 32 bytes a cell.
_MAX_CELLS = 30_000_000


def workbook_tables(data: Buffer) -> list[Table]:
    """The sheets that are not empty."""
    content = data[:]
    if content.startswith(b"PK"):
        _require_size_limits(content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in workbook.sheet_names
        }
        hidden = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    except CalamineError:
        raise ReadError("the workbook is damaged or has a password") from None
    filled = {name: rows for name, rows in sheets.items() if rows}
    named = len(filled) > 1 or hidden
    return [_table(rows, name if named else None, name in hidden) for name, rows in filled.items()]


def _require_size_limits(content: bytes) -> None:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise IncompleteFileError("the workbook ends early or is damaged") from None
    if not any(part.startswith("xl/") or part == "content.xml" for part in archive.namelist()):
        raise NoSpectraError("the file is a ZIP archive and no workbook: unpack any exports that are in it")
    limits.require_within(sum(part.file_size for part in archive.infolist()), limits.WORKBOOK_BYTES, "unpacked bytes")
    try:
        for part in archive.infolist():
            columns: set[bytes] = set()
            last_row = 0
            with archive.open(part) as file:
                while chunk := file.read(4 * limits.MB):
                    if addresses := _CELL_ADDRESS.findall(chunk):
                        letters, rows = zip(*addresses, strict=True)
                        columns.update(letters)
                        last_row = max(last_row, *map(int, set(rows)))
            limits.require_within(last_row * max(map(_column_number, columns), default=0), _MAX_CELLS, "cells a sheet")
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        raise ReadError("the workbook is damaged") from None


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _table(rows: Sequence[Sequence[object]], sheet: str | None, hidden: bool) -> Table:
    # Numbers that were pasted as text keep the decimal mark of their source.
    texts = [cell for row in rows[:: max(1, len(rows) // 20)] for cell in row[:100] if isinstance(cell, str)]
    try:
        commas = find_decimal(texts, "\t") == ","
    except ReadError:
        commas = False  # cells like `1,100` stay as they are, for the headings or the error to deal with
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows([_cell(c, commas) for c in row] for row in rows)
    return Table(text.getvalue().split("\n"), Dialect("\t"), sheet, hidden)


def _cell(value: object, commas: bool) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if not isinstance(value, str):
        return value
    number = parse_number(value.strip(), ",") if commas and "," in value else None
    return value.replace("\n", " ").replace("\r", " ") if number is None else number
