"""The models that have judged and their candidates, with their classes, lineage and validation."""

from flask import Blueprint, Response, abort, render_template

from specwatch.ledger.actions import planned_folders
from specwatch.ledger.candidates import ModelEvent, all_approvals, all_candidates, validation_report, validations_of
from specwatch.ledger.folders import folder_paths
from specwatch.ledger.model_facts import model_facts, model_report
from specwatch.ledger.models import ModelRow, current_models, model_history
from specwatch.web.site import site

routes = Blueprint("models", __name__, url_prefix="/models")

# A model may come from another lab, so its report gets no script and no part in this site.
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


@routes.get("")
def index() -> str:
    ledger, current = site().ledger, {use.folder: use for use in _in_use()}
    uses = model_history(ledger)
    used = {(use.folder, use.sha256) for use in uses}
    offered = [one for one in all_candidates(ledger) if (one.folder, one.sha256) not in used]
    latest = {(one.folder, one.sha256): one for one in _mentions() if isinstance(one, ModelRow) or one in offered}
    active = [*current, *planned_folders(ledger)]
    return render_template(
        "models.html",
        models=sorted(latest.values(), key=lambda one: (one not in current.values(), -one.seq)),
        folders=dict.fromkeys([*active, *(folder for folder, _ in latest)]),
        active=active,
        current=current,
        offered=offered,
        approvals={(one.folder, one.sha256): one for one in all_approvals(ledger)},
        job=site().jobs.running(),
    )


@routes.get("/<sha256>")
def page(sha256: str) -> str:
    ledger, mentions = site().ledger, _mentions_of(sha256)
    return render_template(
        "model.html",
        model=mentions[-1],
        uses=[one for one in mentions if isinstance(one, ModelRow)],
        offers=[one for one in mentions if isinstance(one, ModelEvent)],
        approvals=[one for one in all_approvals(ledger) if one.sha256 == sha256],
        validations=validations_of(ledger, sha256),
        current=_in_use(),
        facts=model_facts(ledger, sha256),
        has_report=model_report(ledger, sha256) is not None,
        known={one.sha256 for one in _mentions()},
    )


@routes.get("/<sha256>/report")
def report(sha256: str) -> Response:
    content = model_report(site().ledger, _mentions_of(sha256)[0].sha256) or abort(404, "This model holds no report.")
    return Response(content, mimetype="text/html", headers={"Content-Security-Policy": _REPORT_POLICY})


@routes.get("/<sha256>/validations/<int:number>")
def validation(sha256: str, number: int) -> Response:
    validations = validations_of(site().ledger, _mentions_of(sha256)[0].sha256)
    if not 1 <= number <= len(validations):
        abort(404, "This model has no such validation.")
    content = validation_report(site().ledger, sha256, validations[number - 1])
    return Response(content, mimetype="text/html", headers={"Content-Security-Policy": _REPORT_POLICY})


def _mentions() -> list[ModelRow | ModelEvent]:
    mentions: list[ModelRow | ModelEvent] = [*model_history(site().ledger), *all_candidates(site().ledger)]
    return sorted(mentions, key=lambda one: one.seq)


def _mentions_of(sha256: str) -> list[ModelRow | ModelEvent]:
    return [one for one in _mentions() if one.sha256 == sha256] or abort(404, "No such model is on record.")


def _in_use() -> list[ModelRow]:
    watched = folder_paths(site().ledger, watched_only=True)
    return [use for folder, use in current_models(site().ledger).items() if folder in watched]
