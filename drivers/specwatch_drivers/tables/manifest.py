"""Tables that list files rather than hold spectra."""

from itertools import islice

from specwatch_drivers.errors import NoSpectraError, ReadError
from specwatch_drivers.tables.axes import heading_axis
from specwatch_drivers.tables.dialect import split
from specwatch_drivers.tables.fields import Fields, key_of
from specwatch_drivers.tables.table import Table

_TITLE_ROWS = 30
_FILE_KEYS = ("file", "filename", "path", "filepath")


class ManifestError(NoSpectraError):
    """The file is a list of files. As an export it is unreadable; as a library, `fields` is its content."""

    def __init__(self, fields: Fields) -> None:
        super().__init__("the file is a list of other files, with no spectra of its own")
        self.fields = fields

    def __reduce__(self) -> tuple[type["ManifestError"], tuple[Fields]]:
        return type(self), (self.fields,)


def manifest_fields(table: Table) -> Fields | None:
    """The columns of a table that has a `file` heading and no x values."""
    for row in islice(table.filled_rows(), _TITLE_ROWS):
        line = table.lines[row]
        if len(line) > 5000 or not ("file" in line.lower() or "path" in line.lower()):
            continue
        # With few numbers to go by, the heading shows the separator.
        separator = max("\t;,|", key=line.count)
        headings = split(line, separator)
        keys = [key_of(heading) for heading in headings]
        file_key = next((key for key in _FILE_KEYS if key in keys), None)
        if file_key and not line.lower().startswith(("file:", "path:")) and not heading_axis(headings):
            headings[keys.index(file_key)] = "file"
            if separator != table.dialect.separator and len(headings) > 1:
                table = Table.of_text("\n".join(table.lines), separator)
            return _fields(table, row, headings, separator)
    return None


def _fields(table: Table, heading_row: int, headings: list[str], separator: str) -> Fields | None:
    heading = table.lines[heading_row]
    rows = [row for row in table.filled_rows_from(heading_row + 1) if table.lines[row] != heading]
    cells = [split(table.lines[row], separator) for row in rows]
    for row, texts in zip(rows, cells, strict=True):
        if any(texts[len(headings) :]):
            raise ReadError(f"{table.place(row)} has {len(texts)} cells, but the table has {len(headings)} columns")
    columns = [(name, [texts[at] if at < len(texts) else "" for texts in cells]) for at, name in enumerate(headings)]
    return Fields(columns, [table.place(row) for row in rows]) if rows else None
