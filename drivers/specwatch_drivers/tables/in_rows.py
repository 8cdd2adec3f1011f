"""Wide tables: a row of x values, then a spectrum in each row."""

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.runs import with_assumptions
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.tables.axes import HeadingAxis, is_axis
from specwatch_drivers.tables.dialect import COMMA_SPACE, SPACES, looks_like_number
from specwatch_drivers.tables.fields import NAME_KEYS, Described, Fields, apply_fields, key_of
from specwatch_drivers.tables.metadata import Metadata
from specwatch_drivers.tables.table import Table
from specwatch_drivers.vocabulary import names_x_axis, only_names_x_axis, x_unit_of, y_unit_of


def read_rows(table: Table, heading_row: int, axis: HeadingAxis, name: str) -> Described:
    headings, columns = table.cells(heading_row), axis.columns
    if np.isnan(axis.x).any():
        odd = headings[columns[int(np.isnan(axis.x).argmax())]]
        raise ReadError(f'{table.place(heading_row)} has the heading "{odd[:40]}" among its x values')
    rows, below = _spectrum_rows(table, heading_row, columns)
    table.require_whole_end(rows)
    while not headings[-1]:
        headings.pop()
    x, y = axis.x, table.numbers(rows, columns, width=len(headings))
    if not is_axis(x):
        x, y = np.sort(x), y[:, np.argsort(x)]

    others = [column for column in range(len(headings)) if column not in columns]
    cells = _other_cells(table, rows, others, columns)
    for at, texts in zip(others, cells, strict=True):
        if key_of(headings[at]) in ("sampleid", "label", *NAME_KEYS) and headings[at] in texts:
            raise ReadError(f"{table.place(rows[texts.index(headings[at])])} starts a second table with other headings")
    fields = Fields([(headings[at], texts) for at, texts in zip(others, cells, strict=True)], [*map(table.place, rows)])
    metadata = Metadata.of([table.lines[row] for row in table.filled_rows(range(heading_row))], below)
    # Units may stand in the corner, or in a row of their own under the headings.
    corner = headings[0] if columns.start and only_names_x_axis(headings[0]) else ""
    unit_row = next(table.filled_rows(range(heading_row + 1, rows[0])), None)
    under = "" if unit_row is None else table.cells(unit_row)[columns.start]
    x_units = axis.unit, x_unit_of(corner), x_unit_of(under), metadata.x_unit()
    y_units = y_unit_of(corner), y_unit_of(under), metadata.y_unit(name)
    spectra = Spectra(
        x,
        y,
        next((unit for unit in x_units if unit != "unknown"), "unknown"),
        next((unit for unit in y_units if unit != "unknown"), "unknown"),
        names=tuple(cells[0]) if columns.start and all(cells[0]) else None,
        origin=metadata.origin(len(rows), x.size, line_ended=False),
    )
    spectra = with_assumptions(
        spectra, *(f"{line.strip(',; ')[:80]!r} under the table is taken for a note." for line in below[:5])
    )
    return Described(apply_fields(spectra, fields), fields)


def _spectrum_rows(table: Table, heading_row: int, columns: range) -> tuple[list[int], list[str]]:
    """The rows of spectra, and the lines of a note under them."""
    heading = table.lines[heading_row]
    # Tables that were pasted together repeat their headings.
    rows = [row for row in table.filled_rows_from(heading_row + 1) if table.lines[row] != heading]
    if rows:
        under = set(table.cells(rows[0])[columns.start : columns.stop])
        if len(under) == 1 and (names_x_axis(unit := under.pop()) or y_unit_of(unit) != "unknown"):
            del rows[0]
    below: list[str] = []
    while rows and _is_note(table, rows[-1]):
        below.insert(0, table.lines[rows.pop()])
    if not rows:
        raise IncompleteFileError("the table has headings but no spectra")
    return rows, below


def _is_note(table: Table, row: int) -> bool:
    """A lone cell of words. Without a line break after it, it may be the start of a row that was cut."""
    cells = [cell for cell in table.cells(row) if cell]
    return len(cells) == 1 and " " in cells[0] and not looks_like_number(cells[0]) and row < len(table.lines) - 1


def _other_cells(table: Table, rows: list[int], others: list[int], columns: range) -> list[list[str]]:
    """The cells beside the numbers, without splitting the numbers where that can be spared."""
    separator = table.dialect.separator
    leading = separator not in (SPACES, COMMA_SPACE) and len(others) == columns.start
    result: list[list[str]] = [[] for _ in others]
    for row in rows:
        line = table.lines[row]
        cells = line.split(separator, columns.start) if leading and '"' not in line else table.cells(row)
        for texts, column in zip(result, others, strict=True):
            texts.append(cells[column].strip() if column < len(cells) else "")
    return result
