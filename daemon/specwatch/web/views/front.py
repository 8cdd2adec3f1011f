"""The front page: does anything need the supervisor?"""

from datetime import UTC, datetime, timedelta

from flask import Blueprint, render_template

from specwatch.ledger.alerts import open_alerts
from specwatch.ledger.samples import count_unsettled, last_judged_at, latest_samples
from specwatch.ledger.status import OF_A_FOLDER, PartKind, read_status
from specwatch.ledger.store import timestamp
from specwatch.verdicts.outcomes import UNSETTLED
from specwatch.web.site import site

routes = Blueprint("front", __name__)

_ALERTS_IN_FRONT, _MAX_ALERTS, _LATEST = 10, 500, 12


@routes.get("/")
def now() -> str:
    ledger = site().ledger
    with ledger.snapshot():
        status = read_status(ledger)
        troubles = [part for part in status.parts if part.problem]
        return render_template(
            "front.html",
            status=status,
            troubles=troubles,
            troubled_folders={
                part.name for part in troubles if part.kind in (*OF_A_FOLDER, PartKind.CONTROL, PartKind.WORKLIST)
            },
            last_verdicts={p.name: last_judged_at(ledger, p.name) for p in status.parts if p.kind == PartKind.FOLDER},
            alerts=open_alerts(ledger, _ALERTS_IN_FRONT),
            unsettled=count_unsettled(ledger, timestamp(datetime.now(UTC) - timedelta(days=1))),
            unsettled_outcomes=",".join(UNSETTLED),
            rows=latest_samples(ledger, _LATEST),
        )


@routes.get("/alerts")
def alerts() -> str:
    return render_template("alerts.html", alerts=open_alerts(site().ledger, _MAX_ALERTS), maximum=_MAX_ALERTS)
