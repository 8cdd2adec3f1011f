"""Perkin-Elmer Spotlight images (.fsm), as the simulator delivers them."""

import struct
from datetime import datetime

import numpy as np

from specwatch_drivers.readers import pe_blocks as pe
from specwatch_drivers.readers.pe_binary import GEOMETRY
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.units import Y_SYMBOLS, YUnit
from specwatch_drivers.vocabulary import SIMULATED_MARK

_STAGE_STEP_UM = 50.0
_Y_TEXTS: dict[YUnit, str] = {**Y_SYMBOLS, "absorbance": "A", "unknown": ""}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def fsm_bytes(spectra: Spectra, columns: int, rows: int) -> bytes:
    """An image whose pixels fill a row before the next begins. The x axis and the positions must be even."""
    x, count = spectra.x, len(spectra)
    if count != columns * rows:
        raise ValueError(f"{count} spectra do not fill {columns} columns and {rows} rows")
    step = float(x[-1] - x[0]) / (x.size - 1)
    if not np.allclose(np.diff(x), step, rtol=1e-3, atol=0):
        raise ValueError("an .fsm file needs an even x axis")
    left, top, step_x, step_y = _stage(spectra, columns, rows)
    header = (
        _bare_text(spectra.origin.sample_name or "")
        + GEOMETRY.pack(step_x, step_y, step, x[0], x[-1], 0, 0, left, top, x[0], columns, rows, x.size)
        + b"".join(map(_bare_text, ("Y - micrometers", "X - micrometers", *_unit_texts(spectra))))
    )
    pixels = np.empty(count, [("key", "<u2"), ("length", "<i4"), ("y", "<f4", x.size)])
    pixels["key"], pixels["length"], pixels["y"] = pe.PIXEL, 4 * x.size, spectra.y
    return b"".join(
        (
            (pe.MAGIC + b"DataSet - 4DConst3DInterval").ljust(pe.FIRST_BLOCK, b"\0"),
            _block(pe.MAP_HEADER, header),
            _block(pe.MAP_SPECTRUM, spectrum_block(spectra)),
            pixels.data,
        )
    )


def spectrum_block(spectra: Spectra) -> bytes:
    """The first spectrum with its history: all of an .sp file but the label, and the second part of an image."""
    x, (x_text, y_text) = spectra.x, _unit_texts(spectra)
    return _block(
        pe.SPECTRUM,
        _block(pe.HISTORY, _acquisition(spectra.origin)),
        _block(pe.X_RANGE, pe.FLOAT_PAIR, struct.pack("<2d", x[0], x[-1])),
        _block(pe.X_STEP, pe.FLOAT, struct.pack("<d", (x[-1] - x[0]) / (x.size - 1))),
        _block(pe.POINTS, pe.LONG, struct.pack("<I", x.size)),
        _text(pe.X_UNIT, x_text),
        _text(pe.Y_UNIT, y_text),
        _text(pe.NAME, spectra.origin.sample_name),
        _block(pe.VALUES, pe.ARRAY, struct.pack("<I", 8 * x.size), spectra.y[0].astype("<f8").tobytes()),
    )


def _stage(spectra: Spectra, columns: int, rows: int) -> tuple[float, float, float, float]:
    if spectra.positions is None:
        return 0.0, 0.0, _STAGE_STEP_UM, _STAGE_STEP_UM
    left, top = spectra.positions[0]
    step_x = spectra.positions[1, 0] - left if columns > 1 else _STAGE_STEP_UM
    step_y = spectra.positions[columns, 1] - top if rows > 1 else _STAGE_STEP_UM
    row, column = np.divmod(np.arange(len(spectra)), columns)
    if not np.allclose(spectra.positions, np.c_[left + column * step_x, top + row * step_y]):
        raise ValueError("an .fsm file needs positions on an even grid, row by row")
    return left, top, step_x, step_y


def _unit_texts(spectra: Spectra) -> tuple[str, str]:
    return "" if spectra.x_unit == "unknown" else spectra.x_unit, _Y_TEXTS[spectra.y_unit]


def _acquisition(origin: Origin) -> bytes:
    step = _block(
        pe.STEP,
        _text(pe.OPERATOR, origin.operator),
        _text(pe.DATE, _date_text(origin.measured_at) if origin.measured_at else ""),
        _text(pe.COMMENT, SIMULATED_MARK if origin.simulated else ""),
    )
    settings = _block(
        pe.INFRARED,
        _block(pe.INSTRUMENT, _text(pe.MODEL, origin.instrument)),
        _block(pe.SCANS, pe.SHORT, struct.pack("<H", origin.scans or 0)),
        _text(pe.MODE, {True: "Ratio (%R)", False: "Spectrum (%T)", None: ""}[origin.reflection]),
    )
    return _block(pe.ACQUISITION, step, _block(pe.SETTINGS, settings))


def _date_text(moment: datetime) -> str:
    text = f"{_WEEKDAYS[moment.weekday()]} {pe.MONTHS[moment.month - 1]} {moment:%d %H:%M:%S %Y}"
    zone = f"{moment:%z}"
    return f"{text} (GMT{zone[:3]}:{zone[3:5]})" if zone else text


def _block(key: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return pe.HEAD.pack(key, len(body)) + body


def _bare_text(text: str) -> bytes:
    encoded = text.encode("cp1252", "replace")
    return struct.pack("<H", len(encoded)) + encoded


def _text(key: int, text: str | None) -> bytes:
    return _block(key, pe.TEXT, _bare_text(text or ""))
