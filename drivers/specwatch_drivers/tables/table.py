"""Lines of cells. Only the lines that are asked for are split, and blocks of numbers are parsed in compiled code."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice, repeat

import numpy as np

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.dialect import COMMA_SPACE, SPACES, Dialect, find_dialect, parse_number, split

_FILLER = ' \t,;|"\xa0'
_CHUNK_VALUES = 200_000
_MAX_BROKEN_CELL_LENGTH = 500
_FIXED_DECIMALS = re.compile(r"-?\d+[.,](\d+)")


@dataclass(frozen=True)
class Table:
    """Rows are lines, counted from 0. A last row that is not empty had no line break after it."""

    lines: list[str]
    dialect: Dialect
    sheet: str | None = None
    hidden: bool = False
    first_row: int = 0  # in the file, for a table that is a part of one

    @classmethod
    def of_text(cls, text: str, separator: str | None = None) -> "Table":
        lines = text.split("\n")
        # Excel's hint of the separator is no part of the table.
        if re.fullmatch(r'"?sep=."?', lines[0]):
            lines[0] = ""
        dialect = Dialect(separator) if separator else find_dialect(lines)
        if '"' in text and dialect.separator in ",;\t|":
            _join_broken_cells(lines, dialect.separator)
        return cls(lines, dialect)

    def cells(self, row: int) -> list[str]:
        return split(self.lines[row], self.dialect.separator)

    def filled_rows(self, rows: range | None = None) -> Iterator[int]:
        lines = self.lines
        return (row for row in (range(len(lines)) if rows is None else rows) if lines[row].lstrip(_FILLER))

    def filled_rows_from(self, start: int) -> list[int]:
        """As `filled_rows`, for all the rest of a long table."""
        return list(compress(count(start), map(str.lstrip, self.lines[start:], repeat(_FILLER))))

    def top_rows(self) -> Iterator[int]:
        """The rows among which the headings must be."""
        return islice(self.filled_rows(), limits.PREAMBLE_LINES)

    def place(self, row: int) -> str:
        number = self.first_row + row + 1
        return f'row {number} of sheet "{self.sheet}"' if self.sheet else f"row {number}"

    def numbers(self, rows: Sequence[int], columns: range, *, width: int, ragged: bool = False) -> Floats:
        """The values of a block, NaN where a cell is empty. No row may reach beyond `width` cells."""
        limits.require_within(len(rows) * len(columns), limits.VALUES, "values")
        values = np.empty((len(rows), len(columns)))
        chunk = max(1, _CHUNK_VALUES // len(columns))
        for start in range(0, len(rows), chunk):
            part, out = rows[start : start + chunk], values[start : start + chunk]
            unbroken = part[-1] - part[0] == len(part) - 1
            lines = self.lines[part[0] : part[-1] + 1] if unbroken else [self.lines[row] for row in part]
            try:
                out[:] = self._regular_numbers(lines, columns, width)
            except ValueError:
                for row, target in zip(part, out, strict=True):
                    target[:] = self._row_numbers(row, columns, width, ragged)
        return values

    def _regular_numbers(self, lines: list[str], columns: range, width: int) -> Floats:
        """Raises ValueError for anything but plain numbers in rows of one length."""
        separator = self.dialect.separator
        if separator == COMMA_SPACE:
            lines, separator = [line.replace(COMMA_SPACE, "\t") for line in lines], "\t"
        if self.dialect.decimal == ",":
            if separator == ",":
                raise ValueError("quoted numbers")
            lines = [line.replace(".", "?").replace(",", ".") for line in lines]
        delimiter = None if separator == SPACES else separator
        whole = len(columns) == width and not lines[0].rstrip(" ").endswith(separator)
        # Told which columns to take, the parser no longer notices a row that is too long.
        for line in () if whole else lines:
            suspect = delimiter is None or line.rstrip(_FILLER).count(separator) >= width
            if suspect and any(split(line, separator)[width:]):
                raise ValueError("a long row")
        values = np.loadtxt(
            lines, delimiter=delimiter, quotechar='"', comments=None, usecols=None if whole else columns, ndmin=2
        )
        if values.shape != (len(lines), len(columns)):
            raise ValueError("another shape")
        return values

    def _row_numbers(self, row: int, columns: range, width: int, ragged: bool) -> list[float]:
        cells = self.cells(row)
        if any(cells[width:]):
            raise ReadError(f"{self.place(row)} has {len(cells)} cells, but the table has {width} columns")
        if len(cells) < columns.stop and not ragged:
            fault = IncompleteFileError if row == len(self.lines) - 1 else ReadError
            raise fault(f"{self.place(row)} ends early, after {len(cells)} of {width} cells")
        values = []
        for column in columns:
            cell = cells[column] if column < len(cells) else ""
            value = parse_number(cell, self.dialect.decimal)
            if value is None:
                raise self.no_number(row, cell)
            values.append(value)
        return values

    def no_number(self, row: int, cell: str) -> ReadError:
        mark = "comma" if self.dialect.decimal == "," else "point"
        hint = f" (the other numbers have a decimal {mark})" if re.fullmatch(r"[-\d]+[.,]\d+", cell) else ""
        fault = IncompleteFileError if row == len(self.lines) - 1 else ReadError
        return fault(f'{self.place(row)} has "{cell[:40]}" where a number should be{hint}')

    def require_whole_end(self, rows: Sequence[int]) -> None:
        """A last row without a line break may be cut. Refuse it where the rows before it show that."""
        if len(rows) < 2 or rows[-1] != len(self.lines) - 1:
            return
        *before, last = (self.cells(row) for row in rows[-30:])
        decimals = [match[1] if (match := _FIXED_DECIMALS.fullmatch(cells[-1])) else "" for cells in before]
        padded = len(set(map(len, decimals))) == 1 and any(digits.endswith("0") for digits in decimals)
        shortened = padded and len("".join(re.split("[.,]", last[-1])[1:])) < len(decimals[0])
        if shortened or len(last) < len(before[-1]) or (not last[-1] and all(cells[-1] for cells in before)):
            raise IncompleteFileError(f"the file ends early, in the middle of {self.place(rows[-1])}")


def trimmed(cells: list[str]) -> list[str]:
    return cells[: next((at + 1 for at in reversed(range(len(cells))) if cells[at]), 0)]


def _join_broken_cells(lines: list[str], separator: str) -> None:
    """Put a quoted cell with line breaks on one line, leaving the others empty so that rows keep their numbers."""
    for row, line in enumerate(lines):
        if '"' not in line or line.count('"') % 2 == 0:
            continue
        following = lines[row : row + 20]
        reader = csv.reader(following, delimiter=separator, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            continue
        # A stray quotation mark must not swallow whole rows.
        if reader.line_num > 1 and max(map(len, cells)) <= _MAX_BROKEN_CELL_LENGTH:
            lines[row : row + reader.line_num] = [" ".join(following[: reader.line_num]), *[""] * (reader.line_num - 1)]
