"""A file on its way to a verdict, and how long it must stay the same before that verdict stands."""

from dataclasses import dataclass

from specwatch.config.folder import FolderConfig
from specwatch.judging.file_sets import SampleKey
from specwatch.service.work_queue import Work
from specwatch.verdicts.summary import Doubt
from specwatch.workers.jobs import Crash, Result, Seen, SettlePolicy


@dataclass(eq=False, slots=True)
class PendingFile(Work):
    path: str = ""
    sample: SampleKey | None = None
    is_control: bool = False
    reported: str = ""  # the latest signature that an event or scan gave
    reported_at: float = 0
    content: str | None = None  # its hash, when it was last read
    same_since: float = 0
    is_open: bool = False  # events show a writer that has not closed it
    crash: Crash | None = None
    doubt: Doubt | None = None  # why it is judged without the rest of its sample

    def observe(self, seen: Seen, started: float) -> None:
        """Only our own clock counts: copies keep old time stamps, and a file server's clock may be wrong."""
        content = seen.sha256 or f"unread {seen.signature.rpartition(':')[0]}"
        if content != self.content:
            as_reported = self.content is None and seen.signature == self.reported
            self.content, self.same_since = content, min(self.reported_at, started) if as_reported else started

    def settles_at(self, result: Result, folder: FolderConfig) -> float:
        waits = {
            SettlePolicy.NONE: 0,
            SettlePolicy.SETTLE: folder.settle_seconds,
            SettlePolicy.STALL: folder.stall_seconds,
            SettlePolicy.PLACEHOLDER: folder.placeholder_minutes * 60,
        }
        settle_policy = result.settle_policy
        if result.outcome == "detected" and settle_policy != SettlePolicy.NONE:
            settle_policy = SettlePolicy.SETTLE
        elif self.is_open and settle_policy != SettlePolicy.NONE:
            settle_policy = SettlePolicy.STALL if settle_policy == SettlePolicy.SETTLE else SettlePolicy.PLACEHOLDER
        return self.same_since + waits[settle_policy]
