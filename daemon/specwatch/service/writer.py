"""Writing verdict files beside the exports, from the ledger, now or as soon as the folder allows."""

import hashlib
import logging
import os
import random
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from specwatch.alerts.health import Health
from specwatch.config.folder import FolderConfig
from specwatch.ledger import files
from specwatch.ledger.entries import Entry
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import note_restored_page, stored_json, stored_verdict
from specwatch.loops import Loop
from specwatch.verdicts.files import verdict_paths
from specwatch.verdicts.pages.verdict_page import render_verdict
from specwatch.watching.changes import is_inside
from specwatch_drivers.atomic import write_atomically

log = logging.getLogger(__name__)

# Beyond this many, pages are not held in memory but rendered again.
_MAX_HELD = 300
_RETRY_SECONDS = 5
_AT_ONCE, _LATE_AT_ONCE = 50, 10
# How many of the latest records a power cut may have caught with their files still unsaved.
_AT_RISK = 5000


class Writer(Loop):
    def __init__(self, folder: FolderConfig, ledger: Ledger, health: Health, is_present: Callable[[], bool]) -> None:
        super().__init__(f"writer of {folder.name}")
        self._folder, self._ledger, self._health, self._is_present = folder, ledger, health, is_present
        self._fresh: deque[tuple[str, int, Entry | None]] = deque()
        self._missed: deque[tuple[float, str]] = deque()
        self._late: deque[str] = deque()
        self._retry_due: float | None = 0
        self._problem: str | None = None
        self._swept = False

    def write(self, path: str, seq: int, entry: Entry) -> None:
        self._fresh.append((path, seq, entry if len(self._fresh) < _MAX_HELD else None))
        self.wake()

    def restore(self, path: str) -> None:
        """Not at once: whoever removed the verdict may be about to move the export too."""
        self._missed.append((time.monotonic() + self._folder.settle_seconds, path))
        self.wake()

    def turn(self) -> float:
        if not self._swept:
            self._find_empty_files()
            self._swept = True
        now = time.monotonic()
        written = [self._attempt(*self._fresh.popleft()) for _ in range(min(len(self._fresh), _AT_ONCE))]
        if self._retry_due is not None and now >= self._retry_due and self._is_present() and not self._late:
            self._retry_due = None
            unwritten = files.unwritten_files(self._ledger, self._folder.name)
            # In a new order each time, so that a few hopeless ones do not block the rest.
            self._late.extend(random.sample(unwritten, len(unwritten)))
        if not self._fresh:
            late = [self._attempt(self._late.popleft()) for _ in range(min(len(self._late), _LATE_AT_ONCE))]
            if self._retry_due is not None and not any(late):
                self._late.clear()
            written += late
            while self._missed and self._missed[0][0] <= now and not (self._fresh or self.stopping):
                self._restore(self._missed.popleft()[1])
        self._mark([done for done in written if done])
        caught_up = not self._late and self._retry_due is None
        if caught_up:
            self._problem = None
        if caught_up or self._problem:
            self._health.report(PartKind.VERDICT_FILES, self._folder.name, self._problem)
        if self._fresh or self._late:
            return 0
        return max(self._missed[0][0] - now, 0) if self._missed else 1 if self._retry_due is not None else 60

    def finish(self) -> None:
        self._mark([done for fresh in self._fresh if (done := self._attempt(*fresh))])

    def _attempt(self, path: str, seq: int | None = None, entry: Entry | None = None) -> tuple[str, int] | None:
        export = self._folder.path / path
        try:
            known = files.known_file(self._ledger, self._folder.name, path)
            if known is None or known.verdict_seq is None or seq not in (None, known.verdict_seq):
                return None
            # A verdict whose export has been taken away stays in the ledger, and is written if the export returns.
            # Only an older verdict that is still there must give way.
            json_path, page_path = verdict_paths(export)
            if any(map(os.path.isfile, (export, json_path, page_path))) and is_inside(self._folder.path, path):
                # The JSON comes last, so that whoever waits for it finds the page too.
                _write(page_path, entry.page if entry else self._page(known.verdict_seq))
                _write(json_path, entry.json if entry else stored_json(self._ledger, known.verdict_seq))
            elif not self._is_present():
                raise FileNotFoundError
        except (OSError, LedgerError) as error:
            self._retry_due = time.monotonic() + _RETRY_SECONDS
            if not (self._problem or isinstance(error, FileNotFoundError)):
                cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
                self._problem = f"The verdict on {path} is in the ledger, but cannot be written beside it yet: {cause}."
            return None
        return path, known.verdict_seq

    def _mark(self, written: list[tuple[str, int]]) -> None:
        if not written:
            return
        # If this is lost, the files are only written again at the next start.
        with suppress(LedgerError), self._ledger.writing(durable=False):
            for path, seq in written:
                files.mark_written(self._ledger, self._folder.name, path, seq)

    def _page(self, seq: int) -> bytes:
        page = render_verdict(*stored_verdict(self._ledger, seq)).encode()
        note_restored_page(self._ledger, seq, hashlib.sha256(page).hexdigest())
        return page

    def _restore(self, path: str) -> None:
        """Write what is missing, and leave an altered file for `verify` to name."""
        export = self._folder.path / path
        json_path, page_path = verdict_paths(export)
        known = files.known_file(self._ledger, self._folder.name, path)
        if known is None or known.verdict_seq is None:
            return
        try:
            lacking = [beside for beside in (page_path, json_path) if not _has_content(beside)]
            if lacking and export.is_file() and is_inside(self._folder.path, path):
                seq = known.verdict_seq
                for beside in lacking:
                    _write(beside, stored_json(self._ledger, seq) if beside == json_path else self._page(seq))
                log.info("Restored the verdict of %s in %s.", path, self._folder.name)
        except (OSError, LedgerError):
            files.update_file(self._ledger, self._folder.name, path, written=False)
            self._retry_due = self._retry_due or 0

    def _find_empty_files(self) -> None:
        """Verdict files are not flushed to disk one by one, so a power cut can leave the last ones empty."""
        first = self._ledger.head()[0] - _AT_RISK
        for path, _, written in files.judged_files(self._ledger, self._folder.name, first):
            with suppress(OSError):
                if written and any(not beside.stat().st_size for beside in verdict_paths(self._folder.path / path)):
                    self.restore(path)


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _write(path: Path, data: bytes) -> None:
    write_atomically(path, data, durable=False)
