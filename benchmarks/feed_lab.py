"""Simulated models and exports for the daemon's benchmarks and tests, and a way to weigh the daemon."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil

from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.fsm import spectrum_block
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.feed import map_bytes, simulate_library, simulate_map
from specwatch_models.simulation.ingredients import BANNED, BONE_MEAL
from specwatch_models.training.train import train


def train_feed_model(path: Path, **size: int) -> Path:
    """With the paper's C. Without a size, the library is as large as the paper's."""
    recipe = load_recipe("feed-nirm", ["classifier.C=45", "classifier.compare=[]"])
    train(simulate_library(**size), recipe, banned=BANNED, report=False).save(path)
    return path


@cache
def feed_map(seed: int, particles: int = 0, columns: int = 13, rows: int = 18) -> bytes:
    return map_bytes(simulate_map("cereal", {BONE_MEAL: particles}, seed=seed, columns=columns, rows=rows))


def point(material: str, seed: int = 0) -> Spectra:
    return replace(simulate_map({material: 1}, seed=seed, columns=1, rows=1), positions=None)


def point_file(material: str, seed: int = 0) -> bytes:
    """One spectrum as a Perkin-Elmer .sp file."""
    return b"PEPE2D constant interval DataSet file".ljust(44, b"\0") + spectrum_block(point(material, seed))


def family(pid: int) -> list[psutil.Process]:
    daemon = psutil.Process(pid)
    return [daemon, *daemon.children(recursive=True)]


def total(pid: int, measure) -> float:
    """A measure of each process, summed over the daemon and its workers."""
    amount = 0.0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            amount += measure(process)
    return amount


def resident_mb(pid: int) -> float:
    """Libraries that the processes share count in each."""
    return total(pid, lambda process: process.memory_info().rss) / 1e6


def processor_seconds(pid: int) -> float:
    return total(pid, lambda process: sum(process.cpu_times()[:4]))
