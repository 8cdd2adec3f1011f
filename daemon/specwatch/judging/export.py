"""An export's bytes, fixed at one moment, so that what is hashed is what is judged."""

import hashlib
import os
import stat
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from specwatch_drivers.companions import export_files, is_header_name, is_reference_name
from specwatch_drivers.errors import ReadError
from specwatch_drivers.filesystem import is_open_for_writing, lstat, read_blocks
from specwatch_drivers.limits import MAP_BYTES, require_within
from specwatch_drivers.mapping import Buffer, gather
from specwatch_drivers.names import storable

_BLOCKS_AHEAD = 3


@dataclass(frozen=True)
class Export:
    name: str
    data: Buffer
    sha256: str
    is_open: bool | None = None  # for writing, if the system tells
    companions: Mapping[str, Buffer] = field(default_factory=dict)  # the other files of an image, by name

    @classmethod
    def of(cls, name: str, data: bytes) -> "Export":
        return cls(name, data, hashlib.sha256(data).hexdigest())


def take_export(path: Path, spool: Path | None = None) -> Export:
    """Copy a file's content: into memory, or if it is large into a nameless file in `spool`.

    An image's header brings its other files along. Their hash is that of all of them, one after the other.
    """
    paths, digest = _files_of(path), hashlib.sha256()
    sizes = list(map(_size_of_plain_file, paths))
    states = set(map(is_open_for_writing, paths))
    is_open = True if True in states else None if None in states else False
    data, *others = (gather(_hashed(each, digest), spool, size) for each, size in zip(paths, sizes, strict=True))
    companions = {storable(each.name): content for each, content in zip(paths[1:], others, strict=True)}
    return Export(storable(path.name), data, digest.hexdigest(), is_open, companions)


def hash_of(path: Path) -> str:
    """As `take_export` gives it. Empty for what is no plain file."""
    if not stat.S_ISREG(status_behind_links(path).st_mode):
        return ""
    digest = hashlib.sha256()
    for each in _files_of(path):
        for block in read_blocks(each):
            digest.update(block)
    return digest.hexdigest()


def status_behind_links(path: Path) -> os.stat_result:
    """Path.stat alone would open the file on Windows."""
    status = lstat(path)
    return path.stat() if stat.S_ISLNK(status.st_mode) else status


def _files_of(path: Path) -> list[Path]:
    return export_files(path) if is_header_name(path.name) and not is_reference_name(path.name) else [path]


def _size_of_plain_file(path: Path) -> int:
    status = status_behind_links(path)
    if stat.S_ISDIR(status.st_mode):
        raise ReadError("it is a folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        raise ReadError("it is a pipe or device, not a file")
    require_within(status.st_size, MAP_BYTES, "bytes")
    return status.st_size


def _hashed(path: Path, digest: "hashlib._Hash") -> Iterator[bytes]:
    """Past the first block, each is hashed while the next is read and stored."""
    size = 0
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as hasher:
        for block in read_blocks(path):
            if size:
                pending.append(hasher.submit(digest.update, block))
            else:
                digest.update(block)
            require_within(size := size + len(block), MAP_BYTES, "bytes")
            yield block
            if len(pending) > _BLOCKS_AHEAD:
                pending.popleft().result()
