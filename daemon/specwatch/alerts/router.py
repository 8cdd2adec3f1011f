"""Who is told what: routing, reminders and escalation."""

import time
from collections.abc import Callable, Sequence

from specwatch.alerts.channel import Channel, recipient_in
from specwatch.alerts.delivery import DeliveryWorker
from specwatch.config.alerting import AlertSettings, Recipient
from specwatch.ledger import outbox
from specwatch.ledger.alerts import Alert, Reason, Topic, deliveries_of, undelivered
from specwatch.ledger.outbox import Message
from specwatch.ledger.store import Ledger
from specwatch.verdicts.outcomes import ALARMING, OUTCOMES


def takes(recipient: Recipient, topic: str) -> bool:
    if topic == Topic.CONTRADICTION:
        return any(takes(recipient, alarm) for alarm in ALARMING)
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
        for destination in (destination for channel in channels for destination in channel.destinations):
            worker = earlier.pop(destination.name, None) or DeliveryWorker(self._ledger, destination, settings, report)
            worker.configure(destination, settings)
            workers[destination.name] = worker
        self._workers = workers
        for worker in earlier.values():
            worker.stop()
        for worker in workers.values():
            if worker.ident is None:
                worker.start()

    def names(self) -> list[str]:
        """One for each address."""
        return list(self._workers)

    def hand_over_orphans(self) -> None:
        """Find a new address for the messages that wait for one that has been removed."""
        with self._ledger.writing():
            for removed in undelivered(self._ledger).keys() - self._workers.keys():
                for urgent in (True, False):
                    for message in outbox.queued_messages(self._ledger, removed, urgent=urgent):
                        self._hand_over(removed, message)
        self.wake()

    def address_alarms(self) -> None:
        """Those that were raised outside the daemon's own work, as by an official result."""
        if self._recipients_of(Topic.CONTRADICTION) and outbox.UNADDRESSED in undelivered(self._ledger):
            self.hand_over_orphans()

    def _hand_over(self, removed: str, message: Message) -> None:
        """To its recipient's present addresses, or else an alarm to the other recipients: to all who lack it."""
        destinations = {name: worker.destination for name, worker in self._workers.items()}
        heirs = [name for name, one in destinations.items() if one.recipient.name in (removed, recipient_in(removed))]
        reason = message.reason
        if not heirs and message.urgent:
            heirs = self._escalation_list() if reason == Reason.ESCALATION else []
            if not heirs:
                heirs, reason = self._recipients_of(message.alert.topic), Reason.ALERT
            if not heirs:
                return
        told = {one.recipient for one in deliveries_of(self._ledger, message.alert.id) if one.reason == reason}
        for name in heirs:
            if not told & {name, destinations[name].full_name}:
                outbox.enqueue(self._ledger, name, message.alert.id, reason, urgent=message.urgent)
        outbox.dequeue(self._ledger, removed, *message.key)

    def is_wanted(self, alert: Alert) -> bool:
        return alert.needs_ack or alert.topic == Topic.CONTRADICTION or bool(self._recipients_of(alert.topic))

    def record(self, alert: Alert, but: str | None = None) -> None:
        """Put an alert on record and into the outboxes, within the caller's transaction. Then call `wake`."""
        names = [name for name in self._recipients_of(alert.topic) if name != but]
        outbox.add_alert(self._ledger, alert, names or ([outbox.UNADDRESSED] if alert.needs_ack else []))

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
        outbox.pull_back_reminders(self._ledger, now)
        remind_before = now - self._settings.remind_minutes * 60
        second_list = self._escalation_list()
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

    def _escalation_list(self) -> list[str]:
        return [name for name, worker in self._workers.items() if worker.destination.recipient.escalation]

    def _recipients_of(self, topic: str) -> list[str]:
        return [name for name, worker in self._workers.items() if takes(worker.destination.recipient, topic)]
