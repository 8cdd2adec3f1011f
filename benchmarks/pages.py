"""The verdict's page, and the supervisor's page of a running daemon with 100,000 simulated samples in its ledger.

    python -m benchmarks.pages [--model FILE] [--verdicts N]

The peer for the verdict's page is the usual way to draw one: matplotlib, saved as SVG, with the same map and spectra.
"""

import argparse
import io
import re
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure

from benchmarks.feed_lab import feed_map, processor_seconds, resident_mb, total, train_feed_model
from specwatch.alerts.messages import verdict_alert
from specwatch.judging.export import Export
from specwatch.judging.judge import Judgement, judge
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.alerts import acknowledge
from specwatch.ledger.entries import make_entry
from specwatch.ledger.official_results import add_official_result
from specwatch.ledger.store import Ledger, timestamp
from specwatch.ledger.verdicts import add_verdicts
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.pages.verdict_page import render_verdict
from specwatch_models.model import Model
from specwatch_models.simulation.feed import map_bytes, simulate_map
from specwatch_models.simulation.ingredients import BONE_MEAL
from specwatch_models.store import load_model
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, read_verdict

DAYS = 29
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def milliseconds(job: Callable[[], object], times: int, clock: Callable[[], float] = time.perf_counter) -> list[float]:
    taken = []
    for _ in range(times):
        began = clock()
        job()
        taken.append(1000 * (clock() - began))
    return taken


def judged(data: bytes, model: Model) -> Judgement:
    return judge([Export.of("lot.fsm", data)], model, JudgingSettings())


def with_matplotlib(evidence: Evidence) -> None:
    sample, figure = evidence.samples[0], Figure()
    left, right = figure.subplots(1, 2)
    left.imshow(np.reshape(sample.maps[0].cells, (sample.maps[0].rows, -1)))
    for curve in (*sample.measured, *sample.library):
        right.plot(evidence.x, curve.y)
    figure.savefig(io.BytesIO(), format="svg")


