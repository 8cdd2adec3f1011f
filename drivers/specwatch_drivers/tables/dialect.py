"""How a table separates its cells and writes its numbers."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass

from specwatch_drivers.errors import ReadError

# UV WinLab on a European PC writes `600,000000, 0,000464`.
COMMA_SPACE = ", "
SPACES = " "
# Where two fit equally well, the earlier is taken.
_SEPARATORS = ("\t", ";", "|", COMMA_SPACE, ",", SPACES)
_SAMPLED_LINES = 12
_SAMPLED_LETTERS = 1000
_MAX_NUMBER_LENGTH = 64

_PLAIN = re.compile(r"[+\-−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+\-−]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"([+\-−]?[1-9]\d{0,2})((?:([.,'’ \xa0\u202f])\d{3})+)(?:([.,])(\d+))?", re.ASCII)
_EITHER_WAY = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf", "+inf", "infinity"})
# What instruments, and the libraries that their programs use, write for a value out of range.
_OUT_OF_RANGE = re.compile(r"[-+]?(?:x+[.,]x+|[*#]{3,}(?:[.,][*#]+)?|1[.,]#(?:inf|ind|qnan)0*|nan\(ind\)|#nan|∞)")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or _OUT_OF_RANGE.fullmatch(cell.lower()) is not None


def looks_like_number(cell: str) -> bool:
    """True for a number in anyone's spelling."""
    return len(cell) <= _MAX_NUMBER_LENGTH and bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def parse_number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN for a missing one, or None if it is no number with this decimal mark."""
    if not cell:
        return math.nan
    other = "," if decimal == "." else "."
    if other not in cell and _PLAIN.fullmatch(cell):
        return float(cell.replace(",", ".").replace("−", "-"))
    if is_missing(cell):
        return math.nan
    grouped = _GROUPED.fullmatch(cell)
    if not grouped:
        return None
    first, groups, between, mark, fraction = grouped.groups()
    # `1,100` among decimal points could be either, so it needs its decimals to be taken as grouped.
    if decimal in groups or mark == other or (not mark and between == other and len(groups) == 4):
        return None
    return float(first.replace("−", "-") + re.sub(r"\D", "", groups) + "." + (fraction or ""))


def split(line: str, separator: str) -> list[str]:
    if separator == COMMA_SPACE:
        line, separator = line.replace(COMMA_SPACE, "\t"), "\t"
    if '"' not in line:
        return line.split() if separator == SPACES else [cell.strip() for cell in line.split(separator)]
    line = line.strip() if separator == SPACES else line
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        raise ReadError("a quotation mark in the table is never closed") from None


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str = "."


def find_dialect(lines: list[str]) -> Dialect:
    """The separator that turns most of the lines into numbers, and the decimal mark of those."""
    filled = [line for line in lines if line] if len(lines) < 1000 else lines
    step = max(1, len(filled) // _SAMPLED_LINES) | 1
    sample = [line[:_SAMPLED_LETTERS] for line in filled[::-step]]
    candidates = [separator for separator in _SEPARATORS if any(separator in line for line in sample)]
    if not any(_has_decimal_commas(line) for line in sample) and COMMA_SPACE in candidates:
        candidates.remove(COMMA_SPACE)
    if len(candidates) < 2:
        separator = candidates[0] if candidates else ","
    else:
        separator = max(candidates, key=lambda each: sum(_share_of_numbers(split(line, each)) for line in sample))
    return Dialect(separator, find_decimal([cell for line in sample for cell in split(line, separator)], separator))


def _has_decimal_commas(line: str) -> bool:
    cells = line.split(COMMA_SPACE)[:4]
    return len(cells) > 1 and all(_PLAIN.fullmatch(cell.strip()) for cell in cells) and any("," in c for c in cells)


def _share_of_numbers(cells: list[str]) -> float:
    filled = [cell for cell in cells if cell]
    numbers = sum(map(looks_like_number, filled))
    return numbers / len(filled) if numbers > 1 else 0.0


def find_decimal(cells: list[str], separator: str) -> str:
    """The mark that most of the numbers use. `1,234` may be one or a thousand, so it has no say."""
    if not any("," in cell for cell in cells):
        return "."
    numbers = [cell for cell in cells if ("," in cell or "." in cell) and looks_like_number(cell)]
    votes = Counter(
        "," if cell.rfind(",") > cell.rfind(".") else "." for cell in numbers if not _EITHER_WAY.fullmatch(cell)
    )
    if votes:
        return votes.most_common(1)[0][0]
    doubtful = next((cell for cell in numbers if "," in cell), None)
    if doubtful and separator not in (";", COMMA_SPACE):
        raise ReadError(f'"{doubtful}" may have a decimal comma or a thousands separator: save it with decimal points')
    return "," if doubtful else "."
