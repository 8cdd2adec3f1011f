"""The page of a sample under one of its verdicts, or of a table's verdict as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flask import render_template, request

from specwatch.ledger.alerts import (
    AlertRow,
    Comment,
    Delivery,
    alerts_of_sample,
    comments_on,
    deliveries_of,
    samples_of_alert,
)
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.official_results import official_results_of
from specwatch.ledger.samples import SampleRow, history_of, samples_of_verdict, samples_since_good_control
from specwatch.ledger.store import LedgerError
from specwatch.ledger.verdicts import VerdictRow, find_verdict, stored_verdict
from specwatch.verdicts.outcomes import OUTCOMES, ControlResult
from specwatch.verdicts.pages.verdict_page import heading_of, verdict_body
from specwatch.web.official import CHOICES
from specwatch.web.site import site

_MAX_LISTED, _MAX_ALERTS, _MAX_HISTORY = 200, 20, 30


@dataclass(frozen=True)
class AlertView:
    alert: AlertRow
    samples: int  # how many it is about
    comments: list[Comment]
    deliveries: list[Delivery]


def render_opened(row: VerdictRow, sample: SampleRow | None, errors: Mapping[str, str]) -> str:
    ledger = site().ledger
    is_row = sample and row.samples > 1 and not row.control
    verdict, evidence = stored_verdict(ledger, row.seq, sample.entry.position if sample and is_row else None)
    if sample is None:
        rows = sorted(samples_of_verdict(ledger, row.seq), key=lambda one: OUTCOMES.index(one.outcome))
        about: dict[str, Any] = {"rows": rows[:_MAX_LISTED], "errors": errors, "alerts": [], "saved_over": []}
    else:
        about = _about_sample(sample, errors)
    return render_template(
        "opened.html",
        row=row,
        sample=sample,
        heading=heading_of(verdict),
        body=verdict_body(verdict, evidence),
        who=request.form.get("who", ""),
        **about,
    )


def _about_sample(sample: SampleRow, errors: Mapping[str, str]) -> dict[str, Any]:
    ledger = site().ledger
    try:
        facts = model_facts(ledger, sample.model_sha256)
    except LedgerError as error:
        # The alert must still be seen and acknowledged.
        facts, errors = None, {"official": str(error), **errors}
    # An open one must never be among those that are left out.
    alerts = sorted(
        alerts_of_sample(ledger, sample.number), key=lambda one: bool(one.acknowledged_at or not one.needs_ack)
    )
    history, in_doubt = history_of(ledger, sample.number), None
    if sample.control == ControlResult.FAILED:
        name = sample.entry.control_name or ""
        in_doubt = samples_since_good_control(ledger, sample.folder, name, sample.number, _MAX_LISTED)
    first = find_verdict(ledger, history[0].verdict_id)
    replaced = find_verdict(ledger, first.replaces) if first and first.replaces else None
    earlier = samples_of_verdict(ledger, replaced.seq) if replaced else []
    return {
        "alerts": [
            AlertView(
                one, len(samples_of_alert(ledger, one)), comments_on(ledger, one.id), deliveries_of(ledger, one.id)
            )
            for one in alerts[:_MAX_ALERTS]
        ],
        "officials": official_results_of(ledger, sample.number),
        "history": history[-_MAX_HISTORY:],
        "verdicts": len(history),
        "saved_over": [one for one in earlier if one.number != sample.number and one.name == sample.name],
        "in_doubt": in_doubt,
        "facts": facts,
        "choices": CHOICES[facts.kind] if facts else {},
        "errors": errors,
    }
