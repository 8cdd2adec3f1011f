"""Tables with x values down a column and spectra beside it, as nearly all instruments export them."""

import re
from functools import cache
from itertools import groupby, pairwise

import numpy as np

from specwatch_drivers.cells import from_text
from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.runs import with_assumptions, with_doubt
from specwatch_drivers.spectra import Floats, Integers, Spectra
from specwatch_drivers.tables.axes import MAX_Y, MIN_POINTS, is_axis, is_counter, is_even
from specwatch_drivers.tables.dialect import is_missing, looks_like_number, parse_number
from specwatch_drivers.tables.fields import Described, Fields, apply_fields
from specwatch_drivers.tables.headings import HEADING_ROWS, Headings, find_headings
from specwatch_drivers.tables.metadata import CARY, UVPROBE, Metadata
from specwatch_drivers.tables.roles import Column, may_be_spread, spectra_among
from specwatch_drivers.tables.table import Table, trimmed
from specwatch_drivers.tables.unread import has_row_of_values, lists_points
from specwatch_drivers.units import YUnit
from specwatch_drivers.vocabulary import RAMAN, is_y_unit, names_x_axis, only_names_x_axis, x_unit_of, y_unit_of

_LOG_OF_CARY = re.compile(r'"?Collection Time')


def is_numbers(table: Table, row: int) -> bool:
    cells = [cell for cell in table.cells(row) if cell]
    return len(cells) > 1 and looks_like_number(cells[0]) and all(looks_like_number(c) or is_missing(c) for c in cells)


def _is_lone_x(table: Table, row: int) -> bool:
    cells = trimmed(table.cells(row)) if len(table.lines[row]) < 1000 else []
    return len(cells) == 1 and looks_like_number(cells[0])


def first_row_of_numbers(table: Table) -> int | None:
    """Where two rows of numbers first follow each other, rows with an x and no value apart."""
    for row, following in pairwise(row for row in table.top_rows() if not _is_lone_x(table, row)):
        if is_numbers(table, row) and is_numbers(table, following):
            # Sample numbers as headings leave the cell above the x values empty.
            return following if first_filled(table.cells(row)) > first_filled(table.cells(following)) else row
    return None


def first_filled(cells: list[str]) -> int:
    return next((column for column, cell in enumerate(cells) if cell), 0)


