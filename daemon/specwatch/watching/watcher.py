"""One folder's watch. It has a thread of its own, so that a share that hangs holds up no other."""

import logging
import threading
import time
from collections.abc import Callable

from specwatch.alerts.health import Health
from specwatch.config.folder import FolderConfig
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.watching.changes import FileChange, VerdictFiles
from specwatch.watching.events import Listener
from specwatch.watching.presence import Presence
from specwatch.watching.scan import Scanner
from specwatch.watching.selection import Selection
from specwatch_drivers.names import storable

log = logging.getLogger(__name__)

# A scan is followed by a rest of this many times its processor time, so that large folders stay cheap.
_REST_WHEN_IDLE, _REST_AFTER_CHANGES = 150, 20
_TURN_SECONDS = 1
_HUNG_SECONDS = 60
_MAX_UNWATCHED = 100


class Watcher(Loop):
    def __init__(
        self,
        folder: FolderConfig,
        selection: Selection,
        ledger: Ledger,
        health: Health,
        grace_seconds: float,
        changed: Callable[[list[FileChange]], None],
        verdict_files: VerdictFiles,
    ) -> None:
        super().__init__(f"watcher of {folder.name}")
        self.listening = threading.Event()
        self.present = True
        self.grace_seconds = grace_seconds
        self._folder, self._selection, self._health = folder, selection, health
        self._changed, self._verdict_files = changed, verdict_files
        self._presence = Presence(folder, ledger)
        self._scanner = Scanner(folder, selection, ledger, self._tick)
        self._listener: Listener | None = None
        self._identity: tuple[int, int] | None = None
        self._full_due = self._quick_due = 0.0
        self._troubled_since: dict[tuple[PartKind, str], float] = {}
        self._last_tick = time.monotonic()

    def scan_soon(self) -> None:
        self._full_due = 0
        self.wake()

    def report_if_hung(self) -> None:
        """For another thread to call."""
        if time.monotonic() - self._last_tick > max(_HUNG_SECONDS, self.grace_seconds):
            self._health.report(PartKind.FOLDER, self._folder.name, f"{self._folder.path} does not answer.")

    def turn(self) -> float:
        self._tick()
        try:
            self._attach(self._presence.check())
            self.present = True
            self.listening.set()
            self._scan_if_due()
            self._report(PartKind.FOLDER, self._folder.name, None)
            self._report_unwatched()
        except OSError as error:
            self.present = False
            self.listening.set()
            self.finish()
            problem = f"{self._folder.path} is lost, and no exports are judged: {error.strerror}."
            self._report(PartKind.FOLDER, self._folder.name, problem)
        return min(_TURN_SECONDS, self._folder.scan_seconds)

    def finish(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = self._identity = None

    def _tick(self) -> None:
        self._last_tick = time.monotonic()

    def _attach(self, identity: tuple[int, int]) -> None:
        """Events are tied to a mount, so a folder that has returned is listened to afresh."""
        if identity == self._identity:
            return
        self.finish()
        self._selection.locate_own_files()
        if self._folder.events:
            self._listener = Listener(self._folder, self._selection, self._changed, self._verdict_files, self.scan_soon)
        self._identity, self._full_due = identity, 0

    def _scan_if_due(self) -> None:
        now, start = time.monotonic(), time.thread_time()
        everything = now >= self._full_due
        if not everything and now < self._quick_due:
            return
        if everything:
            self._full_due = now + self._folder.scan_seconds
        result = self._scanner.scan(everything=everything)
        if result.changed:
            self._changed(result.changed)
        for path in result.verdict_files_changed:
            self._verdict_files.check_soon(path)
        now, cost = time.monotonic(), time.thread_time() - start
        if not everything:
            self._quick_due = now + cost * (_REST_AFTER_CHANGES if result.listed else _REST_WHEN_IDLE)
        elif self._full_due:
            self._full_due = max(self._full_due, now + cost * _REST_WHEN_IDLE)

    def _report_unwatched(self) -> None:
        """Each is a part of its own, so that a lasting one hides neither the next nor the loss of the whole folder."""
        own = f"{self._folder.name}/"
        problems = {own + storable(path).rstrip("/"): why for path, why in sorted(self._scanner.unwatched.items())}
        reported = [(part.kind, part.name) for part in self._health.troubles()]
        for kind, name in {*reported, *self._troubled_since}:
            if kind == PartKind.SUBFOLDERS and name.startswith(own) and name not in problems:
                self._report(kind, name, None)
        for name in list(problems)[:_MAX_UNWATCHED]:
            self._report(PartKind.SUBFOLDERS, name, problems[name])

    def _report(self, kind: PartKind, name: str, problem: str | None) -> None:
        now = time.monotonic()
        if problem is None:
            self._troubled_since.pop((kind, name), None)
        elif (kind, name) not in self._troubled_since:
            self._troubled_since[kind, name] = now
            log.warning("%s", problem)
        if problem is None or now - self._troubled_since[kind, name] >= self.grace_seconds:
            self._health.report(kind, name, problem)
