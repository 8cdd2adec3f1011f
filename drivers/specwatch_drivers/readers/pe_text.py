"""Perkin-Elmer's PEDS text (.asc): a header of one item a line, then the points."""

import re
from collections.abc import Sequence
from datetime import datetime

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.tables.dialect import Dialect, find_dialect
from specwatch_drivers.tables.table import Table
from specwatch_drivers.vocabulary import reflection_of, x_unit_of, y_unit_of

PEDS_SIGNATURE = re.compile(r"\s{0,99}[^\n]{0,9}PE\s(UV|FL|IR)[^\n]{1,99}ASCII[^\n]{1,99}PEDS")
_ITEMS_AFTER_GR = 10


def read_peds(text: str) -> list[Spectra]:
    lines = text.split("\n")
    before, found, _ = text.partition("\n#DATA")
    if not found:
        raise IncompleteFileError("the file ends early, before its data")
    marker = before.count("\n") + 1
    header = [line.strip(' \t"') for line in lines[:marker]]
    header = header[next(row for row, line in enumerate(header) if line.strip()) :]
    graph = header[header.index("#GR") + 1 :] if "#GR" in header else []
    if len(header) < 14 or len(graph) < _ITEMS_AFTER_GR or not re.fullmatch(r"[0-9]{1,15}", graph[6]):
        raise ReadError("the file is damaged: its header does not give the units and the number of points")
    points = int(graph[6])

    first = lines[marker + 1 : marker + 4]
    as_exported = all("\t" in line and "," not in line for line in first)
    table = Table(lines, Dialect("\t") if as_exported else find_dialect(first))
    rows: Sequence[int] = range(marker + 1, len(lines) - 1)
    # Looking for empty lines is slow, and needless where the count fits.
    if len(rows) != points or lines[-1]:
        rows = table.filled_rows_from(marker + 1)
    if len(rows) < points or not rows:
        raise IncompleteFileError(f"the file ends early, after {len(rows):,} of {points:,} points")
    if len(rows) > points:
        raise ReadError(f"the file holds {len(rows):,} points but announces {points:,}")
    table.require_whole_end(rows)
    if not table.lines[rows[-1]].strip() or not table.lines[rows[0]].strip():
        raise IncompleteFileError(f"the file holds fewer than the {points:,} points that it announces")
    # The values are final: the header's factor is already in them.
    x, y = table.numbers(rows, range(2), width=2).T.copy()
    y_unit = y_unit_of(graph[1])
    origin = Origin(
        format="Perkin-Elmer .asc",
        proven_complete=rows[-1] < len(lines) - 1,
        sample_name=header[2] or None,
        instrument=(f"{header[11]} {header[12]}".strip() if "4.00" in header[0] else "") or None,
        operator=header[7] or None,
        measured_at=_date(header[3], header[4]),
        reflection=reflection_of(y_unit),
    )
    return [Spectra(x, y[None], x_unit_of(graph[0]), y_unit, origin=origin)]


def _date(day: str, time: str) -> datetime | None:
    try:
        century = "19" if day[:2] > "68" else "20"
        return datetime.fromisoformat(f"{century}{day.replace('/', '-')}T{time[:8]}")
    except ValueError:
        return None
