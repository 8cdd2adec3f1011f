"""A folder's worklist: the table that says what each sample may contain, and what it should be."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path

from specwatch.verdicts.verdict import FileStamp, Listing
from specwatch_drivers.errors import ReadError
from specwatch_drivers.limits import MB, require_within
from specwatch_drivers.mapping import file_bytes
from specwatch_drivers.names import storable
from specwatch_drivers.tables.decoding import decode
from specwatch_drivers.tables.fields import ID_KEYS, key_of
from specwatch_drivers.tables.table import Table
from specwatch_models.library.class_names import find_class
from specwatch_models.model import Model

_MAX_BYTES, _TITLE_ROWS, _LONGEST_REMARK = 10 * MB, 30, 1000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_HEADINGS = {
    "id": (*ID_KEYS, "sample", "id", "samplename"),
    "permitted": ("permitted", "permittedclasses", "permittedclass"),
    "identity": ("expectedidentity", "identity", "expected"),
    "remarks": ("remarks", "remark", "comment", "comments"),
}
_NOTHING = ("", "-", "none", "no", "n/a")

Row = dict[str, str]


@dataclass(frozen=True)
class Worklist:
    stamp: FileStamp
    rows: Mapping[str, Sequence[Row]] = field(default_factory=dict)  # by the key of the sample's id
    problem: str | None = None  # why it cannot be read; it then lists no sample

    def listing(self, sample_id: str, model: Model) -> tuple[Listing, list[str]]:
        """With warnings. Whatever is in doubt permits less."""
        rows = self.rows.get(_key(sample_id))
        if not rows:
            return Listing(listed=False), []
        named = [_classes_in(row.get("permitted", ""), model) for row in rows]
        permitted = [name for name in model.banned if all(name in names for names in named)]
        unknown = sorted({name for names in named for name in names} - set(model.classes))
        faults = [f'permits "{name[:80]}", which is no class of the model' for name in unknown[:5]]
        if any(set(names) != set(named[0]) for names in named):
            faults.append("stands in several rows, so only what all of them permit is permitted")
        if permitted and len(permitted) == len(model.banned):
            faults.append("permits all that the model bans, which is not followed")
            permitted = []
        identities = (row["identity"] for row in rows if row.get("identity", "").casefold() not in _NOTHING)
        listing = Listing(
            listed=True,
            permitted=permitted,
            # No class has a misspelt or joined name, so such a sample is not cleared.
            expected_identity=" and ".join(dict.fromkeys(find_class(n, model.classes) or n for n in identities))
            or None,
            remarks="; ".join(dict.fromkeys(row["remarks"] for row in rows if row.get("remarks")))[:_LONGEST_REMARK],
        )
        return listing, [f"In the worklist, {sample_id} {fault}." for fault in faults]


def read_worklist(path: Path) -> Worklist:
    name = storable(path.name)
    try:
        if not path.is_file():
            raise ReadError("there is no such file")
        require_within(path.stat().st_size, _MAX_BYTES, "bytes")
        return _parse(file_bytes(path)[:], name)
    except (OSError, ReadError) as error:
        cause = str(error.strerror).lower() if isinstance(error, OSError) else str(error)
        return Worklist(FileStamp(name=name, sha256=None), problem=f"the worklist {name} cannot be read: {cause}")


@lru_cache(maxsize=8)
def _parse(data: bytes, name: str) -> Worklist:
    if name.lower().endswith(_WORKBOOKS):
        from specwatch_drivers.tables.workbook import workbook_tables

        tables = [table for table in workbook_tables(data) if not table.hidden][:1]
    else:
        text = decode(data)
        tables = [Table.of_text(text, separator) for separator in "\t;,|"]
    for table in tables:
        for row in islice(table.filled_rows(), _TITLE_ROWS):
            keys = [key_of(heading) for heading in table.cells(row)]
            found = {role: [keys.index(key) for key in names if key in keys] for role, names in _HEADINGS.items()}
            columns = {role: places[0] for role, places in found.items() if places}
            if "id" in columns and len(columns) > 1:
                stamp = FileStamp(name=name, sha256=hashlib.sha256(data).hexdigest())
                return Worklist(stamp, _rows_below(table, row, columns))
    raise ReadError("it needs the heading sample_id, with permitted, expected_identity or remarks beside it")


def _rows_below(table: Table, heading: int, columns: Mapping[str, int]) -> dict[str, list[Row]]:
    rows, width = defaultdict(list), len(table.cells(heading))
    for number in table.filled_rows_from(heading + 1):
        cells = table.cells(number)
        if any(cells[width:]):
            raise ReadError(f"{table.place(number)} has {len(cells)} cells, but the table has {width} columns")
        row = {role: cells[at] for role, at in columns.items() if at < len(cells)}
        if key := _key(row.get("id", "")):
            rows[key].append(row)
    return dict(rows)


def _key(sample_id: str) -> str:
    return " ".join(sample_id.casefold().split())


def _classes_in(cell: str, model: Model) -> list[str]:
    names = (name.strip() for name in ([cell] if find_class(cell, model.classes) else re.split(r"[,;|+]", cell)))
    return [find_class(name, model.classes) or name for name in names if name.casefold() not in _NOTHING]
