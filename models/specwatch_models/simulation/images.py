"""Simulated images of particles on a holder. They test the software, and say nothing about real feed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from specwatch_drivers.conversion import Grid, plan_conversion
from specwatch_drivers.pixels import GridPositions
from specwatch_drivers.spectra import Floats, Image, Integers, Origin, Spectra
from specwatch_models.simulation.feed import ingredient_counts
from specwatch_models.simulation.particles import WAVENUMBERS, detector_noise, measure_particles

CAMERA = Grid(np.linspace(1270, 2468, 256), "nm", "reflectance")
# Nearly white and nearly flat, like PTFE.
WHITE_HOLDER = (0.95 - 0.02 * np.linspace(0, 1, CAMERA.x.size)).astype(np.float32)
_PIXEL_UM = 50.0
_SUBPIXELS = 3
# Particles may lie this much nearer than touching, as one rests against the other.
_OVERLAP = 0.95
_SHADING, _BLOCK = 0.015, 4096


@dataclass(frozen=True, eq=False)
class Layout:
    rows: int
    columns: int
    centres: Floats  # (particles, 2) column and row
    # (pixels, subpixels) the particle that lies there, or one past the last for the holder.
    owners: Integers


def scatter_particles(
    count: int, random: np.random.Generator, *, radii: tuple[float, float] = (2, 4), covered: float = 0.3
) -> Layout:
    """Ellipses at random places, so that they cover about this share of the image. Many touch."""
    sizes = np.sort(random.uniform(*radii, count))[::-1]
    reach = 2 * radii[1]
    side = math.ceil(math.sqrt(math.pi * np.square(sizes).sum() / covered) + reach)
    cells: dict[tuple[int, int], list[tuple[float, float, float]]] = {}
    placed: list[tuple[float, float]] = []
    for _ in range(200):
        for x, y in random.uniform(radii[1], side - 1 - radii[1], (count, 2)).tolist():
            if len(placed) == count:
                break
            size, i, j = float(sizes[len(placed)]), int(x / reach), int(y / reach)
            near = (other for a in (i - 1, i, i + 1) for b in (j - 1, j, j + 1) for other in cells.get((a, b), ()))
            if all(math.hypot(x - u, y - v) >= _OVERLAP * (size + r) for u, v, r in near):
                cells.setdefault((i, j), []).append((x, y, size))
                placed.append((x, y))
        if len(placed) == count:
            break
    else:
        raise ValueError(f"particles that lie apart cannot cover {covered:.0%} of an image")

    order = random.permutation(count)
    centres, sizes = np.array(placed)[order], sizes[order]
    stretch, angle = random.uniform(1, 1.2, (count, 1, 1)), random.uniform(0, math.pi, (count, 1, 1))
    steps = np.arange(-(half := math.ceil(1.2 * radii[1] * _SUBPIXELS)), half + 1)
    fine = (centres + 0.5) * _SUBPIXELS - 0.5
    across, down = (np.rint(fine[:, axis, None]).astype(int) + steps for axis in (0, 1))
    dx, dy = (across - fine[:, :1])[:, None, :], (down - fine[:, 1:])[:, :, None]
    length, width = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
    inside = np.square(length / stretch) + np.square(width * stretch) <= np.square(sizes * _SUBPIXELS)[:, None, None]
    particle, row, column = np.nonzero(inside)
    last = side * _SUBPIXELS - 1
    owners = np.full((last + 1, last + 1), count, np.int32)
    owners[down[particle, row].clip(0, last), across[particle, column].clip(0, last)] = particle
    by_pixel = owners.reshape(side, _SUBPIXELS, side, _SUBPIXELS).transpose(0, 2, 1, 3)
    return Layout(side, side, centres, by_pixel.reshape(side * side, -1))


def paint(owners: Integers, reflectances: Floats) -> Floats:
    """Each pixel as the mean of the rows of `reflectances` that its subpixels name."""
    y = reflectances[owners[:, 0]]
    mixed = np.flatnonzero((owners != owners[:, :1]).any(axis=1))
    for part in np.array_split(mixed, mixed.size // 256 + 1):
        y[part] = reflectances[owners[part]].mean(axis=1)
    return y


def as_image(layout: Layout, x: Floats, y: Floats, name: str | None = None) -> Spectra:
    image = Image(layout.rows, layout.columns, (_PIXEL_UM, _PIXEL_UM))
    origin = Origin(sample_name=name, instrument="Simulated NIR camera", reflection=True, simulated=True)
    return Spectra(x, y, "nm", "reflectance", GridPositions(image).as_array(), origin=origin, image=image)


def simulate_image(
    feed: str | Mapping[str, float] = "cereal",
    particles: Mapping[str, int] | None = None,
    *,
    count: int = 500,
    seed: int | np.random.Generator = 0,
    layout: Layout | None = None,
    holder: Floats = WHITE_HOLDER,
    name: str | None = None,
) -> Spectra:
    """So many particles of a new sample, with the planted ones, which are the last of the layout."""
    random = np.random.default_rng(seed)
    layout = layout or scatter_particles(count, random)
    counts = ingredient_counts(feed, particles, len(layout.centres), random)
    measured = np.vstack([measure_particles(material, number, random, noisy=False) for material, number in counts])
    reflectances = plan_conversion(Spectra(WAVENUMBERS, measured, "cm-1", "reflectance"), CAMERA).apply(measured)[0]
    y = paint(layout.owners, np.vstack([reflectances, holder], dtype=np.float32))
    # Drawing noise for every pixel would take longer than all the rest.
    noise = detector_noise(_BLOCK, CAMERA.x, random)
    for start in range(0, len(y), _BLOCK // 8):
        block = y[start : start + _BLOCK // 8]
        block *= 1 + _SHADING * random.standard_normal((len(block), 1), np.float32)
        block += noise[random.integers(_BLOCK, size=len(block))]
    return as_image(layout, CAMERA.x, y, name)
