"""Matching the samples that two instruments measured, and refusing pairs that cannot be the same samples."""

from dataclasses import dataclass, replace

import numpy as np

from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.library.answers import one_spelling
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, Texts
from specwatch_models.predictors.regression import squared_distances
from specwatch_models.quantities.samples import sample_means
from specwatch_models.training.preparation import average_repeats
from specwatch_models.transfer.standardising import bands

FEWEST_PAIRS = 4
MOST_PAIRS = 500
_STRAY = 4  # times the usual remainder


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
    if shared.size < FEWEST_PAIRS:
        raise TransferError(
            f"a transfer needs at least {FEWEST_PAIRS} samples with the same id on both instruments, but "
            f"{shared.size} match: {first.name} has {some_of(first_ids, 4)}; {second.name} has {some_of(second_ids, 4)}"
        )
    if shared.size > MOST_PAIRS:
        raise TransferError(f"{shared.size:,} samples match, and the limit is {MOST_PAIRS}: 10 to 30 are enough")
    notes = (*first.notes, *second.notes)
    if (lone := np.setxor1d(first_ids, second_ids)).size:
        notes += (f"Samples that only one instrument measured are left out: {some_of(lone)}.",)
    pairs = Pairs(shared, _side(first, first_ids, shared), _side(second, second_ids, shared), notes)
    _check_alike(pairs)
    return pairs


def check_no_mix_up(pairs: Pairs, moved: Floats) -> None:
    """`moved` are the second instrument's means, each after a transfer that was fitted without it."""
    squares = squared_distances(bands(moved), bands(pairs.first.means))
    own = np.diag(squares)
    nearest = squares.argmin(axis=1)
    strays = np.flatnonzero((own > _STRAY**2 * np.median(own)) & (own > 4 * squares.min(axis=1)))
    if strays.size:
        cases = (f"{pairs.sample_ids[at]} looks like {pairs.sample_ids[nearest[at]]}" for at in strays)
        raise TransferError(
            f"some samples of {pairs.second.name} are not those of the same id in {pairs.first.name}: "
            f"{some_of(cases)}. Correct their ids, or leave them out"
        )


def _side(library: Library, sample_ids: Texts, shared: Texts) -> Side:
    library = replace(library, sample_ids=sample_ids, labels=None, targets=None).take(np.isin(sample_ids, shared))
    means, judged = sample_means(library), average_repeats(library)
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
