"""Opening a library of any kind: a wide table, a manifest, a folder for each class, or a MATLAB data set."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from specwatch_drivers.conversion import Grid
from specwatch_drivers.errors import ReadError
from specwatch_drivers.names import storable
from specwatch_drivers.reading import open_export, read_described
from specwatch_drivers.tables.fields import NAME_KEYS, Described
from specwatch_drivers.tables.manifest import ManifestError
from specwatch_drivers.units import XUnit, YUnit
from specwatch_models.library.answers import one_spelling, parse_labels, parse_targets
from specwatch_models.library.entries import Entries, Wanted, some_of
from specwatch_models.library.exports import read_folder, read_manifest
from specwatch_models.library.gridding import assume_units, choose_grid, commonest, onto_grid
from specwatch_models.library.images import by_particle
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.library.matlab import read_matlab
from specwatch_models.progress import Progress, silent


def load_library(
    path: str | PathLike[str],
    *,
    label: str | None = "label",
    target: str | None = None,
    x_unit: XUnit | None = None,
    y_unit: YUnit | None = None,
    grid: Grid | None = None,
    background: str | None = None,
    progress: Progress = silent,
) -> Library:
    """Read a library onto `grid`, or onto the range that all its files cover.

    `label` and `target` name the columns that are needed, if any. The units are for spectra that state none.
    An image gives a spectrum for each particle on the class `background`, or on a plainly empty holder.

    >>> load_library("samples.csv", label=None, target="protein")
    """
    path = Path(path)
    entries = by_particle(_read_entries(path, Wanted(label, target), progress), background, y_unit)
    if not entries.runs:
        raise LibraryError(f"{path} holds no spectra")
    sources = np.array(entries.sources)
    labels = None if entries.labels is None else parse_labels(entries.labels, sources, str(label))
    targets = None if entries.targets is None else parse_targets(entries.targets, sources, str(target))

    runs, notes = assume_units(entries.runs, x_unit, y_unit, grid)
    if grid is None:
        grid, range_notes = choose_grid(runs)
        notes += range_notes
    y, keep, repaired = onto_grid(runs, grid, repair=labels is not None)
    if repaired:
        notes.append(f"In {repaired:,} of {keep.size:,} spectra, a few points without a value were interpolated.")
    if not keep.all():
        invalid = f"have a missing value, or one that has no logarithm: {some_of(sources[~keep])}"
        if not keep.any():
            raise LibraryError(f"all spectra {invalid}")
        notes.append(f"{np.count_nonzero(~keep):,} of {keep.size:,} spectra are left out, as they {invalid}.")
    if targets is not None and not (known := np.isfinite(targets)).all():
        keep &= known
        if not keep.any():
            raise LibraryError(f'"{target}" is blank for every usable spectrum')
        blank = f'{np.count_nonzero(~known):,} of {known.size:,} spectra are left out, as "{target}" is blank'
        notes.append(f"{blank}: {some_of(sources[~known])}.")
    if labels is not None and (lost := set(labels) - set(labels[keep])):
        raise LibraryError(f"no usable spectrum is left of {some_of(sorted(lost))}. {' '.join(notes)}")

    library = Library(
        name=storable(path.resolve().name),
        grid=grid,
        y=y,
        sample_ids=one_spelling(entries.sample_ids),
        sources=sources,
        labels=labels,
        targets=targets,
        target_heading=entries.target_heading,
        mapped=np.repeat([run.positions is not None for _, run in runs], [len(run) for _, run in runs]),
        source_x_unit=commonest((run.x_unit for _, run in runs), "unknown"),
        source_y_unit=commonest((run.y_unit for _, run in runs), "unknown"),
        simulated=any(run.origin.simulated for _, run in runs),
        notes=(*entries.notes, *_readers_notes(entries), *notes),
    )
    return library if keep.all() else library.take(keep)


def _read_entries(path: Path, wanted: Wanted, progress: Progress) -> Entries:
    if path.is_dir():
        return read_folder(path, wanted, progress)
    # `corn.mat:m5spec` names one variable of a MATLAB file.
    matlab = re.fullmatch(r"(.*\.mat)(?::(\w+))?", str(path), re.IGNORECASE)
    path = Path(matlab[1]) if matlab else path
    if not path.exists():
        raise LibraryError(f"there is no library at {path}")
    try:
        try:
            parts = [read_matlab(path, matlab[2])] if matlab else read_described(*open_export(path))
        except ManifestError as manifest:
            listed = read_manifest(path, manifest.fields, wanted, progress)
            return replace(listed, target_heading=wanted.target_heading(manifest.fields))
        entries = _table_entries(storable(path.name), parts, wanted)
    except ReadError as error:
        raise LibraryError(f"{path.name}: {error}") from None
    progress("Reading the library", 1, 1)
    return entries


def _table_entries(name: str, parts: list[Described], wanted: Wanted) -> Entries:
    ids: list[str] = []
    sources: list[str] = []
    labels, targets, notes = [], [], []
    for part in parts:
        fields = part.fields
        label_cells, target_cells = wanted.cells(fields)
        labels += label_cells or []
        targets += target_cells or []
        sources += fields.places
        candidates = (fields.sample_ids(), *map(fields.get, NAME_KEYS))
        named = next((cells for cells in candidates if cells and all(cells)), None)
        titles = [title for run in part.runs for title in run.names or ()]
        if named is None and len(set(titles)) == len(fields.places):
            named = titles
        ids += named or fields.places
        if not all(fields.sample_ids() or [""]):
            each = "each name" if named else "each spectrum"
            notes = [
                f"There is no sample_id, so {each} counts as a sample. Unmarked replicates flatter the validation."
            ]
    return Entries(
        [(name, run) for part in parts for run in part.runs],
        ids,
        sources,
        None if wanted.label is None else labels,
        None if wanted.target is None else targets,
        tuple(notes),
        wanted.target_heading(parts[0].fields) if parts else None,
    )


def _readers_notes(entries: Entries) -> list[str]:
    files: dict[str, list[str]] = {}
    for name, run in entries.runs:
        for assumption in run.origin.assumptions:
            files.setdefault(assumption, []).append(name)
    return [f"{some_of(names, 3)}: {assumption}" for assumption, names in files.items()]
