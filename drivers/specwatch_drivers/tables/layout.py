"""Finding which way the spectra lie in a table, whoever wrote it."""

from functools import reduce
from itertools import islice, pairwise

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, NoSpectraError, NotASampleError, ReadError
from specwatch_drivers.runs import with_assumptions, with_doubt
from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.axes import (
    MAX_Y,
    MIN_POINTS,
    MIN_SPECTRUM_POINTS,
    HeadingAxis,
    heading_axis,
    is_axis,
    is_counter,
    is_even,
)
from specwatch_drivers.tables.dialect import looks_like_number, parse_number
from specwatch_drivers.tables.fields import ID_KEYS, NAME_KEYS, Described, key_of
from specwatch_drivers.tables.in_columns import first_filled, first_row_of_numbers, is_numbers, read_columns
from specwatch_drivers.tables.in_rows import read_rows
from specwatch_drivers.tables.manifest import ManifestError, manifest_fields
from specwatch_drivers.tables.stacked import read_stacked
from specwatch_drivers.tables.table import Table
from specwatch_drivers.tables.tidying import Tidied, with_x_first
from specwatch_drivers.tables.unread import has_row_of_values, holds_values
from specwatch_drivers.vocabulary import names_x_axis, only_names_x_axis

_PROBED_ROWS = 64
_RESULT_HEADINGS = (["sampleid", "description"], ["probenid", "beschreibung"])


def read_tables(tables: list[Table], name: str) -> list[Described]:
    """The spectra of each visible sheet that has some. The other sheets are named, with a doubt if they hold data."""
    if len(tables) == 1 and not tables[0].hidden:
        return [read_table(tables[0], name)]
    found, notes, doubts = [], [], []
    for table in tables:
        try:
            if not table.hidden:
                found.append(read_table(table, name))
                continue
            has_data = holds_values(table.lines)
        except ManifestError:
            raise
        except (NoSpectraError, NotASampleError) as error:
            has_data = isinstance(error, NoSpectraError) and holds_values(table.lines)
        if not has_data:
            notes.append(f'The sheet "{table.sheet}" holds no spectra and is left out.')
        elif table.hidden:
            doubts.append(f'the hidden sheet "{table.sheet}" holds numbers, which are read only if it is shown')
        else:
            doubts.append(f'the sheet "{table.sheet}" holds numbers that could not be read as spectra')
    if not found:
        raise ReadError(doubts[0]) if doubts else NoSpectraError("the workbook holds no spectra")
    return [_annotated(each, notes, doubts) for each in found]


def _annotated(found: Described, notes: list[str], doubts: list[str]) -> Described:
    return Described([reduce(with_doubt, doubts, with_assumptions(run, *notes)) for run in found.runs], found.fields)


def read_table(table: Table, name: str) -> Described:
    try:
        return _read_unedited(table, name)
    except (IncompleteFileError, ManifestError, NotASampleError):
        raise
    except ReadError:
        if stacked := read_stacked(table, name):
            return stacked
        if tidied := with_x_first(table):
            return _read_tidied(tidied, name)
        if heading := _find_wide_heading(table):
            return read_rows(table, *heading, name)
        if _is_results_table(table):
            raise NotASampleError("the file is a table of results, with no spectra") from None
        raise


def _read_unedited(table: Table, name: str) -> Described:
    start = first_row_of_numbers(table)
    heading = _find_heading(table, start)
    if heading and (start is None or _lies_in_rows(table, *heading, start)):
        return read_rows(table, *heading, name)
    if start is not None:
        return read_columns(table, start, name)
    if listed := manifest_fields(table):
        raise ManifestError(listed)
    raise NoSpectraError("no spectra were found: the file has no row or column of x values with numbers beside it")


def _read_tidied(tidied: Tidied, name: str) -> Described:
    try:
        return _annotated(_read_unedited(tidied.table, name), tidied.notes, tidied.doubts)
    except ReadError:
        if tidied.doubts:
            raise ReadError(tidied.doubts[0]) from None
        raise


def _is_results_table(table: Table) -> bool:
    """UV WinLab's: a few figures for each sample."""
    top = next(table.top_rows(), None)
    keys = [] if top is None else [key_of(cell) for cell in table.cells(top)]
    if keys[:2] not in _RESULT_HEADINGS or len(keys) >= MIN_SPECTRUM_POINTS or top == len(table.lines) - 1:
        return False
    return not has_row_of_values(table.lines) and not any(map(only_names_x_axis, keys))


