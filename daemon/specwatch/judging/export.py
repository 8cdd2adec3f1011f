"""An export's bytes, fixed at one moment, so that what is hashed is what is judged."""

import hashlib
import mmap
import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from specwatch_drivers.errors import ReadError
from specwatch_drivers.limits import MAP_BYTES, MB, require_within
from specwatch_drivers.names import storable

_LARGE = 64 * MB


@dataclass(frozen=True)
class Export:
    name: str
    data: bytes | mmap.mmap
    sha256: str

    @classmethod
    def of(cls, name: str, data: bytes) -> "Export":
        return cls(name, data, hashlib.sha256(data).hexdigest())


def take_export(path: Path, spool: Path | None = None) -> Export:
    """Copy a file's content: into memory, or if it is large into a nameless file in `spool`."""
    # Opening a pipe would otherwise wait for its writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise ReadError("it is a pipe or device, not a file")
        require_within(status.st_size, MAP_BYTES, "bytes")
        if status.st_size < _LARGE:
            return Export.of(storable(path.name), file.read())
        digest = hashlib.sha256()
        with tempfile.TemporaryFile(dir=spool) as copy:
            while block := file.read(4 * MB):
                digest.update(block)
                copy.write(block)
            copy.flush()
            data = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b""
        return Export(storable(path.name), data, digest.hexdigest())
