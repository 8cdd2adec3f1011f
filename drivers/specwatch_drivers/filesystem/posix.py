"""Linux and its kin, where a reader is in nobody's way."""

import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import BufferedReader
from pathlib import Path

from specwatch_drivers.limits import BLOCK_BYTES

# Whether a file that is mapped into memory cannot be written anew.
MAPPING_LOCKS = False
# ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS, by statfs(2). A share refuses leases for other reasons too.
_LOCAL_FILE_SYSTEMS = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}

lstat = os.lstat
replace = os.replace


def long_path(path: Path) -> Path:
    return path


def is_link(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink()


def true_spelling(root: Path, path: str) -> str:
    return path


def read_blocks(path: Path) -> Iterator[bytes]:
    with _opened(path) as file:
        while block := file.read(BLOCK_BYTES):
            yield block


def is_open_for_writing(path: Path) -> bool | None:
    """Whether any program is writing the file. Linux tells only its owner, or a holder of CAP_LEASE; else None."""
    if sys.platform == "linux":
        import fcntl

        statfs = (ctypes.c_ulong * 32)()
        with suppress(OSError), _opened(path) as file:
            if _c_library().fstatfs(file.fileno(), statfs) == 0 and statfs[0] in _LOCAL_FILE_SYSTEMS:
                # A writer that comes during the lease raises a signal, and the default one would end us.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                try:
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                except BlockingIOError:
                    return True
                return False
    return None


def _opened(path: Path) -> BufferedReader:
    # Opening a pipe would otherwise wait for its writer.
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)
