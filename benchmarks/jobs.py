"""Whether a training that was started on the page delays verdicts, and how quickly a manager's pages answer.

    python -m benchmarks.jobs [--model FILE]

The peer is the same daemon while the training's process is stopped. All spectra are simulated.
"""

import argparse
import re
import tempfile
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import psutil
import requests

from benchmarks.feed_lab import feed_map, train_feed_model
from benchmarks.pages import milliseconds
from specwatch_models.simulation.feed import simulate_library
from specwatch_models.simulation.ingredients import BANNED
from tests.end_to_end.browsing import PASSWORD, add_user, addresses
from tests.end_to_end.running import RunningDaemon, read_verdict
from tests.models.classification.libraries import write_table


def post(browser: requests.Session, url: str, **form: object) -> requests.Response:
    token = re.search(r'name="csrf_token" value="([^"]+)"', browser.get(url).text)[1]
    answer = browser.post(url, {"csrf_token": token, **form}, headers={"Origin": "/".join(url.split("/")[:3])})
    answer.raise_for_status()
    return answer


def measure(daemon: RunningDaemon, library: Path) -> None:
    [url], browser = daemon.wait_for(lambda: addresses(daemon)), requests.Session()
    browser.trust_env = False
    add_user(daemon.config, "manager", "manager")
    post(browser, f"{url}sign-in", name="manager", password=PASSWORD)
    for path in ("", "settings", "accounts", "accounts/actions", "models", "library/train?folder=exports"):
        print(f"/{path}: {median(milliseconds(partial(browser.get, url + path), 9)):.0f} ms")
    units = {"x_unit": "nm", "y_unit": "absorbance"}
    preview = post(browser, f"{url}library/train?folder=exports", library=str(library), **units).url
    daemon.wait_for(lambda: "as it was read" in browser.get(preview).text, pause=0.5)
    training = post(browser, preview, banned=list(BANNED)).url
    daemon.wait_for(lambda: not re.search("Starting|Reading", browser.get(training).text), pause=0.2)
    [job] = [one for one in psutil.Process(daemon.process.pid).children(True) if "specwatch.training" in one.cmdline()]
    numbers, stopped, running, data = iter(range(10**6)), [], [], feed_map(1)

    def drop_and_wait() -> None:
        export = daemon.drop(f"{next(numbers)}.fsm", data)
        daemon.wait_for(lambda: read_verdict(export), pause=0.001)

    before = sum(job.cpu_times()[:2])
    for _ in range(10):
        job.suspend()
        stopped += milliseconds(drop_and_wait, 15)
        job.resume()
        running += milliseconds(drop_and_wait, 15)
    share = (sum(job.cpu_times()[:2]) - before) / (sum(running) / 1000)
    for name, times in {"stopped": stopped, f"running, on {share:.0%} of a core": running}.items():
        print(f"A verdict, training {name}: median {median(times):.0f} ms, 95% {quantiles(times, n=20)[-1]:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (data := Path(folder, "data")).mkdir()
        model = (options.model or train_feed_model(data / "feed.model")).absolute()
        library = write_table(data / "library.csv", simulate_library(most_samples=5, points=20))
        with RunningDaemon(Path(folder), model, web={"listen": 0, "data_folders": [data]}) as daemon:
            measure(daemon, library)


if __name__ == "__main__":
    main()
