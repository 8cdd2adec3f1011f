"""The heartbeat and the daily summary, which make silence noticeable."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from http.client import HTTPException
from urllib.request import urlopen

from specwatch.alerts.health import Health
from specwatch.alerts.messages import own_alert
from specwatch.alerts.router import AlertRouter
from specwatch.config.alerting import AlertSettings
from specwatch.ledger.alerts import Topic, count_open_alerts, open_alerts
from specwatch.ledger.status import Part, PartKind, count_outcomes_after, last_record_before
from specwatch.ledger.store import Ledger, local_time, timestamp
from specwatch.loops import Loop
from specwatch.verdicts.outcomes import OUTCOMES
from specwatch_drivers.errors import SpecwatchError

log = logging.getLogger(__name__)

# Trouble of these kinds means that files may go unjudged, or alerts unsent.
_SILENCING = (
    PartKind.FOLDER,
    PartKind.SUBFOLDERS,
    PartKind.RECIPIENT,
    PartKind.ALERT,
    PartKind.LEDGER,
    PartKind.WORKER,
)
# A summary that is dated further ahead than this was sent by a wrong clock.
_CLOCK_SLACK = timedelta(hours=1)


def heartbeat_address(settings: AlertSettings) -> str | None:
    address = settings.heartbeat()
    if address and not address.lower().startswith(("http://", "https://")):
        raise SpecwatchError("alerts.heartbeat_url must start with http:// or https://.")
    return address


class Heartbeat(Loop):
    """Calls a monitor's URL for as long as the daemon does its job."""

    def __init__(self, address: str, minutes: float, health: Health, is_working: Callable[[], bool]) -> None:
        super().__init__("heartbeat")
        self._address, self._seconds, self._health, self._is_working = address, minutes * 60, health, is_working

    def turn(self) -> float:
        if not self._is_working() or any(part.kind in _SILENCING for part in self._health.troubles()):
            return min(self._seconds, 5)
        try:
            with urlopen(self._address, timeout=10):
                return self._seconds
        except (OSError, HTTPException, ValueError) as error:
            # The error's own text can repeat the address, which is a secret.
            log.warning("The heartbeat was not taken (%s).", getattr(error, "code", type(error).__name__))
            return min(self._seconds, 30)


def send_summary_if_due(
    ledger: Ledger, router: AlertRouter, health: Health, settings: AlertSettings, now: datetime
) -> None:
    if settings.daily_summary is None:
        return
    due = datetime.combine(now.date(), settings.daily_summary).astimezone()
    if due > now:
        due = datetime.combine(now.date() - timedelta(days=1), settings.daily_summary).astimezone()
    last = ledger.note("daily summary")
    if last is not None and timestamp(due) <= last <= timestamp(now + _CLOCK_SLACK):
        return
    troubles = health.troubles()
    with ledger.writing():
        text = last and _summary(ledger, troubles, last, now)
        ledger.set_note("daily summary", timestamp(now))
        ledger.set_note("last record summarised", str(ledger.head()[0]))
        if text:
            router.record(own_alert(Topic.SUMMARY, f"Daily summary for {now:%Y-%m-%d}", text))
    router.wake()


def _summary(ledger: Ledger, parts: list[Part], last: str, now: datetime) -> str:
    # By the order of the records, which no clock can upset.
    counts = count_outcomes_after(
        ledger, int(ledger.note("last record summarised") or last_record_before(ledger, last))
    )
    since = local_time(last) if last < timestamp(now) else "the last summary, when the clock was ahead"
    record, head = ledger.head()
    troubles = [f"Trouble with {part.kind} {part.name}: {part.problem}" for part in parts]
    return "\n".join(
        (
            f"Samples judged since {since}: {sum(counts.values())}",
            *(f"  {outcome}: {counts[outcome]}" for outcome in OUTCOMES if outcome in counts),
            f"Open alerts: {count_open_alerts(ledger)}",
            *(f"  {alert.title} [{alert.id}]" for alert in open_alerts(ledger, 20)),
            *(troubles or ["All parts are working."]),
            f"Ledger: record {record}, head {head}",
        )
    )
