"""The words of alerts."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from specwatch.ledger.alerts import Alert, Reason, Topic, one_line
from specwatch.ledger.samples import SampleRow
from specwatch.ledger.store import local_time, timestamp
from specwatch.verdicts.outcomes import ALARMING, OUTCOMES
from specwatch.verdicts.summary import SIMULATED
from specwatch.verdicts.verdict import SampleVerdict, Verdict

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


def verdict_alert(verdict: Verdict, folder: str, path: str, positions: Sequence[int] = ()) -> Alert:
    """On those of its samples, which share an outcome; by default on the gravest."""
    samples = [verdict.samples[position] for position in positions]
    samples = samples or [sample for sample in verdict.samples if sample.outcome == verdict.outcome]
    outcome, is_whole = samples[0].outcome, len(verdict.samples) == 1 or verdict.control
    # The same finding gets the same id, even if a crash makes us judge the file twice.
    finding = [folder, path, verdict.file.sha256 or "", outcome, verdict.replaces or ""]
    finding += [] if is_whole else [samples[0].sample_id]
    subject = _some_of([sample.sample_id for sample in samples], path)
    if outcome == "detected" and samples[0].banned_materials:
        subject = f"{next(iter(samples[0].banned_materials))[:_LONGEST_NAME]} in {subject}"
    simulated = verdict.simulated or verdict.model.simulated
    lines = [
        verdict.summary if is_whole else SIMULATED * simulated + samples[0].summary,
        "",
        *map(_sample_line, samples[:_MAX_SAMPLES]),
        *([f"and {len(samples) - _MAX_SAMPLES} more samples"] if len(samples) > _MAX_SAMPLES else []),
        f"File: {path}",
        *(f"Judged with: {other.name}" for other in verdict.judged_with[:_MAX_SAMPLES]),
        f"Folder: {folder}",
        f"Outcome: {outcome}",
        f"Model: {verdict.model.name}",
        f"Judged: {local_time(timestamp(verdict.judged_at))}",
        *(f"Warning: {warning}" for warning in verdict.warnings[:_MAX_SAMPLES]),
    ]
    if simulated:
        lines.append("The model or the spectra are simulated: this says nothing about real samples.")
    return Alert(
        id=_stable_id(finding),
        topic=outcome,
        title=one_line(f"{_HEADINGS[outcome]}: {subject}{' (simulated)' if simulated else ''}"),
        text="\n".join(map(one_line, lines)),
        verdict_id=verdict.id,
        needs_ack=outcome in ALARMING,
    )


def with_samples_in_doubt(alert: Alert, count: int, first: Sequence[SampleRow]) -> Alert:
    """For a failed control: the samples since the last good one."""
    lines = [f"Samples since the last good control: {count or 'none'}"]
    lines += [one_line(f"  {sample.name[:200]} ({sample.path}): {sample.outcome}") for sample in first]
    lines += [f"  and {count - len(first)} later ones"] if count > len(first) else []
    return replace(alert, text="\n".join((alert.text, *lines)))


def withdrawal_alert(
    verdict: Verdict, folder: str, path: str, samples: Sequence[SampleRow], *, confirmed: bool, is_saved_over: bool
) -> Alert:
    """For detections that a later verdict on their file no longer shows."""
    kind = "confirmed detection" if confirmed else "detection"
    cause = "has been saved over" if is_saved_over else "has been judged again"
    subject = _some_of([sample.name for sample in samples], path)
    lines = [
        f"{path} {cause}, and its verdict no longer shows the {kind} in {subject}.",
        "Do not release the batch on that alone.",
        "",
        *(f"Sample {one.name[:200]}: detected at {local_time(one.recorded_at)}" for one in samples[:_MAX_SAMPLES]),
        f"Now: {verdict.summary}",
        f"Folder: {folder}",
    ]
    return Alert(
        id=_stable_id(["withdrawn", *(f"{sample.verdict_id} {sample.entry.position}" for sample in samples)]),
        topic=Topic.CONTRADICTION,
        title=one_line(f"A {kind} is no longer shown: {subject}{' (simulated)' if verdict.simulated else ''}"),
        text="\n".join(map(one_line, lines)),
        verdict_id=verdict.id,
        needs_ack=confirmed,
        samples=tuple(sample.number for sample in samples),
    )


def _some_of(names: Sequence[str], path: str) -> str:
    subfolder = path.rpartition("/")[0][-_LONGEST_NAME:]
    more = f" and {len(names) - 1} more" if names[1:] else ""
    return f"{names[0][:_LONGEST_NAME]}{more}{f' ({subfolder})' if subfolder else ''}"


def _stable_id(parts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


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
