"""The daemon inside another program, as a service manager without signals runs it."""

import shutil
import threading
from pathlib import Path

from specwatch.config.loading import parse_configuration
from specwatch.service.daemon import open_daemon
from specwatch.verdicts.files import verdict_paths
from tests.end_to_end.running import wait_for

STORED = Path(__file__).parents[1] / "stored" / "format_1"


def test_it_runs_outside_the_main_thread_and_reloads_and_stops_when_told(tmp_path):
    model, folders = min(STORED.glob("*.model")), []

    def add_folder(name):
        (tmp_path / name).mkdir()
        folders.append({"path": name, "model": model, "settle_seconds": 0.05})
        return verdict_paths(Path(shutil.copy(STORED / "simulated.csv", tmp_path / name)))[0]

    first = add_folder("first")
    with open_daemon(lambda: parse_configuration({"folder": folders}, tmp_path, "The test")) as daemon:
        thread = threading.Thread(target=daemon.run, daemon=True)
        thread.start()
        try:
            wait_for(first.exists)
            second = add_folder("second")
            daemon.reload()
            wait_for(second.exists)
        finally:
            daemon.stop()
            thread.join(60)
    assert not thread.is_alive()
