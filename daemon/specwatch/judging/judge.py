"""From file to verdict: the one function behind `classify`, the daemon and the Python interface."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from os import PathLike
from pathlib import Path

import numpy as np

from specwatch import __version__
from specwatch.judging.evidence import gather_evidence
from specwatch.judging.export import Export, take_export
from specwatch.judging.file_sets import Together, sample_name
from specwatch.judging.runs import Run, examine_export
from specwatch.judging.sample_rules import recorded_settings, rules_for, with_rules
from specwatch.judging.samples import judge_sample
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.settings_check import check_settings
from specwatch.judging.spectrum_groups import Sample, group_samples
from specwatch.judging.worklist import read_worklist
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.outcomes import OUTCOMES, gravest
from specwatch.verdicts.summary import Doubt, worded
from specwatch.verdicts.verdict import FileStamp, ModelStamp, SampleVerdict, Settings, Verdict
from specwatch_drivers.companions import export_of
from specwatch_drivers.errors import IncompleteFileError, NotASampleError, ReadError
from specwatch_drivers.names import storable
from specwatch_drivers.spectra import Origin
from specwatch_models.model import Model
from specwatch_models.store import load_model

_FINGERPRINTED_SPECTRA = 1000


@dataclass(frozen=True)
class Judgement:
    verdicts: tuple[Verdict, ...]  # one for each export
    evidence: Evidence
    proven_complete: bool = False  # every format showed that nothing is missing
    incomplete: bool = False  # a file ends early, and may still be being written
    # Of each sample's spectra, by which a row is known again when its table is saved anew.
    fingerprints: tuple[str | None, ...] = ()


def classify(
    path: str | PathLike[str], model: Model | str | PathLike[str], settings: JudgingSettings | None = None
) -> Verdict:
    """Judge one export. A damaged file gives an `unreadable` verdict; a missing one raises OSError."""
    model = model if isinstance(model, Model) else load_model(Path(model))
    return judge_files([Path(path)], model, settings or JudgingSettings()).verdicts[0]


def judge_files(
    paths: Sequence[Path], model: Model, settings: JudgingSettings, together: Together = Together.REPLICATES
) -> Judgement:
    """For files that someone asked about by name, so even one that holds no sample gets a verdict."""
    paths = [export_of(path) for path in paths]
    try:
        return judge([take_export(path) for path in paths], model, settings, together)
    except ReadError as error:
        verdicts = tuple(
            unreadable(storable(path.name), None, model, str(error), settings).verdicts[0] for path in paths
        )
        return Judgement(verdicts, Evidence())


def judge(
    exports: Sequence[Export],
    model: Model,
    settings: JudgingSettings,
    together: Together = Together.REPLICATES,
    missing_replicates: int = 0,
    name: str | None = None,
) -> Judgement:
    """Several exports are one sample: replicates are averaged, maps add up. Raises NotASampleError.

    `name` is the sample's, where a folder's pattern has taken it from the files' names.
    """
    settings = check_settings(model, settings, read_files=False)
    worklist = read_worklist(settings.worklist) if settings.worklist else None
    name = name or sample_name([export.name for export in exports])
    # What is permitted decides which spectra are hits, so the files are examined once for each such list.
    likely = rules_for(name, model, settings, worklist).settings
    runs, failures = _examine(exports, model, likely)
    samples = _named_samples(runs, together, model, likely, name)
    rules = [rules_for(sample.sample_id, model, settings, worklist) for sample in samples]
    for permitted, own in {one.settings.permitted: one.settings for one in rules}.items():
        if permitted != likely.permitted:
            again = _named_samples(_examine(exports, model, own)[0], together, model, own, name)
            chosen = (one.settings.permitted == permitted for one in rules)
            samples = [new if is_own else old for old, new, is_own in zip(samples, again, chosen, strict=True)]

    doubt = Doubt(f"{next(iter(failures))} belongs to it and is unreadable", "export that again") if failures else None
    results, warnings = [], []
    if worklist and worklist.problem:
        warnings.append(f"No sample counts as listed, as {worklist.problem}.")
    for sample, one in zip(samples, rules, strict=True):
        result, found = judge_sample(sample, model, one.settings, doubt or one.doubt)
        results.append(with_rules(result, one, model))
        warnings += [*one.warnings, *found]
    results += [_unreadable_sample(file, str(error)) for file, error in failures.items()]
    gravest_first = sorted(range(len(samples)), key=lambda number: OUTCOMES.index(results[number].outcome))

    origins = [run.spectra.origin for run in runs]
    remark = ""
    if missing_replicates:
        remark = f"incomplete set: {len(exports)} of {len(exports) + missing_replicates} repeats arrived"
        warnings.append(f"Judged as an {remark}.")
    conversions = [step for run in runs if run.conversion for step in run.conversion.steps]
    conversions += [f"mean of {len(sample)} repeats" for sample in samples if sample.averaged]
    conversions += ["transferred to the library's instrument"] if model.transfer and runs else []
    verdicts = _verdicts(
        [FileStamp(name=export.name, sha256=export.sha256) for export in exports],
        model,
        recorded_settings(settings, model, worklist, together if len(exports) > 1 else None),
        results,
        origins,
        remark,
        conversions=_distinct(conversions),
        assumptions=_distinct(assumption for run in runs for assumption in run.assumptions),
        warnings=warnings,
    )
    return Judgement(
        verdicts,
        gather_evidence([samples[number] for number in gravest_first], model, settings),
        proven_complete=not failures and all(origin.proven_complete for origin in origins),
        incomplete=any(isinstance(error, IncompleteFileError) for error in failures.values()),
        fingerprints=tuple(map(_fingerprint, samples)),
    )


def samples_in(exports: Sequence[Export], model: Model, settings: JudgingSettings, together: Together) -> list[Sample]:
    """The spectra of each sample, in the order of a verdict's `samples`."""
    return group_samples(_examine(exports, model, settings)[0], together, model, settings)


