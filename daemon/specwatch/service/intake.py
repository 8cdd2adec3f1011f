"""One folder's way from changed files to decisions. It runs in the daemon's thread, and never touches the folder."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from specwatch.config.folder import MAX_FILES_OF_A_SAMPLE, FolderConfig
from specwatch.judging.file_sets import Together
from specwatch.ledger.files import KnownFile, files_asked_for, known_file, namesakes
from specwatch.ledger.store import Ledger
from specwatch.service.controls import Controls
from specwatch.service.decisions import Decision
from specwatch.service.pending_files import PendingFile
from specwatch.service.pending_samples import PendingSample, PendingSamples
from specwatch.service.work_queue import LARGE_BYTES, Work, WorkQueue
from specwatch.service.writer import Writer
from specwatch.system import REPORTS_CLOSING
from specwatch.verdicts.summary import Doubt
from specwatch.watching.changes import FileChange, Source, only_touched
from specwatch.workers.jobs import Crash, Job, Member, Result, Seen, SettlePolicy, StoredModel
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
        self.queue = WorkQueue()
        self._ledger, self._writer, self._decide = ledger, writer, decide
        self._settings = folder.judging()
        # The folder's limits are for its samples, and a control has its own.
        self._control_settings = self._settings.model_copy(
            update={"permitted": (), "expected_identity": None, "lower_limit": None, "upper_limit": None}
        )
        self._samples = PendingSamples(folder, ledger, self.queue)
        self._files: dict[str, PendingFile] = {}
        self._waiting_controls: set[PendingFile] = set()
        self._second_looks: dict[str, float] = {}

    @property
    def backlog(self) -> int:
        return len(self._files) + sum(len(pending.arrived) for pending in self._samples.pending.values())

    def notice(self, changes: list[FileChange]) -> None:
        now = time.monotonic()
        for change in changes:
            file = self._files.get(change.path) or self._admit(change)
            if file is None or (change.source == Source.SCAN and change.signature == file.reported):
                continue
            if change.signature not in (file.reported, ""):
                file.reported, file.reported_at = change.signature, now
                file.size, file.modified = change.size, change.modified
            if REPORTS_CLOSING and change.source in (Source.WRITING, Source.CLOSED):
                file.is_open = change.source == Source.WRITING
            if file.busy:
                file.dirty |= change.source != Source.WRITING or not file.is_open
            elif change.source == Source.WRITING or (change.source == Source.SCAN and file.content):
                # Reading a growing file again and again would keep a worker busy for nothing.
                pause = self.folder.settle_seconds if file.content else _WRITING_SECONDS
                self.queue.plan(file, now + min(pause, self.folder.settle_seconds))
            else:
                self.queue.plan(file, now)

    def look_for_requests(self) -> None:
        now = time.monotonic()
        paths = [path for path, due in self._second_looks.items() if due <= now]
        for path in paths:
            del self._second_looks[path]
        if len(self._files) < _MAX_REQUESTS:
            paths += files_asked_for(self._ledger, self.folder.name, _MAX_REQUESTS)
        # They go behind new exports.
        self.notice(
            [FileChange(path, Source.REQUEST, modified=float("inf")) for path in paths if path not in self._files]
        )

    def next_task(self, model: StoredModel, *, large_too: bool) -> Task | None:
        work = self.queue.take(large_too=large_too, may_start=self._waits_for_no_control)
        if work is None:
            return None
        assert isinstance(work, PendingFile | PendingSample)
        job = Job(
            self.folder.name,
            self.folder.path,
            (),
            model,
            self._control_settings if work.is_control else self._settings,
            control=self.folder.control if work.is_control else None,
            caution=self.controls.caution(),
        )
        large = work.size >= LARGE_BYTES
        if isinstance(work, PendingSample):
            count = self.folder.repeats.count if work.sample.together == Together.REPLICATES else None
            job = replace(job, members=self._samples.members(work), together=work.sample.together, count=count)
            return Task(job, large, partial(self._set_judged, work, job), partial(self._set_crashed, work))
        known = known_file(self._ledger, self.folder.name, work.path)
        if known:
            job = replace(job, members=(Member(work.path, None if known.again else known.sha256, known.verdict_id),))
        else:
            others = namesakes(self._ledger, self.folder.name, work.path, work.reported)
            job = replace(job, members=(Member(work.path),), namesakes=tuple(Member(o.path, o.sha256) for o in others))
        job = replace(job, doubt=work.doubt, crash=work.crash)
        return Task(job, large, partial(self._judged, work, known), partial(self._crashed, work))

    def _admit(self, change: FileChange) -> PendingFile | None:
        is_control = self.controls.is_control(change.path)
        sample = self.folder.sample_of(change.path, is_control=is_control)
        if sample:
            waiting = self._samples.waiting(sample, change.path)
            if waiting and (
                change.source == Source.REQUEST
                or (change.source == Source.SCAN and waiting.signature == change.signature)
            ):
                return None
            self._samples.expect(sample)
        file = PendingFile(path=change.path, sample=sample, is_control=is_control, modified=change.modified)
        self._files[change.path] = file
        if is_control:
            self._waiting_controls.add(file)
        return file

    def _waits_for_no_control(self, work: Work) -> bool:
        """A verdict must know how the control before it went."""
        recent = time.monotonic() - _CONTROL_SECONDS - self.folder.settle_seconds
        earlier = (control for control in self._waiting_controls if control.modified < work.modified)
        return not any(control.first_taken is None or control.first_taken > recent for control in earlier)

    def _judged(self, file: PendingFile, known: KnownFile | None, result: Result, seconds: float) -> None:
        now = time.monotonic()
        seen = result.seen.get(file.path)
        if seen is None:
            return self._conclude(file, result, gone=[file.path] if known else [])
        if seen.sha256 is None and known and known.verdict_id:
            # A lock or a change of rights is no new content.
            signature = seen.signature or file.reported or known.signature
            if known.sha256 is None or only_touched(known.signature, signature):
                return self._conclude(file, Result({file.path: Seen(known.signature, known.sha256)}))
        if file.crash and file.crash.sha256 != seen.sha256:
            file.crash, file.crashes = None, 0
        file.observe(seen, now - seconds)
        settles_at = file.settles_at(result, self.folder)
        if result.settle_policy != SettlePolicy.NONE and (now - seconds < settles_at or file.dirty):
            # A share tells nothing when the writer goes on, so look again meanwhile.
            pause = max(self.folder.settle_seconds, 10 * seconds, (now - file.same_since) / 4)
            return self._release(file, min(settles_at, now + pause))
        if file.sample and result.entries and seen.sha256 and not (file.crash or file.doubt):
            others = self._samples.others(file)
            if others >= MAX_FILES_OF_A_SAMPLE:
                file.doubt = Doubt(
                    f"more than {MAX_FILES_OF_A_SAMPLE} files have its sample's name", "check the pattern"
                )
                return self._release(file, now)
            if others or file.sample.together == Together.REPLICATES:
                self._samples.join(file, seen, result.outcome)
                return self._release(file, None)
        return self._conclude(file, result)

    def _conclude(self, file: PendingFile, result: Result, gone: list[str] | None = None) -> None:
        def done(numbers: dict[str, int] | None) -> None:
            if numbers is None:
                return self._release(file, time.monotonic() + _LEDGER_RETRY_SECONDS)
            if result.no_sample:
                log.info("Skipped %s in %s: %s.", file.path, self.folder.name, result.no_sample.rstrip("."))
            elif result.seen and not result.entries:
                self._writer.restore(file.path)
            self._publish(result, numbers)
            return self._release(file, None)

        self._decide(Decision(self.folder.name, result, file.sample, self.controls, done, gone or []))

    def _release(self, file: PendingFile, again_at: float | None) -> None:
        file.busy = False
        if file.dirty or again_at is not None:
            self.queue.plan(file, 0 if file.dirty or again_at is None else again_at)
            return
        del self._files[file.path]
        self._waiting_controls.discard(file)
        if file.sample:
            self._samples.stop_expecting(file.sample)

    def _crashed(self, file: PendingFile, crash: Crash, certain: bool) -> None:
        log.warning("A worker ended while it had %s in %s: %s.", file.path, self.folder.name, crash.cause)
        # The first crash may be another's doing, such as the system's when memory is short.
        file.crashes += 1
        if certain or file.crashes > 1:
            file.crash = crash
        self._release(file, time.monotonic() + (self.folder.stall_seconds if file.crashes > 3 else 0))

    def _set_judged(self, pending: PendingSample, job: Job, result: Result, seconds: float) -> None:
        gone = {member.path: member.sha256 for member in job.members if member.path not in result.seen}
        # These go back to settle alone.
        changed = {
            member.path: member.sha256
            for member in job.members
            if (seen := result.seen.get(member.path)) and seen.sha256 not in (member.sha256, None)
        }
        self.notice([FileChange(path, Source.EVENT, modified=pending.modified) for path in changed])
        now = time.monotonic()
        stands_at = self._samples.stands_at(pending, job.members, result) if result.entries else None
        if not result.entries:
            self._dissolve(pending, None)
        elif stands_at is None or stands_at > now - seconds:
            self._samples.release(pending, gone | changed, stands_at)
        elif self._is_overtaken(job):
            self._samples.release(pending, gone | changed, now)
        else:

            def done(numbers: dict[str, int] | None) -> None:
                if numbers is None:
                    return self._samples.release(pending, {}, time.monotonic() + _LEDGER_RETRY_SECONDS)
                self._publish(result, numbers)
                # One that could not be read is found by the next scan.
                return self._samples.release(pending, {member.path: member.sha256 for member in job.members}, None)

            self._decide(Decision(self.folder.name, result, pending.sample, self.controls, done, list(gone)))

    def _is_overtaken(self, job: Job) -> bool:
        """Whether a member has had a verdict of its own since the job began."""
        known = (known_file(self._ledger, self.folder.name, member.path) for member in job.members)
        return [now.verdict_id if now else None for now in known] != [member.replaces for member in job.members]

    def _set_crashed(self, pending: PendingSample, crash: Crash, certain: bool) -> None:
        pending.crashes += 1
        if certain or pending.crashes > 1:
            self._dissolve(pending, Doubt(f"the sample's files cannot be judged together, as {crash.cause}"))
        else:
            self._samples.release(pending, {}, 0)

    def _dissolve(self, pending: PendingSample, doubt: Doubt | None) -> None:
        """Send its files back to be judged one by one."""
        arrived = {path: seen.sha256 for path, seen in pending.arrived.items()}
        self._samples.release(pending, arrived, None)
        self.notice([FileChange(path, Source.EVENT, modified=pending.modified) for path in arrived])
        for path in arrived:
            self._files[path].doubt = doubt

    def _publish(self, result: Result, numbers: dict[str, int]) -> None:
        for path, entry in result.entries.items():
            self._writer.write(path, numbers[path], entry)
            log.info("%s in %s: %s", path, self.folder.name, entry.body["outcome"])
            if entry.body["outcome"] == "unreadable":
                # A share can give wrong bytes for a while, and the right ones later under the same time stamp.
                self._second_looks[path] = time.monotonic() + 3 * self.folder.stall_seconds
        if result.control:
            self.controls.reload()
