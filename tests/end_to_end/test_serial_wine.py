"""A simulated wine, from the holder over a pseudo-terminal to a verdict in the running daemon."""

import json
import os
import subprocess
from pathlib import Path

from specwatch.acquisition.simulated_wines import holder_contents
from specwatch_drivers.instruments.simulators.terminal import SIMULATORS, on_a_port
from specwatch_models.library.loading import load_library
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.store import save_model
from specwatch_models.training.train import train
from tests.drivers.instruments.bench import UVMINI
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import COMMAND, RunningDaemon
from tests.systems import linux_only

# The recipe's steps and kernel, without its search and comparisons.
QUICK = ["C=100", "gamma=0.125", "compare=[]", "leave_one_out=false", "folds=3"]


def brand_of(verdict):
    assert (verdict["outcome"], verdict["simulated"], verdict["model"]["simulated"]) == ("identified", True, True)
    return verdict["samples"][0]["label"]


@linux_only("a pseudo-terminal")
def test_wine_by_command_and_at_an_interval(tmp_path):
    port, wines, model = tmp_path / "port", tmp_path / "wines", tmp_path / "wine.model"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    simulate = [*COMMAND, "simulate", UVMINI, "--link", port, "--library", wines]
    acquire = [*COMMAND, "acquire", "--instrument", UVMINI, "--port", port, "--range", "240:550", "--json"]
    with subprocess.Popen(simulate, **pipes) as simulator, HttpReceiver() as supervisor:
        try:
            assert simulator.stdout.readline() == f"{port}\n"
            print("brand 12\nBrand 3", file=simulator.stdin, flush=True)
            assert any("now has Brand 3" in row for row in simulator.stderr)
            save_model(model, train(load_library(wines), load_recipe("wine-uvvis", QUICK), report=False).model)

            with RunningDaemon(tmp_path, model, [supervisor]) as daemon:
                more = ["--sample", "bottle 7", "--scans", "3", "-o", daemon.folder, "--model", model]
                own = os.environ | {"XDG_STATE_HOME": str(tmp_path / "own")}
                printed = json.loads(subprocess.check_output([*acquire, *more], env=own))
                written = daemon.verdict(printed["file"]["name"])
                assert brand_of(printed) == brand_of(written) == "brand 3"
                assert written["samples"][0]["sample_id"] == "bottle 7"

                measure_at_an_interval(daemon, supervisor, port, unplug=simulator.terminate)
            assert simulator.wait(60) == 0
        finally:
            simulator.kill()


def measure_at_an_interval(daemon, supervisor, port, unplug):
    def brands():
        verdicts = daemon.folder.glob("tank_4_*.verdict.json")
        return [brand_of(json.loads(Path(path).read_bytes())) for path in verdicts]

    keys = {"name": "tank", "sample": "tank 4", "every_minutes": 0.01, "alert_minutes": 0.002, "reply_seconds": 60}
    daemon.settings["instrument"] = [{"driver": UVMINI, "port": port, "range": "240:550", **keys}]
    daemon.write_config()
    daemon.reload()
    daemon.wait_for(lambda: brands().count("brand 3") >= 2, "two measurements")
    assert not supervisor.titled("instrument")

    unplug()
    daemon.wait_for(lambda: supervisor.titled("Trouble with instrument tank"), "the alert")
    daemon.wait_for(lambda: not port.is_symlink(), "the port to go")
    with on_a_port(SIMULATORS[UVMINI](holder_contents("brand 9")).answer, port):
        daemon.wait_for(lambda: supervisor.titled("In order again: instrument tank"), "the recovery")
        daemon.wait_for(lambda: "brand 9" in brands(), "a measurement after reconnecting")
        assert len(supervisor.titled("Trouble with instrument")) == 1
