"""A simulated lab in a folder: a library, a model, exports, and the real daemon."""

import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from specwatch.system import start_child
from specwatch.verdicts.files import verdict_paths
from specwatch.verdicts.verdict import Verdict
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.mapping import file_bytes
from specwatch_drivers.writers.envi import envi_files
from specwatch_models.library.loading import load_library
from specwatch_models.progress import Progress
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.feed import map_bytes, simulate_map, write_library
from specwatch_models.simulation.images import simulate_image
from specwatch_models.simulation.ingredients import BANNED, BONE_MEAL
from specwatch_models.training.train import train

MODEL = "simulated-feed.model"
_TIMEOUT_SECONDS = 120
_CONFIGURATION = """\
state = "state"

[[folder]]
path = "exports"
model = "{model}"
stall_seconds = 2

# The demo's own receiver, which ends with it.
[[recipient]]
name = "supervisor"
url = "{url}"

[web]
listen = "127.0.0.1:0"
"""


def train_model(home: Path, progress: Progress) -> int:
    """Give the number of library spectra."""
    write_library(home / "library", most_samples=3, points=50)
    library = load_library(home / "library", progress=progress)
    recipe = load_recipe("feed-nirm", ["C=45", "compare=[]"])
    train(library, recipe, banned=BANNED, progress=progress).save(home / MODEL)
    return len(library)


def exports() -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each export's name, what it truly holds, and its files."""
    yield "lot-101.fsm", "clean cereal", {"lot-101.fsm": map_bytes(simulate_map("cereal", seed=101))}
    contaminated = simulate_map("compound", {BONE_MEAL: 9}, seed=102)
    yield (
        "lot-102.fsm",
        "compound feed with 9 particles of meat and bone meal",
        {"lot-102.fsm": map_bytes(contaminated)},
    )
    foreign = simulate_map("cereal", {"Melamine": 30}, seed=103)
    yield "lot-103.fsm", "cereal with melamine, which is not in the library", {"lot-103.fsm": map_bytes(foreign)}
    whole = map_bytes(simulate_map("cereal", seed=104))
    yield "lot-104.fsm", "a file that was cut off halfway", {"lot-104.fsm": whole[: len(whole) // 2]}
    image = envi_files(simulate_image("cereal", {BONE_MEAL: 6}, count=400, seed=105), "lot-105", dtype="<u2", scale=1e4)
    yield "lot-105.hdr", "a camera's image of 400 particles, 6 of them meat and bone meal", image


@dataclass(frozen=True)
class Service:
    folder: Path
    log: Path
    process: subprocess.Popen[bytes]

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SpecwatchError(f"the demo waited in vain for {what}. The daemon's log is {self.log}")
            time.sleep(0.02)

    def judge(self, name: str, files: dict[str, bytes]) -> Verdict:
        """Export a file as an instrument would, and give the verdict that appears beside it."""
        for file, data in files.items():
            (self.folder / file).write_bytes(data)
        beside = verdict_paths(self.folder / name)[0]
        self.wait_for(beside.exists, f"the verdict on {name}")
        return Verdict.model_validate_json(bytes(file_bytes(beside)))

    def page_address(self) -> str:
        def announced() -> list[str]:
            return re.findall(r"page is at (http://\S+)", self.log.read_text("utf-8", "replace"))

        self.wait_for(announced, "the page")
        return announced()[0]


@contextmanager
def running_daemon(home: Path, recipient: str) -> Iterator[Service]:
    (home / "exports").mkdir()
    config, log = home / "specwatch.toml", home / "daemon.log"
    config.write_text(_CONFIGURATION.format(model=MODEL, url=recipient), "utf-8")
    # A company's proxy would not find a receiver on this computer.
    environment = {"no_proxy": "127.0.0.1"}
    with log.open("wb") as output:
        options = {"stdin": subprocess.DEVNULL, "stdout": None, "stderr": output, "start_new_session": False}
        process = start_child("specwatch", "run", "--config", str(config), env=environment, **options)
    try:
        service = Service(home / "exports", log, process)
        service.wait_for(lambda: b"Ready: " in log.read_bytes(), "the daemon to start")
        yield service
    finally:
        process.terminate()
        process.wait()
