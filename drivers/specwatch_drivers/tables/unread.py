"""Whether what was passed over as titles, notes or another sheet could be a measurement."""

import re
from collections.abc import Iterable, Sequence

from specwatch_drivers.tables.axes import MIN_SPECTRUM_POINTS

_POINT = re.compile(r"""[\s"'#,;|]*\d+(?:[.,]\d+)? ?(?:nm|[uµμ]m|cm-1)?(?:\s*["'])?[\s,;|]+["'<>+-]{0,2}\d""")
_DATE_OR_TIME = re.compile(r"\b\d{1,4}([./-])\d{1,2}\1\d{1,4}\b|\b\d\d?:\d\d[\d:.]{0,10}")
_FRACTION = re.compile(r"\d[.,]\d")
_NUMBER = re.compile(r"(?<![\w.])\d+")


def lists_points(lines: Iterable[str]) -> bool:
    """True where many lines start like an x and a y value. Instruments' settings do not."""
    return sum(_POINT.match(line[:100]) is not None for line in lines) >= MIN_SPECTRUM_POINTS


def has_row_of_values(lines: Iterable[str]) -> bool:
    return any(len(_NUMBER.findall(_DATE_OR_TIME.sub("", line[:5000]))) >= 2 * MIN_SPECTRUM_POINTS for line in lines)


def holds_values(lines: Sequence[str]) -> bool:
    """True for enough numbers to make a spectrum, however they lie and whatever text is around each."""
    fractions = sum(len(_FRACTION.findall(_DATE_OR_TIME.sub("", line[:5000]))) for line in lines)
    return fractions >= MIN_SPECTRUM_POINTS or lists_points(lines) or has_row_of_values(lines)
