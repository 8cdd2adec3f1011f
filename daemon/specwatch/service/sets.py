"""Samples of several files. Each file first settles alone, and then waits here for the verdict on them all."""

import time
from collections import Counter
from dataclasses import dataclass, field

from specwatch.config.folder import FolderConfig
from specwatch.ledger.files import files_of_sample, known_file
from specwatch.ledger.store import Ledger
from specwatch.service.agenda import Agenda, Work
from specwatch.service.arrivals import Arrival
from specwatch.service.grouping import SampleKey
from specwatch.workers.jobs import Member, Result, Seen


@dataclass(eq=False, slots=True)
class Gathering(Work):
    sample: SampleKey = field(kw_only=True)
    is_control: bool = False
    # The settled files that lack the set's verdict, latest last. After a restart, the scan finds them again.
    arrived: dict[str, Seen] = field(default_factory=dict)
    last_arrival: float = 0


class Sets:
    def __init__(self, folder: FolderConfig, ledger: Ledger, agenda: Agenda) -> None:
        self._folder, self._ledger, self._agenda = folder, ledger, agenda
        self.gatherings: dict[SampleKey, Gathering] = {}
        self._unsettled: Counter[SampleKey] = Counter()

    def expect(self, sample: SampleKey) -> None:
        self._unsettled[sample] += 1

    def stop_expecting(self, sample: SampleKey) -> None:
        self._unsettled[sample] -= 1
        if not self._unsettled[sample]:
            del self._unsettled[sample]
            if gathering := self.gatherings.get(sample):
                awaited = sample.together == "repeats" and self._folder.repeats.count is None
                self._stir(gathering, self._folder.settle_seconds if awaited else 0)

    def waiting(self, sample: SampleKey, path: str) -> Seen | None:
        gathering = self.gatherings.get(sample)
        return gathering.arrived.get(path) if gathering else None

    def others(self, arrival: Arrival) -> int:
        """How many more files its sample has, settled or not."""
        assert arrival.sample is not None
        gathering = self.gatherings.get(arrival.sample)
        paths = {known.path for known in files_of_sample(self._ledger, self._folder.name, str(arrival.sample))}
        settled = (paths | set(gathering.arrived if gathering else ())) - {arrival.path}
        return len(settled) or min(self._unsettled[arrival.sample] - 1, 1)

    def join(self, arrival: Arrival, seen: Seen, outcome: str | None) -> None:
        assert arrival.sample is not None
        gathering = self.gatherings.get(arrival.sample)
        if gathering is None:
            gathering = Gathering(sample=arrival.sample, is_control=arrival.is_control, modified=arrival.modified)
            self.gatherings[arrival.sample] = gathering
        gathering.arrived.pop(arrival.path, None)
        gathering.arrived[arrival.path] = seen
        gathering.size += arrival.size
        gathering.last_arrival = time.monotonic()
        # A sibling that is still being written must not hold back a detection.
        if outcome == "detected" and not arrival.is_control:
            self._stir(gathering, 0)
        elif self._unsettled[arrival.sample] > 1:
            self._stir(gathering, self._folder.settle_seconds)

    def members(self, gathering: Gathering) -> tuple[Member, ...]:
        members = {}
        for path, seen in reversed(gathering.arrived.items()):
            known = known_file(self._ledger, self._folder.name, path)
            members[path] = Member(path, seen.sha256, known.verdict_id if known else None)
        for known in files_of_sample(self._ledger, self._folder.name, str(gathering.sample)):
            members.setdefault(known.path, Member(known.path, known.sha256, known.verdict_id))
        return tuple(members.values())

    def stands_at(self, gathering: Gathering, members: tuple[Member, ...], result: Result) -> float | None:
        """From when on the set's verdict stands, or None while one of its files has not settled."""
        if result.outcome == "detected" and not gathering.is_control:
            return 0
        if gathering.stirred or self._unsettled[gathering.sample]:
            return None
        times = [gathering.last_arrival + self._folder.stall_seconds if result.patience == "stall" else 0]
        repeats = self._folder.repeats
        if gathering.sample.together == "repeats":
            # Once a set has a verdict, that is kept up to date without another wait.
            judged_before = any(member.replaces for member in members if member.path in result.seen)
            if repeats.count is None:
                times.append(gathering.last_arrival + self._folder.settle_seconds)
            elif len(result.seen) < repeats.count and not judged_before:
                times.append(gathering.began + repeats.deadline_minutes * 60)
        return max(times)

    def release(self, gathering: Gathering, judged: dict[str, str | None], retry_at: float | None) -> None:
        """Take it back from a worker. `judged` gives the content that no longer waits, by path."""
        for path, sha256 in judged.items():
            if path in gathering.arrived and gathering.arrived[path].sha256 == sha256:
                del gathering.arrived[path]
        gathering.busy = False
        if not gathering.arrived:
            self._agenda.drop(gathering)
            del self.gatherings[gathering.sample]
        elif gathering.stirred:
            self._agenda.plan(gathering, 0)
        elif retry_at is not None:
            self._agenda.plan(gathering, retry_at)

    def _stir(self, gathering: Gathering, delay: float) -> None:
        if gathering.busy:
            gathering.stirred = True
        else:
            self._agenda.plan_by(gathering, time.monotonic() + delay)
