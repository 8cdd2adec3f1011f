"""The words of alerts."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Sequence

from specwatch.ledger.alerts import Alert, Reason, Topic
from specwatch.ledger.store import local_time, timestamp
from specwatch.verdicts.outcomes import ALARMING, OUTCOMES
from specwatch.verdicts.verdict import SampleVerdict, Verdict
from specwatch_drivers.names import storable

_HEADINGS = {
    "detected": "DETECTED",
    "out_of_spec": "OUT OF SPEC",
    "repeat": "Measure again",
    "inconclusive": "Inconclusive",
    "unreadable": "Unreadable",
    "not_detected": "Not detected",
    "identified": "Identified",
    "measured": "Measured",
}
_MAX_SAMPLES, _MAX_DIGEST_LINES, _LONGEST_NAME = 20, 100, 80


def one_line(text: str) -> str:
    """Users' text must not start a new mail header, or a line that looks like ours."""
    return "".join(letter if letter.isprintable() else " " for letter in storable(text))


def verdict_alert(verdict: Verdict, folder: str, path: str) -> Alert:
    # The same finding gets the same id, even if a crash makes us judge the file twice.
    finding = "\n".join((folder, path, verdict.file.sha256 or "", verdict.outcome, verdict.replaces or ""))
    samples = verdict.gravest_first()
    gravest = [sample for sample in samples if sample.outcome == verdict.outcome]
    subject = (gravest[0].sample_id if gravest else verdict.file.name)[:_LONGEST_NAME]
    if len(gravest) > 1:
        subject += f" and {len(gravest) - 1} more"
    if verdict.outcome == "detected" and gravest and gravest[0].banned_materials:
        subject = f"{next(iter(gravest[0].banned_materials))[:_LONGEST_NAME]} in {subject}"
    simulated = verdict.simulated or verdict.model.simulated
    lines = [
        verdict.summary,
        "",
        *map(_sample_line, samples[:_MAX_SAMPLES]),
        *([f"and {len(samples) - _MAX_SAMPLES} more samples"] if len(samples) > _MAX_SAMPLES else []),
        f"File: {path}",
        *(f"Judged with: {other.name}" for other in verdict.judged_with[:_MAX_SAMPLES]),
        f"Folder: {folder}",
        f"Outcome: {verdict.outcome}",
        f"Model: {verdict.model.name}",
        f"Judged: {local_time(timestamp(verdict.judged_at))}",
        *(f"Warning: {warning}" for warning in verdict.warnings[:_MAX_SAMPLES]),
    ]
    if simulated:
        lines.append("The model or the spectra are simulated: this says nothing about real samples.")
    return Alert(
        id=hashlib.sha256(finding.encode()).hexdigest()[:12],
        topic=verdict.outcome,
        title=one_line(f"{_HEADINGS[verdict.outcome]}: {subject}{' (simulated)' if simulated else ''}"),
        text="\n".join(map(one_line, lines)),
        verdict_id=verdict.id,
        needs_ack=verdict.outcome in ALARMING,
    )


def own_alert(topic: Topic, title: str, text: str) -> Alert:
    """A report of the daemon on itself."""
    return Alert(secrets.token_hex(6), topic, one_line(title)[:200], "\n".join(map(one_line, text.splitlines())))


def wording(alert: Alert, reason: Reason) -> tuple[str, str]:
    """The title and body of one message."""
    body = f"{alert.text}\nAlert id: {alert.id}"
    if alert.needs_ack:
        body += f"\nAcknowledge it on the supervisor's page, or with: specwatch ack {alert.id}"
    return f"[specwatch] {_subject(alert, reason)}", body


def probe_wording(name: str) -> tuple[str, str]:
    return (
        "[specwatch] Test alert",
        f"Delivery to {one_line(name)} had failed, and works again. There is nothing to do.",
    )


def _subject(alert: Alert, reason: Reason) -> str:
    opening = {Reason.REMINDER: "Reminder: ", Reason.ESCALATION: "Not acknowledged: "}.get(reason, "")
    return f"{opening}{alert.title} [{alert.id}]"


def digest_wording(messages: Sequence[tuple[Alert, Reason]]) -> tuple[str, str]:
    """One message for many, each given with its reason."""
    kinds = Counter(alert.topic if reason == Reason.ALERT else Reason.REMINDER for alert, reason in messages)
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    # What a cut list must not hide comes first.
    ordered = sorted(messages, key=lambda message: (not message[0].needs_ack, message[0].topic in OUTCOMES))
    lines = [_subject(*message) for message in ordered[:_MAX_DIGEST_LINES]]
    if len(messages) > len(lines):
        lines.append(f"and {len(messages) - len(lines)} more, which `specwatch export` lists")
    return f"[specwatch] {len(messages)} notices: {counts}", "\n".join(lines)


def _sample_line(sample: SampleVerdict) -> str:
    facts: list[str] = [sample.outcome]
    if sample.banned_spectra:
        materials = ", ".join(f"{name}: {count}" for name, count in sample.banned_materials.items())
        facts.append(f"{sample.banned_spectra} of {sample.spectra} spectra look banned ({materials})")
    elif sample.value is not None:
        name, unit = (sample.quantity.name, sample.quantity.unit or "") if sample.quantity else ("value", "")
        facts.append(f"{name} {sample.value:.4g} {unit}".strip())
    elif sample.spectra:
        facts.append(f"{sample.spectra} spectra" + (f", mostly {sample.label}" if sample.label else ""))
    return f"Sample {sample.sample_id[:200]}: {'; '.join(facts)}"
