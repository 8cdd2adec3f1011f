"""ENVI images and spectral libraries: a header, and a file of bare values that is used where it lies."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specwatch_drivers import limits
from specwatch_drivers.companions import EnviFiles, EnviPair, Reference, envi_exports, is_reference_name
from specwatch_drivers.errors import IncompleteFileError, NotASampleError, ReadError
from specwatch_drivers.mapping import Buffer, release_pages
from specwatch_drivers.pixels import GridPositions, Pixels
from specwatch_drivers.readers.envi_header import Header, parse_header
from specwatch_drivers.runs import with_doubt
from specwatch_drivers.spectra import Floats, Image, Integers, Origin, Spectra
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import RAMAN, SIMULATED_MARK, reflection_of, settle_scale, x_unit_of, y_unit_of

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# The order in the file of rows (0), columns (1) and bands (2).
INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
# A private key of the files that we write, since ENVI has no place for the y unit's scale.
OWN_UNIT = "specwatch y unit"
_UM_PER_UNIT = {"m": 1e6, "meters": 1e6, "cm": 1e4, "centimeters": 1e4, "mm": 1e3, "millimeters": 1e3}
_PROBED_PIXELS = 256


@dataclass(frozen=True, eq=False)
class _Cube:
    header: Header
    data: Buffer
    stored: NDArray[Any]  # (rows, columns, bands), a view of `data`
    notes: list[str]
    doubt: str | None

    @property
    def is_filled(self) -> bool:
        """Windows gives a copy its full size first, so zeros at the end may be values that are yet to come."""
        return any(self.data[-512:])

    def ends_in_zeros(self, good_bands: Integers) -> bool:
        """In its last pixel or its last band, so whatever the interleave."""
        return not (any(self.stored[-1, -1, ::-1]) and self.stored[-1][:, good_bands[-1:]].any())


def read_envi(name: str, files: Mapping[str, Buffer]) -> Spectra:
    """`files` are the header called `name` and its companions."""
    if is_reference_name(name):
        raise NotASampleError("the file is the dark or white reference of an image")
    export = envi_exports(files).get(name) or EnviFiles(EnviPair(name, None), {})
    cube = _cube(export.image, files)
    header, notes = cube.header, cube.notes
    is_library = "spectral library" in header.text("file type").lower()
    stored = cube.stored.transpose(0, 2, 1) if is_library else cube.stored
    rows, columns, bands = stored.shape
    limits.require_within(bands, limits.POINTS, "points a spectrum")
    x, x_unit = _axis(header, bands, notes)
    flags = header.per_band("bbl", bands)
    good = np.arange(bands) if flags is None else np.flatnonzero(flags)
    if good.size < bands:
        notes.append(f"Bands that the header marks as bad are left out: {bands - good.size:,}.")

    references = {kind: _reference(pair, files, cube) for kind, pair in export.references.items()}
    offset, gain, y_unit = _calibration(cube, references) if references else _scaling(header, bands)
    # In the image's own order in memory, which makes applying them several times quicker.
    offset, gain = (None if each is None else _like_a_row(each, stored) for each in (offset, gain))
    pixels = Pixels(cube.data, stored, good, offset, gain, header.number("data ignore value"))
    if not (references or header.text(OWN_UNIT, "reflectance scale factor")) and good.size:
        y_unit, scale_notes = settle_scale(y_unit, pixels[:: max(1, len(pixels) // _PROBED_PIXELS)])
        notes += scale_notes
    is_camera = bool(references or header.text("tint") or re.search("(?i)specim|lumo", header.text("sensor type")))
    is_raw = is_camera and stored.dtype.kind != "f" and y_unit in ("unknown", "counts")
    origin = Origin(
        format="ENVI spectral library" if is_library else "ENVI",
        # A camera's references may be yet to come.
        proven_complete=cube.is_filled and not is_raw and all(each.is_filled for each in references.values()),
        instrument=re.sub("(?i)^unknown$", "", header.text("sensor type")) or None,
        measured_at=_date(header),
        reflection=reflection_of(y_unit),
        simulated=SIMULATED_MARK in header.text("description"),
        assumptions=tuple(notes),
    )
    x_unit = "nm" if is_camera and x_unit == "unknown" and header.text("wavelength") else x_unit
    spectra = Spectra(x[good], pixels.as_array(), x_unit, "counts" if is_raw else y_unit, origin=origin)
    if is_library:
        names = tuple(header.items("spectra names"))
        spectra = replace(spectra, y=np.asarray(pixels), names=names if len(names) == len(pixels) else None)
    else:
        image = Image(rows, columns, _pixel_size(header))
        spectra = replace(spectra, image=image, positions=GridPositions(image).as_array())
    if not is_library and any(each.ends_in_zeros(good) for each in (cube, references.get(Reference.WHITE, cube))):
        spectra = with_doubt(spectra, "its data end in zeros, like a copy that was not finished")
    if Reference.WHITE in references and Reference.DARK not in references:
        spectra = with_doubt(spectra, "the image has a white reference, but its DARKREF_ files are missing")
    return with_doubt(spectra, cube.doubt) if cube.doubt else spectra


def _cube(pair: EnviPair, files: Mapping[str, Buffer]) -> _Cube:
    header = parse_header(files[pair.header])
    shape = rows, columns, bands = header.integer("lines"), header.integer("samples"), header.integer("bands")
    code, start = header.integer("data type"), header.integer("header offset", 0)
    if code not in DATA_TYPES or header.integer("file compression", 0):
        raise ReadError("complex and compressed ENVI data are not read: save the image as plain real numbers")
    if not rows * columns * bands:
        raise IncompleteFileError("the header announces no values")
    order = header.text("byte order").lower()
    if order not in ("", "0", "1"):
        raise ReadError(f'the header has "{order[:40]}" for "byte order", where 0 or 1 should be')
    dtype = np.dtype((">" if order == "1" else "<") + DATA_TYPES[code])
    notes = [] if order or code == 1 else ["The header states no byte order; that of a PC is assumed."]
    size = start + rows * columns * bands * dtype.itemsize
    limits.require_within(size, limits.MAP_BYTES, "bytes of spectra")
    if pair.data is None:
        raise IncompleteFileError(f"the data file that goes with {pair.header} is missing")
    data = files[pair.data]
    if len(data) < size:
        raise IncompleteFileError(f"{pair.data} ends early, after {len(data):,} of {size:,} bytes")
    if len(data) - size >= columns * bands * dtype.itemsize:
        raise ReadError(f"{pair.data} has {len(data):,} bytes, but its header announces {size:,}")

    interleave, doubt = header.text("interleave").lower() or pair.data[-3:].lower(), None
    if interleave not in INTERLEAVES:
        if header.text("interleave"):
            raise ReadError(f'the header has "{interleave[:40]}" for "interleave", where bsq, bil or bip should be')
        interleave, doubt = "bsq", "the header states no interleave, so bsq is assumed" if bands > 1 else None
    axes = INTERLEAVES[interleave]
    stored = np.frombuffer(data, dtype, rows * columns * bands, start).reshape([shape[axis] for axis in axes])
    return _Cube(header, data, stored.transpose(np.argsort(axes)), notes, doubt)


def _axis(header: Header, bands: int, notes: list[str]) -> tuple[Floats, XUnit]:
    stated, title = header.text("wavelength units", "wavelength unit"), "".join(header.items("z plot titles")[:1])
    if "raman" in f"{stated} {title}".lower():
        raise ReadError(RAMAN)
    if x_unit_of(stated) == "unknown" and stated.lower() not in ("", "unknown", "index", "<unspecified>"):
        raise ReadError(f'the image holds no absorption spectra: its x axis is in "{stated[:40]}"')
    if (x := header.per_band("wavelength", bands)) is not None:
        return x, x_unit_of(f"{stated} {title}") if x_unit_of(stated) == "unknown" else x_unit_of(stated)
    # GDAL keeps the wavelengths only as names, like `400.5 Nanometers`.
    names = [re.search(r"([0-9]{1,9}(?:\.[0-9]{1,20})?) ?(\D{2,12})$", name) for name in header.items("band names")]
    points = [name for name in names if name and x_unit_of(name[2]) != "unknown"]
    if len(points) == bands:
        return np.array([point[1] for point in points], dtype=float), x_unit_of(points[0][2])
    notes.append("The header gives no wavelengths, so x is the number of the band.")
    return np.arange(1.0, bands + 1), "unknown"


def _scaling(header: Header, bands: int) -> tuple[Floats | None, Floats | None, YUnit]:
    """The offset, gain and unit that the header states."""
    y_unit = y_unit_of(header.text(OWN_UNIT, "data units") or "".join(header.items("z plot titles")[1:2]))
    prefix = "data reflectance" if header.text("data reflectance gain values") else "data"
    gain, added = (header.per_band(f"{prefix} {kind} values", bands) for kind in ("gain", "offset"))
    offset = None if added is None else -added / (1 if gain is None else gain)
    scale = header.number("reflectance scale factor")
    if scale is not None and not 0 < scale < np.inf:
        raise ReadError(f'the header has {scale} for "reflectance scale factor"')
    if scale is not None and prefix == "data":
        gain = (np.ones(bands) if gain is None else gain) / scale
    if (scale is not None or prefix != "data") and y_unit in ("unknown", "percent_reflectance"):
        y_unit = "reflectance"
    return offset, gain, y_unit


def _reference(pair: EnviPair, files: Mapping[str, Buffer], image: _Cube) -> _Cube:
    try:
        cube = _cube(pair, files)
    except ReadError as error:
        raise type(error)(f"{pair.header}: {error}") from None
    if cube.stored.shape[1:] != image.stored.shape[1:]:
        raise ReadError(f"{pair.header} has other columns or bands than the image")
    return cube


def _calibration(image: _Cube, references: dict[Reference, _Cube]) -> tuple[Floats | None, Floats | None, YUnit]:
    """A line camera's columns each have their own dark current and light, so the references are averaged down each."""
    means = {kind: _mean_row(cube) for kind, cube in references.items()}
    dark = means.get(Reference.DARK)
    if Reference.WHITE not in means:
        image.notes.append("The image has a dark reference and no white one, so its values stay counts.")
        return dark, None, "counts"
    light = means[Reference.WHITE] - means.get(Reference.DARK_OF_WHITE, 0 if dark is None else dark)
    own, of_white = image.header.number("tint"), references[Reference.WHITE].header.number("tint")
    exposure = of_white / own if own and of_white else 1.0
    image.notes.append("Counts are turned into reflectance by the references, column by column.")
    return dark, exposure / np.where(light > 0, light, np.nan), "reflectance"


