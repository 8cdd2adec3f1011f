"""The daemon's reports on itself. Any part may say how it is, as often as it likes; only a change alerts."""

import logging
import threading
from collections.abc import Collection
from contextlib import suppress

from specwatch.alerts.messages import own_alert
from specwatch.alerts.router import AlertRouter
from specwatch.ledger.alerts import Alert, Topic, one_line
from specwatch.ledger.status import Part, PartKind, forget_part, health_of_parts, save_part
from specwatch.ledger.store import Ledger, LedgerError, local_time, timestamp

log = logging.getLogger(__name__)

_CONTENTS = PartKind.LEDGER, "contents"


class Health:
    def __init__(self, ledger: Ledger, router: AlertRouter) -> None:
        self._ledger, self._router = ledger, router
        # Read from the ledger, so that a restart does not report the same trouble again.
        self._parts = {(part.kind, part.name): part for part in health_of_parts(ledger)}
        self._unrecorded: list[tuple[Part, Alert | None]] = []
        self._lock = threading.RLock()
        self._recheck_ledger = _CONTENTS in self._parts and bool(self._parts[_CONTENTS].problem)

    def report(self, kind: PartKind, name: str, problem: str | None, *, alert: bool = True) -> None:
        """Say that a part has a problem, given as a sentence, or with None that it works. Safe from any thread.

        Never call it inside a ledger transaction.
        """
        problem = problem and one_line(problem)
        with self._lock:
            before = self._parts.get((kind, name))
            if before and before.problem == problem:
                return
            changed = bool(before and before.problem) != bool(problem)
            part = Part(kind, name, problem, before.since if before and not changed else timestamp())
            self._parts[kind, name] = part
            notice = None
            if problem and alert:
                log.error("Trouble with %s %s: %s", kind, name, problem)
            if changed and problem:
                notice = own_alert(Topic.TROUBLE, f"Trouble with {kind} {name}", problem)
            elif changed and before:
                log.info("In order again: %s %s", kind, name)
                text = f"The trouble that began at {local_time(before.since)} is over. It was: {before.problem}"
                notice = own_alert(Topic.RECOVERY, f"In order again: {kind} {name}", text)
            self._unrecorded.append((part, notice if alert else None))
            self._record_changes()
            if self._unrecorded and notice and alert:
                self._router.send_unrecorded(notice, but=_spared(part))

    def record(self) -> None:
        """Call it every few seconds. It reports damage that any thread has met, and catches up with the ledger."""
        if self._recheck_ledger:
            self._recheck_ledger = False
            if self._ledger.is_intact():
                self.report(*_CONTENTS, None)
        if self._ledger.damage:
            self.report(*_CONTENTS, self._ledger.damage)
        self._record_changes()

    def _record_changes(self) -> None:
        """Write down the changes that the ledger does not have yet, if it can be written."""
        with self._lock, suppress(LedgerError):
            if not self._unrecorded:
                return
            with self._ledger.writing():
                for part, notice in self._unrecorded:
                    save_part(self._ledger, part)
                    if notice:
                        self._router.record(notice, but=_spared(part))
            self._unrecorded.clear()
            self._router.wake()

    def keep_only(self, kind: PartKind, names: Collection[str]) -> None:
        """Forget the parts of a kind that are no longer configured, and list the new ones as working."""
        with self._lock:
            for key in [key for key in self._parts if key[0] == kind and key[1] not in names]:
                del self._parts[key]
                with suppress(LedgerError):
                    forget_part(self._ledger, *key)
            for name in names:
                if (kind, name) not in self._parts:
                    self.report(kind, name, None)

    def troubles(self) -> list[Part]:
        with self._lock:
            return [part for part in self._parts.values() if part.problem]


def _spared(part: Part) -> str | None:
    """A recipient is not told of its own failing."""
    return part.name if part.kind == PartKind.RECIPIENT else None
