"""The models that have judged, with their classes, lineage and validation."""

from flask import Blueprint, Response, abort, render_template

from specwatch.ledger.folders import folder_paths
from specwatch.ledger.model_facts import model_facts, model_report
from specwatch.ledger.models import ModelRow, current_models, model_history
from specwatch.web.site import site

routes = Blueprint("models", __name__, url_prefix="/models")

# A model may come from another lab, so its report gets no script and no part in this site.
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


@routes.get("")
def index() -> str:
    return render_template("models.html", uses=model_history(site().ledger)[::-1], current=_in_use())


@routes.get("/<sha256>")
def page(sha256: str) -> str:
    ledger = site().ledger
    return render_template(
        "model.html",
        uses=_uses_of(sha256),
        current=_in_use(),
        facts=model_facts(ledger, sha256),
        has_report=model_report(ledger, sha256) is not None,
        known={use.sha256 for use in model_history(ledger)},
    )


@routes.get("/<sha256>/report")
def report(sha256: str) -> Response:
    content = model_report(site().ledger, _uses_of(sha256)[0].sha256) or abort(404, "This model holds no report.")
    return Response(content, mimetype="text/html", headers={"Content-Security-Policy": _REPORT_POLICY})


def _uses_of(sha256: str) -> list[ModelRow]:
    uses = [use for use in model_history(site().ledger) if use.sha256 == sha256]
    return uses or abort(404, "No folder has used this model.")


def _in_use() -> list[ModelRow]:
    watched = folder_paths(site().ledger, watched_only=True)
    return [use for folder, use in current_models(site().ledger).items() if folder in watched]
