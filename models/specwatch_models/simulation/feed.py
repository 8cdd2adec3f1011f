"""Simulated NIR-microscopy maps and libraries of feed. They test the software, and say nothing about real feed."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from specwatch_drivers.conversion import Grid, plan_conversion
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.writers.fsm import fsm_bytes
from specwatch_models.library.library import Library
from specwatch_models.simulation.ingredients import FEEDS, FURTHER_INGREDIENTS, INGREDIENTS
from specwatch_models.simulation.particles import WAVENUMBERS, measure_particles

COLUMNS, ROWS = 13, 18
PAPER_GRID = Grid(np.arange(1112.0, 2501.0, 4.0), "nm", "log_inverse_reflectance")
_STEP_UM = 50.0


def simulate_map(
    feed: str | Mapping[str, float] = "compound",
    particles: Mapping[str, int] | None = None,
    *,
    seed: int | np.random.Generator = 0,
    columns: int = COLUMNS,
    rows: int = ROWS,
    name: str | None = None,
) -> Spectra:
    """A map of a new sample: a feed of `FEEDS` or shares of ingredients, with so many planted particles."""
    random = np.random.default_rng(seed)
    counts = ingredient_counts(feed, particles, columns * rows, random)
    reflectance = np.vstack([measure_particles(material, count, random) for material, count in counts])
    point = np.arange(columns * rows)
    return Spectra(
        WAVENUMBERS,
        100 * reflectance[random.permutation(point.size)],
        "cm-1",
        "percent_reflectance",
        positions=_STEP_UM * np.column_stack([point % columns, point // columns]),
        origin=Origin(
            sample_name=name, instrument="Simulated NIR microscope", scans=70, reflection=True, simulated=True
        ),
    )


def ingredient_counts(
    feed: str | Mapping[str, float], planted: Mapping[str, int] | None, total: int, random: np.random.Generator
) -> list[tuple[str, int]]:
    """The planted ones come last."""
    shares, planted = FEEDS[feed] if isinstance(feed, str) else feed, planted or {}
    weights = np.array(list(shares.values()))
    drawn = random.multinomial(total - sum(planted.values()), weights / weights.sum())
    return [*zip(shares, drawn, strict=True), *planted.items()]


def map_bytes(spectra: Spectra) -> bytes:
    """A simulated map as a Perkin-Elmer .fsm file."""
    assert spectra.positions is not None
    columns = np.unique(spectra.positions[:, 0]).size
    return fsm_bytes(spectra, columns, len(spectra) // columns)


def simulate_library(
    *, seed: int = 0, most_samples: int | None = None, points: int | None = None, further: Iterable[str] = ()
) -> Library:
    """The paper's 48,456 spectra, or at most so many samples an ingredient with so many points each.

    `further` names more ingredients: "Poultry meal", "Fish meal".
    """
    samples = list(_library_samples(seed, most_samples, points, further))
    conversion = plan_conversion(samples[0][2], PAPER_GRID)
    sizes = [len(spectra) for _, _, spectra in samples]
    y, valid = conversion.apply(np.vstack([spectra.y for _, _, spectra in samples]))
    sample_ids = np.repeat([sample_id for _, sample_id, _ in samples], sizes)
    return Library(
        name="simulated feed library",
        grid=PAPER_GRID,
        y=y,
        sample_ids=sample_ids,
        sources=sample_ids,
        labels=np.repeat([label for label, _, _ in samples], sizes),
        mapped=np.ones(len(y), bool),
        source_x_unit="cm-1",
        source_y_unit="percent_reflectance",
        simulated=True,
    ).take(valid)


def write_library(
    folder: Path,
    *,
    seed: int = 0,
    most_samples: int | None = None,
    points: int | None = None,
    further: Iterable[str] = (),
) -> None:
    """The same library as a lab would keep it: a subfolder of .fsm maps for each ingredient."""
    for label, sample_id, spectra in _library_samples(seed, most_samples, points, further):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{sample_id}.fsm").write_bytes(map_bytes(spectra))


def _library_samples(
    seed: int, most_samples: int | None, points: int | None, further: Iterable[str]
) -> Iterator[tuple[str, str, Spectra]]:
    # A stream of its own, so that no map made with the same seed repeats a library sample.
    random = np.random.default_rng([seed, 1])
    for label, ingredient in (INGREDIENTS | {name: FURTHER_INGREDIENTS[name] for name in further}).items():
        sizes = [len(part) for part in np.array_split(range(ingredient.spectra), ingredient.samples)]
        for number, size in enumerate(sizes[:most_samples], 1):
            sample_id = f"simulated {label} {number}"
            yield (
                label,
                sample_id,
                simulate_map({label: 1}, seed=random, columns=points or size, rows=1, name=sample_id),
            )
