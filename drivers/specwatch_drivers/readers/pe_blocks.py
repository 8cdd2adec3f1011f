"""The block tree of Perkin-Elmer's binary files: uint16 id, int32 length, then more blocks or one typed value.

An id means different things under different parents, so the tree is walked and never searched.
"""

import re
import struct
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from specwatch_drivers import limits
from specwatch_drivers.errors import ReadError
from specwatch_drivers.spectra import Origin
from specwatch_drivers.vocabulary import SIMULATED_MARK

MAGIC = b"PEPE"
FIRST_BLOCK = 44
HEAD = struct.Struct("<Hi")

# At the top.
SPECTRUM, MAP_HEADER, MAP_SPECTRUM, PIXEL = 120, 5100, 5104, 5105
# In a spectrum.
X_RANGE, X_STEP, POINTS, X_UNIT, Y_UNIT, VALUES, HISTORY, NAME = 35698, 35700, 35701, 35703, 35704, 35708, 35711, 35713
# In the history.
STEP, ACQUISITION, INSTRUMENT, INFRARED, ULTRAVIOLET, FLUORESCENCE = 121, 122, 123, 124, 125, 126
OPERATOR, DATE, COMMENT, EARLIER, SETTINGS = 35698, 35700, 35702, 35703, 35705
MODEL, SERIAL_NUMBER, SCANS, MODE = 35837, 35838, 35840, 35846
# The codes that values start with.
TEXT, WIDE_TEXT, FLOAT, FLOAT_PAIR, LONG, SHORT, ARRAY = b"#u", b"\x11u", b"\x1bu", b"\x1du", b"+u", b",u", b"\x16u"

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE = re.compile(r"\w{3} (\w{3}) +(\d\d?) (\d\d):(\d\d):(\d\d) (\d{4})(?:.*\(GMT([+-])(\d\d?):(\d\d)\))?")
_POSITION = re.compile(r"Spectrum (?:\d+ )?at (-?\d{1,9}(?:\.\d+)?), ?(-?\d{1,9}(?:\.\d+)?)")
_NOTHING = memoryview(b"")


class Blocks:
    """The children of one block. Asking for one that is absent gives an empty one."""

    def __init__(self, body: memoryview) -> None:
        self._body = body
        self._spans: dict[int, tuple[int, int]] = {}
        at, size = 0, len(body)
        for _ in range(limits.BLOCKS):
            if at + HEAD.size > size:
                break
            key, length = HEAD.unpack_from(body, at)
            start = at + HEAD.size
            at = start + length
            if not start <= at <= size:
                break
            self._spans[key] = start, at
        if at != size:
            raise ReadError("the file is damaged: the lengths of its parts do not add up")

    def __contains__(self, key: int) -> bool:
        return key in self._spans

    def body(self, key: int) -> memoryview:
        return self._body[slice(*self._spans[key])] if key in self._spans else _NOTHING

    def child(self, key: int) -> "Blocks":
        return Blocks(self.body(key))

    def text(self, key: int) -> str:
        body = self.body(key)
        encoding = {TEXT: "cp1252", WIDE_TEXT: "utf-16-le"}.get(bytes(body[:2]))
        if encoding is None:
            return ""
        return str(body[4 : 4 + int.from_bytes(body[2:4], "little")], encoding, "replace").strip(" \0")

    def integer(self, key: int) -> int | None:
        body = self.body(key)
        width = {LONG: 4, b"\x1au": 4, SHORT: 2, b"\x15u": 2}.get(bytes(body[:2]))
        return int.from_bytes(body[2 : 2 + width], "little") if width else None


@dataclass(frozen=True)
class History:
    origin: Origin
    position: tuple[float, float] | None


def read_history(spectrum: Blocks, format_name: str, name: str, complete: bool) -> History:
    """What the acquisition recorded. Each later processing step wraps the history once more."""
    level, comments = spectrum.child(HISTORY), []
    for _ in range(limits.BLOCKS):
        if ACQUISITION in level or STEP not in level:
            break
        step = level.child(STEP)
        comments.append(step.text(COMMENT))
        level = step.child(EARLIER)
    acquisition = level.child(ACQUISITION)
    step = acquisition.child(STEP)
    comments.append(step.text(COMMENT))
    holder = acquisition if ULTRAVIOLET in acquisition or FLUORESCENCE in acquisition else acquisition.child(SETTINGS)
    kind = next((key for key in (ULTRAVIOLET, FLUORESCENCE) if key in holder), INFRARED)
    settings = holder.child(kind)
    instrument = settings.child(INSTRUMENT)
    # Processing does not update the mode, so it tells the geometry only and never the scale.
    mode = settings.text(MODE) if kind == INFRARED else ""
    at = _POSITION.match(comments[-1])
    origin = Origin(
        format=format_name,
        proven_complete=complete,
        sample_name=name or None,
        instrument=f"{instrument.text(MODEL)} {instrument.text(SERIAL_NUMBER).lstrip('/')}".strip() or None,
        operator=step.text(OPERATOR) or None,
        measured_at=_parse_date(step.text(DATE)),
        scans=(settings.integer(SCANS) or None) if kind == INFRARED else None,
        reflection=True if "%R" in mode else False if "%T" in mode else None,
        simulated=any(SIMULATED_MARK in comment for comment in comments),
    )
    return History(origin, (float(at[1]), float(at[2])) if at else None)


def _parse_date(text: str) -> datetime | None:
    """Read `Thu Mar 09 09:17:56 2006`, which is English whatever our own locale."""
    match = _DATE.match(text)
    if not match:
        return None
    month, day, hour, minute, second, year, sign, hours, minutes = match.groups()
    try:
        zone = timezone(int(f"{sign}1") * timedelta(hours=int(hours), minutes=int(minutes))) if sign else None
        number = MONTHS.index(month.title()) + 1
        return datetime(int(year), number, int(day), int(hour), int(minute), int(second), tzinfo=zone)
    except ValueError:
        return None
