"""Which reader a file needs. The content decides, since extensions collide; each is imported when first needed."""

import re

import numpy as np

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, NoSpectraError, ReadError
from specwatch_drivers.mapping import Buffer
from specwatch_drivers.readers.foss import is_foss, read_foss
from specwatch_drivers.readers.galactic import is_galactic, read_galactic
from specwatch_drivers.readers.pe_text import PEDS_SIGNATURE, read_peds
from specwatch_drivers.readers.plugins import read_with_plugins
from specwatch_drivers.readers.unsupported import require_supported, require_supported_extension
from specwatch_drivers.readers.value_lists import read_value_list
from specwatch_drivers.runs import with_assumptions
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.tables.axes import is_axis, points_out_of_order
from specwatch_drivers.tables.decoding import decode, gunzip
from specwatch_drivers.tables.fields import Described
from specwatch_drivers.tables.layout import read_tables
from specwatch_drivers.tables.metadata import PLAIN
from specwatch_drivers.tables.table import Table
from specwatch_drivers.tables.unread import lists_points

_GZIP, _ZIP, _OLE, _MATLAB = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"MATLAB "
# With the extension by which openreadout knows each.
_BINARIES = {b"\x0a\x0a\xfe\xfe": ".0", b"Spectral Data File": ".spa", b"Spectral Exte File": ".srs", b"L~S ": ".jws"}
_JCAMP_TITLE = re.compile(r"(?:\s{0,99}\$\$[^\n]{0,200}\n){0,20}\s{0,99}##\s{0,9}TITLE\s{0,9}=", re.IGNORECASE)
_JCAMP_LABEL = re.compile(r"^[ \t]{0,99}## ?(?:XY ?DATA|XY ?POINTS|PEAK ?TABLE|NTUPLES|BLOCKS|END) {0,9}=", re.I | re.M)


def read_any(data: Buffer, name: str) -> list[Described]:
    """Plug-ins get the files that we cannot read, or can read only as a table of no known vendor."""
    limits.require_within(len(data), limits.FILE_BYTES, "bytes")
    try:
        parts = _read_built_in(data, name)
    except ReadError:
        if (runs := read_with_plugins(data, name)) is None:
            raise
    else:
        runs = read_with_plugins(data, name) if parts[0].runs[0].origin.format == PLAIN else None
    if runs is not None:
        parts = [Described.bare(runs)]
    if not any(part.runs for part in parts):
        raise ReadError("the file holds no spectra")
    return [Described([checked(run) for run in part.runs], part.fields) for part in parts]


def _read_built_in(data: Buffer, name: str) -> list[Described]:
    require_supported(data, name)
    head = data[:64]
    if extension := next((each for signature, each in _BINARIES.items() if head.startswith(signature)), None):
        from specwatch_drivers.readers.traces import read_binary

        return [Described.bare(read_binary(data[:], extension))]
    if head.startswith((_OLE, _ZIP)):
        return _read_container(data[:], name)
    if re.search(r"(?i)\.(raw|bil|bip|bsq)$", name) and b"\0" in data[:4096] and head[:2] != b"\xff\xfe":
        raise IncompleteFileError("the file may be the data of an ENVI image, but its .hdr file is missing")
    if head.startswith(_MATLAB):
        raise ReadError("a MATLAB file can be a library, but is not read as an export")
    if is_galactic(head):
        return [Described.bare(read_galactic(data))]
    if is_foss(data):
        return [read_foss(data)]
    if b"PEPE".startswith(head):
        raise IncompleteFileError(f"the file ends early, after {len(head)} bytes")
    require_supported_extension(data, name)

    text = decode(gunzip(data) if head.startswith(_GZIP) else data)
    if PEDS_SIGNATURE.match(text):
        return [Described.bare(read_peds(text))]
    if _is_jcamp(text):
        from specwatch_drivers.readers.jcamp import read_jcamp

        return [Described.bare(read_jcamp(text))]
    if listed := read_value_list(text, name):
        return [Described.bare([listed])]
    table = Table.of_text(text)
    del text  # a large library would be in memory twice
    return read_tables([table], name)


def _is_jcamp(text: str) -> bool:
    """Shimadzu's infrared text has labels too, but a bare table follows them."""
    head = text[:20_000]
    if _JCAMP_TITLE.match(head):
        return _JCAMP_LABEL.search(text) is not None or not lists_points(head.split("\n"))
    return "##" in head and _JCAMP_LABEL.search(head) is not None


def _read_container(data: bytes, name: str) -> list[Described]:
    """Shimadzu, JASCO and old Excel files all are OLE containers."""
    if data.startswith(_OLE) and "Workbook".encode("utf-16-le") not in data:
        from specwatch_drivers.readers.traces import read_binary

        try:
            return [Described.bare(read_binary(data, ".spc"))]
        except NoSpectraError:
            return [Described.bare(read_binary(data, ".jws"))]
    from specwatch_drivers.tables.workbook import workbook_tables

    return read_tables(workbook_tables(data), name)


def checked(run: Spectra) -> Spectra:
    limits.require_within(run.x.size, limits.POINTS, "points a spectrum")
    if not len(run) or not is_axis(run.x):
        raise ReadError("the file holds no spectrum: it has too few x values, or they repeat or are out of order")
    if run.image is None and run.positions is not None and not np.isfinite(run.positions).all():
        raise ReadError("the file is damaged: the positions of its map are no numbers")
    if overlap := points_out_of_order(run.x):
        return with_assumptions(run, f"The x axis steps back or repeats at {overlap} points.")
    return run
