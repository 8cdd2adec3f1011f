"""CSV that opens in a spreadsheet, and that reads back with its units, samples and positions."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from specwatch_drivers.cells import as_text
from specwatch_drivers.spectra import Floats, Spectra
from specwatch_drivers.units import Y_SYMBOLS


def csv_bytes(runs: Sequence[Spectra]) -> bytes:
    """Spectra that share an axis go in rows. A single one, or several with their own axes, go in pairs of columns."""
    text = io.StringIO()
    shared = all(np.array_equal(run.x, runs[0].x) for run in runs)
    csv.writer(text).writerows(_in_rows(runs) if shared and sum(map(len, runs)) > 1 else _in_columns(runs))
    # Excel takes a file for UTF-8 only if it has the byte order mark.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _fields(runs: Sequence[Spectra]) -> dict[str, list[str]]:
    """What any of the spectra has to say of itself, with a cell for each."""
    with_ids = any(run.sample_ids or run.repeats for run in runs)
    rows = [
        {
            "sample_id": _sample_id(run, number, row) if with_ids else None,
            "name": run.names[row] if run.names else run.origin.sample_name,
            "x_um": None if run.positions is None else float(run.positions[row, 0]),
            "y_um": None if run.positions is None else float(run.positions[row, 1]),
            "geometry": {True: "reflection", False: "transmission", None: None}[run.origin.reflection],
            "simulated": "yes" if run.origin.simulated else None,
        }
        for number, run in enumerate(runs, 1)
        for row in range(len(run))
    ]
    columns = {key: [as_text(row[key]) for row in rows] for key in rows[0]}
    return {key: [" ".join(cell.splitlines()) for cell in cells] for key, cells in columns.items() if any(cells)}


def _sample_id(run: Spectra, number: int, row: int) -> str:
    """In a table, repeats are the spectra that share a sample id."""
    if run.sample_ids:
        return run.sample_ids[row]
    return (run.origin.sample_name or f"sample {number}") if run.repeats else f"spectrum {number}.{row + 1}"


def _numbers(values: Floats) -> list[str]:
    return list(np.where(np.isfinite(values), values.astype(str), "NaN"))


def _in_rows(runs: Sequence[Spectra]) -> Iterator[list[str]]:
    fields = _fields(runs)
    yield [*fields, "x_unit", "y_unit", *_numbers(runs[0].x)]
    spectra = ((run, y) for run in runs for y in run.y)
    for number, (run, y) in enumerate(spectra):
        yield [*(cells[number] for cells in fields.values()), run.x_unit, run.y_unit, *_numbers(y)]


def _in_columns(runs: Sequence[Spectra]) -> Iterator[Sequence[str]]:
    for key, cells in _fields(runs).items():
        yield [key, *[each for cell in cells for each in ("", cell)][1:]]
    columns = []
    for run in runs:
        x_heading = "x" if run.x_unit == "unknown" else run.x_unit
        y_heading = "y" if run.y_unit == "unknown" else Y_SYMBOLS[run.y_unit]
        for y in run.y:
            columns += [[x_heading, *_numbers(run.x)], [y_heading, *_numbers(y)]]
    yield from zip_longest(*columns, fillvalue="")
