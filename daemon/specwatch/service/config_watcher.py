"""Reloading when the configuration or a secret is saved, for systems that have no signal to ask for it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from specwatch.loops import Loop
from specwatch.watching.changes import signature_of
from specwatch_drivers.filesystem import lstat

_TURN_SECONDS = 0.5


class ConfigWatcher(Loop):
    """Make it before the configuration is first read, so that no change falls between."""

    def __init__(self, source: Path) -> None:
        super().__init__("watcher of the configuration")
        self._source = source
        self._loaded = self._seen = self._look()

    def start_calling(self, reload: Callable[[], None]) -> None:
        self._reload = reload
        self.start()

    def turn(self) -> float:
        before, self._seen = self._seen, self._look()
        # An editor may save in several steps.
        if self._seen == before != self._loaded:
            self._loaded = self._seen
            self._reload()
        return _TURN_SECONDS

    def _look(self) -> dict[Path, str]:
        signatures = {}
        for path in (self._source, *self._source.with_name("secrets").glob("*")):
            with suppress(OSError):
                signatures[path] = signature_of(lstat(path))
        return signatures
