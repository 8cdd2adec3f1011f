"""One verdict: its page, its files, and the forms that record what became of its samples."""

from collections.abc import Callable

from flask import Blueprint, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from specwatch.ledger.alerts import alert_of_verdict
from specwatch.ledger.samples import SampleRow, samples_of_verdict
from specwatch.ledger.store import LedgerError
from specwatch.ledger.verdicts import VerdictRow, stored_json, stored_verdict
from specwatch.verdicts.pages.verdict_page import render_verdict
from specwatch.web.official import record_official_result
from specwatch.web.opened import render_opened
from specwatch.web.site import site, verdict_row
from specwatch_drivers.errors import SpecwatchError

routes = Blueprint("verdict", __name__, url_prefix="/verdicts/<verdict_id>")


@routes.get("")
def page(verdict_id: str) -> str:
    row = verdict_row(verdict_id)
    return render_opened(row, _sample_meant(row), {})


@routes.get("/verdict.<any(html, json):form>")
def file(verdict_id: str, form: str) -> Response:
    ledger, row = site().ledger, verdict_row(verdict_id)
    content = stored_json(ledger, row.seq) if form == "json" else render_verdict(*stored_verdict(ledger, row.seq))
    headers = {"Content-Disposition": f"attachment; filename={row.id}.verdict.{form}"}
    return Response(content, mimetype="application/json" if form == "json" else "text/html", headers=headers)


@routes.post("/acknowledgement")
def acknowledge(verdict_id: str) -> ResponseReturnValue:
    row = verdict_row(verdict_id)
    own = alert_of_verdict(site().ledger, row.id)
    alert_id = request.form.get("alert_id") or (own and own.id) or abort(404, "This verdict raised no alert.")
    signature = {key: request.form.get(key, "") for key in ("who", "comment")}
    return _submit(row, "alert", lambda: site().ledger_client.record("acknowledgement", alert_id=alert_id, **signature))


@routes.post("/findings")
def add_official_result(verdict_id: str) -> ResponseReturnValue:
    row = verdict_row(verdict_id)
    return _submit(row, "official", lambda: record_official_result(site(), row, request.form))


def _sample_meant(row: VerdictRow) -> SampleRow | None:
    """None for a table as a whole."""
    samples, name = samples_of_verdict(site().ledger, row.seq), request.values.get("sample_id")
    return samples[0] if len(samples) == 1 else next((one for one in samples if one.name == name), None)


def _submit(row: VerdictRow, section: str, record: Callable[[], None]) -> ResponseReturnValue:
    sample = _sample_meant(row)
    try:
        record()
    except SpecwatchError as error:
        return render_opened(row, sample, {section: str(error)}), 503 if isinstance(error, LedgerError) else 400
    if sample:
        return redirect(url_for("sample.page", number=sample.number, _anchor=section), 303)
    return redirect(url_for(".page", verdict_id=row.id), 303)
