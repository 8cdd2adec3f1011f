"""Tables under one another, each with its sample's name and the same headings, as NanoDrop exports them."""

import re
from dataclasses import replace
from itertools import pairwise, takewhile

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.runs import join_runs
from specwatch_drivers.tables.axes import MIN_SPECTRUM_POINTS
from specwatch_drivers.tables.fields import Described, Fields
from specwatch_drivers.tables.in_columns import first_row_of_numbers, is_numbers, read_columns
from specwatch_drivers.tables.table import Table
from specwatch_drivers.vocabulary import only_names_x_axis


def read_stacked(table: Table, name: str) -> Described | None:
    """None unless the headings of the first numbers come again further down, each time under a title."""
    above = list(table.filled_rows(range(first_row_of_numbers(table) or 0)))
    first = next((row for row in reversed(above) if only_names_x_axis("".join(table.cells(row)[:1]))), None)
    if first is None:
        return None
    heading = _letters(table.lines[first])
    headings = [row for row in range(first, len(table.lines)) if _letters(table.lines[row]) == heading]
    titles = [_titles(table, range(before + 1, row)) for before, row in pairwise([-1, *headings])]
    if len(titles) < 2 or not all(titles):
        return None
    tops = [_first_name(table, titles[0], titles[1]), *(rows[0] for rows in titles[1:])]
    runs = []
    for number, (top, end) in enumerate(pairwise([*tops, len(table.lines)])):
        lines = table.lines[top if number else 0 : end] + [""] * (end < len(table.lines))
        part = replace(table, lines=lines, first_row=top if number else 0)
        if (numbers := first_row_of_numbers(part)) is None:
            raise IncompleteFileError(f"the table that starts in {table.place(top)} has no values")
        title = " ".join(filter(None, table.cells(top)))
        for run in read_columns(part, numbers, name).runs:
            if run.x.size < MIN_SPECTRUM_POINTS:
                raise ReadError(f"the table that starts in {table.place(top)} is too short for a spectrum")
            names = tuple(f"{title} {own}" for own in run.names) if run.names and len(run) > 1 else (title,) * len(run)
            runs.append(replace(run, names=names))
    places = [f"spectrum {number + 1}" for number in range(sum(map(len, runs)))]
    return Described(join_runs(runs), Fields([("name", [each for run in runs for each in run.names or ()])], places))


def _letters(line: str) -> str:
    return re.sub(r"[\W\d]+", "", line[:400].casefold())


def _first_name(table: Table, titles: list[int], next_titles: list[int]) -> int:
    """The file's own titles may stand around the first name, so it is found by the date that follows every name."""
    dated = (row for row, following in pairwise(titles) if re.search(r"\d:\d\d", table.lines[following]))
    return next(dated, titles[-len(next_titles) :][0])


def _titles(table: Table, rows: range) -> list[int]:
    """The last of these rows, as far up as they hold text."""
    return list(takewhile(lambda row: not is_numbers(table, row), table.filled_rows(rows[::-1])))[::-1]
