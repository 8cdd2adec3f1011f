"""The files that can hold tables: text, packed text and workbooks."""

from specwatch_drivers.mapping import Buffer
from specwatch_drivers.tables.decoding import decode, gunzip
from specwatch_drivers.tables.table import Table

GZIP, ZIP, OLE = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_tables(data: Buffer) -> list[Table]:
    if data[:4] in (ZIP, OLE):
        from specwatch_drivers.tables.workbook import workbook_tables

        return workbook_tables(data)
    return [Table.of_text(decode(gunzip(data) if data[:2] == GZIP else data))]
