"""Perkin-Elmer spectra (.sp), Spotlight images (.fsm) and line scans (.lsc)."""

import math
import struct
from dataclasses import replace

import numpy as np

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.mapping import Buffer, release_pages
from specwatch_drivers.readers import pe_blocks as pe
from specwatch_drivers.spectra import Floats, Image, Origin, Spectra
from specwatch_drivers.units import YUnit
from specwatch_drivers.vocabulary import reflection_of, x_unit_of, y_unit_of

# Stage steps, spectral step, first and last x, two unused, stage origin, first x again; columns, rows, points.
GEOMETRY = struct.Struct("<10d3i")
_CHUNK_BYTES = 32 * limits.MB
# Blocks beside the spectrum that are this short hold settings, not spectra.
_MAX_SETTING_BYTES = 64


def read_pe_binary(data: Buffer, name: str) -> list[Spectra]:
    view = memoryview(data)
    key, body, end = _top_block(view, pe.FIRST_BLOCK)
    if key == pe.SPECTRUM:
        _require_only_settings(view, end)
        # A share can return whole sectors as zeros for a while.
        return [_read_spectrum(pe.Blocks(body), _is_filled(view) and data.find(bytes(512)) < 0)]
    if key == pe.MAP_HEADER:
        return [_read_map(data, body, end, line=name.lower().endswith(".lsc"))]
    raise ReadError(f"this kind of Perkin-Elmer file is not known (it starts with block {key}): export it as .sp")


def _top_block(view: memoryview, at: int) -> tuple[int, memoryview, int]:
    start = at + pe.HEAD.size
    if start > len(view):
        raise IncompleteFileError(f"the file ends early, after {len(view):,} bytes")
    key, length = pe.HEAD.unpack_from(view, at)
    if key == length == 0:
        raise IncompleteFileError("the file is blank where its data should be")
    if length < 0:
        raise ReadError("the file is damaged: a part has a negative length")
    if start + length > len(view):
        raise IncompleteFileError(f"the file ends early, after {len(view):,} of at least {start + length:,} bytes")
    return key, view[start : start + length], start + length


def _is_filled(view: memoryview) -> bool:
    """Windows gives a copy its full size first, so zeros at the end may be bytes that are yet to come."""
    return any(view[-8:])


def _require_only_settings(view: memoryview, at: int) -> None:
    for _ in range(limits.BLOCKS):
        if at == len(view):
            return
        key, body, at = _top_block(view, at)
        if key == pe.SPECTRUM or len(body) > _MAX_SETTING_BYTES:
            break
    raise ReadError("more data follow the spectrum, in a form that is not known")


def _read_spectrum(spectrum: pe.Blocks, complete: bool) -> Spectra:
    points, ends, values = spectrum.integer(pe.POINTS), spectrum.body(pe.X_RANGE), spectrum.body(pe.VALUES)
    if not points or ends[:2] != pe.FLOAT_PAIR or len(ends) < 18 or values[:2] != pe.ARRAY:
        raise ReadError("the file is damaged: its axis or its values are missing")
    if int.from_bytes(values[2:6], "little") != 8 * points or len(values) < 6 + 8 * points:
        raise ReadError(f"the file is damaged: it does not hold the {points:,} points that it announces")
    first, last = struct.unpack_from("<2d", ends, 2)
    step = spectrum.body(pe.X_STEP)
    history = pe.read_history(spectrum, "Perkin-Elmer .sp", spectrum.text(pe.NAME), complete)
    y_unit = y_unit_of(spectrum.text(pe.Y_UNIT))
    return Spectra(
        _axis(first, last, struct.unpack_from("<d", step, 2)[0] if len(step) >= 10 else math.nan, points),
        np.frombuffer(values, "<f8", points, 6).reshape(1, points).copy(),
        x_unit_of(spectrum.text(pe.X_UNIT)),
        y_unit,
        positions=np.array([history.position]) if history.position else None,
        origin=_with_geometry(history.origin, y_unit),
    )


def _axis(first: float, last: float, step: float, points: int) -> Floats:
    limits.require_within(points, limits.POINTS, "points a spectrum")
    if not abs(first + step * (points - 1) - last) < 0.5 * abs(step) < 1e9 or not abs(first) < 1e9:
        raise ReadError("the file is damaged: its range, step and number of points disagree")
    return first + np.arange(points) * ((last - first) / max(points - 1, 1))


