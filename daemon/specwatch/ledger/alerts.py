"""Alerts on record, their deliveries and their acknowledgements."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from specwatch.ledger.store import Ledger, local_time
from specwatch.verdicts.outcomes import Outcome
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.names import storable

LONGEST_NAME, LONGEST_COMMENT = 200, 4000


class Topic(StrEnum):
    """The topic of an alert on a verdict is its outcome, and these are the others."""

    CONTRADICTION = "contradiction"  # of a sample's outcome, by a later verdict or by the official method
    CHANGE = "change"  # of settings or a model
    TROUBLE = "trouble"
    RECOVERY = "recovery"
    SUMMARY = "summary"


class Reason(StrEnum):
    ALERT = "alert"
    REMINDER = "reminder"
    ESCALATION = "escalation"


@dataclass(frozen=True)
class Alert:
    id: str
    topic: Outcome | Topic
    title: str
    text: str
    verdict_id: str | None = None
    needs_ack: bool = False
    samples: tuple[int, ...] = ()  # of a contradiction; a verdict names each sample's alert itself


@dataclass(frozen=True)
class AlertRow:
    seq: int
    at: str
    id: str
    topic: str
    title: str
    text: str
    verdict_id: str | None
    needs_ack: bool
    acknowledged_at: str | None
    acknowledged_by: str | None
    comment: str | None


@dataclass(frozen=True)
class Comment:
    at: str
    who: str
    comment: str


@dataclass(frozen=True)
class Delivery:
    at: str
    recipient: str
    reason: Reason


_JOINED = "alerts LEFT JOIN acknowledgements ack ON ack.alert_id = alerts.id"
_OPEN = "needs_ack AND ack.seq IS NULL"


def open_alerts(ledger: Ledger, limit: int = 200) -> list[AlertRow]:
    """Those that wait for an acknowledgement, newest first."""
    return _alerts(ledger, _OPEN, (), limit)


def count_open_alerts(ledger: Ledger) -> int:
    return int(ledger.value(f"SELECT count(*) FROM {_JOINED} WHERE {_OPEN}"))


def latest_alerts(ledger: Ledger, limit: int = 50) -> list[AlertRow]:
    return _alerts(ledger, "1", (), limit)


def find_alert(ledger: Ledger, alert_id: str) -> AlertRow | None:
    return next(iter(_alerts(ledger, "id = ?", (storable(alert_id).strip().lower(),), 1)), None)


def alert_of_verdict(ledger: Ledger, verdict_id: str) -> AlertRow | None:
    """The alert on its gravest sample."""
    body = "SELECT body FROM records JOIN verdicts USING (seq) WHERE verdicts.id = ?"
    return next(iter(_alerts(ledger, f"id = json_extract(({body}), '$.alert_id')", (verdict_id,), 1)), None)


def alerts_of_sample(ledger: Ledger, number: int) -> list[AlertRow]:
    """Newest first."""
    own = "SELECT alerts.seq FROM sample_verdicts JOIN alerts ON id = alert_id WHERE sample = ?"
    return _alerts(
        ledger, f"alerts.seq IN ({own} UNION SELECT seq FROM sample_alerts WHERE sample = ?)", (number,) * 2, -1
    )


def samples_of_alert(ledger: Ledger, alert: AlertRow) -> list[int]:
    query = "SELECT sample FROM sample_verdicts WHERE alert_id = ? UNION SELECT sample FROM sample_alerts WHERE seq = ?"
    return [number for (number,) in ledger.rows(query, (alert.id, alert.seq))]


def comments_on(ledger: Ledger, alert_id: str) -> list[Comment]:
    """Those that came after its acknowledgement."""
    query = "SELECT at, who, comment FROM comments WHERE alert_id = ? ORDER BY seq"
    return [Comment(*row) for row in ledger.rows(query, (alert_id,))]


def deliveries_of(ledger: Ledger, alert_id: str) -> list[Delivery]:
    query = "SELECT at, recipient, reason FROM deliveries WHERE alert_id = ? ORDER BY seq"
    return [Delivery(*row) for row in ledger.rows(query, (alert_id,))]


def undelivered(ledger: Ledger) -> dict[str, int]:
    """How many messages wait for each recipient."""
    return dict(ledger.rows("SELECT recipient, count(*) FROM outbox GROUP BY recipient"))


def acknowledge(ledger: Ledger, alert_id: str, who: str, comment: str = "") -> AlertRow:
    """Record who has taken an alert in hand, which ends its reminders. Whoever comes later adds a comment."""
    who, comment = signed(who, comment)
    with ledger.writing():
        alert = find_alert(ledger, alert_id)
        if alert is None:
            raise SpecwatchError(f"There is no alert {alert_id}. `specwatch status` lists the open ones.")
        if alert.acknowledged_at and comment:
            said = [
                (alert.acknowledged_by, alert.comment),
                *((one.who, one.comment) for one in comments_on(ledger, alert.id)),
            ]
            # A double click, or a program's second try, says nothing new.
            if (who, comment) not in said:
                ledger.append("comment", {"alert_id": alert.id, "who": who, "comment": comment})
            return alert
        if alert.acknowledged_at:
            raise SpecwatchError(
                f"Alert {alert.id} was acknowledged by {alert.acknowledged_by} at {local_time(alert.acknowledged_at)}."
            )
        ledger.append("acknowledgement", {"alert_id": alert.id, "who": who, "comment": comment})
        ledger.change("DELETE FROM reminders WHERE alert_id = ?", (alert.id,))
        # The alert itself still goes to everyone who has not had it.
        ledger.change("DELETE FROM outbox WHERE alert_id = ? AND reason != 'alert'", (alert.id,))
        return _alerts(ledger, "id = ?", (alert.id,), 1)[0]


def one_line(text: str) -> str:
    """Users' text must not start a new mail header, or a line that looks like ours."""
    return "".join(letter if letter.isprintable() else " " for letter in storable(text))


def signed(who: str, comment: str) -> tuple[str, str]:
    """A name and a comment, checked for the record."""
    who, comment = storable(who).strip(), storable(comment).strip()
    if not who:
        raise SpecwatchError("Give your name, so that the record shows who it was.")
    if len(who) > LONGEST_NAME or len(comment) > LONGEST_COMMENT:
        raise SpecwatchError(f"A name may have {LONGEST_NAME} letters, and a comment {LONGEST_COMMENT}.")
    return who, comment


def _alerts(ledger: Ledger, where: str, values: tuple[Any, ...], limit: int) -> list[AlertRow]:
    query = f"SELECT alerts.*, ack.at, ack.who, ack.comment FROM {_JOINED} WHERE {where} ORDER BY alerts.seq DESC"
    return [AlertRow(*row) for row in ledger.rows(f"{query} LIMIT ?", (*values, limit))]
