"""From a file to its spectra. The format is told from the content, since extensions collide."""

from os import PathLike
from pathlib import Path

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.mapping import Buffer, file_bytes
from specwatch_drivers.readers.pe_binary import read_pe_binary
from specwatch_drivers.spectra import Spectra


def read(path: str | PathLike[str]) -> list[Spectra]:
    path = Path(path)
    return read_bytes(file_bytes(path), path.name)


def read_bytes(data: Buffer, name: str) -> list[Spectra]:
    if not any(data[:4096]):
        raise IncompleteFileError("the file is empty")
    if data[:4] == b"PEPE":
        return read_pe_binary(data, name)
    raise ReadError("the file is of no known format")
