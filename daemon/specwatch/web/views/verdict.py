"""One verdict, with its alert and what the official method found."""

from collections.abc import Callable

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from specwatch.ledger.alerts import alert_of_verdict, deliveries_of
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.official_results import official_results_of
from specwatch.ledger.store import LedgerError
from specwatch.ledger.verdicts import VerdictRow, stored_json, stored_verdict
from specwatch.verdicts.pages.verdict_page import heading_of, render_verdict, verdict_body
from specwatch.web.official import CHOICES, record_official_result
from specwatch.web.site import site, verdict_row
from specwatch_drivers.errors import SpecwatchError

routes = Blueprint("verdict", __name__, url_prefix="/verdicts/<verdict_id>")


@routes.get("")
def page(verdict_id: str) -> str:
    return _render(verdict_row(verdict_id), {})


@routes.get("/verdict.<any(html, json):form>")
def file(verdict_id: str, form: str) -> Response:
    ledger, row = site().ledger, verdict_row(verdict_id)
    content = stored_json(ledger, row.seq) if form == "json" else render_verdict(*stored_verdict(ledger, row.seq))
    headers = {"Content-Disposition": f"attachment; filename={row.id}.verdict.{form}"}
    return Response(content, mimetype="application/json" if form == "json" else "text/html", headers=headers)


@routes.post("/acknowledgement")
def acknowledge(verdict_id: str) -> ResponseReturnValue:
    row = verdict_row(verdict_id)
    alert = alert_of_verdict(site().ledger, row.id) or abort(404, "This verdict raised no alert.")
    signature = {key: request.form.get(key, "") for key in ("who", "comment")}
    return _submit(row, "alert", lambda: site().ledger_client.record("acknowledgement", alert_id=alert.id, **signature))


@routes.post("/findings")
def add_official_result(verdict_id: str) -> ResponseReturnValue:
    row = verdict_row(verdict_id)
    return _submit(row, "official", lambda: record_official_result(site(), row, request.form))


def _submit(row: VerdictRow, section: str, record: Callable[[], None]) -> ResponseReturnValue:
    try:
        record()
    except SpecwatchError as error:
        return _render(row, {section: str(error)}), 503 if isinstance(error, LedgerError) else 400
    return redirect(url_for(".page", verdict_id=row.id, _anchor=section), 303)


def _render(row: VerdictRow, errors: dict[str, str]) -> str:
    ledger = site().ledger
    verdict, evidence = stored_verdict(ledger, row.seq)
    alert = alert_of_verdict(ledger, row.id)
    try:
        facts = model_facts(ledger, row.model_sha256)
    except LedgerError as error:
        # The alert must still be seen and acknowledged.
        facts, errors = None, {"official": str(error), **errors}
    return render_template(
        "opened.html",
        row=row,
        heading=heading_of(verdict),
        body=verdict_body(verdict, evidence),
        samples=verdict.gravest_first(),
        alert=alert,
        deliveries=deliveries_of(ledger, alert.id) if alert else [],
        officials=official_results_of(ledger, row.id),
        facts=facts,
        choices=CHOICES[facts.kind] if facts else {},
        errors=errors,
        who=request.form.get("who") or (request.authorization and request.authorization.username) or "",
    )
