"""One sample as it stands, and the way to it from an alert."""

from flask import Blueprint, abort, redirect, url_for
from flask.typing import ResponseReturnValue

from specwatch.ledger.alerts import find_alert, samples_of_alert
from specwatch.ledger.samples import find_sample
from specwatch.web.opened import render_opened
from specwatch.web.site import site, verdict_row

routes = Blueprint("sample", __name__)


@routes.get("/samples/<int(max=4611686018427387904):number>")
def page(number: int) -> str:
    sample = find_sample(site().ledger, number) or abort(404, "There is no such sample.")
    return render_opened(verdict_row(sample.verdict_id), sample, {})


@routes.get("/alerts/<alert_id>")
def of_alert(alert_id: str) -> ResponseReturnValue:
    alert = find_alert(site().ledger, alert_id)
    numbers = samples_of_alert(site().ledger, alert) if alert else []
    if numbers:
        return redirect(url_for(".page", number=numbers[0]))
    return redirect(
        url_for("verdict.page", verdict_id=(alert and alert.verdict_id) or abort(404, "It names no sample."))
    )
