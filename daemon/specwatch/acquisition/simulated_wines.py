"""Simulated wines for trying an instrument: a library to train on, and bottles for a simulator's holder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.instruments.saving import file_stem
from specwatch_drivers.instruments.simulators.simulator import Contents, blank, contents_of, contents_of_file
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.writers.jcamp import jcamp_bytes
from specwatch_models.simulation.wine import BRANDS, simulate_wines

_LIBRARY_BOTTLES = 12 * BRANDS
_BLENDED_BOTTLES = 6
_LIBRARY_SEED, _HOLDER_SEED = 0, 1


def _bottles(count: int, seed: int) -> list[tuple[str, Spectra]]:
    wines = simulate_wines(count, seed=seed)
    assert wines.labels is not None
    origin, grid = Origin(simulated=True), wines.grid
    return [
        (str(brand), Spectra(grid.x, y[None], grid.x_unit, grid.y_unit, sample_ids=(str(name),), origin=origin))
        for brand, name, y in zip(wines.labels, wines.sample_ids, wines.y, strict=True)
    ]


def write_wine_library(folder: Path) -> int:
    """A subfolder of exports for each brand. Gives the number of bottles."""
    files = {
        folder / brand / f"{file_stem(''.join(bottle.sample_ids or ()))}.jdx": bottle
        for brand, bottle in _bottles(_LIBRARY_BOTTLES, _LIBRARY_SEED)
    }
    if any(path not in files and not path.is_dir() for path in folder.rglob("*")):
        raise SpecwatchError(f"{folder} holds other files, and simulated wines must not mix with them.")
    for path, bottle in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, jcamp_bytes(bottle), durable=False)
    return len(files)


def _blends() -> dict[str, Contents]:
    """Of bottles that the library lacks. The brands overlap, and one bottle in ten is not typical of its own."""
    brands: dict[str, list[Spectra]] = {}
    for brand, bottle in _bottles(_BLENDED_BOTTLES * BRANDS, _HOLDER_SEED):
        brands.setdefault(brand, []).append(bottle)
    return {
        brand: contents_of(replace(bottles[0], y=np.mean([bottle.y for bottle in bottles], axis=0)))
        for brand, bottles in brands.items()
    }


def holder_contents(name: str) -> Contents:
    """`blank`, a brand of simulated wine, or the path of an export."""
    choices: dict[str, Contents] = {"blank": blank, **_blends()}
    for choice, contents in choices.items():
        if choice.replace(" ", "") == name.lower().replace(" ", ""):
            return contents
    if not Path(name).is_file():
        raise SpecwatchError(f'"{name}" is no file, and none of: {", ".join(choices)}.')
    return contents_of_file(Path(name))
