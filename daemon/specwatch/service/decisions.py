"""A result that stands, and how it goes into the ledger: verdicts, alerts and outboxes in one transaction."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from specwatch.alerts.router import AlertRouter
from specwatch.judging.file_sets import SampleKey
from specwatch.ledger import files
from specwatch.ledger.alerts import Alert
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import add_verdicts
from specwatch.service.controls import Controls
from specwatch.service.sample_history import alerts_without_ledger, news_in
from specwatch.workers.jobs import Result


@dataclass(frozen=True)
class Decision:
    folder: str
    result: Result
    sample: SampleKey | None
    controls: Controls
    done: Callable[[bool], None]  # with whether the ledger could be written
    gone: list[str] = field(default_factory=list)
    anew: bool = False  # the sample's other files are of an earlier measurement


def record_decision(ledger: Ledger, router: AlertRouter, decision: Decision) -> bool:
    """True if it raised an alert."""
    folder, result = decision.folder, decision.result
    if result.moved_from:
        files.move_file(ledger, folder, result.moved_from, next(iter(result.seen)))
    earlier = {path: files.known_file(ledger, folder, path) for path in result.seen}
    for path in decision.gone:
        files.update_file(ledger, folder, path, again=False, sample=None, signature="")
    if decision.anew:
        files.supersede_sample(ledger, folder, str(decision.sample))
    if not result.entries:
        for path, seen in result.seen.items():
            if result.no_sample:
                files.remember_file(ledger, folder, path, seen.signature, seen.sha256)
            elif known := earlier[path]:
                sample = os.fsencode(str(decision.sample)) if decision.sample and known.verdict_id else None
                sample = known.sample if known.is_superseded else sample
                signature = files.as_provisional(seen.signature) if known.is_provisional else seen.signature
                files.update_file(ledger, folder, path, signature=signature, again=False, sample=sample)
        return False

    news = news_in(ledger, folder, result)
    alerts = [(alert, positions) for alert, positions in news.alerts if router.is_wanted(alert)]
    own = {position: alert.id for alert, positions in alerts for position in positions}
    samples = [sample._replace(alert_id=own.get(sample.position, sample.alert_id)) for sample in news.samples]
    is_measured = False
    for path, seq in zip(result.entries, add_verdicts(ledger, list(result.entries.values()), samples), strict=True):
        seen, known = result.seen[path], earlier[path]
        # Without a signature, each scan tries again to read the file.
        signature = seen.signature if seen.sha256 else ""
        signature = files.as_provisional(signature) if result.provisional else signature
        files.remember_file(ledger, folder, path, signature, seen.sha256, seq, decision.sample and str(decision.sample))
        if known and known.verdict_id and known.sha256 == seen.sha256:
            is_measured |= known.is_provisional
            if known.is_superseded:
                files.update_file(ledger, folder, path, sample=known.sample)
        else:
            is_measured = True
    for alert, _ in alerts:
        router.record(alert)
    # Judging an old control again says nothing of the instrument today.
    if result.control and is_measured:
        decision.controls.record(next(iter(result.entries)), result.control)
    return bool(alerts)


def unrecorded_alerts(ledger: Ledger, decision: Decision) -> list[Alert]:
    """What must be told though the ledger cannot be written."""
    if not decision.result.entries:
        return []
    try:
        return [alert for alert, _ in news_in(ledger, decision.folder, decision.result).alerts]
    except LedgerError:
        return alerts_without_ledger(decision.folder, decision.result)
