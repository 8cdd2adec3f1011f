"""One folder's way from changed files to decisions. It runs in the daemon's thread, and never touches the folder."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from specwatch.config.folder import MAX_FILES_OF_A_SAMPLE, FolderConfig
from specwatch.judging.file_sets import Together
from specwatch.ledger.files import KnownFile, files_asked_for, known_file, namesakes
from specwatch.ledger.samples import samples_of_verdict
from specwatch.ledger.store import Ledger
from specwatch.service.controls import Controls
from specwatch.service.decisions import Decision
from specwatch.service.pending_files import PendingFile
from specwatch.service.pending_samples import PendingSample, PendingSamples
from specwatch.service.precedence import Precedence
from specwatch.service.sample_history import is_detection_known
from specwatch.service.work_queue import LARGE_BYTES, WorkQueue
from specwatch.service.writer import Writer
from specwatch.system import REPORTS_CLOSING
from specwatch.verdicts.outcomes import CLEARING
from specwatch.verdicts.summary import Doubt
from specwatch.watching.changes import FileChange, Source, is_coarse, only_touched
from specwatch.workers.jobs import Crash, Job, Member, Result, Seen, SettlePolicy, StoredModel
from specwatch.workers.pool import Task
from specwatch_drivers.names import storable, why_no_sample

log = logging.getLogger(__name__)

# Where no event tells of the end of writing, this is the pause before the first look.
_WRITING_SECONDS = 0.25
_LEDGER_RETRY_SECONDS = 5
_MAX_REQUESTS = 1000
# FAT counts time in steps of two seconds.
_STAMP_STEP = 2.5


class Intake:
    def __init__(self, folder: FolderConfig, ledger: Ledger, writer: Writer, decide: Callable[[Decision], None]):
        self.folder = folder
        self.controls = Controls(folder, ledger)
        self.queue = WorkQueue()
        self._ledger, self._writer, self._decide = ledger, writer, decide
        self._settings = folder.judging()
        # The folder's limits are for its samples, and a control has its own.
        self._control_settings = self._settings.model_copy(
            update={
                "permitted": (),
                "worklist": None,
                "expected_identity": None,
                "lower_limit": None,
                "upper_limit": None,
            }
        )
        self._samples = PendingSamples(folder, ledger, self.queue)
        self._files: dict[str, PendingFile] = {}
        self._precedence = Precedence(folder.settle_seconds)
        self._second_looks: dict[str, float] = {}
        # Files whose names say that they are no samples, with their signatures and when they will have settled.
        self._unlikely: dict[str, tuple[str, float]] = {}
        self._open: set[str] = set()  # events show a writer that has not closed them
        # Detections that are not on record yet. If their file changes or goes, they are recorded as they were seen.
        self._unrecorded: dict[str, Result] = {}

    @property
    def backlog(self) -> int:
        return len(self._files) + sum(len(pending.arrived) for pending in self._samples.pending.values())

    def notice(self, changes: list[FileChange]) -> None:
        now = time.monotonic()
        changes = [change for change in changes if self._is_worth_reading(change, now)]
        new = sum(change.path not in self._files for change in changes)
        for change in changes:
            if REPORTS_CLOSING and change.source == Source.WRITING:
                self._open.add(change.path)
            elif change.source in (Source.CLOSED, Source.EVENT):
                self._open.discard(change.path)
            file = self._files.get(change.path) or self._admit(change, new)
            if file is None or (change.source == Source.SCAN and change.signature == file.reported):
                continue
            if change.signature not in (file.reported, ""):
                file.reported, file.reported_at = change.signature, now
                file.size, file.modified = change.size, change.modified
                self._writer.check(file.path)
            if change.source in (Source.WRITING, Source.CLOSED, Source.EVENT):
                file.was_closed = REPORTS_CLOSING and change.source != Source.WRITING
            if file.busy:
                file.dirty = True
            elif change.source == Source.WRITING or (change.source == Source.SCAN and file.content):
                # Further writing does not put it off, or a table that keeps growing would never be read.
                self.queue.plan_by(file, now + self._pause_while_written(file))
            else:
                self.queue.plan(file, now)

    def _is_worth_reading(self, change: FileChange, now: float) -> bool:
        if change.source == Source.GONE:
            self._open.discard(change.path)
            self._unlikely.pop(change.path, None)
            return False
        if not (change.signature and why_no_sample(change.path.rpartition("/")[2])):
            return True
        # Most are copies on their way, which are renamed in a moment.
        if self._unlikely.get(change.path, ("",))[0] != change.signature:
            self._unlikely[change.path] = change.signature, now + self.folder.settle_seconds
            self._writer.check(change.path)
        return False

    def _pause_while_written(self, file: PendingFile) -> float:
        """Reading a growing file without rest would keep a worker busy for nothing."""
        settle = self.folder.settle_seconds
        return max(settle, 10 * file.reading_seconds) if file.content else min(_WRITING_SECONDS, settle)

    def look_for_requests(self) -> None:
        now = time.monotonic()
        paths = [path for path, due in self._second_looks.items() if due <= now]
        for path in paths:
            del self._second_looks[path]
        for path, (_, due) in list(self._unlikely.items()):
            if due <= now and path not in self._files:
                del self._unlikely[path]
                paths.append(path)
        if len(self._files) < _MAX_REQUESTS:
            paths += files_asked_for(self._ledger, self.folder.name, _MAX_REQUESTS)
        # They go behind new exports.
        self.notice(
            [FileChange(path, Source.REQUEST, modified=float("inf")) for path in paths if path not in self._files]
        )

    def next_task(self, model: StoredModel, *, large_too: bool) -> Task | None:
        work = self.queue.take(large_too=large_too, may_start=self._precedence.may_start)
        if work is None:
            return None
        assert isinstance(work, PendingFile | PendingSample)
        path = work.path if isinstance(work, PendingFile) else next(reversed(work.arrived))
        job = Job(
            self.folder.name,
            self.folder.path,
            (),
            model,
            self._control_settings if work.is_control else self._settings,
            name=self.folder.name_of(path, is_control=work.is_control),
            control=self.controls.control_of(path),
            caution=self.controls.caution() or self._precedence.caution(work),
        )
        large = work.size >= LARGE_BYTES
        if isinstance(work, PendingSample):
            count = self.folder.repeats.count if work.sample.together == Together.REPLICATES else None
            job = replace(job, members=self._samples.members(work), together=work.sample.together, count=count)
            job = replace(job, doubt=self._samples.doubt(work), detected_before=self._detected_in(job.members))
            if older := ", ".join(storable(path.rpartition("/")[2]) for path in self._samples.left_out(work)):
                job = replace(job, warnings=(f"Not counted, as they are left from an earlier measurement: {older}.",))
            return Task(job, large, partial(self._set_judged, work, job, work.anew), partial(self._set_crashed, work))
        known = known_file(self._ledger, self.folder.name, work.path)
        if known:
            judged = None if known.again or known.is_provisional else known.sha256
            member = Member(work.path, judged, known.verdict_id, Seen(known.signature, known.sha256))
            job = replace(job, members=(member,), detected_before=self._detected_in([member]))
        else:
            job = replace(job, members=(Member(work.path),), namesakes=self._namesakes(work))
        job = replace(job, doubt=work.doubt, crash=work.crash, held_open=work.held_open and work.path in self._open)
        return Task(job, large, partial(self._judged, work, known), partial(self._crashed, work))

    def _detected_in(self, members: Sequence[Member]) -> tuple[str, ...]:
        known = (known_file(self._ledger, self.folder.name, member.path) for member in members)
        verdicts = (one.verdict_seq for one in known if one and one.verdict_seq and one.outcome == "detected")
        samples = (sample for seq in verdicts for sample in samples_of_verdict(self._ledger, seq))
        return tuple(sample.name for sample in samples if sample.outcome == "detected" and not sample.control)

    def _namesakes(self, file: PendingFile) -> tuple[Member, ...]:
        """A file that a move has made a control, or a sample, does not keep its verdict."""
        return tuple(
            Member(other.path, other.sha256)
            for other in namesakes(self._ledger, self.folder.name, file.path, file.reported)
            if self.controls.control_of(other.path) == self.controls.control_of(file.path)
            and not (other.is_provisional or other.again)
        )

    def _admit(self, change: FileChange, arriving: int) -> PendingFile | None:
        is_control = self.controls.control_of(change.path) is not None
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
        self._precedence.add(file, change, arriving)
        return file

    def _judged(self, file: PendingFile, known: KnownFile | None, result: Result, seconds: float) -> None:
        now, seen = time.monotonic(), result.seen.get(file.path)
        file.reading_seconds = seconds
        lost = self._unrecorded.pop(file.path, None)
        if lost and (seen is None or seen.sha256 != lost.seen[file.path].sha256):
            file.dirty = True
            # If the ledger still refuses it, its alert has gone out, and must not hold back the next one.
            self._unrecorded[file.path] = result if result.outcome == "detected" else lost
            return self._conclude(file, lost)
        if seen is None:
            self._open.discard(file.path)
            return self._conclude(file, result, gone=[file.path] if known else [])
        if known and known.verdict_id and _is_nothing_new(file, known, seen, result):
            return self._conclude(file, Result({file.path: Seen(known.signature, known.sha256)}))
        if file.crash and file.crash.sha256 != seen.sha256:
            file.crash, file.crashes = None, 0
        file.observe(seen, now - seconds)
        # An event that came during the read knows better.
        if result.is_open is not None and not (file.dirty and file.was_closed):
            (self._open.add if result.is_open else self._open.discard)(file.path)
        is_new_detection = result.outcome == "detected" and not is_detection_known(
            self._ledger, self.folder.name, result
        )
        if is_new_detection and not file.is_control:
            self._unrecorded[file.path] = result
        elif (again_at := self._next_look(file, known, result, now - seconds)) is not None:
            return self._release(file, again_at)
        is_superseded = known is not None and known.is_superseded and known.sha256 == seen.sha256
        is_alone = file.crash or file.doubt or result.provisional or is_superseded
        if file.sample and result.entries and seen.sha256 and not is_alone:
            others = self._samples.others(file)
            if others >= MAX_FILES_OF_A_SAMPLE:
                file.doubt = Doubt(
                    f"more than {MAX_FILES_OF_A_SAMPLE} files have its sample's name", "check the pattern"
                )
                return self._release(file, now)
            if others or file.sample.together == Together.REPLICATES:
                self._samples.join(file, known, seen, result)
                return self._release(file, None)
        return self._conclude(file, result)

    def _next_look(self, file: PendingFile, known: KnownFile | None, result: Result, read_at: float) -> float | None:
        """When to read the file again, or None if the result stands."""
        if result.settle_policy == SettlePolicy.NONE:
            return None
        now = time.monotonic()
        is_open = file.path in self._open or (False if file.was_closed else result.is_open)
        settles_at = file.settles_at(result, self.folder, is_open=is_open)
        if is_open and known and known.is_provisional and known.sha256 == file.content:
            settles_at = 0
        if read_at < settles_at or file.dirty:
            # A share tells nothing when the writer goes on, so look again meanwhile.
            return min(settles_at, now + max(self._pause_while_written(file), (now - file.same_since) / 4))
        if is_open and result.outcome in CLEARING:
            file.held_open = True
            return now
        return None

    def _conclude(self, file: PendingFile, result: Result, gone: list[str] | None = None) -> None:
        def done(recorded: bool) -> None:
            if not recorded:
                file.dirty = False
                return self._release(file, time.monotonic() + _LEDGER_RETRY_SECONDS)
            self._unrecorded.pop(file.path, None)
            if result.no_sample and result.seen[file.path].sha256:
                log.info("Skipped %s in %s: %s.", file.path, self.folder.name, result.no_sample.rstrip("."))
            if result.seen and not result.entries:
                self._writer.check(file.path)
            self._publish(result)
            return self._release(file, None)

        self._decide(Decision(self.folder.name, result, file.sample, self.controls, done, gone or []))

    def _release(self, file: PendingFile, again_at: float | None) -> None:
        file.busy = False
        if file.dirty:
            pause = self._pause_while_written(file) if file.path in self._open else 0
            self.queue.plan(file, time.monotonic() + pause)
        elif again_at is not None:
            self.queue.plan(file, again_at)
        else:
            del self._files[file.path]
            self._precedence.remove(file)
            if file.sample:
                self._samples.stop_expecting(file.sample)

    def _crashed(self, file: PendingFile, crash: Crash, certain: bool) -> None:
        log.warning("A worker ended while it had %s in %s: %s.", file.path, self.folder.name, crash.cause)
        # The first crash may be another's doing, such as the system's when memory is short.
        file.crashes += 1
        if certain or file.crashes > 1:
            file.crash = crash
        self._release(file, time.monotonic() + (self.folder.stall_seconds if file.crashes > 3 else 0))

    def _set_judged(self, pending: PendingSample, job: Job, anew: bool, result: Result, seconds: float) -> None:
        gone = {member.path: member.sha256 for member in job.members if member.path not in result.seen}
        # These go back to settle alone.
        changed = {
            member.path: member.sha256
            for member in job.members
            if (seen := result.seen.get(member.path)) and seen.sha256 not in (member.sha256, None)
        }
        self._look_again([*changed, *(path for path in gone if path in self._unrecorded)], pending)
        now = time.monotonic()
        stands_at = self._samples.stands_at(pending, result) if result.entries else None
        if not result.entries:
            self._dissolve(pending, None)
        elif stands_at is None or stands_at > now - seconds:
            self._samples.release(pending, gone | changed, stands_at)
        elif self._is_overtaken(job) or anew != pending.anew:
            self._samples.release(pending, gone | changed, now)
        else:

            def done(recorded: bool) -> None:
                if not recorded:
                    return self._samples.release(pending, {}, time.monotonic() + _LEDGER_RETRY_SECONDS)
                pending.anew &= not anew
                self._publish(result)
                # One that could not be read is found by the next scan.
                return self._samples.release(pending, {member.path: member.sha256 for member in job.members}, None)

            self._decide(Decision(self.folder.name, result, pending.sample, self.controls, done, list(gone), anew))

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
        self._look_again(list(arrived), pending)
        for path in arrived:
            self._files[path].doubt = doubt

    def _look_again(self, paths: list[str], pending: PendingSample) -> None:
        self.notice([FileChange(path, Source.SET, modified=pending.modified) for path in paths])

    def _publish(self, result: Result) -> None:
        for path, entry in result.entries.items():
            seen = result.seen[path]
            if path in self._unrecorded and self._unrecorded[path].seen[path].sha256 == seen.sha256:
                del self._unrecorded[path]
            self._writer.write(path, entry)
            log.info("%s in %s: %s", path, self.folder.name, entry.body["outcome"])
            if entry.body["outcome"] == "unreadable":
                # A share can give wrong bytes for a while, and the right ones later under the same time stamp.
                self._second_looks[path] = time.monotonic() + 3 * self.folder.stall_seconds
            elif is_coarse(seen.signature):
                self._second_looks[path] = time.monotonic() + _STAMP_STEP
        if result.control:
            self.controls.reload()


def _is_nothing_new(file: PendingFile, known: KnownFile, seen: Seen, result: Result) -> bool:
    if seen.sha256 is None:
        # A lock or a change of rights is no new content.
        return known.sha256 is None or only_touched(known.signature, seen.signature or file.reported or known.signature)
    return result.provisional and known.is_provisional and known.sha256 == seen.sha256
