"""Control samples and the distance from the library over time, so that drift shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from statistics import median

from flask import Blueprint, abort, render_template, request

from specwatch.ledger.folders import folder_paths
from specwatch.ledger.models import model_history
from specwatch.ledger.samples import SampleRow, controls_of, distances_between, first_distance_at, latest_samples
from specwatch.ledger.store import Ledger, local_time, timestamp
from specwatch.ledger.verdicts import stored_verdict
from specwatch.verdicts.pages.plots import Dot, Line, Plot, Scale, lines
from specwatch.verdicts.pages.wording import counted, number
from specwatch.verdicts.verdict import ControlSettings
from specwatch.web.searching import asked_number
from specwatch.web.site import site

routes = Blueprint("trends", __name__)

_PERIODS, _STEPS, _MAX_DISTANCES_READ, _MAX_CONTROLS = (7, 30, 90, 365), 60, 200, 400
# Wrong units give distances of thousands, which would flatten all the rest.
_MAX_DISTANCE = 2.0
_DAY, _MARGIN = 86400, 0.02


@dataclass(frozen=True)
class Step:
    """The distances of the samples in one slice of time."""

    at: float
    count: int
    median: float
    high: float  # nine in ten are no further out


@dataclass(frozen=True)
class ControlChart:
    name: str
    rows: list[SampleRow]  # oldest first
    expected: ControlSettings | None
    plots: list[Plot]


@routes.get("/trends")
def page() -> str:
    ledger, days = site().ledger, asked_number("days", 30, maximum=3660)
    folders = list(folder_paths(ledger, watched_only=True))
    folder = request.args.get("folder") or next(iter(folders), "")
    if folders and folder not in folders:
        abort(404, "No such folder is watched.")
    now = datetime.now(UTC)
    since = now - timedelta(days=days)
    controls = [row for row in controls_of(ledger, folder, _MAX_CONTROLS) if row.entry.measured_at >= timestamp(since)]
    controls.sort(key=lambda row: (row.entry.measured_at, row.number))
    first = first_distance_at(ledger, folder, timestamp(since))
    start = min(
        (_seconds(at) for at in (first, *(row.entry.measured_at for row in controls[:1])) if at),
        default=now.timestamp(),
    )
    end = max(now.timestamp(), start + 600)
    across = Scale.around([start, end], margin=_MARGIN)
    steps = _steps(ledger, folder, start, end + 1)
    uses = (use for use in model_history(ledger) if use.folder == folder)
    changes = [_seconds(new.at) for old, new in pairwise(uses) if new.sha256 != old.sha256]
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
        controls=[
            _control_chart(ledger, name, [row for row in controls if row.entry.control_name == name], across, marks)
            for name in dict.fromkeys(row.entry.control_name or "" for row in reversed(controls))
        ],
        simulated=any(row.simulated for row in latest_samples(ledger, 1, folder)),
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
        Dot(
            "passed", across.place(step.at), down.place(y), f"{number(step.median, 3)}; {counted(step.count, 'sample')}"
        )
        for step, y in zip(steps, medians, strict=True)
    ]
    limit = lines([across.start, across.end], [("limit", [1, 1])], across, down)
    return _plot("Distance from the library", across, down, [*marks, *limit, *curves], dots)


def _control_chart(ledger: Ledger, name: str, rows: list[SampleRow], across: Scale, marks: list[Line]) -> ControlChart:
    """With the limits of its latest verdict."""
    verdict = stored_verdict(ledger, max(row.verdict_seq for row in rows))[0]
    expected = verdict.settings.control if verdict.settings else None
    limits = [limit for limit in (expected.lower_limit, expected.upper_limit) if limit is not None] if expected else []
    valued = [(row, row.entry.value) for row in rows if row.entry.value is not None]
    hits = [(row, 100 * row.entry.banned_spectra / row.entry.spectra) for row in rows if row.entry.spectra]
    distances = [(row, min(row.entry.distance, _MAX_DISTANCE)) for row in rows if row.entry.distance is not None]
    plots = []
    if valued:
        last = valued[-1][0]
        quantity = stored_verdict(ledger, last.verdict_seq)[0].samples[last.entry.position].quantity
        label = quantity.name + (f" ({quantity.unit})" if quantity.unit else "") if quantity else "Value"
        plots.append(_control_plot(label, valued, limits, [], across, marks))
    if any(share for _, share in hits):
        plots.append(_control_plot("Hits (% of spectra)", hits, [], [0, 1], across, marks))
    if distances:
        plots.append(_control_plot("Distance from the library", distances, [1], [0], across, marks))
    return ControlChart(name, rows, expected, plots)


def _control_plot(
    label: str,
    points: Sequence[tuple[SampleRow, float]],
    limits: list[float],
    shown: list[float],
    across: Scale,
    marks: list[Line],
) -> Plot:
    """The scale takes in `shown` too."""
    times, values = [_seconds(row.entry.measured_at) for row, _ in points], [value for _, value in points]
    down = Scale.around([*values, *limits, *shown], margin=0.08).turned()
    dots = [
        Dot(
            str(row.control),
            across.place(at),
            down.place(y),
            f"{row.path}, {local_time(row.entry.measured_at)}: {number(y)}, {row.control}",
        )
        for at, (row, y) in zip(times, points, strict=True)
    ]
    bounds = lines([across.start, across.end], [("limit", [limit, limit]) for limit in limits], across, down)
    return _plot(label, across, down, [*marks, *bounds, *lines(times, [("measured", values)], across, down)], dots)


def _plot(name: str, across: Scale, down: Scale, curves: list[Line], dots: list[Dot]) -> Plot:
    ends = (across.start + _MARGIN * (across.end - across.start), datetime.now(UTC).timestamp())
    days = dict.fromkeys(datetime.fromtimestamp(end, UTC).astimezone().strftime("%Y-%m-%d") for end in ends)
    return Plot(
        f"{name}, over time", f"Measured {' to '.join(days)}", name, _time_ticks(across), down.ticks(), curves, dots
    )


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
