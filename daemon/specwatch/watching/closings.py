"""Making up for events that do not tell when a writer has finished, and that also come for a mere look at a file."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from specwatch.loops import Loop
from specwatch.watching.changes import FileChange, Source
from specwatch.watching.images import export_status
from specwatch_drivers.companions import export_files
from specwatch_drivers.filesystem import is_open_for_writing

_QUIET_SECONDS = 0.25
_MAX_REMEMBERED = 1000


class Closings(Loop):
    """Passes changes on, and adds one when a written file has gone quiet and is no longer open."""

    def __init__(self, root: Path, changed: Callable[[list[FileChange]], None]) -> None:
        super().__init__("watcher of open files")
        self._root, self._changed = root, changed
        self._lock = threading.Lock()
        self._signatures: dict[str, str] = {}
        self._due: dict[str, float] = {}

    def notice(self, changes: list[FileChange]) -> None:
        if news := [change for change in changes if self._is_news(change)]:
            self._changed(news)

    def turn(self) -> float:
        now = time.monotonic()
        with self._lock:
            quiet = [path for path, due in self._due.items() if due <= now]
            for path in quiet:
                del self._due[path]
        for path in quiet:
            with suppress(OSError):
                if any(map(is_open_for_writing, export_files(self._root / path))):
                    self._look_soon(path)
                else:
                    self._changed([FileChange.of(path, Source.CLOSED, export_status(self._root / path))])
        with self._lock:
            return min(self._due.values(), default=now + 60) - time.monotonic()

    def _is_news(self, change: FileChange) -> bool:
        before = self._signatures.pop(change.path, None)
        self._signatures[change.path] = change.signature
        if len(self._signatures) > _MAX_REMEMBERED:
            del self._signatures[next(iter(self._signatures))]
        if change.source != Source.WRITING:
            return True
        if before != change.signature:
            self._look_soon(change.path)
        return before != change.signature

    def _look_soon(self, path: str) -> None:
        with self._lock:
            if not self._due:
                self.wake()
            self._due[path] = time.monotonic() + _QUIET_SECONDS
