"""Memory and descriptors over many simulated exports, then a restart and idling with all of them in one folder.

    python -m benchmarks.soak [--files 100000] [--idle 600] [--keep DIR]

It needs about 50 kB of disk for each file. With --keep, a later run goes on from the files that are there.
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.feed_lab import point_file, processor_seconds, resident_mb, total, train_feed_model
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon

DEFAULTS = {"settle_seconds": 2, "stall_seconds": 20, "scan_seconds": 30}
AT_ONCE, STAGES = 250, 20


def soak(home: Path, files: int, idle_seconds: float) -> None:
    model = home / "feed.model"
    if not model.exists():
        train_feed_model(model, most_samples=3, points=20)
    clean, banned = point_file("Wheat"), point_file("Blood meal")
    with HttpReceiver() as webhook, RunningDaemon(home, model, [webhook], folder=DEFAULTS) as daemon:
        ledger = daemon.ledger
        print("| Files judged | Daemon, MB | With workers, MB | Descriptors | Threads |\n" + "| --- " * 5 + "|")
        for start in range(ledger.value("SELECT count(*) FROM files"), files, AT_ONCE):
            numbers = range(start, min(start + AT_ONCE, files))
            for number in numbers:
                (daemon.folder / f"S{number:06}.sp").write_bytes(clean if number % 100 else banned)
            for number in numbers:
                daemon.verdict(f"S{number:06}.sp")
            if numbers.stop % max(files // STAGES, AT_ONCE) < AT_ONCE:
                pid = daemon.process.pid
                own = psutil.Process(pid).memory_info().rss / 1e6
                counts = total(pid, psutil.Process.num_fds), total(pid, psutil.Process.num_threads)
                row = numbers.stop, own, resident_mb(pid), *counts
                print("| " + " | ".join(f"{value:,.0f}" for value in row) + " |", flush=True)
        daemon.stop()
        before, began = ledger.value("SELECT count(*) FROM verdicts"), time.perf_counter()
        daemon.start()
        ready = time.perf_counter() - began
        daemon.verdict(daemon.drop(f"after the restart {time.time():.0f}.sp", clean))
        judging = time.perf_counter() - began
        # The first scans are part of starting.
        time.sleep(min(idle_seconds, 60))
        used = processor_seconds(daemon.process.pid)
        time.sleep(idle_seconds)
        share = (processor_seconds(daemon.process.pid) - used) / idle_seconds
        print(f"\n| With {files:,} judged files | Result |\n| --- | --- |")
        print(f"| From start to ready | {ready:.1f} s |\n| From start to a new file's verdict | {judging:.1f} s |")
        print(f"| Old files judged again | {ledger.value('SELECT count(*) FROM verdicts') - before - 1} |")
        print(f"| Idle for {idle_seconds:g} s | {share:.2%} of a core, {resident_mb(daemon.process.pid):.0f} MB |")
        print(f"| Ledger | {ledger.path.stat().st_size / 1e6:.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--idle", type=float, default=600)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home = (options.keep or Path(name)).absolute()
        home.mkdir(exist_ok=True)
        soak(home, options.files, options.idle)


if __name__ == "__main__":
    main()
