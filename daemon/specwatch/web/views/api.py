"""The JSON API, for a LIMS."""

import json
from dataclasses import asdict
from itertools import islice
from typing import Any

from flask import Blueprint, abort, request

from specwatch.ledger.agreement import agreements
from specwatch.ledger.alerts import AlertRow, comments_on, find_alert, latest_alerts, open_alerts, samples_of_alert
from specwatch.ledger.export import flat_samples, json_lines
from specwatch.ledger.official_results import official_results_of
from specwatch.ledger.samples import all_samples, samples_of_verdict
from specwatch.ledger.status import read_status
from specwatch.ledger.verdicts import all_verdicts
from specwatch.web.official import record_official_result
from specwatch.web.searching import SAMPLE_KEYS, SEARCH_KEYS, asked_number, asked_search
from specwatch.web.site import site, verdict_row

routes = Blueprint("api", __name__, url_prefix="/api/v1")

_MAX_LIMIT = 1000

Json = dict[str, Any]


@routes.get("/status")
def status() -> Json:
    current = read_status(site().ledger)
    return {"healthy": current.healthy, **asdict(current)}


@routes.get("/verdicts")
def verdicts() -> Json:
    """Oldest first, so that a LIMS that asks again with `after` misses none."""
    _only_keys(request.args, *SEARCH_KEYS, "after", "limit")
    ledger, after, limit = site().ledger, asked_number("after", 0), asked_number("limit", 100, _MAX_LIMIT)
    rows = list(islice(all_verdicts(ledger, asked_search(), after), limit + 1))
    return {
        "verdicts": [json.loads(line) for line in json_lines(ledger, rows[:limit])],
        "after": rows[:limit][-1].seq if rows[:limit] else after,
        "more": len(rows) > limit,
    }


@routes.get("/verdicts/<verdict_id>")
def verdict(verdict_id: str) -> Json:
    found: Json = json.loads(next(json_lines(site().ledger, [verdict_row(verdict_id)])))
    return found


@routes.post("/verdicts/<verdict_id>/findings")
def add_official_result(verdict_id: str) -> tuple[Json, int]:
    row = verdict_row(verdict_id)
    record_official_result(site(), row, _posted("who", "comment", "sample_id", "result", "label", "value"))
    numbers = (sample.number for sample in samples_of_verdict(site().ledger, row.seq))
    return {"findings": [asdict(official) for official in official_results_of(site().ledger, *numbers)]}, 201


@routes.get("/samples")
def samples() -> Json:
    """Each as it stands, oldest first."""
    _only_keys(request.args, *SAMPLE_KEYS, "after", "limit")
    ledger, after, limit = site().ledger, asked_number("after", 0), asked_number("limit", 100, _MAX_LIMIT)
    rows = list(islice(all_samples(ledger, asked_search(), after, limit + 1), limit + 1))
    return {
        "samples": list(flat_samples(ledger, rows[:limit])),
        "after": rows[:limit][-1].number if rows[:limit] else after,
        "more": len(rows) > limit,
    }


@routes.get("/agreement")
def agreement() -> Json:
    return {"agreement": [asdict(one) for one in agreements(site().ledger)]}


@routes.get("/alerts")
def alerts() -> Json:
    _only_keys(request.args, "state", "limit")
    listing = {"open": open_alerts, "all": latest_alerts}.get(request.args.get("state", "open"))
    if listing is None:
        abort(400, "`state` is open or all.")
    return {"alerts": [_as_json(alert) for alert in listing(site().ledger, asked_number("limit", 100, _MAX_LIMIT))]}


@routes.post("/alerts/<alert_id>/acknowledgement")
def acknowledge(alert_id: str) -> Json:
    given, alert = _posted("who", "comment"), _alert(alert_id)
    has_comment = bool(given.get("comment", "").strip())
    if has_comment or not alert.acknowledged_at:
        site().ledger_client.record("acknowledgement", alert_id=alert.id, **{"who": "", **given})
    if alert.acknowledged_at:
        abort(409, f"It was already acknowledged by {alert.acknowledged_by}.{' Your comment is added.' * has_comment}")
    return _as_json(_alert(alert_id))


def _alert(alert_id: str) -> AlertRow:
    return find_alert(site().ledger, alert_id) or abort(404, "There is no such alert.")


def _as_json(alert: AlertRow) -> Json:
    ledger = site().ledger
    more = {"samples": samples_of_alert(ledger, alert), "comments": list(map(asdict, comments_on(ledger, alert.id)))}
    return {**asdict(alert), "needs_ack": bool(alert.needs_ack), **more}


def _posted(*keys: str) -> dict[str, str]:
    try:
        given = request.get_json(silent=True)
    except RecursionError:
        given = None
    if not isinstance(given, dict) or any(isinstance(value, bool | list | dict) for value in given.values()):
        abort(400, f"Send a JSON object of texts and numbers, with the keys {', '.join(keys)}.")
    _only_keys(given, *keys)
    return {key: str(value) for key, value in given.items() if value is not None}


def _only_keys(given: dict[str, Any], *keys: str) -> None:
    """A misspelt filter must not give every verdict."""
    if unknown := given.keys() - keys:
        abort(400, f"`{min(unknown)}` is not known here. The keys are {', '.join(keys)}.")
