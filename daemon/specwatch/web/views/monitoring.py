"""`/healthz`, and `/metrics` in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from flask import Blueprint, Response

from specwatch.ledger.samples import last_judged_at
from specwatch.ledger.status import PartKind, read_status
from specwatch.ledger.verdicts import count_outcomes
from specwatch.verdicts.outcomes import OUTCOMES
from specwatch.web.site import site

routes = Blueprint("monitoring", __name__)

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


@routes.get("/healthz")
def health() -> tuple[dict[str, str], int]:
    """Open without a password, so it says no more than this."""
    return ({"status": "ok"}, 200) if read_status(site().ledger).healthy else ({"status": "trouble"}, 503)


@routes.get("/metrics")
def metrics() -> Response:
    ledger = site().ledger
    status, counts = read_status(ledger), count_outcomes(ledger)
    folders = [part.name for part in status.parts if part.kind == PartKind.FOLDER]
    recipients = [part.name for part in status.parts if part.kind == PartKind.RECIPIENT]
    last = last_judged_at(ledger)
    lines = [
        *_metric("running", "1 while the daemon's main loop turns.", {"": status.running}),
        *_metric("open_alerts", "Alerts that wait for an acknowledgement.", {"": status.open_alerts}),
        *_metric("verdicts_total", "Verdicts on record.", {_labels(outcome=o): counts.get(o, 0) for o in OUTCOMES}),
        *_metric(
            "part_healthy",
            "1 for a folder, model, instrument, recipient or disk that is in order.",
            {_labels(kind=part.kind, name=part.name): not part.problem for part in status.parts},
        ),
        *_metric(
            "backlog_files",
            "Files that wait for a verdict.",
            {_labels(folder=name): status.backlog.get(name, 0) for name in folders},
        ),
        *_metric(
            "undelivered_messages",
            "Messages that wait for a recipient.",
            {_labels(recipient=name): n for name, n in (dict.fromkeys(recipients, 0) | status.undelivered).items()},
        ),
        *_metric("unwritten_verdicts", "Verdicts that are not yet beside their exports.", {"": status.unwritten}),
        *_metric(
            "last_verdict_timestamp_seconds",
            "When the latest verdict was recorded.",
            {"": int(datetime.fromisoformat(last).timestamp())} if last else {},
        ),
    ]
    return Response("".join(lines), content_type="text/plain; version=0.0.4; charset=utf-8")


def _metric(name: str, meaning: str, values: Mapping[str, int]) -> Iterator[str]:
    yield f"# HELP specwatch_{name} {meaning}\n"
    yield f"# TYPE specwatch_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    yield from (f"specwatch_{name}{labels} {value:d}\n" for labels, value in values.items())


def _labels(**labels: str) -> str:
    return "{" + ",".join(f'{key}="{value.translate(_ESCAPES)}"' for key, value in labels.items()) + "}"
