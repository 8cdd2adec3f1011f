"""The work of the thread that runs the daemon: hand files to workers, and commit what comes back."""

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from specwatch.alerts.health import Health
from specwatch.alerts.router import AlertRouter
from specwatch.config.configuration import Limits
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.service.decisions import Decision, record_decision, unrecorded_alerts
from specwatch.service.folder_service import FolderService
from specwatch.workers.pool import Pool

# While files are queuing, results share one flush to the disk for up to this long.
_BATCH_SECONDS = 0.04
_TURN_SECONDS = 0.5


class Dispatcher:
    def __init__(self, ledger: Ledger, router: AlertRouter, health: Health, limits: Limits) -> None:
        self._ledger, self._router, self._health = ledger, router, health
        self.services: deque[FolderService] = deque()
        self.pool = Pool(ledger.state, limits, self.later)
        # When a worker last took a file, or none was waiting for one.
        self.last_progress = time.monotonic()
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._batch: list[Decision] = []
        self._batch_due = 0.0

    def later(self, action: Callable[[], None]) -> None:
        """Run it in the daemon's thread. Safe from any thread, and from a signal handler."""
        self._inbox.put(action)

    def decide(self, decision: Decision) -> None:
        if not self._batch:
            self._batch_due = time.monotonic() + _BATCH_SECONDS
        self._batch.append(decision)

    def turn(self) -> None:
        self._hand_out()
        files_wait = any(service.intake.queue.has_ready() for service in self._present())
        if self._batch and (time.monotonic() >= self._batch_due or not files_wait or self.pool.has_room(large=False)):
            self.commit()
            return
        self.pool.resize(files_wait=files_wait)
        if not files_wait:
            self.last_progress = time.monotonic()
        pause = self._pause() if self.pool.has_room(large=False) else _TURN_SECONDS
        if self._batch:
            pause = min(pause, self._batch_due - time.monotonic())
        with suppress(queue.Empty):
            self._inbox.get(timeout=max(pause, 0))()
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()

    def commit(self) -> None:
        batch, self._batch = self._batch, []
        if not batch:
            return
        news = any(decision.result.entries for decision in batch)
        try:
            with self._ledger.writing(durable=news):
                alerted = [record_decision(self._ledger, self._router, decision) for decision in batch]
        except LedgerError as error:
            for decision in batch:
                for alert in unrecorded_alerts(self._ledger, decision):
                    self._router.send_unrecorded(alert)
                decision.done(False)
            if news:
                self._health.report(
                    PartKind.LEDGER, "file", f"{error} Alerts still go out, and verdicts follow when it can."
                )
            return
        for decision in batch:
            decision.done(True)
        if any(alerted):
            self._router.wake()
        if news:
            self._health.report(PartKind.LEDGER, "file", None)

    def _present(self) -> list[FolderService]:
        return [service for service in self.services if service.watcher.present]

    def _hand_out(self) -> None:
        """Folders take turns."""
        idle_turns = 0
        while idle_turns < len(self.services):
            service = self.services[0]
            if not self.pool.has_room(large=False):
                break
            self.services.rotate()
            large_too = self.pool.has_room(large=True)
            task = service.watcher.present and service.intake.next_task(service.reloader.current, large_too=large_too)
            if task:
                self.pool.give(task)
                self.last_progress = time.monotonic()
            idle_turns = 0 if task else idle_turns + 1
        for service in self.services:
            service.intake.queue.advance()

    def _pause(self) -> float:
        dues = (service.intake.queue.next_due() for service in self._present())
        return min([_TURN_SECONDS, *(due - time.monotonic() for due in dues if due is not None)])
