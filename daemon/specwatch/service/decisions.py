"""A result that stands, and how it goes into the ledger: verdicts, alert and outboxes in one transaction."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from specwatch.alerts.router import AlertRouter
from specwatch.judging.file_sets import SampleKey, Together
from specwatch.ledger import files
from specwatch.ledger.alerts import alert_of_verdict
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import add_verdict, stored_verdict
from specwatch.service.controls import Controls
from specwatch.verdicts.outcomes import ControlResult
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


def record_decision(ledger: Ledger, router: AlertRouter, decision: Decision) -> None:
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
        return

    assert result.alert is not None
    judged = {path: known for path in result.entries if (known := earlier[path]) and known.verdict_id}
    changed = any(known.sha256 != result.seen[path].sha256 for path, known in judged.items())
    grown = len(judged) < len(result.entries)
    if changed and len(judged) == 1:
        changed = not is_detection_known(ledger, result, *judged.values())
    alert_id = None if changed else _covering_alert(ledger, decision, list(judged.values()), grown=grown)
    alerting = alert_id is None and result.control != ControlResult.PASSED and router.is_wanted(result.alert)
    for path, entry in result.entries.items():
        entry.body["alert_id"] = result.alert.id if alerting else alert_id
        seen, sample_name = result.seen[path], decision.sample and str(decision.sample)
        # Without a signature, each scan tries again to read the file.
        signature = seen.signature if seen.sha256 else ""
        signature = files.as_provisional(signature) if result.provisional else signature
        files.remember_file(ledger, folder, path, signature, seen.sha256, add_verdict(ledger, entry), sample_name)
        if (known := judged.get(path)) and known.is_superseded and known.sha256 == seen.sha256:
            files.update_file(ledger, folder, path, sample=known.sample)
    if alerting:
        router.record(result.alert)
    # Judging an old control again says nothing of the instrument today.
    if result.control and (changed or grown or any(known.is_provisional for known in judged.values())):
        decision.controls.record(next(iter(result.entries)), result.control)


def is_detection_known(ledger: Ledger, result: Result, known: files.KnownFile | None) -> bool:
    """Whether a detected file has only grown since its last verdict, and by no further detected sample."""
    if not (result.appended and known and known.verdict_seq and known.outcome == result.outcome == "detected"):
        return False
    samples = stored_verdict(ledger, known.verdict_seq)[0].samples
    return result.detections <= {sample.sample_id for sample in samples if sample.outcome == "detected"}


def _covering_alert(ledger: Ledger, decision: Decision, judged: list[files.KnownFile], *, grown: bool) -> str | None:
    """The earlier alert that already says what this verdict says, on content that has not changed since."""
    outcome = decision.result.outcome
    same = next((known.verdict_id for known in judged if known.outcome == outcome), None)
    alert = alert_of_verdict(ledger, same) if same else None
    if alert is None:
        return None
    # Whoever measures a further map waits to hear whether it has settled the matter.
    awaited = decision.sample is not None and decision.sample.together == Together.MAPS and outcome != "detected"
    return None if grown and (alert.acknowledged_at or awaited) else alert.id
