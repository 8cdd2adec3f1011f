"""Which of a folder's files goes first: new exports before a backlog, and a control before the samples after it."""

import time

from specwatch.service.pending_files import PendingFile
from specwatch.service.work_queue import Work
from specwatch.watching.changes import FileChange, Source

# With more files than this waiting, old ones and further ones give way to those that come afterwards.
_BACKLOG, _OLD_SECONDS = 50, 600
# Later files wait for a control that is settling, but not for one that has stalled.
_CONTROL_SECONDS = 10


class Precedence:
    def __init__(self, settle_seconds: float) -> None:
        self._settle_seconds = settle_seconds
        self._waiting = self._ahead_of_backlog = 0
        self._controls: set[PendingFile] = set()

    def add(self, file: PendingFile, change: FileChange, arriving: int) -> None:
        """`arriving` is how many files came together with this one."""
        file.is_backlog = (
            change.source == Source.REQUEST
            or arriving > _BACKLOG
            or self._ahead_of_backlog >= _BACKLOG
            or (self._waiting > _BACKLOG and time.time() - change.modified > _OLD_SECONDS)
            # Controls keep their order, since the last one counts.
            or (file.is_control and any(control.is_backlog for control in self._controls))
        )
        self._waiting += 1
        self._ahead_of_backlog += not file.is_backlog
        if file.is_control:
            self._controls.add(file)

    def remove(self, file: PendingFile) -> None:
        self._waiting -= 1
        self._ahead_of_backlog -= not file.is_backlog
        self._controls.discard(file)

    def may_start(self, work: Work) -> bool:
        """A verdict must know how the control before it went, or have a `caution`."""
        recent = time.monotonic() - _CONTROL_SECONDS - self._settle_seconds
        earlier = (control for control in self._controls_before(work) if work.is_backlog or not control.is_backlog)
        return not any(control.first_taken is None or control.first_taken > recent for control in earlier)

    def caution(self, work: Work) -> str | None:
        overtakes = not work.is_backlog and any(control.is_backlog for control in self._controls_before(work))
        return "an earlier control sample has not been judged yet" if overtakes else None

    def _controls_before(self, work: Work) -> list[PendingFile]:
        return [control for control in self._controls if control.modified < work.modified]
