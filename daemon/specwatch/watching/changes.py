"""What events and scans tell the daemon about a file. Only reading the file tells the truth."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from specwatch.verdicts.files import verdict_names
from specwatch_drivers.filesystem import lstat, true_spelling


class Source(StrEnum):
    SCAN = "scan"
    EVENT = "event"
    WRITING = "writing"
    CLOSED = "closed"
    GONE = "gone"
    REQUEST = "request"
    SET = "set"  # it was not as expected when its sample was judged


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str  # within the folder, with forward slashes
    source: Source
    signature: str = ""
    size: int = 0
    modified: float = 0

    @classmethod
    def of(cls, path: str, source: Source, status: os.stat_result) -> "FileChange":
        return cls(path, source, signature_of(status), status.st_size, status.st_mtime)


class VerdictFiles(Protocol):
    """Who is told, by an export's path, that what lies beside it may be wrong."""

    def check(self, path: str) -> None: ...

    def check_soon(self, path: str) -> None: ...


def signature_of(status: os.stat_result) -> str:
    """Changes when the content may have. Inodes are left out, as shares renumber them.

    The status must come from `filesystem.lstat`.
    """
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def size_of(signature: str) -> int | None:
    return int(signature.partition(":")[0]) if signature else None


def is_coarse(signature: str) -> bool:
    """Whether the file's clock counts in steps so long that a further change could keep the signature."""
    return signature.endswith("0000000")


def verdict_files_stamp(export: str | Path) -> int:
    """A number that changes with either verdict file of an export; 0 if there is none."""
    folder, name = os.path.split(export)
    signatures = []
    for beside in verdict_names(name):
        with suppress(OSError):
            # Without pathlib, as scans do this for every file.
            signatures.append(signature_of(lstat(f"{folder}/{beside}")))
    return int(hashlib.sha256(" ".join(signatures).encode()).hexdigest()[:15], 16) if signatures else 0


def only_touched(before: str, after: str) -> bool:
    """Whether two signatures differ in no more than a change of owner or rights explains."""
    return before.rpartition(":")[0] == after.rpartition(":")[0]


def is_inside(root: Path, path: str) -> bool:
    """Whether the way from the folder to a file leads through no link, and is spelt as on the disk."""
    # Where letter case does not count, a file that is gone would otherwise be mistaken for its namesake.
    if true_spelling(root, path) != path:
        return False
    return "/" not in path or (root / path).parent.resolve() == (root.resolve() / path).parent
