"""Telling the recipients of a single event, as opposed to trouble that lasts."""

from collections.abc import Callable

from specwatch.alerts.messages import own_alert
from specwatch.alerts.router import AlertRouter
from specwatch.ledger.alerts import Topic
from specwatch.ledger.store import Ledger, LedgerError


class Notices:
    def __init__(self, ledger: Ledger, router: AlertRouter) -> None:
        self._ledger, self._router = ledger, router

    def send(
        self, title: str, text: str, record_with: Callable[[], None] | None = None, topic: Topic = Topic.TROUBLE
    ) -> None:
        """`record_with` runs in the same transaction; if that fails, so does this, and nobody is told."""
        notice = own_alert(topic, title, text)
        try:
            with self._ledger.writing():
                if record_with:
                    record_with()
                self._router.record(notice)
        except LedgerError:
            if record_with:
                raise
            self._router.send_unrecorded(notice)
        self._router.wake()
