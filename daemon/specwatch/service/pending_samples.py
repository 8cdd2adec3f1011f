"""Samples of several files. Each file first settles alone, and then waits here for the verdict on them all."""

import time
from collections import Counter
from dataclasses import dataclass, field

from specwatch.config.folder import FolderConfig
from specwatch.judging.file_sets import SampleKey, Together
from specwatch.ledger.files import KnownFile, files_of_sample, known_file
from specwatch.ledger.store import Ledger
from specwatch.service.pending_files import PendingFile
from specwatch.service.work_queue import Work, WorkQueue
from specwatch.verdicts.outcomes import UNSETTLED
from specwatch.verdicts.summary import Doubt
from specwatch.workers.jobs import Member, Result, Seen, SettlePolicy
from specwatch_drivers.names import storable


@dataclass(eq=False, slots=True)
class PendingSample(Work):
    sample: SampleKey = field(kw_only=True)
    is_control: bool = False
    # The settled files that lack the set's verdict, latest last. After a restart, the scan finds them again.
    arrived: dict[str, Seen] = field(default_factory=dict)
    last_arrival: float = 0
    # A new measurement has overwritten one of its files, so those that have not arrived are of an earlier one.
    anew: bool = False


class PendingSamples:
    def __init__(self, folder: FolderConfig, ledger: Ledger, queue: WorkQueue) -> None:
        self._folder, self._ledger, self._queue = folder, ledger, queue
        self.pending: dict[SampleKey, PendingSample] = {}
        self._unsettled: Counter[SampleKey] = Counter()

    def expect(self, sample: SampleKey) -> None:
        self._unsettled[sample] += 1

    def stop_expecting(self, sample: SampleKey) -> None:
        self._unsettled[sample] -= 1
        if not self._unsettled[sample]:
            del self._unsettled[sample]
            if pending := self.pending.get(sample):
                awaited = sample.together == Together.REPLICATES and self._folder.repeats.count is None
                self._mark_dirty(pending, self._folder.settle_seconds if awaited else 0)

    def waiting(self, sample: SampleKey, path: str) -> Seen | None:
        pending = self.pending.get(sample)
        return pending.arrived.get(path) if pending else None

    def others(self, file: PendingFile) -> int:
        """How many more files its sample has, settled or not."""
        assert file.sample is not None
        pending = self.pending.get(file.sample)
        paths = {known.path for known in files_of_sample(self._ledger, self._folder.name, str(file.sample))}
        settled = (paths | set(pending.arrived if pending else ())) - {file.path}
        return len(settled) or min(self._unsettled[file.sample] - 1, 1)

    def join(self, file: PendingFile, known: KnownFile | None, seen: Seen, result: Result) -> None:
        assert file.sample is not None
        outcome = result.outcome
        pending = self.pending.get(file.sample)
        if pending is None:
            pending = PendingSample(sample=file.sample, is_control=file.is_control, modified=file.modified)
            pending.is_backlog = file.is_backlog
            self.pending[file.sample] = pending
        pending.is_backlog &= file.is_backlog
        if known and known.verdict_id and known.sample and not known.is_superseded and known.sha256 != seen.sha256:
            # Otherwise it mends a set that was in doubt, or spoils one that was not.
            is_settled = known.outcome not in UNSETTLED and outcome != "unreadable"
            pending.anew |= not result.appended and (is_settled or outcome == "detected")
        pending.arrived.pop(file.path, None)
        pending.arrived[file.path] = seen
        pending.size += file.size
        pending.last_arrival = time.monotonic()
        # A sibling that is still being written must not hold back a detection.
        if outcome == "detected" and not file.is_control:
            self._mark_dirty(pending, 0)
        elif self._unsettled[file.sample] > 1:
            self._mark_dirty(pending, self._folder.settle_seconds)

    def members(self, pending: PendingSample) -> tuple[Member, ...]:
        members = {}
        for path, seen in reversed(pending.arrived.items()):
            known = known_file(self._ledger, self._folder.name, path)
            members[path] = Member(path, seen.sha256, known.verdict_id if known else None)
        for known in () if pending.anew else self._judged_files(pending):
            if not known.is_provisional:
                members.setdefault(known.path, Member(known.path, known.sha256, known.verdict_id))
        return tuple(members.values())

    def doubt(self, pending: PendingSample) -> Doubt | None:
        """A file with a provisional verdict is no member until its obstacle has passed."""
        for known in () if pending.anew else self._judged_files(pending):
            if known.is_provisional and known.path not in pending.arrived:
                return Doubt(
                    f"{storable(known.path)} belongs to it and cannot be judged yet", "see that file's verdict"
                )
        return None

    def left_out(self, pending: PendingSample) -> list[str]:
        """The files of the earlier measurement that have not been overwritten."""
        return [
            known.path for known in self._judged_files(pending) if pending.anew and known.path not in pending.arrived
        ]

    def _judged_files(self, pending: PendingSample) -> list[KnownFile]:
        return files_of_sample(self._ledger, self._folder.name, str(pending.sample))

    def stands_at(self, pending: PendingSample, result: Result) -> float | None:
        """From when on the set's verdict stands, or None while one of its files has not settled."""
        if result.outcome == "detected" and not pending.is_control:
            return 0
        if pending.dirty or self._unsettled[pending.sample]:
            return None
        times = [pending.last_arrival + self._folder.stall_seconds if result.settle_policy == SettlePolicy.STALL else 0]
        repeats = self._folder.repeats
        if pending.sample.together == Together.REPLICATES:
            # Once a set has a verdict, that is kept up to date without another wait.
            judged = () if pending.anew else self._judged_files(pending)
            judged_before = any(known.path in result.seen for known in judged)
            if repeats.count is None:
                times.append(pending.last_arrival + self._folder.settle_seconds)
            elif len(result.seen) < repeats.count and not judged_before:
                times.append(pending.began + repeats.deadline_minutes * 60)
        return max(times)

    def release(self, pending: PendingSample, judged: dict[str, str | None], retry_at: float | None) -> None:
        """Take it back from a worker. `judged` gives the content that no longer waits, by path."""
        for path, sha256 in judged.items():
            if path in pending.arrived and pending.arrived[path].sha256 == sha256:
                del pending.arrived[path]
        pending.busy = False
        if not pending.arrived:
            self._queue.drop(pending)
            del self.pending[pending.sample]
        elif pending.dirty:
            self._queue.plan(pending, 0)
        elif retry_at is not None:
            self._queue.plan(pending, retry_at)

    def _mark_dirty(self, pending: PendingSample, delay: float) -> None:
        if pending.busy:
            pending.dirty = True
        else:
            self._queue.plan_by(pending, time.monotonic() + delay)
