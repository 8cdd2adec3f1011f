"""From file to verdict: the one function behind `classify`, the daemon and the Python interface."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path

from specwatch import __version__
from specwatch.judging.evidence import gather_evidence
from specwatch.judging.export import Export, take_export
from specwatch.judging.file_sets import Together
from specwatch.judging.runs import Run, examine_export
from specwatch.judging.samples import judge_sample
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.settings_check import check_settings
from specwatch.judging.spectrum_groups import group_samples
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.outcomes import OUTCOMES, gravest
from specwatch.verdicts.summary import Doubt, worded
from specwatch.verdicts.verdict import FileStamp, ModelStamp, SampleVerdict, Verdict
from specwatch_drivers.errors import IncompleteFileError, NotASampleError, ReadError
from specwatch_drivers.names import storable
from specwatch_drivers.spectra import Origin
from specwatch_models.model import Model
from specwatch_models.store import load_model


@dataclass(frozen=True)
class Judgement:
    verdicts: tuple[Verdict, ...]  # one for each export
    evidence: Evidence
    proven_complete: bool = False  # every format showed that nothing is missing
    incomplete: bool = False  # a file ends early, and may still be being written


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
    try:
        return judge([take_export(path) for path in paths], model, settings, together)
    except ReadError as error:
        verdicts = tuple(unreadable(storable(path.name), None, model, str(error)).verdicts[0] for path in paths)
        return Judgement(verdicts, Evidence())


def judge(
    exports: Sequence[Export],
    model: Model,
    settings: JudgingSettings,
    together: Together = Together.REPLICATES,
    missing_replicates: int = 0,
) -> Judgement:
    """Several exports are one sample: replicates are averaged, maps add up. Raises NotASampleError."""
    settings = check_settings(model, settings, read_files=False)
    runs: list[Run] = []
    failures: dict[str, ReadError] = {}
    for export in exports:
        try:
            runs += examine_export(export, model, settings)
        except ReadError as error:
            if isinstance(error, NotASampleError) and len(exports) == 1:
                raise
            failures[export.name] = error

    samples = group_samples(runs, together, model, settings)
    doubt = Doubt(f"{next(iter(failures))} belongs to it and is unreadable", "export that again") if failures else None
    judged = [judge_sample(sample, model, settings, doubt) for sample in samples]
    results = [result for result, _ in judged]
    results += [_unreadable_sample(name, str(error)) for name, error in failures.items()]
    gravest_first = sorted(range(len(samples)), key=lambda number: OUTCOMES.index(results[number].outcome))

    origins = [run.spectra.origin for run in runs]
    warnings = [warning for _, found in judged for warning in found]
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
    )


def unreadable(name: str, sha256: str | None, model: Model, cause: str) -> Judgement:
    """For a file that never reached its reader, or crashed it."""
    verdicts = _verdicts([FileStamp(name=name, sha256=sha256)], model, [_unreadable_sample(name, cause)], [], "")
    return Judgement(verdicts, Evidence())


def _unreadable_sample(name: str, cause: str) -> SampleVerdict:
    words = worded(f"{name} cannot be read: {cause.rstrip('.')}", "export it again")
    return SampleVerdict(sample_id=Path(name).stem, outcome="unreadable", spectra=0, **words)


def _verdicts(
    files: list[FileStamp],
    model: Model,
    samples: list[SampleVerdict],
    origins: Sequence[Origin],
    remark: str,
    **notes: list[str],
) -> tuple[Verdict, ...]:
    outcome = gravest(sample.outcome for sample in samples)
    worst = [sample for sample in samples if sample.outcome == outcome]
    remarks = [f"{len(worst)} of {len(samples)} samples are {outcome.replace('_', ' ')}"] if len(samples) > 1 else []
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
