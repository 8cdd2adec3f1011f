"""An export's bytes, fixed at one moment, so that what is hashed is what is judged."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from specwatch_drivers.errors import ReadError
from specwatch_drivers.filesystem import is_open_for_writing, lstat, read_blocks
from specwatch_drivers.limits import MAP_BYTES, require_within
from specwatch_drivers.mapping import Buffer, gather
from specwatch_drivers.names import storable


@dataclass(frozen=True)
class Export:
    name: str
    data: Buffer
    sha256: str
    is_open: bool | None = None  # for writing, if the system tells
    companions: Mapping[str, Buffer] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, data: bytes) -> "Export":
        return cls(name, data, hashlib.sha256(data).hexdigest())


def take_export(path: Path, spool: Path | None = None) -> Export:
    """Copy a file's content: into memory, or if it is large into a nameless file in `spool`."""
    status = _status(path)
    if stat.S_ISDIR(status.st_mode):
        raise ReadError("it is a folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        raise ReadError("it is a pipe or device, not a file")
    require_within(status.st_size, MAP_BYTES, "bytes")
    is_open, digest = is_open_for_writing(path), hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        size = 0
        for block in read_blocks(path):
            require_within(size := size + len(block), MAP_BYTES, "bytes")
            digest.update(block)
            yield block

    data = gather(hashed(), spool)
    return Export(storable(path.name), data, digest.hexdigest(), is_open)


def hash_of(path: Path) -> str:
    """Empty for what is no plain file."""
    if not stat.S_ISREG(_status(path).st_mode):
        return ""
    digest = hashlib.sha256()
    for block in read_blocks(path):
        digest.update(block)
    return digest.hexdigest()


def _status(path: Path) -> os.stat_result:
    """Path.stat alone would open the file on Windows."""
    status = lstat(path)
    return path.stat() if stat.S_ISLNK(status.st_mode) else status
