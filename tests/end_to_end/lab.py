"""Simulated exports whose outcomes are beyond doubt, and shorthands for tests of the running daemon."""

from dataclasses import replace

from benchmarks.feed_lab import feed_map, point, point_file
from specwatch.ledger.search import Search
from specwatch.ledger.status import read_status
from specwatch.ledger.verdicts import all_verdicts
from specwatch_drivers.writers.table import csv_bytes
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.feed import simulate_library
from specwatch_models.training.train import train

CLEAN, BANNED = point_file("Wheat"), point_file("Blood meal")
CLEAN_MAP, BANNED_MAP = feed_map(1), feed_map(1, 30)
RESULTS_TABLE = b"Sample ID,Description,Ordinate (A)\nS1,first,0.31\nS2,second,0.42\n"


def as_columns(material):
    """Plain text, which cannot show whether it is whole."""
    spectra = point(material)
    return "".join(["cm-1,%R\n", *(f"{x:g},{y:.4f}\n" for x, y in zip(spectra.x, spectra.y[0], strict=True))]).encode()


def table_lines(*materials):
    """The header, and a line for each of the samples S1, S2 and so on."""
    rows = [replace(point(material), sample_ids=(f"S{number}",)) for number, material in enumerate(materials, 1)]
    lines = csv_bytes(rows).splitlines(keepends=True)
    return [b"".join(lines[: -len(rows)]), *lines[-len(rows) :]]


def train_model(path, banned):
    """As small as a model can be that is still sure of these exports."""
    recipe = load_recipe("feed-nirm", ["classifier.C=45", "classifier.compare=[]"])
    train(simulate_library(most_samples=3, points=20), recipe, banned=banned, report=False).save(path)
    return path


def outcome_is(outcome):
    return lambda verdict: verdict["outcome"] == outcome


def history(daemon, path):
    """The outcome of each verdict that a file has had."""
    return [row.outcome for row in all_verdicts(daemon.ledger, Search()) if row.path == path]


def troubles(daemon):
    return {part.kind: part.problem for part in read_status(daemon.ledger).parts if part.problem}


def catch_up(daemon, folder=None):
    """Wait until the daemon has dealt with all that happened so far, to show that something did not follow."""
    folder = folder or daemon.folder
    number = len(list(folder.glob("marker *.csv")))
    daemon.verdict(daemon.drop(folder / f"marker {number}.csv", as_columns("Wheat")))
    daemon.wait_for(lambda: not daemon.ledger.value("SELECT count(*) FROM outbox WHERE urgent"), "deliveries")


def alerts_on(daemon, name):
    """The topics of the alerts on record that name a file or sample."""
    rows = daemon.ledger.rows("SELECT topic FROM alerts WHERE instr(text, ?) ORDER BY seq", (name,))
    return [topic for (topic,) in rows]
