"""A file on its way to a verdict, and how long it must stay the same before that verdict stands."""

from dataclasses import dataclass

from specwatch.config.folder import FolderConfig
from specwatch.judging.file_sets import SampleKey
from specwatch.service.work_queue import Work
from specwatch.verdicts.summary import Doubt
from specwatch.watching.changes import size_of
from specwatch.workers.jobs import Crash, Result, Seen, SettlePolicy

_PATIENCE = 10


@dataclass(eq=False, slots=True)
class PendingFile(Work):
    path: str = ""
    sample: SampleKey | None = None
    is_control: bool = False
    reported: str = ""  # the latest signature that an event or scan gave
    reported_at: float = 0
    content: str | None = None  # its hash, when it was last read
    same_since: float = 0
    growing_since: float | None = None  # when it was first read with anything in it
    reading_seconds: float = 0
    was_closed: bool = False  # events show that it was closed, or moved here
    held_open: bool = False  # its writer has been waited for long enough
    crash: Crash | None = None
    doubt: Doubt | None = None  # why it is judged without the rest of its sample

    def observe(self, seen: Seen, started: float) -> None:
        """Only our own clock counts: copies keep old time stamps, and a file server's clock may be wrong."""
        content = seen.sha256 or f"unread {seen.signature.rpartition(':')[0]}"
        if content != self.content:
            as_reported = self.content is None and seen.signature == self.reported
            self.content, self.same_since = content, min(self.reported_at, started) if as_reported else started
            if self.growing_since is None and size_of(seen.signature):
                self.growing_since = self.same_since

    def settles_at(self, result: Result, folder: FolderConfig, *, is_open: bool | None) -> float:
        """`is_open` is None where nothing tells whether a writer has the file."""
        policy = result.settle_policy
        if policy == SettlePolicy.NONE:
            return 0
        if result.outcome == "detected":
            wait = folder.settle_seconds
        elif is_open or policy == SettlePolicy.PLACEHOLDER:
            wait = folder.placeholder_minutes * 60
        elif policy == SettlePolicy.STALL or (policy == SettlePolicy.POINTS and (is_open is None or result.appended)):
            wait = folder.stall_seconds
        else:
            # A writer that has paused before may pause again.
            grown_for = self.same_since - (self.growing_since or self.same_since)
            wait = max(folder.settle_seconds, min(_PATIENCE * grown_for, folder.stall_seconds))
        return self.same_since + wait
