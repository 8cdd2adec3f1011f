"""What a result means for the samples on record: which of them it goes on with, and what must be told."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from specwatch.alerts.messages import verdict_alert, with_samples_in_doubt, withdrawal_alert
from specwatch.ledger.agreement import holds_banned
from specwatch.ledger.alerts import Alert, find_alert
from specwatch.ledger.continuity import Earlier, continuing, predecessors, time_of_measuring
from specwatch.ledger.files import known_file, modified_at
from specwatch.ledger.samples import SampleEntry, SampleRow, find_sample, samples_of_verdict, samples_since_good_control
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import find_verdict
from specwatch.verdicts.outcomes import ALARMING, ControlResult, OfficialOutcome, Outcome
from specwatch.verdicts.verdict import Verdict
from specwatch.workers.jobs import Result
from specwatch_drivers.names import storable

# Of one verdict's alarms, so many go singly, and the rest share one.
_MAX_SINGLE_ALARMS = 20
_MAX_NAMED, _MAX_UNREADABLE = 100, 20


@dataclass(frozen=True)
class News:
    samples: list[SampleEntry]  # each with the alert that already covers it, if there is one
    alerts: list[tuple[Alert, list[int]]]  # each with the positions of the samples whose own alert it is


def news_in(ledger: Ledger, folder: str, result: Result) -> News:
    verdict, (path, entry) = result.verdict, next(iter(result.entries.items()))
    assert verdict is not None
    known = list(_earlier_samples(ledger, folder, result))
    earlier = [one for one, _ in known]
    measured_at = time_of_measuring(verdict, modified_at(result.seen[path].signature), is_first=not earlier)
    # A map that is still being written grows too, but is no further measurement.
    may_be_further = len(entry.samples) > 1 or any(one.body["replaces"] is None for one in result.entries.values())
    samples, untold = [], []
    for new, before in zip(entry.samples, predecessors(entry.samples, earlier), strict=True):
        sample = continuing(new, before, measured_at)
        if before and _is_told(ledger, verdict, new, before, may_be_further=may_be_further):
            sample = sample._replace(alert_id=before.entry.alert_id)
        else:
            untold.append(sample)
        samples.append(sample)
    path, alerts = storable(path), []
    for positions in _groups(verdict, untold):
        alert = verdict_alert(verdict, folder, path, positions)
        if verdict.control:
            before_number = samples[0].number or 1 << 62
            name = samples[0].control_name or ""
            in_doubt = samples_since_good_control(ledger, folder, name, before_number, _MAX_NAMED)
            alert = with_samples_in_doubt(alert, *in_doubt)
        alerts.append((alert, positions))
    if withdrawn := _withdrawn(ledger, verdict, samples, [row for _, row in known]):
        is_saved_over = not all(one.is_kept for one in earlier)
        confirmed = any(holds_banned(ledger, sample) for sample in withdrawn)
        alerts.append(
            (withdrawal_alert(verdict, folder, path, withdrawn, confirmed=confirmed, is_saved_over=is_saved_over), [])
        )
    return News(samples, alerts)


def alerts_without_ledger(folder: str, result: Result) -> list[Alert]:
    """With nothing known of what has been told."""
    verdict, (path, entry) = result.verdict, next(iter(result.entries.items()))
    assert verdict is not None
    return [verdict_alert(verdict, folder, storable(path), positions) for positions in _groups(verdict, entry.samples)]


def is_detection_known(ledger: Ledger, folder: str, result: Result) -> bool:
    """Whether a detected file has only grown since its last verdict, and by no further detected sample."""
    return result.appended and not any(alert.topic == "detected" for alert, _ in news_in(ledger, folder, result).alerts)


def _earlier_samples(ledger: Ledger, folder: str, result: Result) -> Iterator[tuple[Earlier, SampleRow]]:
    """Those of each file's last verdict, and of the last readable one: a table may be caught while it is saved."""
    for path in result.entries:
        known = known_file(ledger, folder, path)
        verdict = find_verdict(ledger, known.verdict_id) if known and known.verdict_id else None
        for steps in range(_MAX_UNREADABLE):
            if verdict is None:
                break
            is_same = verdict.sha256 is not None and verdict.sha256 == result.seen[path].sha256
            is_kept = is_same or (result.appended and not steps)
            rows = samples_of_verdict(ledger, verdict.seq)
            for row in rows:
                latest = row if row.is_latest else find_sample(ledger, row.number) or row
                yield Earlier(latest.entry, is_kept, len(rows) == 1, row.result is not None), latest
            is_unreadable = all(row.outcome == "unreadable" for row in rows)
            verdict = find_verdict(ledger, verdict.replaces) if is_unreadable and verdict.replaces else None


def _is_told(ledger: Ledger, verdict: Verdict, new: SampleEntry, before: Earlier, *, may_be_further: bool) -> bool:
    if before.entry.outcome != new.outcome or not before.holds_spectra_of(new):
        return False
    alert = find_alert(ledger, before.entry.alert_id) if before.entry.alert_id else None
    if alert is None and new.outcome in ALARMING:
        return False
    if not (may_be_further and new.spectra > before.entry.spectra):
        return True
    # Whoever measures a further map waits to hear whether it has settled the matter.
    awaited = verdict.settings is not None and verdict.settings.together == "maps" and new.outcome != "detected"
    return alert is not None and not (alert.acknowledged_at or awaited)


def _groups(verdict: Verdict, samples: Sequence[SampleEntry]) -> list[list[int]]:
    """The positions of the samples that share an alert. An alarm is acknowledged by sample, so each has its own."""
    if verdict.control:
        failed = [one.position for one in samples if one.outcome == verdict.outcome]
        return [failed] if failed and verdict.control == ControlResult.FAILED else []
    singles: list[list[int]] = []
    shared: dict[Outcome, list[int]] = defaultdict(list)
    for sample in samples:
        if sample.outcome in ALARMING and len(singles) < _MAX_SINGLE_ALARMS:
            singles.append([sample.position])
        else:
            shared[sample.outcome].append(sample.position)
    return [*singles, *shared.values()]


def _withdrawn(
    ledger: Ledger, verdict: Verdict, samples: Sequence[SampleEntry], earlier: Sequence[SampleRow]
) -> list[SampleRow]:
    """The detections that the verdict takes from view, unless the official method has shown them to be false."""
    if verdict.control or all(sample.outcome == "unreadable" for sample in samples):
        return []
    detected = [sample for sample in samples if sample.outcome == "detected"]
    numbers, names = {sample.number for sample in detected}, {sample.name.casefold() for sample in detected}
    return [
        row
        for row in {row.number: row for row in earlier}.values()
        if row.outcome == "detected"
        and not (row.control or row.number in numbers or row.name.casefold() in names)
        and (row.result in (None, OfficialOutcome.UNDECIDED) or holds_banned(ledger, row))
    ]
