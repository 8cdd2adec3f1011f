"""Dividing a library for validation, so that no sample is on both sides."""

import numpy as np

from specwatch_drivers.spectra import Integers
from specwatch_models.library.library import Texts

NEVER_HELD_OUT = -1


def folds_by_sample(sample_ids: Texts, count: int, *, labels: Texts | None = None, seed: int = 0) -> Integers:
    """Each row's fold, from 0. There are fewer than `count` folds where there are fewer samples.

    With labels, each class's samples are dealt evenly, and a class that would lie in one fold alone has its spectra
    divided instead (Fernández-Ibáñez et al., 2010). A class of one spectrum is NEVER_HELD_OUT.
    """
    _, first_rows, samples = np.unique(sample_ids, return_index=True, return_inverse=True)
    codes = np.zeros(len(samples), int) if labels is None else np.unique(labels, return_inverse=True)[1]
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    dealt = shuffled[np.argsort(codes[first_rows][shuffled], kind="stable")]
    folds = np.argsort(dealt)[samples] % count
    if labels is not None:
        for code in range(codes.max() + 1):
            rows = np.flatnonzero(codes == code)
            if rows.size == 1:
                folds[rows] = NEVER_HELD_OUT
            elif np.ptp(folds[rows]) == 0:
                # In runs, since neighbouring points of a map are the most alike.
                parts = min(count, rows.size)
                folds[rows] = (folds[rows[0]] + np.arange(rows.size) * parts // rows.size) % count
    held = folds != NEVER_HELD_OUT
    folds[held] = np.unique(folds[held], return_inverse=True)[1]
    return folds


def held_out_rows(folds: Integers) -> list[Integers]:
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]


def self_validated_classes(sample_ids: Texts, labels: Texts, folds: Integers) -> tuple[str, ...]:
    """The classes with a sample on both sides of a split, whose figures are therefore optimistic."""
    samples = np.unique(sample_ids, return_inverse=True)[1]
    names, codes = np.unique(labels, return_inverse=True)
    placings = np.unique(np.column_stack([codes, samples, folds]), axis=0)
    pairs, fold_counts = np.unique(placings[:, :2], axis=0, return_counts=True)
    return tuple(names[np.unique(pairs[fold_counts > 1, 0])].tolist())
