"""A file on its way to a verdict, and how long it must stay the same before that verdict stands."""

from dataclasses import dataclass

from specwatch.config.folder import FolderConfig
from specwatch.service.agenda import Work
from specwatch.service.grouping import SampleKey
from specwatch.workers.jobs import Crash, Result, Seen


@dataclass(eq=False, slots=True)
class Arrival(Work):
    path: str = ""
    sample: SampleKey | None = None
    is_control: bool = False
    hinted: str = ""  # the latest signature that a hint gave
    hinted_at: float = 0
    content: str | None = None  # its hash, when it was last read
    same_since: float = 0
    is_open: bool = False  # events show a writer that has not closed it
    crash: Crash | None = None
    doubt: str | None = None  # why it is judged without the rest of its sample

    def observe(self, seen: Seen, started: float) -> None:
        """Only our own clock counts: copies keep old time stamps, and a file server's clock may be wrong."""
        content = seen.sha256 or f"unread {seen.signature.rpartition(':')[0]}"
        if content != self.content:
            as_hinted = self.content is None and seen.signature == self.hinted
            self.content, self.same_since = content, min(self.hinted_at, started) if as_hinted else started

    def settles_at(self, result: Result, folder: FolderConfig) -> float:
        waits = {
            "none": 0,
            "settle": folder.settle_seconds,
            "stall": folder.stall_seconds,
            "placeholder": folder.placeholder_minutes * 60,
        }
        patience = result.patience
        if result.outcome == "detected" and patience != "none":
            patience = "settle"
        elif self.is_open and patience != "none":
            patience = "stall" if patience == "settle" else "placeholder"
        return self.same_since + waits[patience]
