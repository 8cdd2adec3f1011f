"""One y value a line, under a header that gives the axis: Agilent MicroLab .asp and Thermo VISIONlite .dsp."""

import math
import re

import numpy as np

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.runs import with_settled_scale
from specwatch_drivers.spectra import Floats, Origin, Spectra
from specwatch_drivers.tables.dialect import parse_number
from specwatch_drivers.vocabulary import x_unit_of, y_unit_of

# The count of points, the first and the last x, and three codes.
_MICROLAB = re.compile(r"\s{0,9}[0-9]{1,7} *\n(?: *[-+]?[0-9]{1,9}(?:[.,][0-9]{1,20})? *\n){5}")


def read_value_list(text: str, name: str) -> Spectra | None:
    """None for text of another kind."""
    if text.startswith("sinacsa"):
        return _read_visionlite(text)
    if not _MICROLAB.match(text):
        return None
    count, first, last, _, _, _, *cells = text.split()
    # A bare column of numbers starts alike, so the count must fit, unless the name says that the file is cut.
    if int(count) != len(cells) and not name.lower().endswith(".asp"):
        return None
    x, y = _points(int(count), first, last, cells)
    origin = Origin("Agilent MicroLab .asp", proven_complete=text.endswith("\n"))
    return Spectra(x, y, "cm-1", origin=origin)


def _read_visionlite(text: str) -> Spectra:
    header, found, data = text.partition("\n#DATA")
    items = [line.strip() for line in header.split("\n")]
    if not found:
        raise IncompleteFileError("the file ends early, before its data")
    if len(items) < 10 or not re.fullmatch("[0-9]{1,9}", items[8]):
        raise ReadError("the file is damaged: its header does not give the range and the number of points")
    _, _, _, title, x_unit, first, last, _, count, y_unit = items[:10]
    if x_unit_of(x_unit) == "unknown":
        raise ReadError(f'the file holds no absorption spectrum: its x axis is in "{x_unit[:40]}"')
    x, y = _points(int(count), first, last, data.partition("\n#")[0].split())
    origin = Origin("Thermo VISIONlite .dsp", text.endswith("\n"), sample_name=title.rpartition(".")[0] or None)
    return with_settled_scale(Spectra(x, y, x_unit_of(x_unit), y_unit_of(y_unit), origin=origin))


def _points(count: int, first: str, last: str, cells: list[str]) -> tuple[Floats, Floats]:
    if len(cells) < count:
        raise IncompleteFileError(f"the file ends early, after {len(cells):,} of {count:,} points")
    if len(cells) > count:
        raise ReadError(f"the file holds {len(cells):,} points but announces {count:,}")
    ends = _number(first), _number(last)
    if not all(map(math.isfinite, ends)):
        raise ReadError("the file is damaged: its header does not give the range")
    return np.linspace(*ends, count), np.array([list(map(_number, cells))])


def _number(cell: str) -> float:
    number = parse_number(cell, "," if "," in cell else ".")
    if number is None:
        raise ReadError(f'the file has "{cell[:40]}" where a number should be')
    return number
