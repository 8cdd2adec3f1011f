"""The front page: does anything need the supervisor?"""

from datetime import UTC, datetime, timedelta

from flask import Blueprint, render_template

from specwatch.ledger.alerts import open_alerts
from specwatch.ledger.status import read_status
from specwatch.ledger.store import Ledger, timestamp
from specwatch.ledger.verdicts import Search, search_verdicts
from specwatch.verdicts.outcomes import UNSETTLED
from specwatch.web.site import site

routes = Blueprint("front", __name__)

_ALERTS_IN_FRONT, _MAX_ALERTS, _LATEST = 10, 500, 12
# Parts whose name is that of the folder that they belong to.
_OF_A_FOLDER = ("folder", "subfolders", "model", "verdict files", "control")


@routes.get("/")
def now() -> str:
    ledger = site().ledger
    with ledger.snapshot():
        status = read_status(ledger)
        troubles = [part for part in status.parts if part.problem]
        last = "SELECT at FROM verdicts WHERE folder = ? ORDER BY seq DESC LIMIT 1"
        return render_template(
            "front.html",
            status=status,
            troubles=troubles,
            troubled_folders={part.name for part in troubles if part.kind in _OF_A_FOLDER},
            last_verdicts={p.name: ledger.value(last, (p.name,)) for p in status.parts if p.kind == "folder"},
            alerts=open_alerts(ledger, _ALERTS_IN_FRONT),
            unsettled=_count_unsettled(ledger),
            unsettled_outcomes=",".join(UNSETTLED),
            rows=search_verdicts(ledger, Search(), _LATEST),
        )


@routes.get("/alerts")
def alerts() -> str:
    return render_template("alerts.html", alerts=open_alerts(site().ledger, _MAX_ALERTS), most=_MAX_ALERTS)


def _count_unsettled(ledger: Ledger) -> int:
    """The last day's verdicts that ask for another measurement, and have not been replaced."""
    query = (
        f"SELECT count(*) FROM verdicts INDEXED BY verdicts_by_outcome WHERE outcome IN {UNSETTLED} "
        "AND seq >= (SELECT seq FROM verdicts WHERE at >= ? ORDER BY at, seq LIMIT 1) "
        "AND NOT EXISTS (SELECT 1 FROM verdicts later WHERE later.replaces = verdicts.id)"
    )
    return int(ledger.value(query, (timestamp(datetime.now(UTC) - timedelta(days=1)),)))
