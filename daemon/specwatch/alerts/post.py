"""Who is told what: routing, reminders and escalation."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict

from specwatch.alerts.channel import Channel
from specwatch.alerts.courier import Courier, Message
from specwatch.config.alerting import AlertSettings, Recipient
from specwatch.ledger.alerts import Alert
from specwatch.ledger.store import Ledger
from specwatch.verdicts.outcomes import OUTCOMES

log = logging.getLogger(__name__)


def takes(recipient: Recipient, topic: str) -> bool:
    return not recipient.escalation and (topic in recipient.outcomes if topic in OUTCOMES else recipient.health)


class Post:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._couriers: dict[str, Courier] = {}
        self._settings = AlertSettings()

    def configure(
        self, channels: Sequence[Channel], settings: AlertSettings, report: Callable[[str, str | None], None]
    ) -> None:
        self._settings = settings
        earlier, couriers = dict(self._couriers), {}
        for channel in channels:
            courier = earlier.pop(channel.recipient.name, None)
            if courier is None:
                courier = Courier(self._ledger, channel, settings, report)
            courier.channel, courier.settings = channel, settings
            couriers[channel.recipient.name] = courier
        self._couriers = couriers
        for courier in earlier.values():
            courier.stop()
        for courier in couriers.values():
            if courier.ident is None:
                courier.start()

    def hand_over_orphans(self) -> None:
        """Alarms that wait for a recipient who has been removed go to the present ones who have not had them."""
        query = "SELECT outbox.id, recipient, alert_id, topic, urgent FROM outbox JOIN alerts ON alerts.id = alert_id"
        orphans = [row for row in self._ledger.rows(query) if row[1] not in self._couriers]
        with self._ledger.writing():
            for row_id, _, alert_id, topic, urgent in orphans:
                heirs = self._takers(topic) if urgent else []
                for name in heirs:
                    told = "SELECT 1 FROM deliveries WHERE alert_id = ? AND recipient = ?"
                    if not self._ledger.value(told, (alert_id, name)):
                        self._queue(name, alert_id, "alert", urgent=True)
                if heirs or not urgent:
                    self._ledger.change("DELETE FROM outbox WHERE id = ?", (row_id,))
        self.wake()

    def is_wanted(self, alert: Alert) -> bool:
        return alert.needs_ack or bool(self._takers(alert.topic))

    def record(self, alert: Alert, but: str | None = None) -> None:
        """Put an alert on record and into the outboxes, within the caller's transaction. Then call `wake`."""
        with self._ledger.writing():
            if self._ledger.value("SELECT 1 FROM alerts WHERE id = ?", (alert.id,)):
                return
            self._ledger.append("alert", asdict(alert))
            names = [name for name in self._takers(alert.topic) if name != but]
            # An alarm that nobody takes waits under no name, for the first recipient who does.
            for name in names or ([""] if alert.needs_ack else []):
                self._queue(name, alert.id, "alert", urgent=alert.needs_ack)
            if alert.topic == "detected":
                self._ledger.change("INSERT INTO reminders VALUES (?, ?, ?, 0)", (alert.id, time.time(), time.time()))

    def send_unrecorded(self, alert: Alert, but: str | None = None) -> None:
        """For when the ledger cannot be written."""
        couriers = self._couriers
        for name in self._takers(alert.topic):
            if name != but and name in couriers:
                couriers[name].carry_unrecorded(Message(alert, "alert", alert.needs_ack or alert.topic == "trouble"))

    def remind(self) -> None:
        now = time.time()
        remind_before = now - self._settings.remind_minutes * 60
        second_list = [name for name, courier in self._couriers.items() if courier.channel.recipient.escalation]
        escalate_before = now - self._settings.escalate_minutes * 60 if second_list else 0
        query = "SELECT * FROM reminders WHERE reminded <= ? OR (NOT escalated AND raised <= ?)"
        if not self._ledger.rows(f"{query} LIMIT 1", (remind_before, escalate_before)):
            return
        with self._ledger.writing():
            for alert_id, raised, reminded, escalated in self._ledger.rows(query, (remind_before, escalate_before)):
                if reminded <= remind_before:
                    reminded = now
                    for name in self._takers("detected") + (second_list if escalated else []):
                        waiting = "SELECT 1 FROM outbox WHERE recipient = ? AND alert_id = ?"
                        if not self._ledger.value(waiting, (name, alert_id)):
                            self._queue(name, alert_id, "reminder", urgent=False)
                if not escalated and raised <= escalate_before:
                    escalated = True
                    for name in second_list:
                        self._queue(name, alert_id, "escalation", urgent=True)
                update = "UPDATE reminders SET reminded = ?, escalated = ? WHERE alert_id = ?"
                self._ledger.change(update, (reminded, escalated, alert_id))
        self.wake()

    def wake(self) -> None:
        for courier in self._couriers.values():
            courier.wake()

    def couriers(self) -> list[Courier]:
        return list(self._couriers.values())

    def _takers(self, topic: str) -> list[str]:
        return [name for name, courier in self._couriers.items() if takes(courier.channel.recipient, topic)]

    def _queue(self, recipient: str, alert_id: str, reason: str, *, urgent: bool) -> None:
        statement = "INSERT OR IGNORE INTO outbox (recipient, alert_id, reason, urgent) VALUES (?, ?, ?, ?)"
        self._ledger.change(statement, (recipient, alert_id, reason, urgent))
