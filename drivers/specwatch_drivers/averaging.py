"""Averaging the repeats of a measurement."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.conversion import convert_y, linear_unit
from specwatch_drivers.errors import ConversionError
from specwatch_drivers.spectra import Floats, Integers, Spectra


def group_means(y: Floats, groups: Integers) -> Floats:
    """The mean of the rows of each group. Groups are numbered from 0, and none is empty."""
    sums = np.zeros((int(groups.max()) + 1, y.shape[1]))
    np.add.at(sums, groups, y)
    means: Floats = sums / np.bincount(groups)[:, None]
    return means


def are_different_places(positions: Floats | None) -> bool:
    return positions is not None and bool((positions != positions[0]).any())


def average_repeats(spectra: Spectra) -> Spectra:
    """One mean for each sample id, or one in all. Ratios are averaged as absorbance, and keep their unit."""
    ids = spectra.sample_ids or ("",) * len(spectra)
    numbers = {sample_id: number for number, sample_id in enumerate(dict.fromkeys(ids))}
    groups = np.array([numbers[sample_id] for sample_id in ids])
    first = np.unique(groups, return_index=True)[1]
    if spectra.positions is not None and (spectra.positions != spectra.positions[first][groups]).any():
        raise ConversionError("the points of a map are never averaged: that would erase a single particle")
    linear = linear_unit(spectra.y_unit)
    means = group_means(convert_y(spectra.y, spectra.y_unit, linear), groups)
    return replace(
        spectra,
        y=convert_y(np.where(np.isfinite(means), means, np.nan), linear, spectra.y_unit),
        positions=None if spectra.positions is None else spectra.positions[first],
        sample_ids=spectra.sample_ids and tuple(numbers),
        names=None,
        repeats=False,
    )
