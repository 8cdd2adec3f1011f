"""The validation report, which a lab can sign and file as it is."""

from collections.abc import Sequence

from specwatch.judging.settings import JudgingSettings
from specwatch.validation.performance import SAMPLES_A_MISS, JudgedSample, Tally, cc_beta, nearest_to_shown
from specwatch.validation.plan import Plan
from specwatch_models.model import Model
from specwatch_models.reporting.blocks import Section, Table
from specwatch_models.reporting.page import render_report

_TERMS = (
    "Each sample was judged as in routine use. Specificity is the share of blanks that were not detected. The "
    "probability of detection (POD) is the share of spiked samples that were: one that only had to be measured again "
    f"counts as missed. CCβ is the lowest level with at least {SAMPLES_A_MISS} samples, of which at most 5% were "
    "missed. The intervals are Wilson's, at 95%. This is a screening, and does not replace the official method."
)


def level_text(level: float, unit: str) -> str:
    if not level:
        return "blank"
    return f"{100 * level:.6g}%" if unit == "%" else f"{level:g} {unit}".rstrip()


def result_tables(tallies: dict[str | None, list[Tally]], unit: str, *, simulated: bool) -> tuple[Table, Table]:
    overall, matrices = tallies[None], [matrix for matrix in tallies if matrix is not None]
    rows = [("Simulated", "wholly or in part, so these figures say nothing about real samples")] if simulated else []
    rows.append(
        ("Specificity", "no blanks" if overall[0].level else f"{_share(overall[0])}, of {overall[0].samples} blanks")
    )
    rows.append(("CCβ", _capability(overall, unit)))
    rows += [(f"CCβ in {matrix}", _capability(tallies[matrix], unit)) for matrix in matrices if len(matrices) > 1]
    by_level = [
        (
            each.matrix or "All",
            level_text(each.level, unit),
            *(str(each.outcomes[outcome]) for outcome in ("detected", "repeat", "not_detected")),
            str(each.samples),
            _share(each),
        )
        for matrix in [*matrices, *([None] if len(matrices) > 1 else [])]
        for each in tallies[matrix]
    ]
    header = "Matrix", "Level", "Detected", "Repeat", "Cleared", "Samples", "POD, or specificity of blanks"
    return Table((), rows), Table(header, by_level, "In brackets are 95% intervals.")


def render_study(
    model: Model,
    plan: Plan,
    settings: JudgingSettings,
    samples: Sequence[JudgedSample],
    tables: Sequence[Table],
    notes: Sequence[str],
    *,
    simulated: bool,
) -> str:
    method = [
        ("Table of samples", plan.name),
        ("Model trained", f"{model.created_at:%Y-%m-%d}, by {model.software}"),
        ("Banned classes", ", ".join(name for name in model.banned if name not in settings.permitted)),
        *(
            (key, ", ".join(value) if isinstance(value, list) else str(value))
            for key, value in settings.model_dump(mode="json").items()
            if value not in (None, [])
        ),
    ]
    results = [
        (
            one.sample_id,
            one.matrix,
            level_text(one.level, plan.unit),
            one.outcome.replace("_", " "),
            one.finding,
            ", ".join(f"{file.name} ({(file.sha256 or 'unread')[:12]})" for file in one.files),
        )
        for one in samples
    ]
    header = "Sample", "Matrix", "Level", "Outcome", "Finding", "Files (SHA-256 begins)"
    signing = [(f"{step} by: name, date, signature", "") for step in ("Carried out", "Approved")]
    sections = [
        Section("Result", [*tables, _TERMS]),
        Section("Method and settings", [Table((), method)]),
        Section("Every sample", [Table(header, results)]),
        Section("Approval", [Table((), [("Fit for this purpose and these matrices", ""), *signing], to_fill_in=True)]),
    ]
    return render_report(f"Validation of {model.name} on whole samples", sections, notes=notes, simulated=simulated)


def _share(each: Tally) -> str:
    low, high = each.interval
    return f"{each.right / each.samples:.1%} ({low:.1%} to {high:.1%})"


def _capability(tallies: Sequence[Tally], unit: str) -> str:
    if (level := cc_beta(tallies)) is not None:
        return level_text(level, unit)
    if (nearest := nearest_to_shown(tallies)) is None:
        return "not shown: there is no spiked sample"
    more = (
        f"{nearest.samples_needed} more sample{'s' * (nearest.samples_needed > 1)} at {level_text(nearest.level, unit)}"
    )
    higher = f", or {SAMPLES_A_MISS} at a higher level" if nearest.samples - nearest.right > 1 else ""
    return f"not shown yet: it needs {more}, all detected{higher}"
