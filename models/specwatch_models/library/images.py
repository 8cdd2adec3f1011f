"""A library's images, as one spectrum for each particle."""

from dataclasses import replace
from typing import Any

import numpy as np

from specwatch_drivers.conversion import convert_y
from specwatch_drivers.spectra import Floats, Integers, Spectra
from specwatch_drivers.units import YUnit
from specwatch_models.library.class_names import class_key
from specwatch_models.library.entries import Entries, some_of
from specwatch_models.segmentation.particles import MAX_GRID_POINTS, segment
from specwatch_models.segmentation.ratios import additive_unit
from specwatch_models.segmentation.survey import Prior


def by_particle(entries: Entries, background: str | None, y_unit: YUnit | None) -> Entries:
    """`background` is the class that is the bare holder, and `y_unit` is for images that state none."""
    if not any(run.image for _, run in entries.runs):
        return entries
    starts = np.cumsum([0] + [len(run) for _, run in entries.runs]).tolist()
    stated = [replace(run, y_unit=y_unit) if y_unit and run.y_unit == "unknown" else run for _, run in entries.runs]
    is_bare = [
        bool(background and entries.labels and class_key(entries.labels[start]) == class_key(background))
        for start in starts[:-1]
    ]
    holders = [run for run, bare in zip(stated, is_bare, strict=True) if bare]
    runs, kept = [], []
    counts: dict[str, int] = {}
    for (name, run), own, bare, start in zip(entries.runs, stated, is_bare, starts, strict=False):
        found = _some_pixels(own) if bare else _particles(own, Prior(holder=_holder(holders, own)))
        rows = np.arange(len(run)) if found is None else found[0]
        if found is not None:
            assert run.positions is not None
            run = replace(run, y=found[1], positions=run.positions[rows], image=None)
            counts |= {} if bare else {name: rows.size}
        runs += [(name, run)] if rows.size else []
        kept += (start + rows).tolist()

    notes = list(entries.notes)
    if reduced := [name for name, count in counts.items() if count]:
        notes.append(f"Images give one spectrum a particle: {sum(counts.values()):,} from {some_of(reduced, 3)}.")
    if empty := [name for name, count in counts.items() if not count]:
        notes.append(f"Images of the bare holder are left out: {some_of(empty)}.")
    columns = {key: getattr(entries, key) for key in ("sample_ids", "sources", "labels", "targets")}
    taken: dict[str, Any] = {key: cells and [cells[row] for row in kept] for key, cells in columns.items()}
    return replace(entries, runs=runs, notes=tuple(notes), **taken)


def _some_pixels(run: Spectra) -> tuple[Integers, Floats] | None:
    if run.image is None:
        return None
    pixels = np.linspace(0, len(run) - 1, min(len(run), MAX_GRID_POINTS)).astype(np.intp)
    return pixels, run.y[pixels]


def _holder(holders: list[Spectra], like: Spectra) -> Floats | None:
    for run in holders:
        if run.y_unit == like.y_unit and np.array_equal(run.x, like.x):
            ratios = convert_y(run.y[:: len(run) // 100 + 1], run.y_unit, additive_unit(run.y_unit))
            return np.nan_to_num(np.median(ratios, axis=0))
    return None


def _particles(run: Spectra, prior: Prior) -> tuple[Integers, Floats] | None:
    """The purest pixel of each particle, and its spectrum."""
    particles = segment(run, prior)
    # Validation keeps a sample's points together, so a grid loses nothing by keeping them all.
    if particles is None or (particles.holder is None and len(run) <= MAX_GRID_POINTS):
        return None
    # What is part holder would be learned as the material.
    rows = np.flatnonzero(~particles.on_rim | (particles.on_rim.sum() > 0.9 * len(particles)))
    y, pixels = np.array(particles.spectra().y[rows]), particles.members[rows, 0]
    # A sample's smallest particles have one pixel, whose noise the model must know too.
    y[1::2] = run.y[pixels[1::2]]
    return pixels, y
