"""Files too large to copy into memory."""

import mmap
from pathlib import Path

from specwatch_drivers.limits import MB

Buffer = bytes | mmap.mmap

_LARGE = 64 * MB


def file_bytes(path: Path) -> Buffer:
    """A file's content: a copy, or for a large file a read-only mapping that lives as long as its users."""
    with path.open("rb") as file:
        if path.stat().st_size < _LARGE:
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def release_pages(data: Buffer) -> None:
    """Hand back the memory of a read-only mapping's pages. They are read again when next touched."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and memoryview(data).readonly:
        data.madvise(mmap.MADV_DONTNEED)
