"""From a file to its spectra.

All functions raise IncompleteFileError where the file ends early, NotASampleError where it is sound but holds no
sample, and ReadError otherwise. A message names the cause and leaves the file's name to the caller.
"""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from specwatch_drivers.companions import export_files, is_header_name, is_reference_name, may_be_camera_note
from specwatch_drivers.errors import IncompleteFileError, NoSpectraError, NotASampleError, ReadError
from specwatch_drivers.mapping import Buffer, file_bytes
from specwatch_drivers.readers.pe_binary import read_pe_binary
from specwatch_drivers.readers.pe_blocks import MAGIC
from specwatch_drivers.runs import with_assumptions, with_doubt
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import XUnit, YUnit

if TYPE_CHECKING:
    from specwatch_drivers.tables.fields import Described

_MAX_DECODED_VALUES = 64_000_000
_MIN_POINTS_OF_A_SAMPLE = 16


def read(path: str | PathLike[str], *, x_unit: XUnit | None = None, y_unit: YUnit | None = None) -> list[Spectra]:
    """The file's spectra in its own order and units, with one Spectra for each run that shares an axis and units.

    The units given are for a file that states none. Without `x_unit`, a range that only one unit fits decides.
    Either is recorded in `origin.assumptions`. The `y` of a very large ENVI image is decoded only as it is indexed.
    """
    runs = [_with_units(run, x_unit, y_unit) for run in read_file(Path(path))]
    return [_decoded(run) if run.image and len(run) * run.x.size <= _MAX_DECODED_VALUES else run for run in runs]


def read_file(path: Path) -> list[Spectra]:
    """As `read_bytes`, from the file and its companions."""
    data, name, companions = open_export(path)
    return read_bytes(data, name, companions)


def open_export(path: Path) -> tuple[Buffer, str, dict[str, Buffer]]:
    """The arguments for `read_bytes`. An ENVI image may be named by its header or by its data file."""
    try:
        first, *others = export_files(path)
        data = file_bytes(first)
        if not _is_envi_header(data, first.name):
            return data if first == path else file_bytes(path), path.name, {}
        if is_reference_name(path.name) and others:
            raise NotASampleError(f"the file is a reference for the image {first.name}")
        return data, first.name, {other.name: file_bytes(other) for other in others}
    except OSError as error:
        raise ReadError(f"the file cannot be opened: {error.strerror}") from error


def read_bytes(data: Buffer, name: str, companions: Mapping[str, Buffer] | None = None) -> list[Spectra]:
    """Like `read`, but a unit that the file does not state stays "unknown", and a map or image stays in its buffer.

    `companions` are the other files of an ENVI header's export, by their names without a folder.
    """
    in_place = _read_in_place(data, name, companions)
    runs = in_place or [run for part in read_described(data, name) for run in part.runs]
    if companions and not _is_envi_header(data, name):
        return [with_doubt(run, f"{next(iter(companions))} is named as if it belonged to it") for run in runs]
    return runs


def shows_spectra(data: Buffer, name: str) -> bool:
    """For a file that is likely to be no sample: True if it holds spectra, even cut or damaged ones."""
    try:
        # A table of results may have figures at a few wavelengths.
        return any(run.x.size >= _MIN_POINTS_OF_A_SAMPLE for run in read_bytes(data, name))
    except (NoSpectraError, NotASampleError):
        return False
    except ReadError:
        return any(data[:512]) and not may_be_camera_note(name)


def read_described(data: Buffer, name: str, companions: Mapping[str, Buffer] | None = None) -> "list[Described]":
    """The spectra with a table's other columns, which hold a library's labels."""
    # Imported here, so that Perkin-Elmer binaries do not wait for the other readers to load.
    from specwatch_drivers.readers.formats import read_any
    from specwatch_drivers.tables.fields import Described

    if in_place := _read_in_place(data, name, companions):
        return [Described.bare(in_place)]
    if not any(data[:512]):
        raise IncompleteFileError("the file is blank" if len(data) else "the file is empty")
    try:
        with np.errstate(all="ignore"):
            return read_any(data, name)
    except MemoryError:
        raise ReadError("the file is too large for this computer's memory") from None


def _read_in_place(data: Buffer, name: str, companions: Mapping[str, Buffer] | None) -> list[Spectra] | None:
    """The formats of large maps and images, whose values are used where they lie."""
    if data[:4] == MAGIC:
        return read_pe_binary(data, name)
    if not _is_envi_header(data, name):
        return None
    from specwatch_drivers.readers.envi import read_envi
    from specwatch_drivers.readers.formats import checked

    with np.errstate(all="ignore"):
        return [checked(read_envi(name, {**(companions or {}), name: data}))]


def _is_envi_header(data: Buffer, name: str) -> bool:
    return is_header_name(name) and b"ENVI" in data[:32].replace(b"\0", b"").upper()


def _decoded(run: Spectra) -> Spectra:
    return replace(run, y=np.asarray(run.y), positions=np.asarray(run.positions))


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