def verdict_pages(model: Model) -> Iterator[str]:
    yield "| Verdict's page | Size (kB) | Processor time (ms) | matplotlib (ms) | Ratio |\n|---|---|---|---|---|"
    small, point = simulate_map("compound", {BONE_MEAL: 6}), np.arange(100_000)
    y = small.y.astype(np.float32)[np.random.default_rng(0).integers(0, len(small), point.size)]
    for spectra in (small, replace(small, y=y, positions=50.0 * np.column_stack([point % 400, point // 400]))):
        judgement = judged(map_bytes(spectra), model)
        verdict, evidence = judgement.verdicts[0], judgement.evidence
        ours = median(milliseconds(partial(render_verdict, verdict, evidence), 50, time.process_time))
        peer = median(milliseconds(partial(with_matplotlib, evidence), 5, time.process_time))
        size = len(render_verdict(verdict, evidence).encode()) / 1000
        yield f"| Map of {len(spectra):,} points | {size:.0f} | {ours:.1f} | {peer:.0f} | {peer / ours:.0f} |"


def fill_ledger(state: Path, model: Model, count: int) -> None:
    """All in one folder and one month, which is the hardest case.

    One in 100 is detected, one in 100 is a control, and one in 18 has an official result.
    """
    ledger, random = Ledger(state, create=True), np.random.default_rng(0)
    clean, banned = (judged(feed_map(1, particles), model) for particles in (0, 12))
    entries = [make_entry(one.verdicts[0], one.evidence, "exports", "lot.fsm") for one in (clean, banned)]
    alert, start = verdict_alert(banned.verdicts[0], "exports", "lot.fsm"), datetime.now(UTC) - timedelta(DAYS)
    at = timestamp(start)
    with ledger.writing(), patch("specwatch.ledger.store.timestamp", lambda: at):
        for number in range(count):
            at, detected, name = timestamp(start + timedelta(DAYS) * number / count), number % 100 == 0, f"Lot {number}"
            own = {"id": f"{number:016x}", "path": f"{name}.fsm", "sha256": f"{number:064x}", "sample_id": name}
            own |= {"sample_ids": [name], "control": "passed" if number % 100 == 1 else None}
            entry, alert_id = entries[detected], f"{number:012x}" if detected else None
            distance = random.normal(0.55 + 0.2 * (number / count) ** 3, 0.05)
            sample = entry.samples[0]._replace(name=name, measured_at=at, distance=distance, alert_id=alert_id)
            sample = sample._replace(control_name="QC" if own["control"] else None)
            add_verdicts(ledger, [replace(entry, body=entry.body | own)], [sample])
            if detected:
                ledger.append("alert", asdict(replace(alert, id=alert_id, verdict_id=own["id"])))
            if detected and number % 200 == 0:
                acknowledge(ledger, alert_id, "supervisor")
                add_official_result(ledger, own["id"], name, "supervisor", "banned", BONE_MEAL)
            elif number % 20 == 2:
                add_official_result(ledger, own["id"], name, "supervisor", "clean")
    ledger.close()


def fetch(url: str) -> None:
    with DIRECT.open(url) as answer:
        answer.read()


def memory(daemon: RunningDaemon) -> str:
    shared_once = total(daemon.process.pid, lambda process: process.memory_full_info().pss) / 1e6
    return f"{resident_mb(daemon.process.pid):.0f} MB (RSS; {shared_once:.0f} MB PSS)"


def verdict_latencies(daemon: RunningDaemon, url: str) -> tuple[float, float]:
    """Without and with 8 visitors who reload without pause; by turns, so that other work weighs on both alike."""
    numbers, quiet, loaded, done = iter(range(10**6)), [], [], threading.Event()

    def drop_and_wait() -> None:
        export = daemon.drop(f"new {next(numbers)}.fsm", feed_map(1))
        daemon.wait_for(lambda: read_verdict(export), pause=0.001)

    def visit(_: int) -> None:
        while not done.is_set():
            fetch(url)

    with ThreadPoolExecutor(8) as visitors:
        for _ in range(8):
            quiet += milliseconds(drop_and_wait, 15)
            done.clear()
            visits = visitors.map(visit, range(8))
            try:
                loaded += milliseconds(drop_and_wait, 15)
            finally:
                done.set()
            list(visits)
    return median(quiet), median(loaded)


def supervisors_pages(home: Path, model_path: Path, count: int) -> Iterator[str]:
    model, day = load_model(model_path), datetime.now(UTC).date() - timedelta(DAYS - 1)
    (home / "state").mkdir()
    fill_ledger(home / "state", model, count)
    paths = ["", "alerts", "history", "history?sample=lot", "history?sample=lot+4711", "history?outcome=unreadable"]
    paths += [f"history?to={day}", f"history?from={day}&folder=exports&outcome=detected,not_detected&sample=l"]
    paths += ["history?folder=exports&outcome=repeat", f"verdicts/{0:016x}", "trends", "results", "models"]
    paths += [f"models/{model.sha256}", "api/v1/verdicts", f"api/v1/verdicts?from={day}", "metrics", "healthz"]
    paths += ["samples/1", "history?outcome=detected&official=awaited", "history?official=value&current=yes"]
    paths += ["api/v1/samples", "api/v1/samples?sample=none", "api/v1/agreement", "api/v1/alerts"]
    with HttpReceiver() as receiver, RunningDaemon(home, model_path, [receiver], web={"listen": 0}) as daemon:
        [url] = daemon.wait_for(lambda: re.findall(r"page is at (\S+)", daemon.log))
        idle = memory(daemon)
        yield f"\n| Page, with {count:,} samples | First (ms) | Median of 9 (ms) | Processor time (ms) |"
        yield "|---|---|---|---|"
        for path in paths:
            before = processor_seconds(daemon.process.pid)
            times = milliseconds(partial(fetch, url + path), 9)
            busy = 1000 * (processor_seconds(daemon.process.pid) - before) / len(times)
            yield f"| `/{path.replace(model.sha256, 'SHA256')}` | {times[0]:.0f} | {median(times):.0f} | {busy:.0f} |"
        used = memory(daemon)
        quiet, loaded = verdict_latencies(daemon, f"{url}trends")
        yield f"\nFrom export to verdict: {quiet:.0f} ms, and {loaded:.0f} ms while 8 visitors reload the trends."
        yield f"Daemon, workers and page together: {idle} at the start, {used} after these pages."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--verdicts", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        model = (options.model or train_feed_model(home / "feed.model")).absolute()
        for line in chain(verdict_pages(load_model(model)), supervisors_pages(home, model, options.verdicts)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