def _with_geometry(origin: Origin, y_unit: YUnit) -> Origin:
    return replace(origin, reflection=True) if reflection_of(y_unit) else origin


def _read_map(data: Buffer, header: memoryview, at: int, *, line: bool) -> Spectra:
    view = memoryview(data)
    try:
        name, start = _bare_text(header, 0)
        step_x, step_y, step, first, last, _, _, left, top, _, columns, rows, points = GEOMETRY.unpack_from(
            header, start
        )
        start += GEOMETRY.size
        labels = []
        for _ in range(4):
            label, start = _bare_text(header, start)
            labels.append(label)
    except struct.error:
        raise ReadError("the file is damaged: the description of the image is too short") from None
    if min(columns, rows, points) < 1 or not all(abs(value) < 1e9 for value in (step_x, step_y, left, top)):
        raise ReadError("the file is damaged: the size or place of the image makes no sense")
    limits.require_within(columns * rows * points * 4, limits.MAP_BYTES, "bytes of spectra")
    x = _axis(first, last, step, points)

    key, body, at = _top_block(view, at)
    if key != pe.MAP_SPECTRUM:
        raise ReadError(f"this kind of Perkin-Elmer image is not known (block {key} follows its description)")
    format_name = "Perkin-Elmer .lsc" if line else "Perkin-Elmer .fsm"
    origin = pe.read_history(pe.Blocks(body).child(pe.SPECTRUM), format_name, name, _is_filled(view)).origin
    y = _pixels(data, at, columns * rows, points)

    positions = np.empty((rows, columns, 2))
    if line:
        if rows != 1:
            raise ReadError(f"a line scan has one row, but this file has {rows}")
        # Here the two steps are the distance between points and the direction of the line.
        positions[0] = np.array([left, top]) + np.outer(
            np.arange(columns) * step_x, (math.cos(step_y), math.sin(step_y))
        )
        origin = replace(origin, assumptions=("The .lsc reader has not been tried on a real line scan.",))
    else:
        positions[..., 0] = left + step_x * np.arange(columns)
        positions[..., 1] = top + step_y * np.arange(rows)[:, None]
    y_unit = y_unit_of(labels[3])
    origin = _with_geometry(origin, y_unit)
    image = None if line else Image(rows, columns, (abs(step_x), abs(step_y)) if step_x and step_y else None)
    return Spectra(x, y, x_unit_of(labels[2]), y_unit, positions.reshape(-1, 2), origin=origin, image=image)


def _bare_text(body: memoryview, at: int) -> tuple[str, int]:
    (length,) = struct.unpack_from("<H", body, at)
    return str(body[at + 2 : at + 2 + length], "cp1252", "replace").strip(" \0"), at + 2 + length


def _pixels(data: Buffer, at: int, count: int, points: int) -> Floats:
    """All pixels as one view of the bytes. A file cut between two pixels is well formed, so they are counted."""
    stride = pe.HEAD.size + 4 * points
    present, rest = divmod(len(data) - at, stride)
    if present < count:
        raise IncompleteFileError(f"the file ends early, after {present:,} of {count:,} spectra")
    if present > count or rest:
        raise ReadError(f"the file holds more than the {count:,} spectra that it announces")

    keys = np.ndarray(count, "<u2", data, at, (stride,))
    lengths = np.ndarray(count, "<i4", data, at + 2, (stride,))
    # Every pixel is checked, since a share can return zeros anywhere in a file of the right size.
    chunk = max(1, _CHUNK_BYTES // stride)
    for start in range(0, count, chunk):
        part = slice(start, start + chunk)
        wrong = (keys[part] != pe.PIXEL) | (lengths[part] != 4 * points)
        release_pages(data)
        if wrong.any():
            pixel = start + int(wrong.argmax())
            if keys[pixel] == 0 or lengths[pixel] == 0:
                raise IncompleteFileError(f"the file is blank at spectrum {pixel + 1:,} of {count:,}")
            raise ReadError(f"the file is damaged at spectrum {pixel + 1:,} of {count:,}")
    # Unlike ndarray(), frombuffer() keeps a mapping from being closed under the view.
    return np.ndarray((count, points), "<f4", np.frombuffer(data, np.uint8), at + pe.HEAD.size, (stride, 4))
