"""Making one spectrum and one reference value of each sample, and refusing libraries that cannot work."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.fitting.preparation import average_replicates
from specwatch_models.library.copies import first_copies
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, LibraryError

MIN_SAMPLES = 8
MAX_SAMPLES = 20_000
MAX_NUMBERS = 30_000_000
# Repeated reference analyses agree to within this many standard deviations of the library; two samples do not.
_AGREEMENT = 0.5


def targets_of(library: Library) -> Floats:
    if library.targets is None:
        raise LibraryError(f"{library.name} has no target values: name their column with --target")
    return library.targets


def sample_means(library: Library) -> Library:
    """A row for each sample, in order of appearance. A value describes the bulk, so a map is averaged too."""
    by_sample = replace(library, y=library.y.astype(np.float64, copy=False), labels=None, targets=None, mapped=None)
    return average_replicates(by_sample)


def one_row_a_sample(library: Library, spread: float | None = None) -> Library:
    """Average repeats, and then copies of one spectrum under several ids, which would validate each other.

    `spread` is the targets' usual standard deviation, where this library is too small to show it.
    """
    if (huge := np.abs(targets_of(library)) > 1e30).any():
        raise LibraryError(f"the value is too large to be a measurement in {some_of(library.sources[huge])}")
    tolerance = _AGREEMENT * (spread or float(targets_of(library).std()))
    library = _merge(library, tolerance, "rows with one sample_id")
    ids = library.sample_ids[first_copies(library.y)]
    copies = library.sample_ids != ids
    if not copies.any():
        return library
    note = f"Copies of another sample's spectrum count as that sample: {some_of(library.sample_ids[copies])}."
    library = replace(library, sample_ids=ids, notes=(*library.notes, note))
    return _merge(library, tolerance, "rows with the very same spectrum")


def check_calibration(samples: Library, target: str) -> None:
    targets = targets_of(samples)
    if len(samples) < MIN_SAMPLES:
        raise LibraryError(
            f'a calibration needs at least {MIN_SAMPLES} different samples with "{target}", but {samples.name} has '
            f"{len(samples)}: {some_of(samples.sample_ids)}"
        )
    if len(samples) > MAX_SAMPLES or samples.y.size > MAX_NUMBERS:
        raise LibraryError(
            f"{samples.name} has {len(samples):,} samples of {samples.y.shape[1]:,} points, and the limit is "
            f"{MAX_SAMPLES:,} samples or {MAX_NUMBERS:,} numbers: use fewer, or an [axis] with a wider step"
        )
    if (values := np.unique(targets)).size < 3:
        raise LibraryError(
            f'"{target}" is {" or ".join(f"{value:g}" for value in values)} for every sample, so it cannot be '
            "calibrated. For a column of classes use --label"
        )


def _merge(library: Library, tolerance: float, what: str) -> Library:
    targets, means = targets_of(library), sample_means(library)
    number_of = {name: number for number, name in enumerate(means.sample_ids)}
    groups: Integers = np.array([number_of[name] for name in library.sample_ids])
    lowest, highest = np.full(len(means), np.inf), np.full(len(means), -np.inf)
    np.minimum.at(lowest, groups, targets)
    np.maximum.at(highest, groups, targets)
    if (conflicts := np.flatnonzero(highest - lowest > tolerance)).size:
        cases = (
            " against ".join(
                f"{value:g} in {library.sources[(groups == group) & (targets == value)][0]}"
                for value in (lowest[group], highest[group])
            )
            + f" ({means.sample_ids[group]})"
            for group in conflicts
        )
        raise LibraryError(f"{what} have very different values, so one is wrong: {some_of(cases, separator='; ')}")
    differing = highest > lowest
    notes = means.notes
    if differing.any():
        notes += (f"Slightly different values of one sample are averaged: {some_of(means.sample_ids[differing])}.",)
    averaged = np.where(differing, np.bincount(groups, targets) / np.bincount(groups), lowest)
    return replace(means, targets=averaged, notes=notes)
