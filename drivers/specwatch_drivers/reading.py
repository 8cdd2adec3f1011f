"""From a file to its spectra. The format is told from the content, since extensions collide."""

from os import PathLike
from pathlib import Path

from specwatch_drivers.errors import IncompleteFileError
from specwatch_drivers.mapping import Buffer, file_bytes
from specwatch_drivers.readers.pe_binary import read_pe_binary
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.tables.fields import Described


def read(path: str | PathLike[str]) -> list[Spectra]:
    path = Path(path)
    return read_bytes(file_bytes(path), path.name)


def read_bytes(data: Buffer, name: str) -> list[Spectra]:
    return [run for part in read_described(data, name) for run in part.runs]


def read_described(data: Buffer, name: str) -> list[Described]:
    if not any(data[:4096]):
        raise IncompleteFileError("the file is empty")
    if data[:4] == b"PEPE":
        return [Described.bare(read_pe_binary(data, name))]
    from specwatch_drivers.readers import pe_text
    from specwatch_drivers.tables import decoding, layout, sources

    if data[:3] == b"PE ":
        return [Described.bare(pe_text.read_peds(decoding.decode(data)))]
    return layout.read_tables(sources.open_tables(data), name)
