"""Bringing a library to the form in which it is learned."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.conversion import Grid, describe_range, plan_conversion
from specwatch_drivers.spectra import Integers, Spectra
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.model import Model
from specwatch_models.preprocessing.window import Range
from specwatch_models.recipes.recipe import Recipe


def on_grid(library: Library, grid: Grid) -> Library:
    own = library.grid
    if (own.x_unit, own.y_unit) == (grid.x_unit, grid.y_unit) and np.array_equal(own.x, grid.x):
        return library
    spectra = Spectra(own.x, library.y, own.x_unit, own.y_unit)
    y, valid = plan_conversion(spectra, grid).apply(library.y)
    if not valid.all():
        raise LibraryError(f"{library.sources[~valid][0]} has values that cannot be turned into {grid.y_unit}")
    return replace(library, grid=grid, y=y)


def as_model_sees(library: Library, model: Model) -> Library:
    """On the model's grid, and as the instrument of the model's own library would have measured it."""
    library = on_grid(library, model.grid)
    return library if model.transfer is None else replace(library, y=model.transfer.apply(library.y))


def on_recipe_grid(library: Library, recipe: Recipe) -> Library:
    """A range at the start crops the grid itself, so that exports need cover only what the model uses."""
    if recipe.axis is not None:
        library = on_grid(library, recipe.axis.grid())
    if not recipe.steps or not isinstance(first := recipe.steps[0], Range):
        return library
    kept = first.covers(library.grid.x)
    x, notes = library.grid.x[kept], library.notes
    if abs(first.high - first.low) - np.ptp(x) > 2 * np.diff(x).max():
        covered = describe_range(x, library.grid.x_unit)
        notes += (f"The recipe asks for {first.low:g}-{first.high:g}, of which the library covers {covered}.",)
    return replace(library, grid=replace(library.grid, x=x), y=library.y[:, kept], notes=notes)


def replicate_groups(library: Library) -> Integers:
    """A number for each row, from 0 in order of appearance, shared by the repeats of a sample. Map points have none."""
    keys = [library.sample_ids, library.labels, library.targets]
    if library.mapped is not None:
        keys.append(np.where(library.mapped, np.arange(len(library)), -1))
    codes = np.column_stack([np.unique(key, return_inverse=True)[1] for key in keys if key is not None])
    _, first_rows, groups = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[groups]


def average_replicates(library: Library) -> Library:
    """One row for the repeats of each sample, as in judging."""
    groups = replicate_groups(library)
    _, first_rows, counts = np.unique(groups, return_index=True, return_counts=True)
    if len(first_rows) == len(library):
        return library
    sums = np.add.reduceat(library.y[np.argsort(groups, kind="stable")], np.cumsum(counts) - counts, dtype=np.float64)
    return replace(library.take(first_rows), y=(sums / counts[:, None]).astype(library.y.dtype))
