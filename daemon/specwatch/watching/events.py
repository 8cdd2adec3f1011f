"""Folder events, which make verdicts prompt. They can be lost, and shares send none, so scans go on regardless."""

import logging
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from specwatch.config.folder import FolderConfig
from specwatch.system import REPORTS_CLOSING
from specwatch.verdicts.files import VERDICT_SUFFIXES
from specwatch.watching.changes import FileChange, Source, VerdictFiles
from specwatch.watching.closings import Closings
from specwatch.watching.images import export_status, header_of
from specwatch.watching.selection import Selection
from specwatch_drivers.filesystem import true_spelling

log = logging.getLogger(__name__)

_SOURCES: dict[type[events.FileSystemEvent], Source] = {
    events.FileModifiedEvent: Source.WRITING,
    events.FileClosedEvent: Source.CLOSED,
}
_WANTED = [*_SOURCES, events.FileCreatedEvent, events.FileMovedEvent, events.FileDeletedEvent, events.EventsLostEvent]


class Listener(events.FileSystemEventHandler):
    def __init__(
        self,
        folder: FolderConfig,
        selection: Selection,
        changed: Callable[[list[FileChange]], None],
        verdict_files: VerdictFiles,
        lost: Callable[[], None],
    ) -> None:
        self._root = os.path.join(folder.path.resolve(), "")  # noqa: PTH118 - ends in the separator
        self._selection, self._changed, self._verdict_files, self._lost = selection, changed, verdict_files, lost
        self._closings = Closings(Path(self._root), changed)
        if not REPORTS_CLOSING:
            self._changed = self._closings.notice
            self._closings.start()
        self._observer = Observer()
        try:
            self._observer.start()
            self._observer.schedule(self, self._root, recursive=folder.subfolders, event_filter=_WANTED)
        except OSError as error:
            log.warning("The folder %s gives no events (%s), so it is only scanned.", folder.name, error.strerror)

    def close(self) -> None:
        self._closings.stop()
        with suppress(OSError, RuntimeError):
            self._observer.stop()
            self._observer.join(2)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._lost()
            return
        source = self._within(event.src_path)
        if isinstance(event, events.FileDeletedEvent | events.FileMovedEvent):
            if source.endswith(VERDICT_SUFFIXES):
                self._about_verdict_file(source, self._verdict_files.check_soon)
            elif source and self._is_watched(source):
                self._changed([FileChange(source, Source.GONE)])
        path = self._within(event.dest_path) if event.dest_path else source
        kind = _SOURCES.get(type(event), Source.EVENT)
        for header in {header_of(Path(self._root), each) for each in {source, path} if each}:
            if header and self._is_watched(header):
                self._report(header, kind)
        if not path or isinstance(event, events.FileDeletedEvent):
            return
        if path.endswith(VERDICT_SUFFIXES):
            if not isinstance(event, events.FileModifiedEvent):
                self._about_verdict_file(path, self._verdict_files.check)
        elif self._is_watched(path):
            self._report(path, kind)

    def _report(self, path: str, source: Source) -> None:
        with suppress(OSError):
            path = true_spelling(Path(self._root), path)
            status = export_status(Path(self._root + path))
            if stat.S_ISREG(status.st_mode):
                self._changed([FileChange.of(path, source, status)])

    def _about_verdict_file(self, path: str, check: Callable[[str], None]) -> None:
        if self._is_watched(export := path[: -len(VERDICT_SUFFIXES[0])]):
            check(export)

    def _is_watched(self, path: str) -> bool:
        return self._selection.takes_folders_above(path) and self._selection.takes_file(path)

    def _within(self, path: str | bytes) -> str:
        text = os.fsdecode(path)
        return text[len(self._root) :].replace(os.sep, "/") if text.startswith(self._root) else ""
