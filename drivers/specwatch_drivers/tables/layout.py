"""Finding which way the spectra lie in a table, whoever wrote it."""

from itertools import islice, pairwise

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, NotASampleError, ReadError
from specwatch_drivers.runs import with_assumptions
from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.axes import MIN_POINTS, HeadingAxis, heading_axis, is_axis, is_counter, is_even
from specwatch_drivers.tables.dialect import looks_like_number, parse_number
from specwatch_drivers.tables.fields import NAME_KEYS, Described, key_of
from specwatch_drivers.tables.in_columns import first_filled, first_row_of_numbers, is_numbers, read_columns
from specwatch_drivers.tables.in_rows import read_rows
from specwatch_drivers.tables.manifest import ManifestError, manifest_fields
from specwatch_drivers.tables.table import Table
from specwatch_drivers.tables.tidying import with_x_first
from specwatch_drivers.vocabulary import names_x_axis

_PROBED_ROWS = 64
# Fewer ordered numbers than this are sample numbers or times, if the other direction has more.
_MIN_SPECTRUM_POINTS = 16
_RESULT_HEADINGS = (["sampleid", "description"], ["probenid", "beschreibung"])


class NoSpectraError(ReadError):
    """Nothing in the table looks like a spectrum."""


def read_tables(tables: list[Table], name: str) -> list[Described]:
    """The spectra of each sheet that has some. The others are named in the assumptions."""
    found, without = [], []
    for table in tables:
        try:
            found.append(read_table(table, name))
        except (NoSpectraError, NotASampleError):
            if len(tables) == 1:
                raise
            without.append(f'The sheet "{table.sheet}" holds no spectra and is left out.')
    if not found:
        raise NoSpectraError("the workbook holds no spectra")
    for each in found if without else ():
        each.runs[:] = [with_assumptions(run, *without) for run in each.runs]
    return found


def read_table(table: Table, name: str) -> Described:
    try:
        return _read_unedited(table, name)
    except (IncompleteFileError, NotASampleError, ManifestError):
        raise
    except ReadError:
        if (tidied := with_x_first(table)) is None:
            raise
    found = _read_unedited(tidied.table, name)
    return Described([with_assumptions(run, *tidied.notes) for run in found.runs], found.fields)


def _read_unedited(table: Table, name: str) -> Described:
    start = first_row_of_numbers(table)
    heading = _find_heading(table, start)
    if heading and (start is None or _lies_in_rows(table, *heading, start)):
        return read_rows(table, *heading, name)
    if start is not None:
        return read_columns(table, start, name)
    if listed := manifest_fields(table):
        raise ManifestError(listed)
    top = next(table.top_rows(), None)
    keys = [] if top is None else [key_of(cell) for cell in table.cells(top)]
    if keys[:2] in _RESULT_HEADINGS and len(keys) < _MIN_SPECTRUM_POINTS and top != len(table.lines) - 1:
        raise NotASampleError("the file is a table of results, with no spectra")
    raise NoSpectraError("no spectra were found: the file has no row or column of x values with numbers beside it")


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
        # Settings and titles can hold a few ordered numbers too, but no numbers stand under them.
        if below >= MIN_POINTS or len(axis.columns) >= _MIN_SPECTRUM_POINTS or following is None:
            return row, axis
    return None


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
    if any(map(names_x_axis, named[1:2])):
        return False
    if not is_axis(down):
        return not (names_x_axis(corner) or heading_row == start) or (is_even(axis.x) and not is_counter(axis.x))
    if len(named) > 1 or (is_counter(down) and heading_row < start and not names_x_axis(corner)):
        return True
    if is_counter(axis.x) or is_even(down) != is_even(axis.x):
        return not is_counter(axis.x) and is_even(axis.x)
    if min(down.size, axis.x.size) < _MIN_SPECTRUM_POINTS <= max(down.size, axis.x.size):
        return axis.x.size > down.size
    if names_x_axis(corner) or key_of(corner).startswith("time"):
        return False
    width = min(map(len, cells))
    block = np.array([row[left + 1 : width] for row in cells[heading_row == start :]], dtype=float)
    along, across = _roughness(block), _roughness(block.T)
    if along > 3 * across:
        return False
    if across > 3 * along or key_of(corner) in ("sampleid", *NAME_KEYS):
        return True
    raise ReadError(
        'both the first row and the first column could be the x axis: head the first column "sample_id" or "wavelength"'
    )


def _roughness(block: Floats) -> float:
    """How much the rows zigzag. Spectra are smooth along their axis, and samples differ from one another."""
    bends = np.abs(np.diff(block, 2, axis=1)) if block.ndim == 2 else np.empty(0)
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends)) if bends.size else 0.0
