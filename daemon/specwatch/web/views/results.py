"""The official results of a folder, and their download as a batch for `specwatch update`."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Collection

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from specwatch.ledger.models import ModelRow, current_models
from specwatch.ledger.store import timestamp
from specwatch.web.batch.candidates import Candidate, candidates_of, standing_findings
from specwatch.web.model_facts import model_facts
from specwatch.web.searching import asked_number
from specwatch.web.site import site

routes = Blueprint("results", __name__, url_prefix="/results")

_ROWS, _BATCH_SECONDS = 100, 600
_making = threading.Lock()


@routes.get("")
def page() -> str:
    use = _model_in_use()
    return _render(use, _candidates(use), None, {})


@routes.get("/batch.csv")
def batch() -> ResponseReturnValue:
    use = _model_in_use()
    candidates, asked = _candidates(use), request.args.getlist("finding")
    chosen = [one.finding.seq for one in candidates if str(one.finding.seq) in asked and one.lesson.spectra != "none"]
    if not chosen or len(chosen) < len(set(asked)):
        problem = "The results have changed meanwhile. Choose again." if asked else "Choose at least one result."
        return _render(use, candidates, chosen, {}, problem), 400
    refused, table = _make(use, chosen)
    if refused:
        problem = "No batch was made, as some results cannot be used. They are now unticked, with the reason."
        return _render(use, candidates, chosen, refused, problem), 409
    return Response(table, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=batch.csv"})


def _model_in_use() -> ModelRow:
    folder = request.args.get("folder") or next(iter(site().access.judging), "")
    use = current_models(site().ledger).get(folder) if folder in site().access.judging else None
    return use or abort(404, "No such folder is watched.")


def _candidates(use: ModelRow) -> list[Candidate]:
    ledger, before = site().ledger, asked_number("before", 10**18)
    findings = [finding for finding in standing_findings(ledger, use.folder) if finding.seq < before]
    return candidates_of(ledger, findings[:_ROWS], model_facts(ledger, use.sha256))


def _render(
    use: ModelRow,
    candidates: list[Candidate],
    chosen: Collection[int] | None,
    refused: dict[int, str],
    problem: str = "",
) -> str:
    facts = model_facts(site().ledger, use.sha256)
    if chosen is None:
        # The model may have learned the results from before it was made.
        new = [one for one in candidates if one.finding.at >= timestamp(facts.created_at)]
        chosen = [one.finding.seq for one in new if not one.lesson.needs_care]
    return render_template(
        "results.html",
        folders=site().access.judging,
        use=use,
        facts=facts,
        candidates=candidates,
        older=candidates[-1].finding.seq if len(candidates) == _ROWS else None,
        chosen=chosen,
        refused=refused,
        problem=problem,
    )


def _make(use: ModelRow, findings: list[int]) -> tuple[dict[int, str], bytes]:
    order = {"state": str(site().ledger.state), "folder": use.folder, "model": use.sha256, "findings": findings}
    if not _making.acquire(blocking=False):
        abort(429, "A batch is being made. Try again when it is done.")
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "specwatch.web.batch"],
            input=json.dumps({**order, "settings": site().access.judging[use.folder]}).encode(),
            stdout=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            timeout=_BATCH_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        abort(503, "The batch could not be made. Try fewer results at once, and see the daemon’s log.")
    finally:
        _making.release()
    first, _, table = done.stdout.partition(b"\n")
    return {int(seq): cause for seq, cause in json.loads(first).items()}, table
