"""Choosing among a recipe's candidates by cross-validation."""

import time
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.classification.candidates import Candidate, Family, families_of, preprocess
from specwatch_models.classification.metrics import Predictions
from specwatch_models.classification.retention import thin
from specwatch_models.estimators.one_vs_one_svc import OneVsOneSVC
from specwatch_models.fitting.workers import spread
from specwatch_models.library.folds import NEVER_HELD_OUT
from specwatch_models.library.library import Library
from specwatch_models.preprocessing.pipeline import apply_steps, fit_steps
from specwatch_models.preprocessing.step import PreprocessingError
from specwatch_models.progress import Progress, silent
from specwatch_models.recipes.recipe import Recipe

# Against the clock, candidates are compared on about this many spectra.
SEARCHED_SPECTRA = 2000
# On more spectra an RBF kernel takes many minutes to fit, so against the clock it gives way to a linear one.
MAX_RBF_SPECTRA = 20_000
_MIN_OF_CLASS = 80
# On such a sample of the library, libsvm would spend most of the time on the last digits of a large C's fit.
_MAX_STEPS_OF_A_PAIR = 2000


@dataclass(frozen=True, eq=False)
class Search:
    ranking: tuple[Candidate, ...]  # the best first
    # What would have been chosen without each fold. Empty unless the validation is nested.
    fold_choices: tuple[Candidate, ...]
    tried: dict[Candidate, Predictions]  # out of fold; empty where there was nothing to choose
    notes: tuple[str, ...] = ()

    @property
    def chosen(self) -> Candidate:
        return self.ranking[0]


