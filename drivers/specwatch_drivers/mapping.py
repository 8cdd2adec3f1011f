"""Files too large to copy into memory."""

import mmap
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from specwatch_drivers.filesystem import MAPPING_LOCKS, read_blocks
from specwatch_drivers.limits import MB

Buffer = bytes | mmap.mmap

_LARGE = 64 * MB


def file_bytes(path: Path) -> Buffer:
    """A file's content: a copy, or for a large file a read-only mapping that lives as long as its users."""
    if MAPPING_LOCKS:
        return gather(read_blocks(path))
    with path.open("rb") as file:
        if path.stat().st_size < _LARGE:
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def gather(blocks: Iterable[bytes], spool: Path | None = None, expected: int = 0) -> Buffer:
    """Join blocks in memory, or if they are or are `expected` to be many bytes, in a nameless file in `spool`."""
    blocks, held, size = iter(blocks), [], 0
    for block in blocks:
        held.append(block)
        if max(size := size + len(block), expected) >= _LARGE:
            break
    else:
        return b"".join(held)
    import tempfile

    with tempfile.TemporaryFile(dir=spool) as copy:
        copy.writelines(chain(held, blocks))
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)


def release_pages(data: Buffer) -> None:
    """Hand back the memory of a read-only mapping's pages. They are read again when next touched."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and memoryview(data).readonly:
        data.madvise(mmap.MADV_DONTNEED)
