"""The rows above columns of numbers: which of them gives the units, which the names, and which is only a setting."""

import re
from dataclasses import dataclass

from specwatch_drivers.tables.dialect import SPACES, looks_like_number
from specwatch_drivers.tables.fields import ID_KEYS, NAME_KEYS, key_of
from specwatch_drivers.tables.metadata import CARY, PLAIN, WASATCH, Metadata
from specwatch_drivers.tables.table import Table, trimmed
from specwatch_drivers.vocabulary import is_y_unit, names_x_axis, only_names_x_axis

Row = list[str]

HEADING_ROWS = 50
# The heading of the x column stands among this many rows above the numbers.
_NEAR_ROWS = 10
_UNIT_SETTING = re.compile(r"#* ?x[ _]?units?:?", re.IGNORECASE)
_SETTING_WORD = re.compile(
    r"\b(start|end|stop|first|last|min|max|range|step|interval|pitch|slit|resolution|bandwidth|laser|excitation)\b",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"[(\[/]|dev\.?$", re.IGNORECASE)
_GOES_ON_IN_X = re.compile(r"number$|length$|nm\.?$|cm", re.IGNORECASE)


@dataclass(frozen=True)
class Headings:
    """Each row may be shorter than the table, or empty."""

    units: Row  # the row that heads the x axis; in many tables it has the names in place of units
    titles: Row  # the names, where they have a row of their own
    fields: list[Row]  # rows that say something of each column, like a label, with their own name at the left


def find_headings(table: Table, above: list[int], left: int, width: int, metadata: Metadata) -> Headings:
    """`above` are the rows above the numbers, which lie in the columns from `left` to `width`."""
    above = [row for row in above[-HEADING_ROWS:] if not table.lines[row].startswith("//")]
    by_spaces = table.dialect.separator == SPACES
    rows = [_regrouped(table, row, width) if by_spaces else table.cells(row) for row in above]
    if implied := metadata.implied_headings(rows[-1] if rows else [], width):
        return Headings(implied, [], [])
    # An instrument's settings are about the file, whatever column they happen to stand in.
    fields = [row for row in rows if _cell(row, left)] if metadata.format == PLAIN else []
    names = next((row for row in fields if key_of(row[left]) in (*ID_KEYS, *NAME_KEYS)), [])
    near = reversed(range(len(rows))[-_NEAR_ROWS:])
    at = next((at for at in near if _heads_the_axis(rows[at][left:], last=at == len(rows) - 1)), None)
    if at is None:
        last = rows[-1] if rows and metadata.format == PLAIN else []
        return Headings([], names or (last if _are_names(last[left:], width - left, by_spaces) else []), fields)

    units, before, after = rows[at], rows[at - 1] if at else [], rows[at + 1] if at + 1 < len(rows) else []
    fields = [row for row in fields if row is not units or not names_x_axis(row[left])]
    if any(after) and not _cell(after, left) and all(is_y_unit(cell) for cell in after if cell):
        # The units stand under the names.
        merged = [cell if names_x_axis(cell) else _cell(after, column) for column, cell in enumerate(units)]
        return Headings(merged, units, fields)
    if metadata.format == WASATCH and len(units) > len(set(units)):
        return Headings(units, next((row for row in rows if key_of(row[0]) == "label"), before), [])
    paired = units.count(_cell(units, left)) > 1 and names_x_axis(_cell(units, left))
    if only_names_x_axis(_cell(before, left)) or ((paired or metadata.format == CARY) and not after):
        return Headings(units, before, fields)
    return Headings(units, names if len(trimmed(names)) >= width > left + 2 else [], fields)


def _are_names(cells: Row, width: int, by_spaces: bool) -> bool:
    """For a row that does not head the x axis, and so may be a sentence, or a setting and its value."""
    cells = trimmed(cells)
    if len(cells) < width or not cells[0]:
        return len(cells) >= width
    are_numbered = all(re.search(r"[\d_]", cell) for cell in cells[1:])
    return width > 2 and (are_numbered or (len(cells) == width and not by_spaces))


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _heads_the_axis(cells: Row, *, last: bool) -> bool:
    """True for the row of headings, and not for a setting like `XUNITS,NANOMETERS` or `Start wavelength,400`."""
    if not cells or _UNIT_SETTING.fullmatch(cells[0]) or "=" in cells[0]:
        return False
    values = trimmed(cells[1:])
    has_numbers = len(values) <= 2 and all(map(looks_like_number, values))
    if has_numbers and (_SETTING_WORD.search(cells[0]) or (len(values) == 1 and not last)):
        return False
    return any(map(names_x_axis, cells[:2])) or any(map(only_names_x_axis, cells[:HEADING_ROWS]))


def _regrouped(table: Table, row: int, width: int) -> Row:
    """Where spaces separate the cells, they also split `Wavelength (nm)`, titles and settings into words."""
    words = [word for word in table.cells(row) if word.strip("#%;*-") or word == "%"]
    if any("=" in word or word.endswith(":") for word in words) and key_of(words[0]) not in (*ID_KEYS, *NAME_KEYS):
        return [" ".join(words)]
    aligned = re.split(r"\t\s*|\s\s+", table.lines[row].strip("# \t"))
    if len(aligned) == width and '"' not in table.lines[row]:
        return aligned
    cells: Row = []
    for word in words:
        if cells and (_GOES_ON.match(word) or (len(cells) == 1 and len(words) > width and _GOES_ON_IN_X.match(word))):
            cells[-1] += f" {word}"
        else:
            cells.append(word)
    if len(cells) == width:
        return cells
    if cells and names_x_axis(cells[0]):
        return [cells[0], " ".join(cells[1:])] if width == 2 else cells[:1]
    return [" ".join(words)]
