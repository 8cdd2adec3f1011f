"""Galactic (GRAMS) .spc, in the new and the old format, with one spectrum or many."""

import re
import struct
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.mapping import Buffer
from specwatch_drivers.runs import join_runs, with_assumptions, with_settled_scale
from specwatch_drivers.spectra import Floats, Origin, Spectra
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import x_unit_of, y_unit_of

_NEW, _BIG_ENDIAN, _OLD = 0x4B, 0x4C, 0x4D
_SHORT_VALUES, _MULTIFILE, _UNEVEN_Z, _OWN_LABELS, _X_IN_SUBFILES, _X_ARRAY = 0x01, 0x04, 0x18, 0x20, 0x40, 0x80
_FLOATS = -128
# Flags, exponent, points, first and last x, subfiles, x and y type, date, source, labels, log, z step, planes, w step.
_NEW_HEADER = struct.Struct("<B2xbIddIBB2xI9x9s164x30sI60xfIf188x")
# Flags, exponent, points, first and last x, x and y type, year, month, day, hour, minute, scans, labels.
_OLD_HEADER = struct.Struct("<BxhfffBBH4B10xH158x30s")
# Exponent, z, the next z, points, w.
_SUBFILE = struct.Struct("<xb2xff4xI4xf4x")
# Where a subfile starts. Its size and z follow.
_DIRECTORY_ENTRY = struct.Struct("<I8x")

_X_UNITS: dict[int, XUnit] = {0: "unknown", 1: "cm-1", 2: "um", 3: "nm"}
_Y_UNITS: dict[int, YUnit] = {
    2: "absorbance",
    3: "kubelka_munk",
    4: "counts",
    10: "log_inverse_reflectance",
    128: "transmittance",
    129: "reflectance",
}
_INTERFEROGRAM = 1


@dataclass(frozen=True)
class _Header:
    old: bool
    flags: int
    exponent: int
    points: int
    first: float
    last: float
    subfiles: int
    x_type: int
    y_type: int
    labels: bytes
    origin: Origin
    log: int = 0
    z_step: float = 0.0
    planes: int = 0
    w_step: float = 0.0

    @property
    def value_bytes(self) -> int:
        return 2 if self.flags & _SHORT_VALUES else 4


def is_galactic(head: bytes) -> bool:
    """The format has no signature but a version byte, which text can have too. Text has no zero bytes."""
    return len(head) > 32 and head[1] in (_NEW, _BIG_ENDIAN, _OLD) and b"\0" in head[2:32] and head[:2] != b"PK"


def read_galactic(data: Buffer) -> list[Spectra]:
    if data[1] == _BIG_ENDIAN:
        raise ReadError("big-endian Galactic .spc files are not read: save it again in GRAMS")
    header, at = (_old_header(data), _OLD_HEADER.size) if data[1] == _OLD else (_new_header(data), _NEW_HEADER.size)
    x_unit, y_unit = _units(header)
    own_axes = bool(header.flags & _X_IN_SUBFILES)
    if header.subfiles < 1 or not (own_axes or header.points > 1):
        raise ReadError("the file is damaged: it announces no points")
    _require(data, at + header.subfiles * (_SUBFILE.size + (0 if own_axes else header.points * header.value_bytes)))
    if own_axes:
        x: Floats = np.empty(0)
    elif header.flags & _X_ARRAY:
        x, at = _take(data, at, "<f4", header.points)
    else:
        with np.errstate(all="ignore"):
            x = np.linspace(header.first, header.last, header.points)

    axes, values, places, size = [], [], [], 0
    directory = _directory(data, header)
    for number in range(header.subfiles):
        at = directory[number] if directory else at
        _require(data, at + _SUBFILE.size)
        exponent, z, next_z, points, w = _SUBFILE.unpack_from(data, at)
        at += _SUBFILE.size
        if own_axes:
            x, at = _take(data, at, "<f4", points)
        y, at = _values(data, at, x.size, exponent if header.flags & _MULTIFILE else header.exponent, header)
        # Entries of a directory could overlap, and so announce far more than the file holds.
        limits.require_within(size := size + y.size, len(data), "values")
        axes.append(x)
        values.append(y)
        places.append((z, w, next_z))

    origin = _with_log(data, at, header)
    if own_axes:
        runs = join_runs(Spectra(x, y[None], x_unit, y_unit, origin=origin) for x, y in zip(axes, values, strict=True))
    else:
        runs = [Spectra(x, np.stack(values), x_unit, y_unit, _positions(header, np.array(places)), origin=origin)]
        if runs[0].positions is not None:
            runs = [with_assumptions(runs[0], "The file's z and w values are taken as stage positions in µm.")]
    return [with_settled_scale(run) for run in runs]


def _require(data: Buffer, size: int) -> None:
    if len(data) < size:
        raise IncompleteFileError(f"the file ends early, after {len(data):,} of at least {size:,} bytes")


def _directory(data: Buffer, header: _Header) -> list[int] | None:
    """Where the subfiles start. One that was edited is appended, and its stale form stays in the file."""
    if not header.flags & _X_IN_SUBFILES:
        return None
    # The count of points holds the directory's place here, except where a program has left the count in it.
    if header.points in (0, _SUBFILE.unpack_from(data, _NEW_HEADER.size)[3]):
        return None
    end = header.points + header.subfiles * _DIRECTORY_ENTRY.size
    _require(data, end)
    starts = [start for (start,) in _DIRECTORY_ENTRY.iter_unpack(data[header.points : end])]
    if min(header.points, *starts) < _NEW_HEADER.size or len(set(starts)) < len(starts):
        raise ReadError("the file is damaged: its directory of spectra makes no sense")
    return starts


