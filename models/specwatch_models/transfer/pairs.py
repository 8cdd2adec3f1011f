"""Matching the samples that two instruments measured, and refusing pairs that cannot be the same samples."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.fitting.preparation import average_replicates
from specwatch_models.library.answers import one_spelling
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, Texts
from specwatch_models.predictors.regression import squared_distances
from specwatch_models.regression.samples import sample_means
from specwatch_models.transfer.standardising import bands

MIN_PAIRS = 4
MAX_PAIRS = 500


class TransferError(SpecwatchError):
    """The two sets of spectra cannot give a transfer."""


@dataclass(frozen=True, eq=False)
class Side:
    """What one instrument measured."""

    name: str
    means: Floats  # (samples, points), in the order of the pairs
    y: Floats  # (spectra, points) as they would be judged: repeats are averaged, and points of maps are not
    samples: Integers  # (spectra,) which pair each belongs to


@dataclass(frozen=True, eq=False)
class Pairs:
    sample_ids: Texts
    first: Side
    second: Side
    notes: tuple[str, ...]


def pair_samples(first: Library, second: Library) -> Pairs:
    """By sample id, in any order and letter case. Both are on one grid."""
    first_ids, second_ids = np.split(one_spelling([*first.sample_ids, *second.sample_ids]), [len(first)])
    shared = np.intersect1d(first_ids, second_ids)
    if shared.size < MIN_PAIRS:
        raise TransferError(
            f"a transfer needs at least {MIN_PAIRS} samples with the same id on both instruments, but "
            f"{shared.size} match: {first.name} has {some_of(first_ids, 4)}; {second.name} has {some_of(second_ids, 4)}"
        )
    if shared.size > MAX_PAIRS:
        raise TransferError(f"{shared.size:,} samples match, and the limit is {MAX_PAIRS}: 10 to 30 are enough")
    notes = (*first.notes, *second.notes)
    if (lone := np.setxor1d(first_ids, second_ids)).size:
        notes += (f"Samples that only one instrument measured are left out: {some_of(lone)}.",)
    pairs = Pairs(shared, _side(first, first_ids, shared), _side(second, second_ids, shared), notes)
    _check_alike(pairs)
    if not (strays := _mix_ups(pairs)):
        return pairs
    fault = f"samples of {second.name} do not match those of the same id in {first.name}"
    kept = np.setdiff1d(shared, list(strays))
    if kept.size < max(MIN_PAIRS, 2 * len(strays)):
        raise TransferError(f"too many {fault}: {some_of(strays.values())}. Check their ids")
    notes += (f"Some {fault}, and are left out: {some_of(strays.values())}. Check their ids.",)
    return Pairs(kept, _side(first, first_ids, kept), _side(second, second_ids, kept), notes)


def _side(library: Library, sample_ids: Texts, shared: Texts) -> Side:
    library = replace(library, sample_ids=sample_ids, labels=None, targets=None).take(np.isin(sample_ids, shared))
    means, judged = sample_means(library), average_replicates(library)
    return Side(
        library.name, means.y[np.argsort(means.sample_ids)], judged.y, np.searchsorted(shared, judged.sample_ids)
    )


def _check_alike(pairs: Pairs) -> None:
    first, second = pairs.first, pairs.second
    if np.array_equal(first.means, second.means):
        raise TransferError(f"{first.name} and {second.name} hold the very same spectra: give one for each instrument")
    shapes = [bands(side.means.mean(axis=0)) for side in (first, second)]
    one, other = (float(np.linalg.norm(shape)) for shape in shapes)
    if shapes[0] @ shapes[1] <= 0.3 * one * other or not one / 20 < other < one * 20:
        raise TransferError(
            f"the spectra of {second.name} do not have the bands of those of {first.name}. If its files state no "
            "units, give them with --x-unit and --y-unit"
        )


def _mix_ups(pairs: Pairs) -> dict[str, str]:
    """Centred and scaled, the two sets lie alike whatever their ids say, so the right matching shows."""
    first, second = (bands(side.means - side.means.mean(axis=0)) for side in (pairs.first, pairs.second))
    first, second = (each / (np.linalg.norm(each) or 1) for each in (first, second))
    squares = squared_distances(second, first)
    rows, matches = linear_sum_assignment(squares)
    own, best = np.diag(squares), squares[rows, matches]
    swapped = own > np.maximum(4 * best, 9 * np.median(best))
    unrelated = own > np.maximum(16 * np.median(best), np.square([first, second]).sum(axis=(0, 2)) / 2)
    ids = pairs.sample_ids
    return {
        ids[at]: f"{ids[at]} looks like {ids[matches[at]]}" if swapped[at] else ids[at]
        for at in np.flatnonzero(swapped | unrelated)
    }
