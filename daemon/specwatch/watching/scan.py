"""Comparing a folder with the ledger. Names stream past, so memory does not grow with the folder."""

import os
import time
from array import array
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from specwatch.config.folder import FolderConfig
from specwatch.ledger.files import signatures
from specwatch.ledger.store import Ledger
from specwatch.watching.changes import FileChange, Source, signature_of
from specwatch.watching.selection import OWN_PREFIX, VERDICT_SUFFIXES, Selection

_CHUNK = 500
# A time stamp this fresh may stay the same through a further change: FAT counts in steps of two seconds.
_STAMP_STEP = 2.5
_ABANDONED_SECONDS = 600


@dataclass
class ScanResult:
    changed: list[FileChange] = field(default_factory=list)
    without_verdict_files: list[str] = field(default_factory=list)
    listed: int = 0


class Scanner:
    def __init__(self, folder: FolderConfig, selection: Selection, ledger: Ledger, tick: Callable[[], None]) -> None:
        self._folder, self._selection, self._ledger, self._tick = folder, selection, ledger, tick
        self._stamps: dict[str, int | None] = {}  # of each subfolder, when it was last listed
        self.closed_folders: dict[str, str] = {}  # those that cannot be listed, with the cause

    def scan(self, *, everything: bool) -> ScanResult:
        """Without `everything`, list only the subfolders whose time stamps say that a name came or went."""
        if everything:
            self._stamps.clear()
            self.closed_folders = {}
        result = ScanResult()
        waiting = list(self._stamps) or [""]
        while waiting:
            prefix = waiting.pop()
            self._tick()
            try:
                status = (self._folder.path / prefix).stat(follow_symlinks=not prefix)
                if self._stamps.get(prefix) != status.st_mtime_ns:
                    if prefix and (self._folder.path / prefix).is_symlink():
                        raise NotADirectoryError
                    fresh = abs(time.time() - status.st_mtime) < _STAMP_STEP
                    waiting += [below for below in self._list(prefix, result) if below not in self._stamps]
                    self._stamps[prefix] = None if fresh else status.st_mtime_ns
                self.closed_folders.pop(prefix, None)
            except OSError as error:
                if not prefix:
                    raise
                if isinstance(error, FileNotFoundError | NotADirectoryError):
                    self._stamps.pop(prefix, None)
                    self.closed_folders.pop(prefix, None)
                else:
                    self._stamps[prefix] = None
                    self.closed_folders[prefix] = str(error.strerror)
        return result

    def _list(self, prefix: str, result: ScanResult) -> list[str]:
        """Add one folder's files to the result, and give its subfolders."""
        result.listed += 1
        subfolders: list[str] = []
        # Hashes of names: of the verdict files that are there, and of the exports that should have them.
        present = {suffix: array("q") for suffix in VERDICT_SUFFIXES}
        judged = array("q")
        chunk: dict[str, os.stat_result] = {}
        with os.scandir(self._folder.path / prefix) as entries:
            for entry in entries:
                name = entry.name
                if (beside := present.get(name[-13:])) is not None:
                    beside.append(hash(prefix + name[:-13]))
                elif entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        if name.startswith(OWN_PREFIX):
                            _remove_if_abandoned(entry)
                        else:
                            chunk[prefix + name] = entry.stat(follow_symlinks=False)
                    if len(chunk) == _CHUNK:
                        self._compare(chunk, judged, result)
                elif not entry.is_dir(follow_symlinks=False):
                    self._selection.skip(prefix + name, "a link, pipe or device")
                elif self._selection.takes_folder(prefix + name):
                    subfolders.append(f"{prefix}{name}/")
        self._compare(chunk, judged, result)
        lacking = {code for found in present.values() for code in _not_among(judged, found)}
        if lacking:
            with os.scandir(self._folder.path / prefix) as entries:
                paths = (prefix + entry.name for entry in entries)
                result.without_verdict_files += [path for path in paths if hash(path) in lacking]
        return subfolders

    def _compare(self, chunk: dict[str, os.stat_result], judged: "array[int]", result: ScanResult) -> None:
        self._tick()
        known = signatures(self._ledger, self._folder.name, list(chunk))
        for path, status in chunk.items():
            signature, written = known.get(path, ("", False))
            if signature != signature_of(status):
                if self._selection.takes_file(path):
                    result.changed.append(FileChange.of(path, Source.SCAN, status))
            elif written:
                judged.append(hash(path))
        chunk.clear()


def _not_among(codes: "array[int]", others: "array[int]") -> list[int]:
    wanted, found = np.asarray(codes), np.asarray(others)
    wanted.sort()
    found.sort()
    # The usual case, which needs no more memory.
    return [] if np.array_equal(wanted, found) else np.setdiff1d(wanted, found, assume_unique=True).tolist()


def _remove_if_abandoned(entry: os.DirEntry[str]) -> None:
    """A crash can leave a half-written file of ours behind."""
    if entry.name.endswith(".tmp") and time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
        with suppress(OSError):
            Path(entry.path).unlink()
