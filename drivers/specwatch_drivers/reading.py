"""From a file to its spectra.

All functions raise IncompleteFileError where the file ends early, NotASampleError where it is sound but holds no
sample, and ReadError otherwise. A message names the cause and leaves the file's name to the caller.
"""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.mapping import Buffer, file_bytes
from specwatch_drivers.readers.pe_binary import read_pe_binary
from specwatch_drivers.readers.pe_blocks import MAGIC
from specwatch_drivers.runs import with_assumptions
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import XUnit, YUnit

if TYPE_CHECKING:
    from specwatch_drivers.tables.fields import Described


def read(path: str | PathLike[str], *, x_unit: XUnit | None = None, y_unit: YUnit | None = None) -> list[Spectra]:
    """The file's spectra in its own order and units, with one Spectra for each run that shares an axis and units.

    The units given are for a file that states none. Without `x_unit`, a range that only one unit fits decides.
    Either is recorded in `origin.assumptions`.
    """
    path = Path(path)
    try:
        data = file_bytes(path)
    except OSError as error:
        raise ReadError(f"the file cannot be opened: {error.strerror}") from error
    return [_with_units(run, x_unit, y_unit) for run in read_bytes(data, path.name)]


def read_bytes(data: Buffer, name: str) -> list[Spectra]:
    """Like `read`, but a unit that the file does not state stays "unknown". A map is a view of `data`."""
    if data[:4] == MAGIC:
        return read_pe_binary(data, name)
    return [run for part in read_described(data, name) for run in part.runs]


def read_described(data: Buffer, name: str) -> "list[Described]":
    """The spectra with a table's other columns, which hold a library's labels."""
    # Imported here, so that Perkin-Elmer binaries do not wait for the other readers to load.
    from specwatch_drivers.readers.formats import read_any
    from specwatch_drivers.tables.fields import Described

    if data[:4] == MAGIC:
        return [Described.bare(read_pe_binary(data, name))]
    if not any(data[:512]):
        raise IncompleteFileError("the file is blank" if len(data) else "the file is empty")
    try:
        with np.errstate(all="ignore"):
            return read_any(data, name)
    except MemoryError:
        raise ReadError("the file is too large for this computer's memory") from None


def _with_units(run: Spectra, x_unit: XUnit | None, y_unit: YUnit | None) -> Spectra:
    if run.x_unit == "unknown" and (unit := x_unit or _x_unit_by_range(run.x.min(), run.x.max())) != "unknown":
        reason = "is assumed" if x_unit else "is the only one that fits its range"
        run = with_assumptions(replace(run, x_unit=unit), f"The file states no x unit; {unit} {reason}.")
    if run.y_unit == "unknown" and y_unit not in (None, "unknown"):
        run = with_assumptions(replace(run, y_unit=y_unit), f"The file states no y unit; {y_unit} is assumed.")
    return run


def _x_unit_by_range(low: float, high: float) -> XUnit:
    # No UV-Vis-NIR instrument goes past 3300 nm, and no infrared one stops below 1100 cm-1.
    if 3500 <= high <= 15_000 and low >= 0:
        return "cm-1"
    ultraviolet_visible = 170 <= low <= 400 and high <= 1100
    visible_near_infrared = 340 <= low <= 400 and 2490 <= high <= 2502
    return "nm" if ultraviolet_visible or visible_near_infrared else "unknown"
