"""Which of a folder's last samples would have another outcome under another model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from specwatch.feedback.table import exports_of
from specwatch.judging.export import Export
from specwatch.judging.file_sets import Together
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.settings_check import check_settings
from specwatch.ledger.samples import SampleRow, latest_samples
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import stored_json
from specwatch.verdicts.verdict import SampleVerdict, Verdict
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.model import Model
from specwatch_models.progress import Progress

LAST_SAMPLES = 100


@dataclass(frozen=True)
class Change:
    sample: str
    verdict_id: str
    official: dict[str, object]
    before: dict[str, object]
    after: dict[str, object]


@dataclass
class Comparison:
    compared: int = 0
    changes: list[Change] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # a clause for each
    largest_shift: float | None = None  # of a quantitative model's values
    problem: str | None = None


def compare(
    ledger: Ledger, folder: str, in_use: Model | None, other: Model, settings: JudgingSettings, progress: Progress
) -> Comparison:
    """Both models judge the samples anew under today's settings, so that the model is all that differs."""
    try:
        check_settings(other, settings, read_files=False)
    except SpecwatchError as error:
        return Comparison(problem=f"It does not fit the folder’s settings: {error}.")
    comparison = Comparison()
    if in_use is None:
        return comparison
    by_verdict: dict[int, list[SampleRow]] = defaultdict(list)
    for row in latest_samples(ledger, LAST_SAMPLES, folder):
        by_verdict[row.verdict_seq].append(row)
    for done, rows in enumerate(by_verdict.values()):
        progress("Judging the last samples with both models", done, len(by_verdict))
        try:
            verdict = Verdict.model_validate_json(stored_json(ledger, rows[0].verdict_seq))
            exports = exports_of(ledger, rows[0], verdict)
            before, after = (_judged(exports, verdict, model, settings) for model in (in_use, other))
        except SpecwatchError as error:
            comparison.left_out += [f"{row.name}: {error}" for row in rows]
            continue
        for row in rows:
            _add(comparison, row, _sample_in(before, row), _sample_in(after, row))
    return comparison


def _judged(exports: list[Export], verdict: Verdict, model: Model, settings: JudgingSettings) -> list[SampleVerdict]:
    together = Together((verdict.settings and verdict.settings.together) or Together.REPLICATES)
    name = verdict.samples[0].sample_id if len(verdict.samples) == 1 else None
    return judge(exports, model, settings, together, name=name).verdicts[0].samples


def _sample_in(samples: Sequence[SampleVerdict], row: SampleRow) -> SampleVerdict | None:
    if len(samples) == row.samples:
        return samples[row.entry.position]
    return next((one for one in samples if one.sample_id == row.name), None)


def _add(comparison: Comparison, row: SampleRow, before: SampleVerdict | None, after: SampleVerdict | None) -> None:
    if before is None or after is None:
        comparison.left_out.append(f"{row.name}: its file now divides into other samples")
        return
    comparison.compared += 1
    if before.value is not None and after.value is not None:
        comparison.largest_shift = max(comparison.largest_shift or 0, abs(after.value - before.value))
    if before.outcome != after.outcome or (before.outcome == "identified" and before.label != after.label):
        briefs = (one.model_dump(include={"outcome", "finding"}) for one in (before, after))
        official: dict[str, object] = {"result": row.result, "label": row.label, "value": row.value}
        comparison.changes.append(Change(row.name, row.verdict_id, official, *briefs))
