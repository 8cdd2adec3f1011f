"""The messages that wait for each recipient, and the detections that wait for an acknowledgement."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from specwatch.ledger.alerts import Alert, Reason, Topic
from specwatch.ledger.store import Ledger

# An alarm that no recipient has been found for waits under this name.
UNADDRESSED = ""


@dataclass(frozen=True)
class Message:
    alert: Alert
    reason: Reason
    urgent: bool

    @property
    def key(self) -> tuple[str, Reason]:
        return self.alert.id, self.reason


def add_alert(ledger: Ledger, alert: Alert, recipients: Sequence[str]) -> None:
    with ledger.writing():
        if _is_on_record(ledger, alert.id):
            return
        ledger.append("alert", asdict(alert))
        for name in recipients:
            enqueue(ledger, name, alert.id, Reason.ALERT, urgent=alert.needs_ack)
        if alert.needs_ack and alert.topic in ("detected", Topic.CONTRADICTION):
            ledger.change("INSERT INTO reminders VALUES (?, ?, ?, 0)", (alert.id, time.time(), time.time()))


def enqueue(ledger: Ledger, recipient: str, alert_id: str, reason: Reason, *, urgent: bool) -> None:
    statement = "INSERT OR IGNORE INTO outbox (recipient, alert_id, reason, urgent) VALUES (?, ?, ?, ?)"
    ledger.change(statement, (recipient, alert_id, reason, urgent))


def dequeue(ledger: Ledger, recipient: str, alert_id: str, reason: Reason) -> None:
    ledger.change(
        "DELETE FROM outbox WHERE recipient = ? AND alert_id = ? AND reason = ?", (recipient, alert_id, reason)
    )


def is_queued(ledger: Ledger, recipient: str, alert_id: str) -> bool:
    return bool(ledger.value("SELECT 1 FROM outbox WHERE recipient = ? AND alert_id = ?", (recipient, alert_id)))


def queued_messages(ledger: Ledger, recipient: str, *, urgent: bool, limit: int = -1) -> list[Message]:
    """Oldest first."""
    query = (
        "SELECT alerts.id, topic, title, text, verdict_id, needs_ack, reason FROM outbox "
        "JOIN alerts ON alerts.id = alert_id WHERE recipient = ? AND urgent = ? ORDER BY outbox.id LIMIT ?"
    )
    rows = ledger.rows(query, (recipient, urgent, limit))
    return [Message(Alert(*alert), Reason(reason), urgent) for *alert, reason in rows]


def record_delivery(ledger: Ledger, recipient: str, alert_id: str, reason: Reason) -> bool:
    """False if the alert itself is not on record yet."""
    if on_record := _is_on_record(ledger, alert_id):
        dequeue(ledger, recipient, alert_id, reason)
        ledger.append("delivery", {"recipient": recipient, "alert_id": alert_id, "reason": reason})
    return on_record


def due_reminders(ledger: Ledger, remind_before: float, escalate_before: float) -> list[tuple[str, float, float, bool]]:
    """Each alert's id, when it was raised and last reminded of, and whether it has been escalated."""
    query = "SELECT * FROM reminders WHERE reminded <= ? OR (NOT escalated AND raised <= ?)"
    return ledger.rows(query, (remind_before, escalate_before))


def pull_back_reminders(ledger: Ledger, now: float) -> None:
    """Times that were noted while the clock was ahead would put off reminders and escalation for as long."""
    if ledger.value("SELECT 1 FROM reminders WHERE max(raised, reminded) > ?", (now,)):
        ledger.change("UPDATE reminders SET raised = min(raised, ?), reminded = min(reminded, ?)", (now, now))


def update_reminder(ledger: Ledger, alert_id: str, reminded: float, escalated: bool) -> None:
    ledger.change(
        "UPDATE reminders SET reminded = ?, escalated = ? WHERE alert_id = ?", (reminded, escalated, alert_id)
    )


def _is_on_record(ledger: Ledger, alert_id: str) -> bool:
    return bool(ledger.value("SELECT 1 FROM alerts WHERE id = ?", (alert_id,)))