def _find_wide_heading(table: Table) -> tuple[int, HeadingAxis] | None:
    """A row of x values under a few short rows of numbers, which are settings then."""
    start = first_row_of_numbers(table)
    rows = [] if start is None else islice(table.filled_rows(range(start, len(table.lines))), MIN_SPECTRUM_POINTS)
    for row in rows:
        if len(cells := table.cells(row)) > MIN_SPECTRUM_POINTS:
            axis = heading_axis(cells, table.dialect.decimal) if row != start else None
            return (row, axis) if axis and is_even(axis.x) and axis.x.max() > MAX_Y else None
    return None


def _find_heading(table: Table, start: int | None) -> tuple[int, HeadingAxis] | None:
    """The first row of x values. Above a block of numbers, it must be about as wide as that block."""
    width = 0 if start is None else sum(map(bool, table.cells(start)))
    if start is not None and width < 3:
        return None
    for row, following in pairwise([*table.top_rows(), None]):
        if row is None or (start is not None and row > start):
            break
        axis = heading_axis(table.cells(row), table.dialect.decimal)
        below = width or (0 if following is None else sum(map(looks_like_number, table.cells(following))))
        if axis is None or 2 * len(axis.columns) < below:
            continue
        if len(axis.columns) < MIN_SPECTRUM_POINTS and start is None and _starts_an_axis_down(table, row, axis):
            return None
        # Settings and titles can hold a few ordered numbers too, but no numbers stand under them.
        if below >= MIN_POINTS or len(axis.columns) >= MIN_SPECTRUM_POINTS or following is None:
            return row, axis
    return None


def _starts_an_axis_down(table: Table, row: int, axis: HeadingAxis) -> bool:
    """An x and its few values may be in order by chance, and pass for headings where a remark stands beside them."""
    rows = [table.cells(each) for each in islice(table.filled_rows(range(row, len(table.lines))), MIN_SPECTRUM_POINTS)]
    for column in (axis.columns[0], axis.columns[-1]):
        cells = ("".join(cells[column : column + 1]) for cells in rows)
        down = np.array([parse_number(cell, table.dialect.decimal) for cell in cells], dtype=float)
        if down.size == MIN_SPECTRUM_POINTS and is_axis(down) and is_even(down) and down.max() > MAX_Y:
            return True
    return False


def _lies_in_rows(table: Table, heading_row: int, axis: HeadingAxis, start: int) -> bool:
    """Decide where the headings could be x values and the rows below hold only numbers."""
    headings = table.cells(heading_row)
    rows = [
        row for row in islice(table.filled_rows(range(start, len(table.lines))), _PROBED_ROWS) if is_numbers(table, row)
    ]
    cells = [[parse_number(cell, table.dialect.decimal) for cell in table.cells(row)] for row in rows]
    left = first_filled(table.cells(start))
    down = np.array([row[left] if len(row) > left else None for row in cells], dtype=float)
    corner = headings[left] if left < axis.columns.start else ""
    named = [heading for heading in headings[: axis.columns.start] if heading]
    # `Lot 1`, `Lot 2`... are names, wherever the x column stands.
    if any(map(names_x_axis, named[1:2])) or (is_counter(axis.x) and any(map(only_names_x_axis, headings))):
        return False
    if not is_axis(down):
        return not (names_x_axis(corner) or heading_row == start) or (is_even(axis.x) and not is_counter(axis.x))
    if len(named) > 1 or (is_counter(down) and heading_row < start and not names_x_axis(corner)):
        return True
    if is_counter(axis.x) or is_even(down) != is_even(axis.x):
        return not is_counter(axis.x) and is_even(axis.x)
    if min(down.size, axis.x.size) < MIN_SPECTRUM_POINTS <= max(down.size, axis.x.size):
        return axis.x.size > down.size
    if names_x_axis(corner) or key_of(corner).startswith("time"):
        return False
    width = min(map(len, cells))
    block = np.array([row[left + 1 : width] for row in cells[heading_row == start :]], dtype=float)
    along, across = _roughness(block), _roughness(block.T)
    if along > 3 * across:
        return False
    if across > 3 * along or key_of(corner) in (*ID_KEYS, *NAME_KEYS):
        return True
    raise ReadError(
        'both the first row and the first column could be the x axis: head the first column "sample_id" or "wavelength"'
    )


def _roughness(block: Floats) -> float:
    """How much the rows zigzag. Spectra are smooth along their axis, and samples differ from one another."""
    bends = np.abs(np.diff(block, 2, axis=1)) if block.ndim == 2 else np.empty(0)
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends)) if bends.size else 0.0