def _examine(
    exports: Sequence[Export], model: Model, settings: JudgingSettings
) -> tuple[list[Run], dict[str, ReadError]]:
    runs: list[Run] = []
    failures: dict[str, ReadError] = {}
    for export in exports:
        try:
            runs += examine_export(export, model, settings)
        except ReadError as error:
            if isinstance(error, NotASampleError) and len(exports) == 1:
                raise
            failures[export.name] = error
    return runs, failures


def _named_samples(
    runs: Sequence[Run], together: Together, model: Model, settings: JudgingSettings, name: str
) -> list[Sample]:
    samples = group_samples(runs, together, model, settings)
    of_files = sample_name(list(dict.fromkeys(run.file for run in runs))) if runs else None
    return [replace(sample, sample_id=name) if sample.sample_id == of_files else sample for sample in samples]


def _fingerprint(sample: Sample) -> str | None:
    if len(sample) > _FINGERPRINTED_SPECTRA:
        return None
    digest = hashlib.sha256()
    for part in sample.parts:
        # In single precision, which outlasts a spreadsheet's rounding.
        with np.errstate(over="ignore"):
            digest.update(np.asarray(part.run.spectra.y[part.rows], np.float32).tobytes())
    return digest.hexdigest()[:16]


def unreadable(
    name: str, sha256: str | None, model: Model, cause: str, settings: JudgingSettings | None = None
) -> Judgement:
    """For a file that never reached its reader, or crashed it."""
    files, samples = [FileStamp(name=name, sha256=sha256)], [_unreadable_sample(name, cause)]
    verdicts = _verdicts(files, model, recorded_settings(settings, model) if settings else None, samples, [], "")
    return Judgement(verdicts, Evidence())


def _unreadable_sample(name: str, cause: str) -> SampleVerdict:
    words = worded(f"{name} cannot be read: {cause.rstrip('.')}", "export it again")
    return SampleVerdict(sample_id=Path(name).stem, outcome="unreadable", spectra=0, **words)


def _verdicts(
    files: list[FileStamp],
    model: Model,
    settings: Settings | None,
    samples: list[SampleVerdict],
    origins: Sequence[Origin],
    remark: str,
    **notes: list[str],
) -> tuple[Verdict, ...]:
    outcome = gravest(sample.outcome for sample in samples)
    worst = [sample for sample in samples if sample.outcome == outcome]
    remarks = [f"{len(worst)} of {len(samples)} samples are {outcome.replace('_', ' ')}"] if len(samples) > 1 else []
    remarks += worst[0].remarks
    remarks += [remark] if remark else []
    simulated = model.simulated or any(origin.simulated for origin in origins)
    measured_at = next((origin.measured_at for origin in origins if origin.measured_at), None)
    if measured_at is not None and measured_at.tzinfo is None:
        measured_at = _in_local_zone(measured_at)
        zone = "The file's time names no zone; this computer's was taken."
        notes["assumptions"] = [*notes["assumptions"], zone] if measured_at else notes["assumptions"]
    shared = {
        "outcome": outcome,
        **worded(worst[0].finding, worst[0].next_step, remarks, simulated=simulated),
        "model": ModelStamp(name=storable(model.name), sha256=model.sha256, simulated=model.simulated),
        "settings": settings,
        "samples": samples,
        "simulated": simulated,
        **{key: ", ".join(_distinct(getattr(o, key) for o in origins)) or None for key in _ORIGIN_KEYS},
        "measured_at": measured_at,
        "judged_at": datetime.now().astimezone(),
        "software": f"specwatch {__version__}",
        **notes,
    }
    return tuple(
        Verdict.model_validate(
            {"id": secrets.token_hex(8), "file": file, "judged_with": [f for f in files if f is not file], **shared}
        )
        for file in files
    )


_ORIGIN_KEYS = ("format", "instrument", "operator")


def _in_local_zone(time: datetime) -> datetime | None:
    try:
        return time.astimezone()
    except (OverflowError, ValueError, OSError):  # an instrument whose clock was never set
        return None


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]
