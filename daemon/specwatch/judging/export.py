"""An export's bytes, fixed at one moment, so that what is hashed is what is judged."""

import hashlib
import mmap
import os
import stat
import tempfile
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path

from specwatch.system import is_open_for_writing
from specwatch_drivers.errors import ReadError
from specwatch_drivers.limits import MAP_BYTES, MB, require_within
from specwatch_drivers.names import storable

_LARGE = 64 * MB


@dataclass(frozen=True)
class Export:
    name: str
    data: bytes | mmap.mmap
    sha256: str
    is_open: bool | None = None  # for writing, if the system tells

    @classmethod
    def of(cls, name: str, data: bytes) -> "Export":
        return cls(name, data, hashlib.sha256(data).hexdigest())


def take_export(path: Path, spool: Path | None = None) -> Export:
    """Copy a file's content: into memory, or if it is large into a nameless file in `spool`."""
    with _opened(path) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise ReadError("it is a pipe or device, not a file")
        require_within(status.st_size, MAP_BYTES, "bytes")
        is_open = is_open_for_writing(file.fileno())
        if status.st_size < _LARGE:
            return replace(Export.of(storable(path.name), file.read()), is_open=is_open)
        digest = hashlib.sha256()
        with tempfile.TemporaryFile(dir=spool) as copy:
            while block := file.read(4 * MB):
                digest.update(block)
                copy.write(block)
            copy.flush()
            data = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b""
        return Export(storable(path.name), data, digest.hexdigest(), is_open)


def hash_of(path: Path) -> str:
    """Empty for what is no plain file."""
    if not stat.S_ISREG(path.stat().st_mode):
        return ""
    with _opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _opened(path: Path) -> BufferedReader:
    # Opening a pipe would otherwise wait for its writer.
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0)))
