"""Control samples and the distance from the library over time, so that drift shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from statistics import median

from flask import Blueprint, abort, render_template, request

from specwatch.ledger.files import folder_paths
from specwatch.ledger.models import model_history
from specwatch.ledger.store import Ledger, local_time, timestamp
from specwatch.ledger.verdicts import Search, VerdictRow, distances_between, first_distance_at, search_verdicts
from specwatch.verdicts.pages.plots import Dot, Line, Plot, Scale, lines
from specwatch.verdicts.pages.wording import counted, number
from specwatch.web.searching import asked_number
from specwatch.web.site import site

routes = Blueprint("trends", __name__)

_PERIODS, _STEPS, _MAX_DISTANCES_READ, _MAX_CONTROLS = (7, 30, 90, 365), 60, 200, 400
# Wrong units give distances of thousands, which would flatten all the rest.
_MAX_DISTANCE = 2.0
_DAY = 86400


@dataclass(frozen=True)
class Step:
    """The distances of the samples in one slice of time."""

    at: float
    count: int
    median: float
    high: float  # nine in ten are no further out


@routes.get("/trends")
def page() -> str:
    ledger, days = site().ledger, asked_number("days", 30, maximum=3660)
    folders = list(folder_paths(ledger, watched_only=True))
    folder = request.args.get("folder") or next(iter(folders), "")
    if folders and folder not in folders:
        abort(404, "No such folder is watched.")
    now = datetime.now(UTC)
    since = now - timedelta(days=days)
    controls = search_verdicts(ledger, Search(folder=folder, controls=True), _MAX_CONTROLS)
    controls = [row for row in reversed(controls) if row.at >= timestamp(since)]
    first = first_distance_at(ledger, folder, timestamp(since))
    start = min((_seconds(at) for at in (first, *(row.at for row in controls[:1])) if at), default=now.timestamp())
    end = max(now.timestamp(), start + 600)
    across = Scale.around([start, end], margin=0.02)
    steps = _steps(ledger, folder, start, end + 1)
    changes = [_seconds(use.at) for use in model_history(ledger) if use.folder == folder][1:]
    marks = [Line("change", f"{x:.0f},0 {x:.0f},1000") for x in across.units([at for at in changes if at >= start])]
    return render_template(
        "trends.html",
        folders=folders,
        folder=folder,
        days=days,
        periods=_PERIODS,
        steps=steps,
        changed=bool(marks),
        distance_plot=_distance_plot(steps, across, marks) if steps else None,
        controls=controls,
        control_plots=_control_plots(controls, across, marks),
        simulated=any(row.simulated for row in search_verdicts(ledger, Search(folder=folder), 1)),
    )


def _steps(ledger: Ledger, folder: str, start: float, end: float) -> list[Step]:
    steps = []
    for edges in pairwise(start - 0.001 + (end - start) * step / _STEPS for step in range(_STEPS + 1)):
        since, until = (timestamp(datetime.fromtimestamp(edge, UTC)) for edge in edges)
        # A few hundred settle a median.
        count, distances = distances_between(ledger, folder, since, until, _MAX_DISTANCES_READ)
        if found := sorted(distances):
            steps.append(Step(sum(edges) / 2, count, median(found), found[len(found) * 9 // 10]))
    return steps


def _distance_plot(steps: Sequence[Step], across: Scale, marks: list[Line]) -> Plot:
    medians = [min(step.median, _MAX_DISTANCE) for step in steps]
    highs = [min(step.high, _MAX_DISTANCE) for step in steps]
    down = Scale(1.08 * max(*highs, 1), 0)
    curves = lines([step.at for step in steps], [("library1", highs), ("measured", medians)], across, down)
    dots = [
        Dot("passed", across.place(step.at), down.place(y), f"{number(step.median, 3)}; {counted(step.count, 'file')}")
        for step, y in zip(steps, medians, strict=True)
    ]
    limit = lines([across.start, across.end], [("limit", [1, 1])], across, down)
    return _plot("Distance from the library", across, down, [*marks, *limit, *curves], dots)


def _control_plots(rows: Sequence[VerdictRow], across: Scale, marks: list[Line]) -> list[Plot]:
    screened = [row for row in rows if row.spectra] if any(row.banned_spectra for row in rows) else []
    measures = {
        "Value": [(row, row.value) for row in rows if row.value is not None],
        "Hits, in % of spectra": [(row, 100 * row.banned_spectra / row.spectra) for row in screened],
        "Distance from the library": [(r, min(r.distance, _MAX_DISTANCE)) for r in rows if r.distance is not None],
    }
    plots = []
    for name, points in measures.items():
        if not points:
            continue
        times, values = [_seconds(row.at) for row, _ in points], [value for _, value in points]
        down = Scale.around(values if name == "Value" else [0, 1, *values], margin=0.08).turned()
        dots = [
            Dot(str(row.control), across.place(at), down.place(y), f"{row.path}, {local_time(row.at)}: {row.control}")
            for at, (row, y) in zip(times, points, strict=True)
        ]
        plots.append(_plot(name, across, down, marks + lines(times, [("measured", values)], across, down), dots))
    return plots


def _plot(name: str, across: Scale, down: Scale, curves: list[Line], dots: list[Dot]) -> Plot:
    return Plot(f"{name}, over time", "", name, _time_ticks(across), down.ticks(), curves, dots)


def _time_ticks(across: Scale) -> list[tuple[float, str]]:
    """At most five round times, counted from a local midnight."""
    span = across.end - across.start
    sizes = (120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
    size = next((size for size in sizes if span <= 5 * size), (span // (5 * _DAY) + 1) * _DAY)
    moment = datetime.combine(datetime.fromtimestamp(across.start, UTC).astimezone().date(), time())
    ticks = []
    while (at := moment.timestamp()) <= across.end:
        if at >= across.start:
            form = "%b %Y" if size > 60 * _DAY else "%d %b" if moment.time() == time() else "%H:%M"
            ticks.append((across.place(at), moment.strftime(form)))
        moment += timedelta(seconds=size)
    return ticks


def _seconds(at: str) -> float:
    return datetime.fromisoformat(at).timestamp()