def _mean_row(cube: _Cube) -> Floats:
    total = np.zeros(cube.stored.shape[1:])
    for start in range(0, len(cube.stored), 32):
        total += cube.stored[start : start + 32].sum(axis=0, dtype=float)
        release_pages(cube.data)
    return total / len(cube.stored)


def _like_a_row(values: Floats, stored: NDArray[Any]) -> Floats:
    if values.ndim == 1:
        return np.broadcast_to(values.astype(np.float32), stored.shape[1:])
    return values.astype(np.float32, order="F" if stored.strides[1] < stored.strides[2] else "C")


def _pixel_size(header: Header) -> tuple[float, float] | None:
    """In µm. ENVI means metres unless a unit follows."""
    x, y, unit, *_ = [*header.items("pixel size"), "", "", ""]
    unit = unit.rpartition("=")[2].strip().lower() or "m"
    with suppress(ValueError, KeyError):
        scale = 1.0 if x_unit_of(unit) == "um" else _UM_PER_UNIT[unit]
        size = round(float(x) * scale, 6), round(float(y) * scale, 6)
        # Programs that know no size write 1 m.
        if all(0 < side < 1e6 for side in size):
            return size
    return None


def _date(header: Header) -> datetime | None:
    day = re.search(r"\d{4}-\d\d-\d\d", header.text("acquisition date"))
    time = re.search(r"UTC TIME: *(\d\d:\d\d:\d\d)", header.text("start time"))
    try:
        return datetime.fromisoformat(f"{day[0]}T{time[1]}Z" if day and time else header.text("acquisition time"))
    except ValueError:
        return None