def read_columns(table: Table, start: int, name: str) -> Described:
    rows, below = _data_rows(table, start)
    above = list(table.filled_rows(range(start)))
    while above and _is_lone_x(table, above[-1]):
        above.pop()
    lines_above = [table.lines[row] for row in above]
    metadata = Metadata.of(lines_above, below)
    if metadata.format != CARY and any(
        only_names_x_axis(line) and line in lines_above for line in below[-HEADING_ROWS:]
    ):
        raise IncompleteFileError("the file ends early, after the headings of a further table")
    left = first_filled(table.cells(start))
    width = max(len(trimmed(table.cells(row))) for row in (start, rows[len(rows) // 2], rows[-1]))
    headings = find_headings(table, above, left, width, metadata)
    values = _values(table, rows, headings, width, sparse=metadata.format == UVPROBE)
    _require_clean_start(table, above, values[:, left], left)

    columns = _split_columns(values, left, headings, metadata, name)
    origin = metadata.origin(len(columns), len(rows), line_ended=rows[-1] < len(table.lines) - 1)
    columns, left_out = spectra_among(columns, by_instrument=metadata.has_signals)

    def fields_of(part: list[Column]) -> Fields:
        cells = [(row[left], ["".join(row[c.index : c.index + 1]) for c in part]) for row in headings.fields]
        return Fields(cells, [f"column {column.index + 1}" for column in part])

    runs = []
    for _, members in groupby(columns, lambda column: (column.x_unit, column.y_unit, column.x.tobytes())):
        part = list(members)
        names = tuple(column.name for column in part)
        if any(names):
            names = tuple(column.name or f"column {column.index + 1}" for column in part)
        y = np.stack([column.y for column in part])
        run = Spectra(part[0].x, y, part[0].x_unit, part[0].y_unit, names=names if all(names) else None, origin=origin)
        runs += apply_fields(with_assumptions(run, *left_out), fields_of(part))
    if metadata.format != CARY and (lists_points(lines_above + below) or has_row_of_values(below)):
        doubt = f"the numbers above or below the table that starts in {table.place(start)} could not be read"
        runs = [with_doubt(run, doubt) for run in runs]
    return Described(runs, fields_of(columns))


def _values(table: Table, rows: list[int], headings: Headings, width: int, *, sparse: bool) -> Floats:
    """The numbers, with a column of NaN for each further heading."""
    headed = max(len(trimmed(headings.units)), len(trimmed(headings.titles)))
    width = max(width, min(headed, len(table.cells(rows[0]))))
    if table.dialect.separator == "," and _has_split_decimals(table, rows, len(trimmed(headings.units)), width):
        place = table.place(rows[0])
        raise ReadError(f"in {place}, commas seem to be both separator and decimal mark: export it again")
    table.require_whole_end(rows)
    paired = sum(map(names_x_axis, headings.units)) > 1
    values = table.numbers(rows, range(width), width=width, ragged=paired or sparse)
    # Words after `nm,A` are a remark, and no further samples.
    if headed <= width or (width == 2 and not headings.titles and is_y_unit(headings.units[1])):
        return values
    return np.pad(values, ((0, 0), (0, headed - width)), constant_values=np.nan)


def _has_split_decimals(table: Table, rows: list[int], headings: int, width: int) -> bool:
    """`600,00,0,123` is two numbers, but would pass for x and three spectra of whole numbers."""
    lines = [table.lines[row] for row in rows[:50]]
    if width < 3 or any("." in line for line in lines):
        return False
    return 1 < headings < width or any(re.search(r",0\d", line) for line in lines)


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
        cells = trimmed(table.cells(row))
        if re.match(r"[-+]?\d[\d.,eE+-]*$", cells[first_filled(cells)] if cells else ""):
            return [*rows[:end], row], below[1:]
    return rows[:end], below


def _require_clean_start(table: Table, above: list[int], x: Floats, left: int) -> None:
    """Damage in the first rows must not pass for a heading: nothing above the numbers may continue their axis."""
    for distance, row in enumerate(reversed(above[-HEADING_ROWS:]), 1):
        cell = "".join(table.cells(row)[left : left + 1])
        value = parse_number(cell, table.dialect.decimal)
        if value is not None and x.size > 1 and 0 < (x[0] - value) / (x[1] - x[0]) < distance + 0.5:
            odd = next((cell for cell in table.cells(above[-1]) if not looks_like_number(cell)), "")
            raise table.no_number(above[-1], odd)
    if len(above) > 1 and any(map(names_x_axis, table.cells(above[-2])[left : left + 1])):
        cell, *others = table.cells(above[-1])[left:] or [""]
        if others and looks_like_number(others[0]) and (is_missing(cell) or re.search(r"^#|\d\d", cell)):
            raise table.no_number(above[-1], cell)


def _split_columns(values: Floats, left: int, headings: Headings, metadata: Metadata, file_name: str) -> list[Column]:
    width = values.shape[1]
    units, titles = headings.units + [""] * width, headings.titles + [""] * width
    x_columns = _x_columns(values, left, units)
    y_columns = [column for column in range(min(x_columns), width) if column not in x_columns]
    # Samples may be called A, B and C, so a letter is a unit only where the other headings are units too.
    distinct = {units[column].lower() for column in y_columns if not np.isnan(values[:, column]).all()}
    distinct = {heading for heading in distinct if not may_be_spread(heading)}
    letters = len(distinct) == 1 or (all(map(is_y_unit, distinct)) and max(map(len, distinct), default=0) > 1)
    file_x_unit, file_y_unit = metadata.x_unit(), metadata.y_unit(file_name)

    @cache
    def axis_of(x_column: int, start: int, stop: int, step: int) -> Floats:
        x = values[start:stop:step, x_column].copy()
        if not is_axis(x):
            raise ReadError(f"column {x_column + 1} is no x axis: its values have gaps, repeat or are out of order")
        return x

    columns, x_column = [], min(x_columns)
    for column in range(x_column, width):
        if column in x_columns:
            # Of two axes side by side, the second is derived from the first, and may be a Raman shift.
            x_column = x_column if column - 1 in x_columns else column
            continue
        title = titles[x_column] if column == x_column + 1 and not titles[column] else titles[column]
        title = "" if names_x_axis(title) and title == titles[x_column] else title
        present = np.flatnonzero(~np.isnan(values[:, column]))
        own_x = x_column
        if not present.size:
            if not (title or units[column]):
                continue
            own_x = x_column if np.isfinite(values[:, x_column]).any() else min(x_columns)
            present = np.flatnonzero(~np.isnan(values[:, own_x]))
        part = _measured(present)
        x_heading = f"{titles[own_x] if names_x_axis(titles[own_x]) else ''} {units[own_x]}"
        if "raman" in x_heading.lower():
            raise ReadError(RAMAN)
        x_unit = x_unit_of(x_heading)
        y_unit, name = _unit_and_name(units[column], title, letters=letters)
        columns.append(
            Column(
                column,
                axis_of(own_x, part.start, part.stop, part.step),
                values[part, column],
                file_x_unit if x_unit == "unknown" else x_unit,
                file_y_unit if y_unit == "unknown" else y_unit,
                tuple(filter(None, (title, units[column]))),
                from_text(name),
            )
        )
    return columns


def _x_columns(values: Floats, left: int, units: list[str]) -> set[int]:
    named = [column for column in range(left, values.shape[1]) if names_x_axis(units[column])]
    # A program may number the rows before the x column.
    if named[:1] == [left + 1] and is_counter(values[:, left]):
        left += 1
    if named and left not in named:
        raise ReadError(f"the x values must come before the spectra, but they are in column {named[0] + 1}")
    # A sample may be called "X" or "NM", so a further axis needs the heading of the first, or to look like one.
    further = {at for at in named if units[at] == units[left] or _is_filled_axis(values[:, at])}
    return {left, *further, *map(int, np.flatnonzero((values == values[:, [left]]).all(axis=0)))}


def _is_filled_axis(column: Floats) -> bool:
    x = column[~np.isnan(column)]
    return is_axis(x) and is_even(x) and x.max() > MAX_Y


def _measured(present: Integers) -> slice:
    """The rows of a column's points. UVProbe leaves rows empty at even intervals where its step was wider."""
    steps = np.diff(present)
    step = int(steps[0]) if present.size > MIN_POINTS and (steps == steps[0]).all() else 1
    return slice(int(present[0]), int(present[-1]) + 1, step) if present.size else slice(0, 0, 1)


def _unit_and_name(heading: str, title: str, *, letters: bool) -> tuple[YUnit, str]:
    if len(title) > 1 and is_y_unit(title):
        # The quantity above its scale: `Reflectance`, `[%]`.
        return y_unit_of(f"{title} {heading}" if heading else title), ""
    y_unit = y_unit_of(heading, letters=letters)
    is_name = y_unit == "unknown" or not (letters or is_y_unit(heading))
    return y_unit, title or (heading if is_name else "")