def search(
    library: Library, recipe: Recipe, folds: Integers, banned: Collection[str] = (), progress: Progress = silent
) -> Search:
    assert library.labels is not None
    families, notes = _usable_families(library, recipe)
    path = sorted(set(recipe.classifier.C))
    if len(families) == len(path) == 1:
        return Search((Candidate(families[0], path[0]),), (), {}, tuple(notes))

    classes, codes = np.unique(library.labels, return_inverse=True)
    samples = np.unique(library.sample_ids, return_inverse=True)[1]
    weights: Floats = np.ones(len(library))
    y, count, max_iter = library.y, int(folds.max()) + 1, -1
    if recipe.seconds is not None and len(y) > 3 * SEARCHED_SPECTRA:
        max_iter = _MAX_STEPS_OF_A_PAIR
        quotas = np.maximum(np.bincount(codes) * SEARCHED_SPECTRA // len(y), _MIN_OF_CLASS)
        rows, weights = thin(codes, samples, weights, quotas, recipe.seed)
        y, codes, samples, folds = y[rows], codes[rows], samples[rows], folds[rows]
        notes.append(f"The candidates were compared on {len(y):,} of the {len(library):,} spectra, to save time.")

    # A classifier fitted without two folds serves the inner validation of both.
    nested = recipe.validation.nested and count >= 3
    splits = [*combinations(range(count), 1), *(combinations(range(count), 2) if nested else ())]
    deadline = time.time() + (recipe.seconds or np.inf)
    jobs = [
        (family, path, max_iter, library.grid.x, y, codes, np.isin(folds, split), deadline, number == 0)
        for number, family in enumerate(families)
        for split in splits
    ]
    results = list(spread(_predict_along_path, jobs, len(y), "Choosing the settings", progress))

    # For each candidate, (folds + 1, spectra): the classes given without each fold, and last with all of them.
    predicted: dict[Candidate, Integers] = {}
    for number, family in enumerate(families):
        own = results[number * len(splits) : (number + 1) * len(splits)]
        for step in range(min(map(len, own))):
            predicted[Candidate(family, path[step])] = _by_absent_fold([result[step] for result in own], splits, folds)
    if len(predicted) < len(families) * len(path):
        notes.append(
            f"In its {recipe.seconds:g} s the search tried {len(predicted)} of {len(families) * len(path)} candidates."
        )

    def without(fold: int) -> dict[Candidate, Predictions]:
        rows = (folds != NEVER_HELD_OUT) & (folds != fold)
        names, is_banned = tuple(classes.tolist()), np.isin(classes, list(banned))
        return {
            candidate: Predictions(names, is_banned, codes, table[fold], samples, weights).take(rows)
            for candidate, table in predicted.items()
        }

    by_f1 = bool(banned) and recipe.classifier.choose_by == "f1"
    fold_choices = tuple(_rank(without(fold), by_f1)[0] for fold in range(count)) if nested else ()
    tried = without(count)
    return Search(_rank(tried, by_f1), fold_choices, tried, tuple(notes))


def _usable_families(library: Library, recipe: Recipe) -> tuple[list[Family], list[str]]:
    families, notes, faults = [], [], []
    for family in families_of(recipe):
        try:
            fit_steps(family.steps, library.grid.x, library.y[:50])
            families.append(family)
        except PreprocessingError as fault:
            faults.append(fault)
    if not families:
        raise faults[0]
    if faults:
        notes.append(f"Some pretreatments were not tried: {faults[0]}.")
    linear = [family for family in families if family.kernel == "linear"]
    if recipe.seconds is not None and len(library) > MAX_RBF_SPECTRA and 0 < len(linear) < len(families):
        return linear, [*notes, f"With over {MAX_RBF_SPECTRA:,} spectra, only the linear kernel was tried."]
    return families, notes


def _predict_along_path(
    family: Family,
    path: Sequence[float],
    max_iter: int,
    x: Floats,
    y: Floats,
    codes: Integers,
    held: Mask,
    deadline: float,
    needed: bool,
) -> list[Integers]:
    """The classes given to the held-out rows at each C, as far as time allows; at least at one if `needed`."""
    if time.time() > deadline and not needed:
        return []
    known = codes[~held]
    if np.unique(known).size < 2 or not held.any():
        return [np.full(held.sum(), known[0] if known.size else 0) for _ in path]
    steps, features = preprocess(family.steps, x, y[~held])
    unseen = apply_steps(steps, y[held])
    if features.shape[1] > len(y) and (family.kernel == "linear" or family.gamma != "scale"):
        features, unseen = np.split(_in_fewer_columns(np.vstack([features, unseen])), [len(known)])
    svc = OneVsOneSVC(family.kernel, gamma=family.gamma, warm_start=True, max_iter=max_iter)
    predicted = []
    for C in path:
        svc.C = C
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svc.fit(features, known)
        predicted.append(svc.classes_[svc.machine_.predict(unseen)])
        if time.time() > deadline:
            break
    return predicted


def _in_fewer_columns(features: Floats) -> Floats:
    """As many columns as rows, with the same distances between the rows, and so the same SVM."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    products = centred @ centred.T
    return np.linalg.cholesky(products + 1e-12 * (products.trace() or 1) * np.eye(len(products)))


def _by_absent_fold(predicted: Sequence[Integers], splits: Sequence[tuple[int, ...]], folds: Integers) -> Integers:
    table = np.zeros((max(map(max, splits)) + 2, len(folds)), np.int16)
    for classes, split in zip(predicted, splits, strict=True):
        rows = np.flatnonzero(np.isin(folds, split))
        other_fold = sum(split) - folds[rows] if len(split) == 2 else -1
        table[other_fold, rows] = classes
    return table


def _rank(tried: dict[Candidate, Predictions], by_f1: bool) -> tuple[Candidate, ...]:
    """Of equals the first, which has the plainest kernel and the smallest C."""

    def loss(candidate: Candidate) -> tuple[float, float]:
        predictions = tried[candidate]
        f1 = predictions.f1.value if by_f1 else None
        return -round(f1 or 0, 12), round(predictions.error.value or 0, 12)

    return tuple(sorted(tried, key=loss))
