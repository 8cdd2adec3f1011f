"""Keeping what lies beside each export true: the ledger's verdict on its present bytes, or nothing."""

import hashlib
import json
import logging
import os
import stat
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from specwatch.alerts.health import Health
from specwatch.config.folder import FolderConfig
from specwatch.judging.export import hash_of
from specwatch.ledger import files
from specwatch.ledger.entries import Entry
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import (
    note_foreign_verdict_file,
    note_restored_page,
    stored_json,
    stored_verdict,
    verdict_file_hashes,
)
from specwatch.loops import Loop
from specwatch.service.notices import Notices
from specwatch.verdicts.files import verdict_paths
from specwatch.verdicts.outcomes import OUTCOMES
from specwatch.verdicts.pages.verdict_page import render_verdict
from specwatch.watching.changes import is_inside, only_touched, signature_of, size_of, verdict_files_stamp
from specwatch.watching.images import export_status
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.filesystem import long_path, read_blocks

log = logging.getLogger(__name__)

# Beyond this many, pages are not held in memory but rendered again.
_MAX_HELD = 300
_RETRY_SECONDS = 5
_AT_ONCE, _ROUTINE_AT_ONCE = 50, 10
# The same foreign file coming back this often is another daemon's. Answering at once would be an endless duel.
_DUEL, _DUEL_SECONDS = 3, 60
_DUELLING = "Another program, such as a second specwatch, keeps replacing the verdict files in this folder."
_MAX_FOREIGN, _MAX_FOREIGN_BLOCKS = 10_000, 4


