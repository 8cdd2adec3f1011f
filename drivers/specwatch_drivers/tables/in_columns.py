"""Tables with x values down a column and spectra beside it, as nearly all instruments export them."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise

import numpy as np

from specwatch_drivers.cells import from_text
from specwatch_drivers.errors import NotASampleError, ReadError
from specwatch_drivers.spectra import Floats, Spectra
from specwatch_drivers.tables.axes import is_axis, is_counter, is_even
from specwatch_drivers.tables.dialect import is_missing, looks_like_number, parse_number
from specwatch_drivers.tables.fields import Described, Fields, apply_fields
from specwatch_drivers.tables.metadata import CARY, PLAIN, Metadata
from specwatch_drivers.tables.table import Table
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import names_x_axis, only_names_x_axis, x_unit_of, y_unit_of

_HEADING_ROWS = 50
_MAX_Y = 150
_BASELINE = re.compile(r"Baseline (100|0) ?%T", re.IGNORECASE)
_RAW_SIGNAL = re.compile(r"(Reference|Sample) Signal", re.IGNORECASE)
_UNIT_SETTING = re.compile(r"#* ?x[ _]?units?:?", re.IGNORECASE)
_LOG_OF_CARY = re.compile(r'"?Collection Time')


@dataclass(frozen=True, eq=False)
class _Column:
    index: int
    x: Floats
    y: Floats
    x_unit: XUnit
    y_unit: YUnit
    name: str


def is_numbers(table: Table, row: int) -> bool:
    cells = [cell for cell in table.cells(row) if cell]
    return len(cells) > 1 and looks_like_number(cells[0]) and all(looks_like_number(c) or is_missing(c) for c in cells)


def first_row_of_numbers(table: Table) -> int | None:
    """Where two rows of numbers first follow each other."""
    for row, following in pairwise(table.top_rows()):
        if is_numbers(table, row) and is_numbers(table, following):
            # Sample numbers as headings leave the cell above the x values empty.
            return following if first_filled(table.cells(row)) > first_filled(table.cells(following)) else row
    return None


def first_filled(cells: list[str]) -> int:
    return next((column for column, cell in enumerate(cells) if cell), 0)


def read_columns(table: Table, start: int, name: str) -> Described:
    rows, below = _data_rows(table, start)
    above = list(table.filled_rows(range(start)))
    first = table.cells(start)
    left = first_filled(first)
    headings = [table.cells(row) for row in above[-_HEADING_ROWS:]]
    unit_row = next((row for row in reversed(headings[-4:]) if _heads_the_axis(row[left:])), [])
    width = max(len(_trimmed(table.cells(row))) for row in (start, rows[len(rows) // 2], rows[-1]))
    if len(first) >= len(_trimmed(unit_row)):
        width = max(width, len(_trimmed(unit_row)))
    if table.dialect.separator == "," and _has_split_decimals(table, rows, len(_trimmed(unit_row)), width):
        raise ReadError(f"in {table.place(start)}, commas seem to be both separator and decimal mark: export it again")
    x_columns = [column for column, cell in enumerate(unit_row[:width]) if names_x_axis(cell) and column >= left]
    table.require_whole_end(rows)
    values = table.numbers(rows, range(width), width=width, ragged=len(x_columns) > 1)
    _require_clean_start(table, above, values[:, left], left)

    metadata = Metadata.of([table.lines[row] for row in above], below)
    columns = _split_columns(values, left, x_columns, headings, unit_row, metadata, name)
    line_ended = rows[-1] < len(table.lines) - 1
    origin = metadata.origin(len(columns), len(rows), line_ended=line_ended)
    columns, left_out = _samples_only(columns, unit_row)
    origin = replace(origin, assumptions=origin.assumptions + left_out)

    described = [row + [""] * width for row in headings if len(row) > left and row[left] and row is not unit_row]
    described += [unit_row + [""] * width] if len(unit_row) > left and not names_x_axis(unit_row[left]) else []
    # An instrument's settings are about the file, whatever column they happen to stand in.
    described = described if metadata.format == PLAIN else []

    def fields_of(part: list[_Column]) -> Fields:
        cells = [(row[left], [row[column.index] for column in part]) for row in described]
        return Fields(cells, [f"column {column.index + 1}" for column in part])

    runs = []
    for _, members in groupby(columns, lambda column: (column.x_unit, column.y_unit, column.x.tobytes())):
        part = list(members)
        names = tuple(column.name for column in part)
        y = np.stack([column.y for column in part])
        run = Spectra(part[0].x, y, part[0].x_unit, part[0].y_unit, names=names if all(names) else None, origin=origin)
        runs += apply_fields(run, fields_of(part))
    return Described(runs, fields_of(columns))


def _heads_the_axis(cells: list[str]) -> bool:
    """True for the row of headings, and not for a setting like `XUNITS,NANOMETERS`."""
    if not cells or _UNIT_SETTING.fullmatch(cells[0]):
        return False
    return any(map(names_x_axis, cells[:2])) or any(map(only_names_x_axis, cells[:_HEADING_ROWS]))


def _has_split_decimals(table: Table, rows: list[int], headings: int, width: int) -> bool:
    """`600,00,0,123` is two numbers, but would pass for x and three spectra of whole numbers."""
    lines = [table.lines[row] for row in rows[:50]]
    if width < 3 or any("." in line for line in lines):
        return False
    return 1 < headings < width or any(re.search(r",0\d", line) for line in lines)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: next((at + 1 for at in reversed(range(len(cells))) if cells[at]), 0)]


def _data_rows(table: Table, start: int) -> tuple[list[int], list[str]]:
    """All rows down to the last row of numbers, and the lines below it. Whatever lies between must be numbers too."""
    rows = table.filled_rows_from(start)
    end = len(rows)
    while not is_numbers(table, rows[end - 1]):
        end -= 1
    below = [table.lines[row] for row in rows[end:]]
    if any(map(_LOG_OF_CARY.match, below)):
        # The log starts with the first sample's name, which may be a number.
        return rows[:end], below
    for row in rows[end : end + 1]:
        cells = _trimmed(table.cells(row))
        if re.match(r"[-+]?\d[\d.,eE+-]*$", cells[first_filled(cells)] if cells else ""):
            return [*rows[:end], row], below[1:]
    return rows[:end], below


def _require_clean_start(table: Table, above: list[int], x: Floats, left: int) -> None:
    """Damage in the first rows must not pass for a heading: nothing above the numbers may continue their axis."""
    for distance, row in enumerate(reversed(above[-_HEADING_ROWS:]), 1):
        cell = "".join(table.cells(row)[left : left + 1])
        value = parse_number(cell, table.dialect.decimal)
        if value is not None and x.size > 1 and 0 < (x[0] - value) / (x[1] - x[0]) < distance + 0.5:
            odd = next((cell for cell in table.cells(above[-1]) if not looks_like_number(cell)), "")
            raise table.no_number(above[-1], odd)
    if len(above) > 1 and any(map(names_x_axis, table.cells(above[-2])[left : left + 1])):
        cell, *others = table.cells(above[-1])[left:] or [""]
        if others and looks_like_number(others[0]) and (is_missing(cell) or re.search(r"^#|\d\d", cell)):
            raise table.no_number(above[-1], cell)


def _split_columns(
    values: Floats,
    left: int,
    named_x: list[int],
    headings: list[list[str]],
    unit_row: list[str],
    metadata: Metadata,
    file_name: str,
) -> list[_Column]:
    width = values.shape[1]
    units = unit_row + [""] * width
    # A program may number the rows before the x column.
    if named_x[:1] == [left + 1] and is_counter(values[:, left]):
        left += 1
    if named_x and left not in named_x:
        raise ReadError(f"the x values must come before the spectra, but they are in column {named_x[0] + 1}")
    # A sample may be called "X" or "NM", so a further axis needs the heading of the first, or to look like one.
    x_columns = {left} | {at for at in named_x if units[at] == units[left] or _is_filled_axis(values[:, at])}
    x_columns |= {int(column) for column in np.flatnonzero((values == values[:, [left]]).all(axis=0))}
    y_columns = [column for column in range(left, width) if column not in x_columns]
    letters = len({units[column].lower() for column in y_columns}) == 1
    titles = _title_row(headings, unit_row, metadata, width, paired=len(x_columns) > 1) + [""] * width

    @cache
    def axis_of(x_column: int, start: int, stop: int) -> Floats:
        x = values[start:stop, x_column].copy()
        if not is_axis(x):
            raise ReadError(f"column {x_column + 1} is no x axis: its values have gaps, repeat or are out of order")
        return x

    columns, x_column = [], left
    for column in range(left, width):
        if column in x_columns:
            x_column = column
            continue
        present = np.flatnonzero(~np.isnan(values[:, column]))
        if not present.size:
            if units[column]:
                raise ReadError(f'column {column + 1}, "{units[column][:40]}", has no values')
            continue
        part = slice(present[0], present[-1] + 1)
        x = axis_of(x_column, part.start, part.stop)
        heading = _lone_heading(unit_row) if width == 2 else units[column]
        x_unit = x_unit_of(" ".join(unit_row) if width == 2 and x_unit_of(units[0]) == "unknown" else units[x_column])
        y_unit = y_unit_of(heading, letters=letters)
        title = titles[x_column] if column == x_column + 1 and not titles[column] else titles[column]
        columns.append(
            _Column(
                column,
                x,
                values[part, column],
                metadata.x_unit() if x_unit == "unknown" else x_unit,
                metadata.y_unit(file_name) if y_unit == "unknown" else y_unit,
                from_text(title or (units[column] if y_unit == "unknown" or not letters else "")),
            )
        )
    if not columns:
        raise ReadError("the table has x values but no spectra")
    return columns


def _lone_heading(unit_row: list[str]) -> str:
    """The heading of the only spectrum. Where spaces separate the cells, they also split `Wavelength (nm) Abs`."""
    return " ".join(cell for cell in unit_row[1:] if not only_names_x_axis(cell))


def _is_filled_axis(column: Floats) -> bool:
    x = column[~np.isnan(column)]
    return is_axis(x) and is_even(x) and x.max() > _MAX_Y


def _title_row(
    headings: list[list[str]], unit_row: list[str], metadata: Metadata, width: int, *, paired: bool
) -> list[str]:
    """The row of the spectra's names, where that is not the row of units."""
    if (paired or metadata.format == CARY) and len(headings) > 1 and headings[-1] is unit_row:
        return headings[-2]
    if not unit_row and headings and len(_trimmed(headings[-1])) == width and metadata.format == PLAIN:
        return headings[-1]
    return []


def _samples_only(columns: list[_Column], unit_row: list[str]) -> tuple[list[_Column], tuple[str, ...]]:
    """Leave out Cary's baselines, and the raw signals that InnoSpectra writes beside the spectrum made of them."""
    has_result = any(column.y_unit != "unknown" for column in columns)
    left_out = [c for c in columns if _BASELINE.fullmatch(c.name) or (has_result and _RAW_SIGNAL.match(c.name))]
    if len(left_out) == len(columns):
        raise NotASampleError("the file holds only baselines")
    notes = tuple(f'The column "{column.name}" is no sample and is left out.' for column in left_out)
    return [column for column in columns if column not in left_out], notes
