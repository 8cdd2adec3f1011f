"""The running daemon on simulated maps, with a model of the paper's size: latency, backlog, memory and growth.

    python -m benchmarks.daemon [--model FILE]

The peer is the plain script that a lab would write: read, interpolate, scikit-learn's `SVC.predict`, write JSON.
It reads with our reader and is timed without loading its model, which both favour it.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.signal import detrend
from sklearn.svm import SVC

from benchmarks.feed_lab import feed_map, resident_mb, train_feed_model
from specwatch_drivers.reading import read
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.fsm import fsm_bytes
from specwatch_models.simulation.feed import simulate_library, simulate_map
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, read_verdict

AXIS = np.arange(1288.0, 2449.0, 4.0)
DEFAULTS = {"settle_seconds": 2, "stall_seconds": 20, "scan_seconds": 30}
Row = tuple[str, str, str]


def export(number: int) -> bytes:
    """One map in ten holds banned material."""
    return feed_map(number % 50, 0 if number % 10 else 6)


def plain_script_seconds(folder: Path, count: int = 12) -> float:
    library = simulate_library()
    svc = SVC(kernel="linear", C=45).fit(detrend(library.y[:, np.isin(library.grid.x, AXIS)]), library.labels)
    paths = [folder / f"plain {number}.fsm" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(export(number))
    began = time.perf_counter()
    for path in paths:
        spectra = read(path)[0]
        nm = 1e7 / spectra.x
        order = np.argsort(nm)
        y = np.array([np.interp(AXIS, nm[order], row[order]) for row in np.log10(100 / spectra.y)])
        path.with_suffix(".json").write_text(json.dumps(Counter(svc.predict(detrend(y)).tolist())))
    return (time.perf_counter() - began) / count


def wait_for_verdict(daemon: RunningDaemon, path: Path, pause: float) -> None:
    daemon.wait_for(Path(f"{path}.verdict.json").exists, pause=pause, seconds=600)


def latency(daemon: RunningDaemon, count: int = 200) -> Iterator[Row]:
    seconds = []
    for number in range(count):
        path = daemon.folder / f"single {number}.fsm"
        path.write_bytes(export(number))
        closed = time.perf_counter()
        wait_for_verdict(daemon, path, 0.001)
        seconds.append(time.perf_counter() - closed)
        time.sleep(0.05)
    median, slow, worst = 1000 * np.percentile(seconds, (50, 95, 100))
    result = f"{slow:.0f} ms at the 95th percentile (median {median:.0f}, worst {worst:.0f})"
    yield "From closing a 234-point .fsm to its verdict JSON", result, "100 ms"


def backlog_seconds(daemon: RunningDaemon, count: int) -> float:
    """For each map of a subfolder that appears all at once, until all its verdict files are there."""
    staging = daemon.home / f"backlog of {count}"
    staging.mkdir()
    names = [f"{number}.fsm" for number in range(count)]
    for number, name in enumerate(names):
        (staging / name).write_bytes(export(number))
    began = time.perf_counter()
    folder = staging.rename(daemon.folder / staging.name)
    for name in names:
        wait_for_verdict(daemon, folder / name, 0.05)
    return (time.perf_counter() - began) / count


def large_map(daemon: RunningDaemon, megabytes: int) -> tuple[float, float, float]:
    """The seconds that it takes, the most memory that it adds, and the seconds for a small map just behind it."""
    tile = simulate_map("cereal", columns=100, rows=10)
    tiles = round(megabytes * 1e6 / (4 * tile.y.size))
    y = np.tile(tile.y.astype(np.float32), (tiles, 1))
    staged = daemon.home / f"{megabytes} MB.fsm"
    staged.write_bytes(fsm_bytes(Spectra(tile.x, y, tile.x_unit, tile.y_unit, origin=tile.origin), 100, 10 * tiles))
    idle = peak = resident_mb(daemon.process.pid)
    began = time.perf_counter()
    path = staged.rename(daemon.folder / staged.name)
    wait_for_verdict(daemon, daemon.drop(f"behind {megabytes} MB.fsm", export(1)), 0.002)
    behind = time.perf_counter() - began
    while not (verdict := read_verdict(path)):
        peak = max(peak, resident_mb(daemon.process.pid))
        time.sleep(0.02)
    assert verdict["samples"][0]["spectra"] == len(y), verdict["summary"]
    return time.perf_counter() - began, peak - idle, behind


def measure(home: Path, model: Path) -> Iterator[Row]:
    peer = plain_script_seconds(home)
    with HttpReceiver() as webhook, RunningDaemon(home, model, [webhook], folder=DEFAULTS) as daemon:
        yield from latency(daemon)
        for count in (250, 1000):
            ours = backlog_seconds(daemon, count)
            result = f"{peer / ours:.0f} times: {1000 * ours:.1f} ms a map, against {1000 * peer:.0f} ms"
            yield f"Backlog of {count:,} maps", result, "20 times"
        yield "Idle daemon with its workers", f"{resident_mb(daemon.process.pid):.0f} MB", "250 MB"
        for megabytes in (50, 500):
            seconds, added, behind = large_map(daemon, megabytes)
            result = f"{seconds:.1f} s ({1000 * seconds / megabytes:.1f} ms a MB), {added:.0f} MB more"
            yield f"A map of {megabytes} MB", result, "500 MB more" if megabytes == 500 else ""
        yield "A 234-point map just behind that one", f"{1000 * behind:.0f} ms", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of the whole simulated library, to save training one")
    model = parser.parse_args().model
    print("| Work | Result | Target |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        for row in measure(Path(name), model.absolute() if model else train_feed_model(Path(name, "feed.model"))):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
