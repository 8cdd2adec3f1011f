"""FOSS ISI files: spectra (.nir), and spectra with reference values (.cal).

A header of 896 bytes is followed by a record for each sample, deleted ones too, and by an index of 16 bytes a record.
"""

import struct

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.mapping import Buffer
from specwatch_drivers.spectra import Floats, Origin, Spectra
from specwatch_drivers.tables.fields import Described, Fields
from specwatch_drivers.units import YUnit

# Kind (1 for .nir, 2 for .cal), samples, deleted samples, points, constituents.
_COUNTS = struct.Struct("<5H")
# At byte 128: type, model, serial number, segments, the points of each, spacing, and the segments' starts and steps.
_INSTRUMENT = struct.Struct("<H21s9sH20HH7f7f")
_INSTRUMENT_AT, _NAMES_AT, _RECORDS_AT = 128, 384, 896
_MAX_SEGMENTS, _MAX_CONSTITUENTS, _NAME_BYTES, _INDEX_BYTES = 7, 32, 16, 16
_EVEN_SPACING, _INFRATEC = 1, 13
_TEXTS = {"client": (20, 9), "id 1": (29, 50), "id 2": (79, 50), "id 3": (129, 51)}


def is_foss(data: Buffer) -> bool:
    """The format has no signature, but gives its number of points twice."""
    if len(data) < _INSTRUMENT_AT + _INSTRUMENT.size:
        return False
    kind, _, _, points, constituents = _COUNTS.unpack_from(data)
    _, _, _, segments, *rest = _INSTRUMENT.unpack_from(data, _INSTRUMENT_AT)
    return kind in (1, 2) and constituents <= _MAX_CONSTITUENTS and 0 < points == sum(rest[: min(segments, 20)])


def read_foss(data: Buffer) -> Described:
    kind, count, deleted, points, constituents = _COUNTS.unpack_from(data)
    instrument, model, serial, *_ = _INSTRUMENT.unpack_from(data, _INSTRUMENT_AT)
    layout = _record_layout(points)
    size = _RECORDS_AT + (count + deleted) * (layout.itemsize + _INDEX_BYTES)
    if len(data) < size:
        raise IncompleteFileError(f"the file ends early, after {len(data):,} of {size:,} bytes")
    if len(data) >= size + layout.itemsize:
        raise ReadError(f"the file holds more than the {count + deleted:,} spectra that it announces")
    records = np.frombuffer(data, layout, count + deleted, _RECORDS_AT)
    places = np.flatnonzero(records["deleted"] == 0)
    if places.size != count:
        raise ReadError(f"the file is damaged: it announces {count:,} spectra but holds {places.size:,}")
    records = records[places]

    ids = [_text(number) or f"position {place + 1}" for number, place in zip(records["number"], places, strict=True)]
    columns = [("sample_id", ids), ("product code", list(map(str, records["product"])))]
    columns += [(key, texts) for key in _TEXTS if any(texts := list(map(_text, records[key])))]
    notes = ["The file states no y unit; FOSS instruments store the logarithm of 1/R or 1/T."]
    names = data[_NAMES_AT:_RECORDS_AT]
    for number, values in enumerate(records["values"].T[:constituents]):
        name = _text(names[number * _NAME_BYTES :][:_NAME_BYTES]) or f"constituent {number + 1}"
        columns.append((name, [str(value) if value else "" for value in values]))
    if (records["values"][:, :constituents] == 0).any():
        notes.append("A reference value of 0 counts as not measured, as in WinISI.")
    if deleted:
        notes.append(f"Spectra that are marked as deleted are left out: {deleted:,}.")
    origin = Origin(
        format="FOSS .cal" if kind == 2 else "FOSS .nir",
        proven_complete=any(data[size - _INDEX_BYTES : size]),
        instrument=f"{_text(model)} {_text(serial)}".strip() or None,
        assumptions=tuple(notes),
    )
    y_unit: YUnit = "absorbance" if instrument == _INFRATEC else "log_inverse_reflectance"
    spectra = Spectra(_axis(data), records["y"].astype(float), "nm", y_unit, sample_ids=tuple(ids), origin=origin)
    return Described([spectra], Fields(columns, [f"position {place + 1}" for place in places]))


def _record_layout(points: int) -> np.dtype[np.void]:
    """256 bytes about the sample, the spectrum padded to a multiple of 128 bytes, and 32 reference values."""
    values_at = 256 + -(-4 * points // 128) * 128
    fields = {"number": ("S13", 0), "deleted": ("u1", 15), "product": ("<u2", 18), "y": (f"({points},)<f4", 256)}
    fields |= {key: (f"S{length}", at) for key, (at, length) in _TEXTS.items()}
    fields["values"] = (f"({_MAX_CONSTITUENTS},)<f4", values_at)
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets})


def _axis(data: Buffer) -> Floats:
    _, _, _, segments, *rest = _INSTRUMENT.unpack_from(data, _INSTRUMENT_AT)
    points, spacing, starts, steps = rest[:segments], rest[20], rest[21:28], rest[28:]
    if spacing != _EVEN_SPACING or segments > _MAX_SEGMENTS:
        raise ReadError("FOSS files of filter instruments are not read: export the spectra as text from WinISI")
    return np.concatenate([starts[at] + steps[at] * np.arange(points[at]) for at in range(segments)])


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("cp1252", "replace").strip()
