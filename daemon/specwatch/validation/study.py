"""Judging the planned samples as the daemon would, and what that shows."""

from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from specwatch.judging.judge import judge_files
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.settings_check import check_settings
from specwatch.validation.performance import SAMPLES_A_MISS, JudgedSample, Tally, cc_beta, nearest_to_shown, tally
from specwatch.validation.plan import Plan
from specwatch.validation.report import level_text, render_study, result_tables
from specwatch.verdicts.outcomes import gravest
from specwatch_models.fitting.result import Assessment
from specwatch_models.library.class_names import class_key
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import LibraryError
from specwatch_models.model import Model
from specwatch_models.progress import Progress, silent


def validate_samples(model: Model, plan: Plan, settings: JudgingSettings, progress: Progress = silent) -> Assessment:
    if not model.banned:
        raise LibraryError(f"{model.name} bans no class, so blank and spiked samples cannot test it")
    settings = check_settings(model, settings)
    samples, notes, simulated = _judge_all(model, plan, settings, progress)
    matrices = list(dict.fromkeys(sample.matrix for sample in samples))
    tallies = {matrix: tally(samples, matrix) for matrix in [None, *matrices]}
    overall = tallies[None]
    blanks = overall[0] if overall[0].level == 0 else None
    nearest = nearest_to_shown(overall) if cc_beta(overall) is None else None
    figures: dict[str, JsonValue] = {
        "simulated": simulated,
        "settings": settings.model_dump(mode="json"),
        "level_unit": "fraction" if plan.unit == "%" else plan.unit or None,
        "specificity": _share(blanks) if blanks else None,
        "pod": [_share(each) for matrix in matrices for each in tallies[matrix] if each.level],
        "pod_of_all_matrices": [_share(each) for each in overall if each.level],
        "cc_beta": cc_beta(overall),
        "cc_beta_by_matrix": {matrix: cc_beta(tallies[matrix]) for matrix in matrices},
        "samples_needed": {"level": nearest.level, "samples": nearest.samples_needed} if nearest else None,
        "samples": [{**vars(sample), "files": [file.model_dump() for file in sample.files]} for sample in samples],
    }
    notes += _notes(samples, tallies, plan.unit)
    tables = result_tables(tallies, plan.unit, simulated=simulated)
    report = render_study(model, plan, settings, samples, tables, notes, simulated=simulated)
    return Assessment(figures, tables, tuple(notes), report)


def _judge_all(
    model: Model, plan: Plan, settings: JudgingSettings, progress: Progress
) -> tuple[list[JudgedSample], list[str], bool]:
    samples: dict[object, JudgedSample] = {}
    copies, simulated = [], False
    for done, planned in enumerate(plan.samples):
        progress("Judging the samples", done, len(plan.samples))
        verdicts = judge_files(list(planned.files.values()), model, settings, planned.together).verdicts
        files = tuple(v.file.model_copy(update={"name": n}) for v, n in zip(verdicts, planned.files, strict=True))
        simulated |= verdicts[0].simulated
        results = verdicts[0].samples
        named = [one for one in results if class_key(one.sample_id) == class_key(planned.sample_id or "")]
        if len(files) > 1 and not named:
            # A damaged file of a sample has an entry of its own.
            named = [next(one for one in results if one.outcome == gravest(each.outcome for each in results))]
        for one in named or results:
            name = planned.sample_id if planned.sample_id and len(named or results) == 1 else one.sample_id
            sample = JudgedSample(name, files, planned.matrix, planned.level, one.outcome, one.finding)
            content = frozenset(file.sha256 or file.name for file in files), len(results) > 1 and one.sample_id
            if (first := samples.setdefault(content, sample)) is not sample:
                if first.level != sample.level:
                    raise LibraryError(f"{files[0].name} is a copy of {first.files[0].name}, but has another level")
                copies.append(files[0].name)
    progress("Judging the samples", len(plan.samples), len(plan.samples))
    notes = [f"Copies of another sample's file count once: {some_of(copies)}."] if copies else []
    return list(samples.values()), notes, simulated


def _share(each: Tally) -> dict[str, JsonValue]:
    low, high = each.interval
    counts = {"samples": each.samples, "detected": each.outcomes["detected"], "cleared": each.outcomes["not_detected"]}
    return {
        "matrix": each.matrix,
        "level": each.level,
        **counts,
        "value": each.right / each.samples,
        "low": low,
        "high": high,
    }


def _notes(samples: Sequence[JudgedSample], tallies: dict[str | None, list[Tally]], unit: str) -> Iterator[str]:
    overall = tallies[None]
    blanks = overall[0].samples if overall[0].level == 0 else 0
    if blanks < SAMPLES_A_MISS:
        yield f"Specificity needs {SAMPLES_A_MISS} blanks or more: add {SAMPLES_A_MISS - blanks}."
    if (shown := cc_beta(overall)) is not None:
        weak = [
            f"{each.matrix} ({each.right} of {each.samples})"
            for matrix, own in tallies.items()
            for each in own
            if matrix is not None and each.level >= shown and each.interval[1] < 0.95
        ]
        if weak:
            yield f"CCβ does not hold for {some_of(weak)}: validate that matrix on its own."
    elif not overall[-1].level:
        yield f"CCβ needs {SAMPLES_A_MISS} spiked samples of one level."
    if cleared := [one.sample_id for one in samples if one.level and one.outcome == "not_detected"]:
        yield f"Spiked samples were cleared: {some_of(cleared)}. The highest level among them is " + (
            level_text(max(one.level for one in samples if one.outcome == "not_detected"), unit) + "."
        )
    if unjudged := [one.sample_id for one in samples if one.outcome in ("unreadable", "inconclusive")]:
        yield f"These could not be judged, and count as not detected: {some_of(unjudged)}."