def _new_header(data: Buffer) -> _Header:
    _require(data, _NEW_HEADER.size)
    (
        flags,
        exponent,
        points,
        first,
        last,
        subfiles,
        x_type,
        y_type,
        date,
        source,
        labels,
        log,
        z_step,
        planes,
        w_step,
    ) = _NEW_HEADER.unpack_from(data)
    moment = _date(date >> 20, date >> 16 & 15, date >> 11 & 31, date >> 6 & 31, date & 63)
    origin = Origin("Galactic .spc", proven_complete=True, instrument=_texts(source)[0] or None, measured_at=moment)
    if subfiles > 1 and not flags & _MULTIFILE:
        raise ReadError(f"the file is damaged: it announces both one spectrum and {subfiles:,}")
    return _Header(
        False,
        flags,
        exponent,
        points,
        first,
        last,
        subfiles if flags & _MULTIFILE else 1,
        x_type,
        y_type,
        labels,
        origin,
        log,
        z_step,
        planes,
        w_step,
    )


def _old_header(data: Buffer) -> _Header:
    _require(data, _OLD_HEADER.size + _SUBFILE.size)
    flags, exponent, points, first, last, x_type, y_type, year, *day, scans, labels = _OLD_HEADER.unpack_from(data)
    if not 1 < points <= limits.POINTS or flags & (_X_ARRAY | _X_IN_SUBFILES) or not -128 <= exponent < 128:
        raise ReadError("the file is of no known format")
    multifile = bool(flags & _MULTIFILE)
    # The old format does not count its spectra, so a file cut exactly between two looks whole.
    origin = Origin("Galactic .spc", not multifile, measured_at=_date(year & 0xFFF, *day), scans=scans or None)
    header = _Header(True, flags, exponent, int(points), first, last, 1, x_type, y_type, labels, origin)
    begun = -(-(len(data) - _OLD_HEADER.size) // (_SUBFILE.size + header.points * header.value_bytes))
    return replace(header, subfiles=begun) if multifile else header


def _date(year: int, month: int, day: int, hour: int, minute: int) -> datetime | None:
    try:
        return datetime(year + 1900 if year < 200 else year, month, day, hour, minute)  # noqa: DTZ001 (no zone)
    except ValueError:
        return None


def _texts(field: bytes) -> list[str]:
    return [text.strip() for text in field.decode("cp1252", "replace").split("\0")] + [""]


def _units(header: _Header) -> tuple[XUnit, YUnit]:
    x_label, y_label, *_ = _texts(header.labels if header.flags & _OWN_LABELS else b"")
    x_unit = x_unit_of(x_label) if x_label else _X_UNITS.get(header.x_type)
    if x_unit is None or header.y_type == _INTERFEROGRAM:
        raise ReadError("the file holds no absorption spectrum: its x axis is neither wavelength nor wavenumber")
    return x_unit, y_unit_of(y_label) if y_label else _Y_UNITS.get(header.y_type, "unknown")


def _take(data: Buffer, at: int, dtype: str, count: int) -> tuple[Floats, int]:
    end = at + count * np.dtype(dtype).itemsize
    _require(data, end)
    with np.errstate(invalid="ignore"):
        return np.frombuffer(data, dtype, count, at).astype(np.float64), end


def _values(data: Buffer, at: int, points: int, exponent: int, header: _Header) -> tuple[Floats, int]:
    if exponent == _FLOATS:
        return _take(data, at, "<f4", points)
    y, end = _take(data, at, f"<i{header.value_bytes}", points)
    if header.old and header.value_bytes == 4:
        # The old format puts the high half of each value first.
        y = np.frombuffer(data, "<i2", 2 * points, at)[::2] * 65536.0 + np.frombuffer(data, "<u2", 2 * points, at)[1::2]
    return y * 2.0 ** (exponent - 8 * header.value_bytes), end


def _with_log(data: Buffer, end: int, header: _Header) -> Origin:
    """The text log after the spectra gives the instrument and the number of scans."""
    origin = replace(header.origin, proven_complete=header.origin.proven_complete and any(data[-64:]))
    if header.log < end:
        if len(data) - end > 512 and not header.flags & _X_IN_SUBFILES:
            raise ReadError("more data follow the spectra, in a form that is not known")
        return origin
    _require(data, header.log + 12)
    size, _, text_at = struct.unpack_from("<3I", data, header.log)
    log = data[header.log + text_at : header.log + min(size, 10_000)].decode("cp1252", "replace")
    model = re.search(r"^MODEL ?= ?(.+)", log, re.MULTILINE)
    scans = re.search(r"^SCANS ?= *([0-9]{1,9})", log, re.MULTILINE)
    return replace(origin, instrument=model[1].strip() if model else origin.instrument, scans=scans and int(scans[1]))


def _positions(header: _Header, places: Floats) -> Floats | None:
    """A map is stored as planes along w, each with spectra along z."""
    if header.planes < 2:
        return None
    if header.subfiles % header.planes:
        raise ReadError(f"the file is damaged: {header.subfiles:,} spectra do not fill {header.planes:,} rows")
    row, column = np.divmod(np.arange(header.subfiles), header.subfiles // header.planes)
    with np.errstate(all="ignore"):
        if not header.flags & _UNEVEN_Z:
            step = header.z_step or places[0, 2] - places[0, 0] or 1.0
            places[:, 0] = places[0, 0] + column * step
        if header.w_step:
            places[:, 1] = places[0, 1] + row * header.w_step
    return places[:, :2]
