"""The outbox of one address, worked off by a thread of its own, so that a dead address delays nobody."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from specwatch.alerts.channel import Destination
from specwatch.alerts.messages import digest_wording, probe_wording, wording
from specwatch.config.alerting import AlertSettings
from specwatch.ledger.alerts import Alert, Reason, Topic, one_line
from specwatch.ledger.outbox import Message, queued_messages, record_delivery
from specwatch.ledger.status import PartKind, is_in_trouble
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import find_verdict, stored_verdict
from specwatch.loops import Loop
from specwatch.verdicts.pages.verdict_page import render_verdict

log = logging.getLogger(__name__)

_LONGEST_PAUSE, _LONGEST_BACKOFF = 60, 300
# The first digest of a flood waits this long for the rest of it.
_GATHER_SECONDS = 10
_MAX_AT_ONCE = 5000


class DeliveryWorker(Loop):
    def __init__(
        self,
        ledger: Ledger,
        destination: Destination,
        settings: AlertSettings,
        report: Callable[[str, str | None], None],
    ) -> None:
        super().__init__(f"delivery to {destination.name}")
        self.destination, self.settings = destination, settings
        self._ledger, self._report, self._name = ledger, report, destination.name
        self._in_trouble = is_in_trouble(ledger, PartKind.RECIPIENT, self._name)
        self._reconfigured = False
        # While the ledger cannot be written: what it does not hold yet, and what it does not know to be delivered.
        self._unrecorded: dict[tuple[str, Reason], Message] = {}
        self._delivered: set[tuple[str, Reason]] = set()
        self._lock = threading.Lock()
        # A message that the recipient refuses must not block the rest, so each has a backoff besides the recipient's.
        self._tries: dict[tuple[str, Reason], tuple[int, float]] = {}
        self._failures = 0
        self._failing_since = self._paused_until = 0.0
        self._singles: deque[float] = deque()
        self._digest_due: float | None = None
        self._last_digest = float("-inf")

    def configure(self, destination: Destination, settings: AlertSettings) -> None:
        self.destination, self.settings, self._reconfigured = destination, settings, True
        self.wake()

    def add_unrecorded(self, message: Message) -> None:
        with self._lock:
            self._unrecorded[message.key] = message
        self.wake()

    def turn(self) -> float:
        if self._reconfigured:
            # The URL may have been mended.
            self._reconfigured = False
            self._end_pauses()
        self._record_deliveries()
        urgent = self._waiting(urgent=True)
        for message in self._due(urgent):
            if not self.stopping and self._may_try(message):
                self._send([message])
        routine = self._waiting(urgent=False)
        batch = self._next_of(self._due(routine))
        if batch and self._may_try(batch[0]) and not self.stopping and self._send(batch):
            return 0
        if not urgent and not routine:
            self._tries.clear()
            if not self._in_trouble:
                self._failures = 0
                return 1 if self._delivered else 60
            self._probe()
        if urgent and not self._tries:
            return 0
        return max(self._paused_until - time.monotonic(), 0.5) if self._failures else 1

    def _waiting(self, *, urgent: bool) -> list[Message]:
        with self._lock:
            messages = {key: message for key, message in self._unrecorded.items() if message.urgent == urgent}
        with suppress(LedgerError):
            queued = queued_messages(self._ledger, self._name, urgent=urgent, limit=_MAX_AT_ONCE)
            messages |= {message.key: message for message in queued}
        return [message for key, message in messages.items() if key not in self._delivered]

    def _due(self, messages: list[Message]) -> list[Message]:
        now = time.monotonic()
        due = (message for message in messages if self._tries.get(message.key, (0, 0))[1] <= now)
        return sorted(due, key=lambda message: self._tries.get(message.key, (0, 0))[0])

    def _may_try(self, message: Message) -> bool:
        new_and_urgent = message.urgent and message.key not in self._tries
        return new_and_urgent or time.monotonic() >= self._paused_until

    def _next_of(self, routine: list[Message]) -> list[Message]:
        """One notice, or all of them as a digest, or none while a digest gathers."""
        now, window = time.monotonic(), self.settings.digest_minutes * 60
        while self._singles and self._singles[0] < now - window:
            self._singles.popleft()
        if not routine:
            self._digest_due = None
            return []
        if self._digest_due is None:
            if len(self._singles) + len(routine) <= self.settings.digest_after and now >= self._last_digest + window:
                return routine[:1]
            self._digest_due = max(now + min(_GATHER_SECONDS, window), self._last_digest + window)
        return routine if now >= self._digest_due else []

    def _send(self, messages: Sequence[Message]) -> bool:
        first = messages[0]
        if len(messages) > 1:
            title, body = digest_wording([(message.alert, message.reason) for message in messages])
            cause = self.destination.send(title, body)
        else:
            title, body = wording(first.alert, first.reason)
            grave = first.alert.needs_ack or first.alert.topic == Topic.TROUBLE
            page = self._page(first.alert)
            cause = self.destination.send(title, body, grave=grave, page=page)
            if cause and page and self._tries.get(first.key, (0, 0))[0] >= 2:
                # Some mail servers refuse attached pages.
                cause = self.destination.send(title, body, grave=grave)
        if cause:
            self._failed(messages, cause)
        else:
            log.info("Told %s: %s", self._name, title.removeprefix("[specwatch] "))
            self._succeeded(messages)
        return cause is None

    def _probe(self) -> None:
        """What failed no longer waits, such as a reminder of an acknowledged alert. Only a delivery ends a trouble."""
        if self.stopping or time.monotonic() < self._paused_until:
            return
        if cause := self.destination.send(*probe_wording(self._name)):
            self._failed([], cause)
        else:
            self._succeeded([])

    def _page(self, alert: Alert) -> tuple[str, bytes] | None:
        if not (self.destination.carries_pages and alert.verdict_id):
            return None
        try:
            row = find_verdict(self._ledger, alert.verdict_id)
            if row is None:
                return None
            page = render_verdict(*stored_verdict(self._ledger, row.seq))
        except Exception:
            log.exception("The alert %s goes without its page.", alert.id)
            return None
        return f"{one_line(PurePosixPath(row.path).name)}.verdict.html".replace('"', "'"), page.encode()

    def _failed(self, messages: Sequence[Message], cause: str) -> None:
        now = time.monotonic()
        for message in messages:
            tries = self._tries.get(message.key, (0, 0))[0] + 1
            self._tries[message.key] = (tries, now + min(2 ** min(tries - 1, 10), _LONGEST_BACKOFF))
        if not self._failures:
            self._failing_since = now
            log.warning("Delivery to %s failed, and will be tried again: %s", self._name, cause)
        self._failures += 1
        # The pause grows with the length of the outage, not with the number of messages that wait.
        self._paused_until = now + min(max((now - self._failing_since) / 2, 0.5), _LONGEST_PAUSE)
        if now - self._failing_since >= self.settings.grace_seconds:
            self._in_trouble = True
            self._report(self._name, f"Alerts cannot be delivered. They are kept and tried again. {cause}")

    def _succeeded(self, messages: Sequence[Message]) -> None:
        now = time.monotonic()
        for message in messages:
            self._tries.pop(message.key, None)
            self._delivered.add(message.key)
        if self._failures:
            self._end_pauses()
        self._failures, self._in_trouble = 0, False
        if messages and not messages[0].urgent:
            if self._digest_due is None:
                self._singles.append(now)
            else:
                self._digest_due, self._last_digest = None, now
        self._record_deliveries()
        self._report(self._name, None)

    def _end_pauses(self) -> None:
        self._paused_until = 0
        self._tries = {key: (tries, 0) for key, (tries, _) in self._tries.items()}

    def _record_deliveries(self) -> None:
        if not self._delivered:
            return
        # A delivery that a power cut forgets is only made again.
        with suppress(LedgerError):
            with self._ledger.writing(durable=False):
                recorded = {key for key in self._delivered if record_delivery(self._ledger, self._name, *key)}
            self._delivered -= recorded
            with self._lock:
                for key in recorded:
                    self._unrecorded.pop(key, None)
