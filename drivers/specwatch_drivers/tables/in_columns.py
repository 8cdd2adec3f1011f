"""Tables with x values down a column and spectra beside it, as nearly all instruments export them."""

import re
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from specwatch_drivers.errors import NotASampleError, ReadError
from specwatch_drivers.spectra import Floats, Spectra
from specwatch_drivers.tables.axes import FEWEST_POINTS, is_axis, is_counter
from specwatch_drivers.tables.dialect import is_missing, looks_like_number
from specwatch_drivers.tables.fields import Described, Fields, apply_fields
from specwatch_drivers.tables.remarks import CARY, PLAIN, Remarks
from specwatch_drivers.tables.table import Table
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import names_x_axis, x_unit_of, y_unit_of
from specwatch_drivers.writers.cells import from_text

_HEADING_ROWS = 50
_BASELINE = re.compile(r"Baseline (100|0) ?%T", re.IGNORECASE)
_RAW_SIGNAL = re.compile(r"(Reference|Sample) Signal", re.IGNORECASE)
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
    _require_clean_start(table, above, rows, left)
    unit_row = next((row for row in reversed(headings[-4:]) if any(map(names_x_axis, row[left : left + 2]))), [])
    width = max(len(_trimmed(table.cells(row))) for row in (start, rows[len(rows) // 2], rows[-1]))
    if len(first) >= len(_trimmed(unit_row)):
        width = max(width, len(_trimmed(unit_row)))
    if 1 < len(_trimmed(unit_row)) < width and not any("." in table.lines[row] for row in rows[:20]):
        raise ReadError(
            f"{table.place(start)} has more cells than headings: are commas both separator and decimal mark?"
        )
    x_columns = [column for column, cell in enumerate(unit_row[:width]) if names_x_axis(cell) and column >= left]
    table.require_whole_end(rows)
    values = table.numbers(rows, range(width), width=width, ragged=len(x_columns) > 1)

    remarks = Remarks.of([table.lines[row] for row in above], below)
    columns = _split_columns(values, left, x_columns, headings, unit_row, remarks, name)
    line_ended = rows[-1] < len(table.lines) - 1
    origin = remarks.origin(len(columns), len(rows), line_ended=line_ended)
    columns, left_out = _samples_only(columns, unit_row)
    origin = replace(origin, assumptions=origin.assumptions + left_out)

    described = [row + [""] * width for row in headings if len(row) > left and row[left] and row is not unit_row]
    described += [unit_row + [""] * width] if len(unit_row) > left and not names_x_axis(unit_row[left]) else []
    # An instrument's settings are about the file, whatever column they happen to stand in.
    described = described if remarks.format == PLAIN else []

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


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: next((at + 1 for at in reversed(range(len(cells))) if cells[at]), 0)]


def _data_rows(table: Table, start: int) -> tuple[list[int], list[str]]:
    """All rows down to the last row of numbers, and the lines below it. Whatever lies between must be numbers too."""
    rows = list(table.filled_rows(range(start, len(table.lines))))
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


def _require_clean_start(table: Table, above: list[int], rows: list[int], left: int) -> None:
    """Damage in the first rows must not pass for a heading."""
    for row in above[-2:]:
        cells = table.cells(row)
        x, first, second = (each[left] if len(each) > left else "" for each in (cells, *map(table.cells, rows[:2])))
        if len(rows) > 1 and looks_like_number(x) and len(x) == len(first) and x[0] in (first[0], second[:1]):
            odd = next((cell for cell in table.cells(above[-1]) if not looks_like_number(cell)), "")
            if len(_trimmed(cells)) == len(_trimmed(table.cells(rows[0]))) and not names_x_axis(odd):
                raise table.no_number(above[-1], odd)


def _split_columns(
    values: Floats,
    left: int,
    named_x: list[int],
    headings: list[list[str]],
    unit_row: list[str],
    remarks: Remarks,
    file_name: str,
) -> list[_Column]:
    width = values.shape[1]
    units = unit_row + [""] * width
    # A program may number the rows before the x column.
    if named_x[:1] == [left + 1] and is_counter(values[:, left]):
        left += 1
    # A heading like "Gold 40 nm" does not make an axis; the numbers under it must agree.
    x_columns = {left} | {column for column in named_x if _is_further_axis(values, column, left, units)}
    x_columns |= {int(column) for column in np.flatnonzero((values == values[:, [left]]).all(axis=0))}
    y_columns = [column for column in range(left, width) if column not in x_columns]
    letters = len({units[column].lower() for column in y_columns}) == 1
    titles = _title_row(headings, unit_row, remarks, width, paired=len(x_columns) > 1) + [""] * width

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
        x = values[part, x_column].copy()
        if x.size < FEWEST_POINTS or not is_axis(x):
            raise ReadError(f"column {x_column + 1} is no x axis: its values have gaps, repeat or are out of order")
        heading = " ".join(unit_row[1:]) if width == 2 else units[column]
        x_unit = x_unit_of(" ".join(unit_row) if width == 2 and x_unit_of(units[0]) == "unknown" else units[x_column])
        y_unit = y_unit_of(heading, letters=letters)
        title = titles[x_column] if column == x_column + 1 and not titles[column] else titles[column]
        columns.append(
            _Column(
                column,
                x,
                values[part, column],
                remarks.x_unit() if x_unit == "unknown" else x_unit,
                remarks.y_unit(file_name) if y_unit == "unknown" else y_unit,
                from_text(title or (units[column] if y_unit == "unknown" or not letters else "")),
            )
        )
    if not columns:
        raise ReadError("the table has x values but no spectra")
    return columns


def _is_further_axis(values: Floats, column: int, left: int, units: list[str]) -> bool:
    x = values[:, column]
    return column > left + 1 and (
        units[column] == units[left]
        or (x_unit_of(units[column]) != "unknown" and x[0] > 150 and is_axis(x[~np.isnan(x)]))
    )


def _title_row(
    headings: list[list[str]], unit_row: list[str], remarks: Remarks, width: int, *, paired: bool
) -> list[str]:
    """The row of the spectra's names, where that is not the row of units."""
    if (paired or remarks.format == CARY) and len(headings) > 1 and headings[-1] is unit_row:
        return headings[-2]
    if not unit_row and headings and len(_trimmed(headings[-1])) == width and remarks.format == PLAIN:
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
