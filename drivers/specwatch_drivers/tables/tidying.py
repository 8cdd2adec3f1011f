"""Tables that were edited in a spreadsheet: the x column moved, or a column of remarks added."""

import csv
import io
import re
from dataclasses import dataclass, replace

from specwatch_drivers.errors import ReadError
from specwatch_drivers.tables.dialect import looks_like_number
from specwatch_drivers.tables.fields import key_of
from specwatch_drivers.tables.table import Table
from specwatch_drivers.tables.unread import holds_values
from specwatch_drivers.vocabulary import only_names_x_axis

_ROW_NUMBERS = ("", "index", "pixel", "no", "no.", "nr", "#")


@dataclass(frozen=True)
class Tidied:
    table: Table
    notes: list[str]
    doubts: list[str]


def with_x_first(table: Table) -> Tidied | None:
    """The table with its one x column first, and without columns that hold no number. None if that changes nothing."""
    for heading_row in table.top_rows():
        headings = table.cells(heading_row)
        if x_columns := [column for column, heading in enumerate(headings) if only_names_x_axis(heading)]:
            break
    else:
        return None
    # Only a table of modest size is edited by hand.
    if len(x_columns) > 1 or len(headings) * len(table.lines) > 2_000_000:
        return None
    rows = [table.cells(row) for row in range(heading_row, len(table.lines))]
    points = [cells for cells in rows if looks_like_number("".join(cells[x_columns[0] :][:1]))]
    width = max(map(len, points), default=0)
    if not points or width > len(headings) + 1:
        return None
    if "sampleid" in map(key_of, headings[: x_columns[0]]) and len({cells[x_columns[0]] for cells in points}) < len(
        points
    ):
        raise ReadError("the table has a row for each point of each sample: give each spectrum its own row or column")
    numeric = [at for at in range(width) if any(at < len(cells) and looks_like_number(cells[at]) for cells in points)]
    counting = [at for at in numeric if at < x_columns[0] and headings[at].lower() in _ROW_NUMBERS]
    texts = {at: ["".join(cells[at : at + 1]) for cells in points] for at in range(width) if at not in numeric}
    words = [at for at in texts if any(texts[at])]
    # A sample whose column is empty keeps its place.
    kept = [at for at in range(width) if at in numeric or (at not in words and any(headings[at : at + 1]))]
    order = x_columns + [column for column in kept if column not in x_columns + counting]
    if len(order) < 2 or (order == kept and not words):
        return None

    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    # Rows that are no points, like a method's log, stay as they are.
    writer.writerows([cells[at] for at in order] if len(cells) > max(order) else cells for cells in rows)
    above = [line.replace(table.dialect.separator, "\t") for line in table.lines[:heading_row]]
    lines = above + text.getvalue().split("\n")[:-1]
    unread = [column for column in words if holds_values(texts[column]) or _start_with_digits(texts[column])]
    notes = [f"Column {column + 1} holds no numbers and is left out." for column in words if column not in unread]
    doubts = [f"column {column + 1} holds numbers with text around them, which could not be read" for column in unread]
    lines = [line if line != '""' else "" for line in lines]
    return Tidied(replace(table, lines=lines, dialect=replace(table.dialect, separator="\t")), notes, doubts)


def _start_with_digits(cells: list[str]) -> bool:
    """As `54 %` does, and no date."""
    return 2 * sum(re.fullmatch(r"[-+]?\d+(?:[.,]\d+)? ?\D{1,12}", cell) is not None for cell in cells) > len(cells)
