"""One folder's way from hints to decisions. It runs in the daemon's main thread, and never touches the folder."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from specwatch.config.folder import MAX_FILES_OF_A_SAMPLE, FolderConfig
from specwatch.ledger.files import KnownFile, files_asked_for, known_file, namesakes
from specwatch.ledger.store import Ledger
from specwatch.service.agenda import LARGE_BYTES, Agenda, Work
from specwatch.service.arrivals import Arrival
from specwatch.service.controls import Controls
from specwatch.service.decisions import Decision
from specwatch.service.grouping import sample_of
from specwatch.service.sets import Gathering, Sets
from specwatch.system import REPORTS_CLOSING
from specwatch.watching.hints import Hint, only_touched
from specwatch.watching.writer import Writer
from specwatch.workers.jobs import Crash, Job, Member, Result, Seen, StoredModel
from specwatch.workers.pool import Task

log = logging.getLogger(__name__)

# Where no event tells of the end of writing, this is the pause before the first look.
_WRITING_SECONDS = 0.25
_LEDGER_RETRY_SECONDS = 5
# Later files wait for a control that is settling, but not for one that has stalled.
_CONTROL_SECONDS = 10
_MAX_REQUESTS = 1000


class Intake:
    def __init__(self, folder: FolderConfig, ledger: Ledger, writer: Writer, decide: Callable[[Decision], None]):
        self.folder = folder
        self.controls = Controls(folder, ledger)
        self.agenda = Agenda()
        self._ledger, self._writer, self._decide = ledger, writer, decide
        self._settings = folder.judging()
        # The folder's limits are for its samples, and a control has its own.
        self._control_settings = self._settings.model_copy(
            update={"permitted": (), "expected_identity": None, "lower_limit": None, "upper_limit": None}
        )
        self._sets = Sets(folder, ledger, self.agenda)
        self._arrivals: dict[str, Arrival] = {}
        self._waiting_controls: set[Arrival] = set()
        self._second_looks: dict[str, float] = {}

    @property
    def backlog(self) -> int:
        return len(self._arrivals) + sum(len(gathering.arrived) for gathering in self._sets.gatherings.values())

    def notice(self, hints: list[Hint]) -> None:
        now = time.monotonic()
        for hint in hints:
            arrival = self._arrivals.get(hint.path) or self._admit(hint)
            if arrival is None or (hint.source == "scan" and hint.signature == arrival.hinted):
                continue
            if hint.signature not in (arrival.hinted, ""):
                arrival.hinted, arrival.hinted_at = hint.signature, now
                arrival.size, arrival.modified = hint.size, hint.modified
            if REPORTS_CLOSING and hint.source in ("writing", "closed"):
                arrival.is_open = hint.source == "writing"
            if arrival.busy:
                arrival.stirred |= hint.source != "writing" or not arrival.is_open
            elif hint.source == "writing" or (hint.source == "scan" and arrival.content):
                # Reading a growing file again and again would keep a worker busy for nothing.
                pause = self.folder.settle_seconds if arrival.content else _WRITING_SECONDS
                self.agenda.plan(arrival, now + min(pause, self.folder.settle_seconds))
            else:
                self.agenda.plan(arrival, now)

    def look_for_requests(self) -> None:
        now = time.monotonic()
        paths = [path for path, due in self._second_looks.items() if due <= now]
        for path in paths:
            del self._second_looks[path]
        if len(self._arrivals) < _MAX_REQUESTS:
            paths += files_asked_for(self._ledger, self.folder.name, _MAX_REQUESTS)
        # They go behind new exports.
        self.notice([Hint(path, "request", modified=float("inf")) for path in paths if path not in self._arrivals])

    def next_task(self, model: StoredModel, *, large_too: bool) -> Task | None:
        work = self.agenda.take(large_too=large_too, may_start=self._follows_no_control)
        if work is None:
            return None
        assert isinstance(work, Arrival | Gathering)
        job = Job(
            self.folder.name,
            self.folder.path,
            (),
            model,
            self._control_settings if work.is_control else self._settings,
            control=self.folder.control if work.is_control else None,
            mark=self.controls.mark(),
        )
        large = work.size >= LARGE_BYTES
        if isinstance(work, Gathering):
            count = self.folder.repeats.count if work.sample.together == "repeats" else None
            job = replace(job, members=self._sets.members(work), together=work.sample.together, count=count)
            return Task(job, large, partial(self._set_judged, work, job), partial(self._set_crashed, work))
        known = known_file(self._ledger, self.folder.name, work.path)
        if known:
            job = replace(job, members=(Member(work.path, None if known.again else known.sha256, known.verdict_id),))
        else:
            others = namesakes(self._ledger, self.folder.name, work.path, work.hinted)
            job = replace(job, members=(Member(work.path),), namesakes=tuple(Member(o.path, o.sha256) for o in others))
        job = replace(job, doubt=work.doubt, crash=work.crash)
        return Task(job, large, partial(self._judged, work, known), partial(self._crashed, work))

    def _admit(self, hint: Hint) -> Arrival | None:
        is_control = self.controls.is_control(hint.path)
        sample = sample_of(hint.path, self.folder, is_control=is_control)
        if sample:
            waiting = self._sets.waiting(sample, hint.path)
            if waiting and (
                hint.source == "request" or (hint.source == "scan" and waiting.signature == hint.signature)
            ):
                return None
            self._sets.expect(sample)
        arrival = Arrival(path=hint.path, sample=sample, is_control=is_control, modified=hint.modified)
        self._arrivals[hint.path] = arrival
        if is_control:
            self._waiting_controls.add(arrival)
        return arrival

    def _follows_no_control(self, work: Work) -> bool:
        """A verdict must know how the control before it went."""
        recent = time.monotonic() - _CONTROL_SECONDS - self.folder.settle_seconds
        earlier = (control for control in self._waiting_controls if control.modified < work.modified)
        return not any(control.first_taken is None or control.first_taken > recent for control in earlier)

    def _judged(self, arrival: Arrival, known: KnownFile | None, result: Result, seconds: float) -> None:
        now = time.monotonic()
        seen = result.seen.get(arrival.path)
        if seen is None:
            return self._conclude(arrival, result, gone=[arrival.path] if known else [])
        if seen.sha256 is None and known and known.verdict_id:
            # A lock or a change of rights is no new content.
            signature = seen.signature or arrival.hinted or known.signature
            if known.sha256 is None or only_touched(known.signature, signature):
                return self._conclude(arrival, Result({arrival.path: Seen(known.signature, known.sha256)}))
        if arrival.crash and arrival.crash.sha256 != seen.sha256:
            arrival.crash, arrival.crashes = None, 0
        arrival.observe(seen, now - seconds)
        settles_at = arrival.settles_at(result, self.folder)
        if result.patience != "none" and (now - seconds < settles_at or arrival.stirred):
            # A share tells nothing when the writer goes on, so look again meanwhile.
            pause = max(self.folder.settle_seconds, 10 * seconds, (now - arrival.same_since) / 4)
            return self._release(arrival, min(settles_at, now + pause))
        if arrival.sample and result.entries and seen.sha256 and not (arrival.crash or arrival.doubt):
            others = self._sets.others(arrival)
            if others >= MAX_FILES_OF_A_SAMPLE:
                arrival.doubt = f"more than {MAX_FILES_OF_A_SAMPLE} files have its sample's name; check the pattern"
                return self._release(arrival, now)
            if others or arrival.sample.together == "repeats":
                self._sets.join(arrival, seen, result.outcome)
                return self._release(arrival, None)
        return self._conclude(arrival, result)

    def _conclude(self, arrival: Arrival, result: Result, gone: list[str] | None = None) -> None:
        def done(numbers: dict[str, int] | None) -> None:
            if numbers is None:
                return self._release(arrival, time.monotonic() + _LEDGER_RETRY_SECONDS)
            if result.no_sample:
                log.info("Skipped %s in %s: %s.", arrival.path, self.folder.name, result.no_sample.rstrip("."))
            elif result.seen and not result.entries:
                self._writer.restore(arrival.path)
            self._publish(result, numbers)
            return self._release(arrival, None)

        self._decide(Decision(self.folder.name, result, arrival.sample, self.controls, done, gone or []))

    def _release(self, arrival: Arrival, again_at: float | None) -> None:
        arrival.busy = False
        if arrival.stirred or again_at is not None:
            self.agenda.plan(arrival, 0 if arrival.stirred or again_at is None else again_at)
            return
        del self._arrivals[arrival.path]
        self._waiting_controls.discard(arrival)
        if arrival.sample:
            self._sets.stop_expecting(arrival.sample)

    def _crashed(self, arrival: Arrival, crash: Crash, certain: bool) -> None:
        log.warning("A worker ended while it had %s in %s: %s.", arrival.path, self.folder.name, crash.cause)
        # The first crash may be another's doing, such as the system's when memory is short.
        arrival.crashes += 1
        if certain or arrival.crashes > 1:
            arrival.crash = crash
        self._release(arrival, time.monotonic() + (self.folder.stall_seconds if arrival.crashes > 3 else 0))

    def _set_judged(self, gathering: Gathering, job: Job, result: Result, seconds: float) -> None:
        gone = {member.path: member.sha256 for member in job.members if member.path not in result.seen}
        # These go back to settle alone.
        changed = {
            member.path: member.sha256
            for member in job.members
            if (seen := result.seen.get(member.path)) and seen.sha256 not in (member.sha256, None)
        }
        self.notice([Hint(path, "event", modified=gathering.modified) for path in changed])
        now = time.monotonic()
        stands_at = self._sets.stands_at(gathering, job.members, result) if result.entries else None
        if not result.entries:
            self._dissolve(gathering, None)
        elif stands_at is None or stands_at > now - seconds:
            self._sets.release(gathering, gone | changed, stands_at)
        elif self._is_overtaken(job):
            self._sets.release(gathering, gone | changed, now)
        else:

            def done(numbers: dict[str, int] | None) -> None:
                if numbers is None:
                    return self._sets.release(gathering, {}, time.monotonic() + _LEDGER_RETRY_SECONDS)
                self._publish(result, numbers)
                # One that could not be read is found by the next scan.
                return self._sets.release(gathering, {member.path: member.sha256 for member in job.members}, None)

            self._decide(Decision(self.folder.name, result, gathering.sample, self.controls, done, list(gone)))

    def _is_overtaken(self, job: Job) -> bool:
        """Whether a member has had a verdict of its own since the job began."""
        known = (known_file(self._ledger, self.folder.name, member.path) for member in job.members)
        return [now.verdict_id if now else None for now in known] != [member.replaces for member in job.members]

    def _set_crashed(self, gathering: Gathering, crash: Crash, certain: bool) -> None:
        gathering.crashes += 1
        if certain or gathering.crashes > 1:
            self._dissolve(gathering, f"the sample's files cannot be judged together, as {crash.cause}")
        else:
            self._sets.release(gathering, {}, 0)

    def _dissolve(self, gathering: Gathering, doubt: str | None) -> None:
        """Send its files back to be judged one by one."""
        arrived = {path: seen.sha256 for path, seen in gathering.arrived.items()}
        self._sets.release(gathering, arrived, None)
        self.notice([Hint(path, "event", modified=gathering.modified) for path in arrived])
        for path in arrived:
            self._arrivals[path].doubt = doubt

    def _publish(self, result: Result, numbers: dict[str, int]) -> None:
        for path, entry in result.entries.items():
            self._writer.write(path, numbers[path], entry)
            log.info("%s in %s: %s", path, self.folder.name, entry.body["outcome"])
            if entry.body["outcome"] == "unreadable":
                # A share can give wrong bytes for a while, and the right ones later under the same time stamp.
                self._second_looks[path] = time.monotonic() + 3 * self.folder.stall_seconds
        if result.control:
            self.controls.reload()
