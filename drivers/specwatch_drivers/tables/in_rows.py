"""Wide tables: a row of x values, then a spectrum in each row."""

import re

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.runs import with_assumptions, with_doubt
from specwatch_drivers.spectra import Floats, Spectra
from specwatch_drivers.tables.axes import (
    MAX_Y,
    MIN_SPECTRUM_POINTS,
    HeadingAxis,
    heading_axis,
    is_axis,
    is_counter,
    is_even,
    points_out_of_order,
)
from specwatch_drivers.tables.dialect import COMMA_SPACE, SPACES, is_missing, looks_like_number, parse_number
from specwatch_drivers.tables.fields import NAME_KEYS, Described, Fields, apply_fields, key_of
from specwatch_drivers.tables.metadata import Metadata
from specwatch_drivers.tables.table import Table
from specwatch_drivers.tables.unread import has_row_of_values, lists_points
from specwatch_drivers.vocabulary import names_x_axis, only_names_x_axis, x_unit_of, y_unit_of

_PROBED_ROWS = 64


def read_rows(table: Table, heading_row: int, axis: HeadingAxis, name: str) -> Described:
    headings, columns = table.cells(heading_row), axis.columns
    if np.isnan(axis.x).any():
        odd = headings[columns[int(np.isnan(axis.x).argmax())]]
        raise ReadError(f'{table.place(heading_row)} has the heading "{odd[:40]}" among its x values')
    rows, below = _spectrum_rows(table, heading_row, columns)
    unit_row = next(table.filled_rows(range(heading_row + 1, rows[0])), None)
    notes = [f"{line.strip(',; ')[:80]!r} under the table is taken for a note." for line in below[:5]]
    while len(rows) > 1 and (second := _second_axis(table, rows[0], axis)):
        notes.append(f"The numbers in {table.place(rows.pop(0))} are x values too, and no spectrum.")
        # Headings may only count the points, or round their values.
        if is_counter(axis.x) or np.allclose(second.x, axis.x, rtol=0.005):
            axis = HeadingAxis(columns, second.x, axis.unit if second.unit == "unknown" else second.unit)
    table.require_whole_end(rows)
    while not headings[-1]:
        headings.pop()
    x, y = axis.x, table.numbers(rows, columns, width=len(headings))
    _require_one_axis(table, rows, x, y)
    if not is_axis(x):
        x, y = np.sort(x), y[:, np.argsort(x)]

    others = [column for column in range(len(headings)) if column not in columns]
    cells = _other_cells(table, rows, others, columns)
    for at, texts in zip(others, cells, strict=True):
        if key_of(headings[at]) in ("sampleid", "label", *NAME_KEYS) and headings[at] in texts:
            raise ReadError(f"{table.place(rows[texts.index(headings[at])])} starts a second table with other headings")
        # A column that is headed by words holds reference values, however near they are.
        suspect = at in (columns.start - 1, columns.stop) and not _is_words(headings[at])
        if suspect and _continues(texts, y[:, :: 1 if at < columns.start else -1]):
            raise ReadError(
                f'column {at + 1} continues the spectra, but its heading "{headings[at][:40]}" is no x value'
            )
    fields = Fields([(headings[at], texts) for at, texts in zip(others, cells, strict=True)], [*map(table.place, rows)])
    above = [table.lines[row] for row in table.filled_rows(range(heading_row))]
    metadata = Metadata.of(above, below)
    # Units may stand before the x values, or in a row of their own under them.
    corner = next(filter(only_names_x_axis, headings[: columns.start]), "")
    under = "" if unit_row is None else table.cells(unit_row)[columns.start]
    x_units = axis.unit, x_unit_of(corner), x_unit_of(under), metadata.x_unit()
    y_units = y_unit_of(corner), y_unit_of(under), metadata.y_unit(name)
    blank = [""] * len(rows)
    names = [
        tag or first
        for tag, first in zip(fields.get("tag") or blank, cells[0] if columns.start else blank, strict=True)
    ]
    spectra = Spectra(
        x,
        y,
        next((unit for unit in x_units if unit != "unknown"), "unknown"),
        next((unit for unit in y_units if unit != "unknown"), "unknown"),
        names=tuple(names) if all(names) else None,
        origin=metadata.origin(len(rows), x.size, line_ended=False),
    )
    beside = heading_axis([headings[at] for at in others])
    if has_row_of_values(above + below) or lists_points(above) or (beside and beside.x.size >= MIN_SPECTRUM_POINTS):
        spectra = with_doubt(
            spectra, f"the numbers around the table that starts in {table.place(heading_row)} could not be read"
        )
    return Described(apply_fields(with_assumptions(spectra, *notes), fields), fields)


def _second_axis(table: Table, row: int, first: HeadingAxis) -> HeadingAxis | None:
    """The row as x values, if it holds such: no spectrum climbs as evenly as they do."""
    cells = table.cells(row)
    second = heading_axis(cells[first.columns.start : first.columns.stop], table.dialect.decimal)
    if second is None or second.x.size != first.x.size or not is_axis(second.x):
        return None
    is_like_one = second.x.size >= MIN_SPECTRUM_POINTS and is_even(second.x) and not points_out_of_order(second.x)
    is_named = any(map(only_names_x_axis, cells[: first.columns.start]))
    if np.array_equal(second.x, first.x) or (
        is_like_one and (is_named or is_counter(second.x) or second.x.max() > MAX_Y)
    ):
        unit = x_unit_of(" ".join(cells[: first.columns.start])) if is_named else second.unit
        return HeadingAxis(first.columns, second.x, unit)
    return None


def _require_one_axis(table: Table, rows: list[int], x: Floats, y: Floats) -> None:
    near = np.isclose(y[:, 0], x[0], rtol=0.2) & np.isclose(y[:, -1], x[-1], rtol=0.2)
    for at in np.flatnonzero(near) if x.size >= MIN_SPECTRUM_POINTS else ():
        if is_axis(y[at]) and is_even(y[at]):
            raise ReadError(f"{table.place(rows[at])} starts a second table with other headings")


def _is_words(heading: str) -> bool:
    return re.fullmatch(r"[^\W\d]{2}\D*", heading) is not None and not is_missing(heading)


def _continues(texts: list[str], y: Floats) -> bool:
    """True where a column's values are as close to the spectra's first points as these are to the next."""
    texts, y = texts[:_PROBED_ROWS], y[:_PROBED_ROWS, :MIN_SPECTRUM_POINTS]
    values = np.array([parse_number(text.replace(",", "."), ".") for text in texts], dtype=float)
    if y.shape[1] < MIN_SPECTRUM_POINTS or not np.isfinite(values).all() or (values == values.round()).all():
        return False
    return bool(np.mean(np.abs(values - y[:, 0]) <= 3 * np.abs(np.diff(y)).max(axis=1)) > 0.9)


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
    # A name like the first row's is a sample without values.
    pattern = _unnumbered(table, rows[0]) if rows else set()
    while rows and _is_note(table, rows[-1]) and (len(rows) == 1 or not _unnumbered(table, rows[-1]) & pattern):
        below.insert(0, table.lines[rows.pop()])
    if not rows:
        raise IncompleteFileError("the table has headings but no spectra")
    return rows, below


def _unnumbered(table: Table, row: int) -> set[str]:
    return {re.sub(r"\d+|\b\w$", "#", cell) for cell in table.cells(row)[:_PROBED_ROWS] if cell}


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
