"""Telling an x axis from other numbers."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.dialect import find_decimal, parse_number
from specwatch_drivers.units import XUnit
from specwatch_drivers.vocabulary import x_unit_of

MIN_POINTS = 3
# Fewer ordered numbers than this may be sample numbers or times.
MIN_SPECTRUM_POINTS = 16
# Larger values are counts or x values, and no absorbance or percentage.
MAX_Y = 150
# A number at the end of the headings that is this many steps from the next is a label's heading.
_MAX_END_STEPS = 20
# Where detectors or scan sections meet, an axis may step back over this share of its points.
_MAX_OVERLAP = 0.05
# Rounding can make neighbours equal. Two spectra sorted into one column would make half of them so.
_MAX_TIES = 0.3
# `1100`, `1100,5`, `1100 nm`, `X1100.5`, `nm_1100`
_HEADING = re.compile(r"([^\W\d][^\d.,]{0,15}\.?|)(\d(?:[\d.,'’ \xa0\u202f]{0,30}\d)?(?:[eE][+-]?\d{1,3})?)(.{0,16})")
# Whole x values stay below 60,000, so `899.327` has decimals.
_WHOLE = re.compile(r"[0-9]{1,3}|[1-5]?[0-9][.,][0-9]{3}")


def points_out_of_order(x: Floats) -> int:
    """How many points do not carry the axis further."""
    rising = x if x[-1] >= x[0] else -x
    return int(np.count_nonzero(rising[1:] <= np.maximum.accumulate(rising)[:-1]))


def is_axis(x: Floats) -> bool:
    if x.size < MIN_POINTS or not (np.abs(x) < 1e12).all():
        return False
    if not points_out_of_order(x):
        return True
    ties = np.count_nonzero(x[1:] == x[:-1])
    return bool(ties <= _MAX_TIES * x.size and points_out_of_order(x) - ties <= _MAX_OVERLAP * x.size)


def is_even(x: Floats) -> bool:
    """True where most steps are like their neighbours, as on any instrument and in few lists of sample numbers."""
    steps = np.abs(np.diff(x))
    return bool(np.mean(np.abs(np.diff(steps)) < 0.35 * steps[1:]) > 0.7)


def is_counter(x: Floats) -> bool:
    return x[0] in (0, 1) and bool((np.diff(x) == 1).all())


@dataclass(frozen=True, eq=False)
class HeadingAxis:
    """A row whose headings are x values."""

    columns: range
    x: Floats  # NaN for a heading that is none
    unit: XUnit


def heading_axis(cells: list[str], values_decimal: str = ".") -> HeadingAxis | None:
    """The run of headings that are numbers with the same words around them, if they make an axis."""
    if len(cells) < MIN_POINTS:
        return None
    matches = [_HEADING.fullmatch(cell) for cell in cells]
    forms = [match and (match[1].strip().lower(), match[3].strip().lower()) for match in matches]
    counts = Counter(form for form in forms if form)
    if not counts:
        return None
    form = counts.most_common(1)[0][0]
    unit = x_unit_of(" ".join(form))
    if form[1] and unit == "unknown":
        return None
    found = {column: match[2] for column, match in enumerate(matches) if match and forms[column] == form}
    columns = range(min(found), max(found) + 1)
    texts = [found.get(column, "") for column in columns]
    decimal = find_decimal(texts, ";")
    x = np.array([parse_number(text, decimal) for text in texts], dtype=float)
    # `1,000` is a thousand if it follows 998, or if the values under it have the other decimal mark.
    if all(_WHOLE.fullmatch(text) for text in texts):
        grouped = np.array([re.sub("[.,]", "", text) for text in texts], dtype=float)
        if is_axis(grouped) and (decimal != values_decimal or not (is_axis(x) and is_even(x))):
            x = grouped
    if x.size >= MIN_SPECTRUM_POINTS and np.isfinite(x).all():
        columns, x = _with_true_ends(cells, columns, x)
    known = x[np.isfinite(x)]
    # Some programs sort headings as text: 1000, 1002, ... 998.
    in_text_order = known.size > 20 and list(found.values()) == sorted(set(found.values()))
    if not (is_axis(known) or in_text_order):
        return None
    return HeadingAxis(columns, x, unit)


def _with_true_ends(cells: list[str], columns: range, x: Floats) -> tuple[range, Floats]:
    """Leave out a label that is headed by a number, and take in an x value with a stray mark, like `# 1100`."""
    ordered = np.sort(x)
    steps = np.diff(ordered)
    far = steps > _MAX_END_STEPS * max(steps[MIN_POINTS:-MIN_POINTS].max(), 1e-9)
    low = ordered[np.flatnonzero(far[:MIN_POINTS]).max(initial=-1) + 1]
    high = ordered[-2 - np.flatnonzero(far[: -MIN_POINTS - 1 : -1]).max(initial=-1)]
    inside = np.flatnonzero((low <= x) & (x <= high))
    columns, x = columns[inside[0] : inside[-1] + 1], x[inside[0] : inside[-1] + 1]
    if columns.start and (value := _number_near(cells[columns.start - 1], x[0], x[1])):
        columns, x = range(columns.start - 1, columns.stop), np.r_[value, x]
    if columns.stop < len(cells) and (value := _number_near(cells[columns.stop], x[-1], x[-2])):
        columns, x = range(columns.start, columns.stop + 1), np.r_[x, value]
    return columns, x


def _number_near(cell: str, end: float, inner: float) -> float | None:
    """The number in the cell, if it is the next step of an axis with this end."""
    number = re.search(r"[0-9]{1,9}(?:[.,][0-9]{1,20})?", cell)
    value = float(number[0].replace(",", ".")) if number else np.nan
    return value if abs(value - (2 * end - inner)) < 0.25 * abs(end - inner) else None
