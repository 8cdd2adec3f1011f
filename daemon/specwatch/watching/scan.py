"""Comparing a folder with the ledger. Names stream past, so memory does not grow with the folder."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from specwatch.config.folder import FolderConfig
from specwatch.ledger.files import signatures
from specwatch.ledger.store import Ledger
from specwatch.verdicts.files import VERDICT_SUFFIXES
from specwatch.watching.changes import FileChange, Source, signature_of, verdict_files_stamp
from specwatch.watching.images import export_statuses, may_be_of_an_image
from specwatch.watching.selection import OWN_PREFIX, Selection
from specwatch_drivers.filesystem import is_link, lstat

_CHUNK = 500
# A time stamp this fresh may stay the same through a further change: FAT counts in steps of two seconds.
_STAMP_STEP = 2.5
_ABANDONED_SECONDS = 600


@dataclass
class ScanResult:
    everything: bool
    changed: list[FileChange] = field(default_factory=list)
    # Only a scan of everything looks for these.
    verdict_files_changed: list[str] = field(default_factory=list)
    listed: int = 0


class Scanner:
    def __init__(self, folder: FolderConfig, selection: Selection, ledger: Ledger, tick: Callable[[], None]) -> None:
        self._folder, self._selection, self._ledger, self._tick = folder, selection, ledger, tick
        self._stamps: dict[str, int | None] = {}  # of each subfolder, when it was last listed
        self.unwatched: dict[str, str] = {}  # subfolders and links that may hold exports, each with a sentence on why

    def scan(self, *, everything: bool) -> ScanResult:
        """Without `everything`, list only the subfolders whose time stamps say that a name came or went."""
        if everything:
            self._stamps.clear()
            self.unwatched = {}
        result = ScanResult(everything)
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
                self.unwatched.pop(prefix, None)
            except OSError as error:
                if not prefix:
                    raise
                if isinstance(error, FileNotFoundError | NotADirectoryError):
                    self._stamps.pop(prefix, None)
                    self.unwatched.pop(prefix, None)
                else:
                    self._stamps[prefix] = None
                    self.unwatched[prefix] = f"{prefix} cannot be read, so it is not watched: {error.strerror}."
        return result

    def _list(self, prefix: str, result: ScanResult) -> list[str]:
        """Add one folder's files to the result, and give its subfolders."""
        result.listed += 1
        subfolders: list[str] = []
        chunk: dict[str, os.stat_result] = {}
        of_images: list[str] = []
        links: list[str] = []
        with os.scandir(self._folder.path / prefix) as entries:
            for entry in entries:
                name = entry.name
                if name.endswith(VERDICT_SUFFIXES):
                    continue
                if may_be_of_an_image(name) and is_link(entry) and os.path.isfile(entry):  # noqa: PTH113 (no errors)
                    links.append(name)
                if entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        if name.startswith(OWN_PREFIX):
                            _remove_if_abandoned(entry)
                        elif may_be_of_an_image(name):
                            of_images.append(name)
                        else:
                            chunk[prefix + name] = lstat(entry.path)
                    if len(chunk) == _CHUNK:
                        self._compare(chunk, result)
                elif is_link(entry) and self._selection.leads_outside(prefix + name):
                    self.unwatched[prefix + name] = (
                        f"{prefix}{name} is a link that leads out of the folder, so nothing behind it is judged. "
                        "Give that place a [[folder]] of its own if it holds samples, and name the link in `ignore`."
                    )
                elif is_link(entry) or not entry.is_dir(follow_symlinks=False):
                    self._selection.skip(prefix + name, "a link, pipe or device")
                elif self._selection.takes_folder(prefix + name):
                    subfolders.append(f"{prefix}{name}/")
        for name, status in export_statuses(self._folder.path / prefix, of_images, links):
            chunk[prefix + name] = status
            if len(chunk) == _CHUNK:
                self._compare(chunk, result)
        self._compare(chunk, result)
        return subfolders

    def _compare(self, chunk: dict[str, os.stat_result], result: ScanResult) -> None:
        self._tick()
        known, root = signatures(self._ledger, self._folder.name, list(chunk)), str(self._folder.path)
        for path, status in chunk.items():
            signature, stamp = known.get(path, ("", 0))
            if signature != signature_of(status):
                if not self._selection.takes_file(path):
                    continue
                result.changed.append(FileChange.of(path, Source.SCAN, status))
                stamp = 0
            if (
                result.everything
                and verdict_files_stamp(f"{root}/{path}") != stamp
                and self._selection.takes_file(path)
            ):
                result.verdict_files_changed.append(path)
        chunk.clear()


def _remove_if_abandoned(entry: os.DirEntry[str]) -> None:
    """A crash can leave a half-written file of ours behind."""
    if entry.name.endswith(".tmp") and time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
        with suppress(OSError):
            Path(entry.path).unlink()