class Writer(Loop):
    def __init__(
        self, folder: FolderConfig, ledger: Ledger, health: Health, notices: Notices, is_present: Callable[[], bool]
    ) -> None:
        super().__init__(f"writer of {folder.name}")
        self._folder, self._ledger, self._health = folder, ledger, health
        self._notices, self._is_present = notices, is_present
        self._urgent: deque[tuple[str, Entry | None]] = deque()
        self._routine: deque[tuple[float, str]] = deque()
        self._failed: dict[str, tuple[float, str | None]] = {}  # when to try again, and the trouble; in that order
        self._retrying: set[str] = set()
        self._foreign: Counter[tuple[str, str]] = Counter()
        self._duel_ends = 0.0
        self._resumed = False

    def write(self, path: str, entry: Entry) -> None:
        self._urgent.append((path, entry if len(self._urgent) < _MAX_HELD else None))
        self.wake()

    def check(self, path: str) -> None:
        """For an export that has changed, or whose verdict files have."""
        self._urgent.append((path, None))
        self.wake()

    def check_soon(self, path: str) -> None:
        """Not at once: whoever removed the verdict may be about to move the export too."""
        self._routine.append((time.monotonic() + self._folder.settle_seconds, path))
        self.wake()

    def turn(self) -> float:
        if not self._resumed:
            self._routine.extendleft((0, path) for path in files.unwritten_files(self._ledger, self._folder.name))
            self._resumed = True
        now = time.monotonic()
        work = [self._urgent.popleft() for _ in range(min(len(self._urgent), _AT_ONCE))]
        while self._routine and self._routine[0][0] <= now and len(work) < _ROUTINE_AT_ONCE:
            work.append((self._routine.popleft()[1], None))
        self._retrying.clear()
        for path, (due, _) in self._failed.items():
            if due > now or len(work) >= _ROUTINE_AT_ONCE or not self._is_present():
                break
            self._retrying.add(path)
            work.append((path, None))
        self._attend(work)
        trouble = next((trouble for _, trouble in self._failed.values() if trouble), None)
        trouble = _DUELLING if now < self._duel_ends else trouble
        if trouble or not (work or self._failed):
            self._health.report(PartKind.VERDICT_FILES, self._folder.name, trouble)
        if work:
            return 0
        return min(self._routine[0][0] - now if self._routine else 60, 1 if self._failed or trouble else 60)

    def finish(self) -> None:
        self._attend(list(self._urgent))

    def _attend(self, work: list[tuple[str, Entry | None]]) -> None:
        marks = []
        for path, entry in work:
            try:
                if mark := self._reconcile(path, entry):
                    marks.append((path, *mark))
                self._failed.pop(path, None)
            except (OSError, LedgerError) as error:
                cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
                trouble = f"The verdict files of {path} cannot be brought up to date yet: {cause}."
                if path in self._retrying or path not in self._failed:
                    self._failed.pop(path, None)
                    lost = isinstance(error, FileNotFoundError)
                    self._failed[path] = time.monotonic() + _RETRY_SECONDS, None if lost else trouble
        if marks:
            # If this is lost, the files are only checked again.
            with suppress(LedgerError), self._ledger.writing(durable=False):
                for path, seq, stamp in marks:
                    files.mark_written(self._ledger, self._folder.name, path, seq, stamp)

    def _reconcile(self, path: str, entry: Entry | None) -> tuple[int, int] | None:
        """Gives the verdict's number and its files' stamp, if the ledger should now note them."""
        export = self._folder.path / path
        known = files.known_file(self._ledger, self._folder.name, path)
        seq = known.verdict_seq if known else None
        # Taken first, so that a change during the check shows as a change afterwards.
        stamp = verdict_files_stamp(export)
        if not (stamp or seq):
            return None
        status = _status_of(export) if is_inside(self._folder.path, path) else None
        if status is None:
            if not self._is_present():
                raise FileNotFoundError
            if known is None or seq is None or known.written:
                return None
            # The verdict is written if its export returns. Only an older one that is still there must give way.
            if not (stamp and is_inside(self._folder.path, path)):
                return seq, files.UNCHECKED
        elif known is None or seq is None or not _is_judged_content(export, status, known):
            _withdraw(export)
            return None

        wrong = self._wrong_files(export, seq, known) if stamp else list(verdict_paths(export))
        if not wrong:
            return (seq, stamp) if stamp != known.written else None
        self._replace(export, wrong, seq, entry if entry and entry.body["id"] == known.verdict_id else None)
        if known.written:
            log.info("Restored the verdict of %s in %s.", path, self._folder.name)
        return seq, files.UNCHECKED

    def _wrong_files(self, export: Path, seq: int, known: files.KnownFile) -> list[Path]:
        wrong = []
        for beside, right in zip(verdict_paths(export), verdict_file_hashes(self._ledger, seq), strict=True):
            status = _status_of(beside)
            # A power cut can leave our own files empty.
            found = hash_of(beside) if status and status.st_size else None
            if found not in right:
                wrong.append(beside)
                if found and known.written:
                    self._note_foreign(known, beside, found)
        return wrong

    def _note_foreign(self, known: files.KnownFile, beside: Path, sha256: str) -> None:
        if len(self._foreign) > _MAX_FOREIGN:
            self._foreign.clear()
        self._foreign[known.path, sha256] += 1
        name = self._folder.name
        if (times := self._foreign[known.path, sha256]) == 1:
            log.warning("%s in %s was not the ledger's, and is replaced.", beside.name, name)
            with suppress(LedgerError):
                note_foreign_verdict_file(self._ledger, name, known.path, sha256)
            # Copying a folder of exports with their verdicts is no cause for alarm.
            if (claimed := _claimed_outcome(beside)) not in (None, known.outcome):
                self._notices.send(
                    f"A wrong verdict file lay beside {known.path}",
                    f"In the folder {name}, {beside.name} said {claimed}. The ledger's verdict is {known.outcome}, and "
                    "is being put back.\nCheck that nobody has acted on the wrong one.",
                )
        elif times >= _DUEL:
            self._duel_ends = time.monotonic() + _DUEL_SECONDS
            if known.path not in self._retrying:
                raise BlockingIOError

    def _replace(self, export: Path, wrong: list[Path], seq: int, entry: Entry | None) -> None:
        json_path, failure = verdict_paths(export)[0], None
        # The JSON comes last, so that whoever waits for it finds the page too.
        for beside in reversed(wrong):
            try:
                if beside == json_path:
                    data = entry.json if entry else stored_json(self._ledger, seq)
                else:
                    data = entry.page if entry else self._page(seq)
                write_atomically(beside, data, durable=False)
            except (OSError, LedgerError) as error:
                failure = error
                # This works even on a full disk.
                with suppress(OSError):
                    _remove(beside)
        if failure:
            raise failure

    def _page(self, seq: int) -> bytes:
        page = render_verdict(*stored_verdict(self._ledger, seq)).encode()
        note_restored_page(self._ledger, seq, hashlib.sha256(page).hexdigest())
        return page


def _status_of(path: Path) -> os.stat_result | None:
    """None unless it is a plain file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        status = export_status(path)
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def _is_judged_content(export: Path, status: os.stat_result, known: files.KnownFile) -> bool:
    signature = signature_of(status)
    if signature == known.signature or known.sha256 is None:
        return True
    if size_of(known.signature) not in (None, status.st_size):
        return False
    try:
        return hash_of(export) == known.sha256
    except OSError:
        # A lock or a change of rights is no new content.
        return only_touched(known.signature, signature)


def _withdraw(export: Path) -> None:
    json_path, page_path = verdict_paths(export)
    try:
        _remove(json_path)
    finally:
        _remove(page_path)


def _remove(verdict_file: Path) -> None:
    try:
        long_path(verdict_file).unlink(missing_ok=True)
    except PermissionError:
        # Windows keeps a file that a reader has open, but most readers let it be emptied.
        if (status := _status_of(verdict_file)) and status.st_size:
            os.truncate(long_path(verdict_file), 0)
        raise


def _claimed_outcome(verdict_file: Path) -> str | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        outcome: str = json.loads(b"".join(islice(read_blocks(verdict_file), _MAX_FOREIGN_BLOCKS)))["outcome"]
        return outcome if outcome in OUTCOMES else None
    return None
