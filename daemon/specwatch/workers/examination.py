"""A worker's job: take the files, judge them, and make all that the ledger and the folder will need."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from specwatch.judging.export import Export, take_export
from specwatch.judging.file_sets import Together
from specwatch.judging.judge import Judgement, judge, unreadable
from specwatch.judging.units import read_dark_and_reference
from specwatch.ledger.entries import make_entry
from specwatch.verdicts.summary import Doubt
from specwatch.verdicts.verdict import Verdict
from specwatch.watching.changes import is_inside, signature_of, size_of
from specwatch.watching.images import PART_SIGNATURE, export_status, may_await_other_files
from specwatch.workers.jobs import Job, Member, Result, Seen, SettlePolicy, Taken
from specwatch.workers.remarks import (
    as_control,
    as_postponed,
    with_caution,
    with_doubt,
    with_earlier_detections,
    with_warning,
)
from specwatch_drivers.companions import camera_note, image_part
from specwatch_drivers.errors import ConversionError, NotASampleError, ReadError, SpecwatchError
from specwatch_drivers.filesystem import true_spelling
from specwatch_drivers.names import storable, why_no_sample
from specwatch_drivers.reading import shows_spectra
from specwatch_models.model import Model

# Windows sets a copy's length first, and shares can give NUL bytes for what has not arrived yet.
_BLANK_TAIL = bytes(64)
_STILL_OPEN = Doubt("another program still has its file open", "it is judged again once that has closed it")


def examine(job: Job, model: Model, spool: Path, send: Callable[[Taken], None]) -> Result:
    return _examine_set(job, model, spool, send) if job.together else _examine_file(job, model, spool, send)


def _examine_file(job: Job, model: Model, spool: Path, send: Callable[[Taken], None]) -> Result:
    member = job.members[0]

    def refusal(seen: Seen, cause: str, settle_policy: SettlePolicy) -> Result:
        judgement = unreadable(_name(member), seen.sha256, model, cause, job.settings)
        return _result(job, [member], judgement, {member.path: seen}, settle_policy)

    if job.crash and job.crash.sha256 is None:
        return refusal(Seen("", None), job.crash.cause, SettlePolicy.STALL)
    if part := _as_part(job.root, member):
        return Result({member.path: Seen(PART_SIGNATURE, "")}, no_sample=part)
    seen, export = _take(job.root, member, spool)
    if seen is None:
        return Result()
    likely = None if member.replaces else why_no_sample(_name(member)) or camera_note(job.root / member.path)
    if likely and not (isinstance(export, Export) and export.data):
        # Without a signature, each scan tries again to open it.
        return Result({member.path: Seen("", None) if isinstance(export, OSError) else seen}, no_sample=likely)
    if isinstance(export, OSError):
        settle_policy = SettlePolicy.STALL if export.errno == errno.EACCES else SettlePolicy.PLACEHOLDER
        return refusal(seen, str(export.strerror).lower(), settle_policy)
    if isinstance(export, ReadError):
        return refusal(seen, str(export), SettlePolicy.SETTLE)
    if export.sha256 == member.sha256:
        return Result({member.path: seen})
    for namesake in job.namesakes:
        is_there = os.path.lexists(job.root / namesake.path) and true_spelling(job.root, namesake.path) == namesake.path
        if namesake.sha256 == export.sha256 and not is_there:
            return Result({member.path: seen}, moved_from=namesake.path)
    if job.crash and job.crash.sha256 == export.sha256:
        return refusal(seen, job.crash.cause, SettlePolicy.SETTLE)
    if not export.data:
        return refusal(seen, "it has stayed empty", SettlePolicy.PLACEHOLDER)
    send(Taken(export.sha256))
    if likely and not shows_spectra(export.data, export.name):
        return Result({member.path: seen}, no_sample=likely)
    provisional = job.held_open and export.is_open is not False
    try:
        judgement = judge([export], model, job.settings, name=job.name)
    except NotASampleError as error:
        # Whoever relied on the earlier verdict must hear that its file is gone.
        if member.replaces:
            return refusal(seen, str(error), SettlePolicy.STALL)
        return Result({member.path: seen}, settle_policy=SettlePolicy.SETTLE, no_sample=str(error))
    except (SpecwatchError, OSError) as error:
        # Not this file's fault. Without a hash it is tried again.
        return refusal(Seen(seen.signature, None), str(error), SettlePolicy.STALL)
    if postponed := _postponed(job, judgement.verdicts):
        result = _result(
            job, [member], replace(judgement, verdicts=tuple(postponed)), {member.path: seen}, SettlePolicy.STALL
        )
        return replace(result, provisional=True)
    settle_policy = _settle_policy(judgement, export, member)
    provisional &= settle_policy != SettlePolicy.NONE and judgement.verdicts[0].outcome != "detected"
    job = replace(job, doubt=_STILL_OPEN) if provisional else job
    result = _result(job, [member], judgement, {member.path: seen}, settle_policy)
    return replace(result, is_open=export.is_open, appended=_is_appended(export, member), provisional=provisional)


def _postponed(job: Job, verdicts: Sequence[Verdict]) -> list[Verdict] | None:
    """The verdicts, if a dark or reference that is away, or half written, may be all that is wrong."""
    first = verdicts[0]
    unconverted = any("not convertible" in sample.invalid_spectra for sample in first.samples)
    if not (job.settings.dark and first.outcome == "inconclusive" and unconverted):
        return None
    try:
        read_dark_and_reference(job.settings)
    except ConversionError as error:
        return [as_postponed(verdict, str(error)) for verdict in verdicts]
    return list(verdicts)


def _settle_policy(judgement: Judgement, export: Export, member: Member) -> SettlePolicy:
    verdict, blank = judgement.verdicts[0], export.data[-len(_BLANK_TAIL) :] == _BLANK_TAIL
    early = blank or (not judgement.proven_complete and may_await_other_files(export.name))
    if judgement.incomplete or (early and verdict.outcome in ("unreadable", "inconclusive")):
        return SettlePolicy.STALL
    # An image's size is whole while it is written over, and while its new header lies beside its old data.
    if export.companions and (export.is_open or member.replaces or verdict.outcome == "inconclusive"):
        return SettlePolicy.SETTLE
    if judgement.proven_complete and not blank:
        return SettlePolicy.NONE
    return SettlePolicy.POINTS if any(sample.spectra > 1 for sample in verdict.samples) else SettlePolicy.SETTLE


def _is_appended(export: Export, member: Member) -> bool:
    if member.earlier is None or not 0 < (size := size_of(member.earlier.signature) or 0) < len(export.data):
        return False
    with memoryview(export.data) as content:
        return hashlib.sha256(content[:size]).hexdigest() == member.earlier.sha256


def _examine_set(job: Job, model: Model, spool: Path, send: Callable[[Taken], None]) -> Result:
    assert job.together is not None
    seen: dict[str, Seen] = {}
    exports: dict[Member, Export] = {}
    warnings, doubt = list(job.warnings), job.doubt
    for member in job.members:
        # Data that came before its header has had a verdict of its own.
        if _as_part(job.root, member):
            continue
        found, export = _take(job.root, member, spool)
        if found is None:
            warnings += [f"{_name(member)} is no longer in the folder, and is not counted."] if member.replaces else []
            continue
        seen[member.path] = found
        if not isinstance(export, Export) or export.sha256 != member.sha256:
            doubt = Doubt(f"{_name(member)} belongs to it and cannot be read", "export that again")
        else:
            exports[member] = export
    if not exports:
        return Result(seen)
    send(Taken(None))
    # A lone file is judged as it is on its own, with any replicates in it averaged.
    together = job.together if len(exports) > 1 else Together.REPLICATES
    missing = max((job.count or 0) - len(exports), 0)
    try:
        judgement = judge(list(exports.values()), model, job.settings, together, missing, job.name)
    except NotASampleError as error:
        [export] = exports.values()
        judgement = unreadable(export.name, export.sha256, model, str(error), job.settings)
    verdicts = list(judgement.verdicts)
    for warning in warnings:
        verdicts = [with_warning(verdict, warning) for verdict in verdicts]
    postponed = _postponed(job, verdicts)
    settle_policy = SettlePolicy.STALL if doubt or postponed else SettlePolicy.NONE
    judgement = replace(judgement, verdicts=tuple(postponed or verdicts))
    result = _result(replace(job, doubt=doubt), list(exports), judgement, seen, settle_policy)
    return replace(result, provisional=bool(postponed))


def _take(root: Path, member: Member, spool: Path) -> tuple[Seen | None, Export | OSError | ReadError]:
    """The signature is taken first, so that a change during reading shows as a change afterwards."""
    path, signature = root / member.path, ""
    try:
        status = export_status(path)
        if not stat.S_ISREG(status.st_mode) or not is_inside(root, member.path):
            raise FileNotFoundError
        signature = signature_of(status)
        export = take_export(path, spool)
    except (FileNotFoundError, NotADirectoryError) as error:
        return None, error
    except (OSError, ReadError) as error:
        return Seen(signature, None), error
    return Seen(signature, export.sha256), replace(export, name=_name(member))


def _as_part(root: Path, member: Member) -> str | None:
    with suppress(OSError):
        return image_part(root / member.path)
    return None


def _name(member: Member) -> str:
    return storable(PurePosixPath(member.path).name)


def _result(
    job: Job,
    members: Sequence[Member],
    judgement: Judgement,
    seen: dict[str, Seen],
    settle_policy: SettlePolicy,
) -> Result:
    entries, first = {}, None
    for member, verdict in zip(members, judgement.verdicts, strict=True):
        path = storable(member.path)
        verdict = verdict.model_copy(
            update={"replaces": member.replaces, "folder": f"{job.folder}/{path}".rpartition("/")[0]}
        )
        if job.doubt:
            verdict = with_doubt(verdict, job.doubt)
        if job.control:
            verdict = as_control(verdict, job.control)
        else:
            verdict = with_earlier_detections(verdict, job.detected_before)
            verdict = with_caution(verdict, job.caution) if job.caution else verdict
        entries[member.path] = make_entry(verdict, judgement.evidence, job.folder, path, judgement.fingerprints)
        first = first or verdict
    return Result(seen, entries, first, settle_policy)
