"""Searching the samples, and downloading what was found."""

from collections.abc import Iterator
from itertools import islice

from flask import Blueprint, Response, render_template, request

from specwatch.ledger.export import csv_lines
from specwatch.ledger.folders import folder_paths
from specwatch.ledger.samples import all_samples, search_samples
from specwatch.verdicts.outcomes import OUTCOMES, UNSETTLED
from specwatch.web.searching import SAMPLE_KEYS, asked_number, asked_search
from specwatch.web.site import site

routes = Blueprint("history", __name__)

_ROWS, _LINES_AT_ONCE = 50, 200
_OFFICIALS = {
    "": "any",
    "awaited": "awaited",
    "any": "recorded",
    "banned": "banned material",
    "clean": "no banned material",
    "identity": "a known material",
    "value": "a reference value",
    "undecided": "not clear",
}


@routes.get("/history")
def page() -> str:
    ledger, search = site().ledger, asked_search()
    rows = search_samples(ledger, search, _ROWS + 1, asked_number("before", 0))
    asked = {key: request.args[key] for key in SAMPLE_KEYS if request.args.get(key)}
    choices = {"": "any", ",".join(UNSETTLED): "any that is unsettled"}
    chosen = ",".join(search.outcomes)
    choices |= {key: choices.get(key) or key.replace("_", " ").replace(",", ", ") for key in (*OUTCOMES, chosen)}
    return render_template(
        "history.html",
        rows=rows[:_ROWS],
        older=rows[_ROWS - 1].number if len(rows) > _ROWS else None,
        asked=asked | ({"outcome": chosen} if chosen else {}),
        folders=folder_paths(ledger),
        outcomes=choices,
        officials=_OFFICIALS,
    )


@routes.get("/history.csv")
def download() -> Response:
    ledger = site().ledger
    lines = csv_lines(ledger, all_samples(ledger, asked_search()))

    def blocks() -> Iterator[str]:
        # Excel takes a file for UTF-8 only if it has the byte order mark.
        yield "\ufeff"
        while block := "".join(islice(lines, _LINES_AT_ONCE)):
            yield block

    return Response(blocks(), mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=samples.csv"})
