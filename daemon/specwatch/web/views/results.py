"""The official results of a folder, and their download as a batch for `specwatch update`."""

import json
import subprocess
import threading
from collections.abc import Collection
from contextlib import suppress

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from specwatch.feedback.selection import Candidate, Extent, candidates_of
from specwatch.ledger.agreement import agreements
from specwatch.ledger.models import ModelRow, current_models
from specwatch.ledger.samples import samples_with_results
from specwatch.system import start_child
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
    chosen = [
        one.official.seq
        for one in candidates
        if str(one.official.seq) in asked and one.selection.spectra != Extent.NONE
    ]
    if not chosen or len(chosen) < len(set(asked)):
        problem = "The results have changed meanwhile. Choose again." if asked else "Choose at least one result."
        return _render(use, candidates, chosen, {}, problem), 400
    refused, table = _make(use, chosen)
    if refused:
        problem = "No batch was made, as some results cannot be used. They are now unticked, with the reason."
        return _render(use, candidates, chosen, refused, problem), 409
    return Response(table, mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=batch.csv"})


def _model_in_use() -> ModelRow:
    folder = request.args.get("folder") or next(iter(site().judging), "")
    use = current_models(site().ledger).get(folder) if folder in site().judging else None
    return use or abort(404, "No such folder is watched.")


def _candidates(use: ModelRow) -> list[Candidate]:
    ledger, before = site().ledger, asked_number("before", 10**18)
    return candidates_of(ledger, samples_with_results(ledger, use.folder, _ROWS, before), use.sha256)


def _render(
    use: ModelRow,
    candidates: list[Candidate],
    chosen: Collection[int] | None,
    refused: dict[int, str],
    problem: str = "",
) -> str:
    if chosen is None:
        chosen = [one.official.seq for one in candidates if not one.selection.needs_care]
    return render_template(
        "results.html",
        folders=site().judging,
        use=use,
        agreements=[one for one in agreements(site().ledger) if one.folder == use.folder],
        candidates=candidates,
        older=candidates[-1].official.seq if len(candidates) == _ROWS else None,
        chosen=chosen,
        refused=refused,
        problem=problem,
    )


def _make(use: ModelRow, officials: list[int]) -> tuple[dict[int, str], bytes]:
    order = {"state": str(site().ledger.state), "folder": use.folder, "model": use.sha256, "findings": officials}
    if not _making.acquire(blocking=False):
        abort(429, "A batch is being made. Try again when it is done.")
    answer = b""
    try:
        with start_child("specwatch.feedback") as process:
            given = json.dumps({**order, "settings": site().judging[use.folder]}).encode()
            with suppress(subprocess.TimeoutExpired):
                answer = process.communicate(given, _BATCH_SECONDS)[0]
            process.kill()
    finally:
        _making.release()
    if process.returncode or not answer:
        abort(503, "The batch could not be made. Try fewer results at once, and see the daemon’s log.")
    first, _, table = answer.partition(b"\n")
    return {int(seq): cause for seq, cause in json.loads(first).items()}, table
