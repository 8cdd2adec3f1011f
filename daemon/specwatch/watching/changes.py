"""What events and scans tell the daemon about a file. Only reading the file tells the truth."""

import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Source(StrEnum):
    SCAN = "scan"
    EVENT = "event"
    WRITING = "writing"
    CLOSED = "closed"
    REQUEST = "request"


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


def signature_of(status: os.stat_result) -> str:
    """Changes when the content may have. Inodes are left out, as shares renumber them."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def only_touched(before: str, after: str) -> bool:
    """Whether two signatures differ in no more than a change of owner or rights explains."""
    return before.rpartition(":")[0] == after.rpartition(":")[0]


def is_inside(root: Path, path: str) -> bool:
    """Whether the way from the folder to a file leads through no link."""
    return "/" not in path or (root / path).parent.resolve() == (root.resolve() / path).parent
