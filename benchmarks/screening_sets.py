"""The real sets for measuring detection, each split into a library and groups that training never sees."""

import csv
import gzip
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from specwatch_drivers.conversion import Grid, linear_unit, plan_conversion
from specwatch_drivers.reading import read
from specwatch_drivers.spectra import Spectra
from specwatch_models.library.library import Library

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DISTINCT_SUGARS = ("s1", "s2", "s5", "s6", "s7", "s8", "s9")


@dataclass(frozen=True, eq=False)
class Split:
    """Spectra in their file's own units, of which `known` are the library's and `new` are to be judged."""

    spectra: Spectra
    labels: np.ndarray
    ids: np.ndarray
    known: np.ndarray
    new: np.ndarray
    banned: tuple[str, ...]

    def library(self):
        spectra = replace(self.spectra, y=self.spectra.y[self.known])
        grid = Grid(np.sort(spectra.x), spectra.x_unit, linear_unit(spectra.y_unit))
        y, valid, _ = plan_conversion(spectra, grid).apply_repairing(spectra.y, repair=True)
        ids, units = self.ids[self.known], {"source_x_unit": spectra.x_unit, "source_y_unit": spectra.y_unit}
        return Library("library", grid, y, ids, ids, self.labels[self.known], **units).take(valid)

    def pool(self, *, banned):
        return self.spectra.y[self.new & (np.isin(self.labels, self.banned) == banned)]


@cache
def table(name):
    path = DATA / name
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    start = next(at for at, heading in enumerate(header) if heading[0].isdigit())
    columns = {heading: np.array([row[at] for row in rows]) for at, heading in enumerate(header[:start])}
    units = (str(columns.get(key, ["unknown"])[0]) for key in ("x_unit", "y_unit"))
    return Spectra(np.array(header[start:], float), np.array([row[start:] for row in rows], float), *units), columns


def sugar(banned, powders=DISTINCT_SUGARS, *, camera="spectra", left_out=None):
    spectra, columns = table(f"screening/sugar-swir-pixels/{camera}.csv.gz")
    labels, first = columns["label"], ~np.char.endswith(columns["recording"], "_val")
    used = np.isin(labels, powders)
    return Split(spectra, labels, columns["sample_id"], used & first & (labels != left_out), used & ~first, (banned,))


def turtle(seed):
    spectra, columns = table("screening/turtle-plastics-atr/spectra.csv.gz")
    labels, turtles = columns["label"], np.unique(columns["turtle"])
    used = np.isin(labels, ["HDPE", "LDPE", "PP"])
    known = np.isin(columns["turtle"], np.random.default_rng(seed).permutation(turtles)[: turtles.size // 2])
    return Split(spectra, labels, columns["sample_id"], used & known, used & ~known, ("PP",))


def wool(scans):
    spectra, columns = table("screening/textile-nirscan/spectra.csv.gz")
    labels = columns["label"]
    order, cloth = np.arange(labels.size) % 1000, labels != "unknown"
    return Split(spectra, labels, labels, cloth & (order < scans), cloth & (order >= 250), ("wool",))


def milk(banned):
    spectra, columns = table("screening/milk-coconut-powder-nir/spectra.csv.gz")
    pure = np.isin(columns["level"], ["1", "11"])
    return Split(spectra, columns["level"], columns["sample_id"], pure, ~pure, (banned,))


def fibres():
    """The real blend of wool and rayon is in neither part."""
    rows = []
    for part in ("library", "incoming"):
        with (DATA / "fibres" / f"{part}.csv").open(encoding="utf-8") as file:
            rows += [row for row in csv.DictReader(file) if "Wool - 6" not in row["file"]]
    runs = [read(DATA / "fibres" / row["file"])[0] for row in rows]
    files, ids, labels = (np.array([row[key] for row in rows]) for key in ("file", "sample_id", "label"))
    spectra = Spectra(runs[0].x, np.vstack([run.y for run in runs]), "cm-1", "percent_transmittance")
    known = np.char.startswith(files, "library")
    return Split(spectra, labels, ids, known, ~known, ("wool", "silk", "alpaca"))


def by_sample(name, banned, seed=0):
    """A labelled library that played no part in designing the rule, with half of each class's samples known."""
    spectra, columns = table(f"libraries/{name}")
    labels, ids, random = columns["label"], columns["sample_id"], np.random.default_rng(seed)
    own = (random.permutation(np.unique(ids[labels == label])) for label in np.unique(labels))
    known = np.isin(ids, np.concatenate([samples[: -(-samples.size // 2)] for samples in own]))
    return Split(spectra, labels, ids, known, ~known, (banned,))
