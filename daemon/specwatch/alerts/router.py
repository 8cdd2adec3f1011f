"""Who is told what: routing, reminders and escalation."""

import time
from collections.abc import Callable, Sequence

from specwatch.alerts.channel import Channel
from specwatch.alerts.delivery import DeliveryWorker
from specwatch.config.alerting import AlertSettings, Recipient
from specwatch.ledger import outbox
from specwatch.ledger.alerts import Alert, Reason, Topic, deliveries_of, undelivered
from specwatch.ledger.outbox import Message
from specwatch.ledger.store import Ledger
from specwatch.verdicts.outcomes import OUTCOMES


def takes(recipient: Recipient, topic: str) -> bool:
    return not recipient.escalation and (topic in recipient.outcomes if topic in OUTCOMES else recipient.health)


class AlertRouter:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._workers: dict[str, DeliveryWorker] = {}
        self._settings = AlertSettings()

    def configure(
        self, channels: Sequence[Channel], settings: AlertSettings, report: Callable[[str, str | None], None]
    ) -> None:
        self._settings = settings
        earlier, workers = dict(self._workers), {}
        for channel in channels:
            worker = earlier.pop(channel.recipient.name, None)
            if worker is None:
                worker = DeliveryWorker(self._ledger, channel, settings, report)
            worker.channel, worker.settings = channel, settings
            workers[channel.recipient.name] = worker
        self._workers = workers
        for worker in earlier.values():
            worker.stop()
        for worker in workers.values():
            if worker.ident is None:
                worker.start()

    def hand_over_orphans(self) -> None:
        """Alarms that wait for a recipient who has been removed go to the present ones who have not had them."""
        with self._ledger.writing():
            for removed in undelivered(self._ledger).keys() - self._workers.keys():
                for urgent in (True, False):
                    for message in outbox.queued_messages(self._ledger, removed, urgent=urgent):
                        recipients = self._recipients_of(message.alert.topic) if urgent else []
                        told = {delivery.recipient for delivery in deliveries_of(self._ledger, message.alert.id)}
                        for name in (name for name in recipients if name not in told):
                            outbox.enqueue(self._ledger, name, message.alert.id, Reason.ALERT, urgent=True)
                        if recipients or not urgent:
                            outbox.dequeue(self._ledger, removed, *message.key)
        self.wake()

    def is_wanted(self, alert: Alert) -> bool:
        return alert.needs_ack or bool(self._recipients_of(alert.topic))

    def record(self, alert: Alert, but: str | None = None) -> None:
        """Put an alert on record and into the outboxes, within the caller's transaction. Then call `wake`."""
        names = [name for name in self._recipients_of(alert.topic) if name != but]
        # An alarm that nobody takes waits under no name, for the first recipient who does.
        outbox.add_alert(self._ledger, alert, names or ([""] if alert.needs_ack else []))

    def send_unrecorded(self, alert: Alert, but: str | None = None) -> None:
        """For when the ledger cannot be written."""
        workers = self._workers
        for name in self._recipients_of(alert.topic):
            if name != but and name in workers:
                workers[name].add_unrecorded(
                    Message(alert, Reason.ALERT, alert.needs_ack or alert.topic == Topic.TROUBLE)
                )

    def remind(self) -> None:
        now = time.time()
        remind_before = now - self._settings.remind_minutes * 60
        second_list = [name for name, worker in self._workers.items() if worker.channel.recipient.escalation]
        escalate_before = now - self._settings.escalate_minutes * 60 if second_list else 0
        if not outbox.due_reminders(self._ledger, remind_before, escalate_before):
            return
        with self._ledger.writing():
            for alert_id, raised, reminded, escalated in outbox.due_reminders(
                self._ledger, remind_before, escalate_before
            ):
                if reminded <= remind_before:
                    reminded = now
                    for name in self._recipients_of("detected") + (second_list if escalated else []):
                        if not outbox.is_queued(self._ledger, name, alert_id):
                            outbox.enqueue(self._ledger, name, alert_id, Reason.REMINDER, urgent=False)
                if not escalated and raised <= escalate_before:
                    escalated = True
                    for name in second_list:
                        outbox.enqueue(self._ledger, name, alert_id, Reason.ESCALATION, urgent=True)
                outbox.update_reminder(self._ledger, alert_id, reminded, escalated)
        self.wake()

    def wake(self) -> None:
        for worker in self._workers.values():
            worker.wake()

    def workers(self) -> list[DeliveryWorker]:
        return list(self._workers.values())

    def _recipients_of(self, topic: str) -> list[str]:
        return [name for name, worker in self._workers.items() if takes(worker.channel.recipient, topic)]
