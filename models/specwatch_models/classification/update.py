"""Updating a model of classes: the support vectors so far and the batch are learned together (Liu et al., 2018).

The spectra are remembered before preprocessing, which is fitted anew, so that it is not blind to a new class.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.spectra import Mask
from specwatch_models.classification.candidates import Candidate, families_of
from specwatch_models.classification.checks import check_classes, known_spelling, match_background, match_banned
from specwatch_models.classification.cross_validation import CrossValidation
from specwatch_models.classification.label_slips import check_label_slips
from specwatch_models.classification.tables import percent
from specwatch_models.classification.train import conclude
from specwatch_models.classification.validation_result import Change, ValidationResult
from specwatch_models.fitting.preparation import replicate_groups
from specwatch_models.fitting.result import Training
from specwatch_models.library.copies import copies_in
from specwatch_models.library.entries import some_of
from specwatch_models.library.folds import NEVER_HELD_OUT, folds_by_sample
from specwatch_models.library.library import Library, LibraryError, Texts
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.progress import Progress
from specwatch_models.recipes.recipe import Recipe

# A figure is clearly worse when it falls by the small share beyond chance, or by the large one in two cases or more.
_SMALL_FALL, _LARGE_FALL, _CHANCE = 0.02, 0.1, 0.05


class UpdateError(SpecwatchError):
    """The update is refused, and nothing is written."""


def update_classes(
    parent: Model, memory: RetainedSpectra, batch: Library, banned: Collection[str], *, report: bool, progress: Progress
) -> Training:
    _refuse_if_foreign(parent, batch)
    library = _join(memory.as_library(parent), batch)
    labels, old = check_classes(library), np.arange(len(library)) < len(memory.y)
    recipe = Recipe.model_validate(parent.recipe)
    candidate = Candidate(families_of(recipe)[0], recipe.classifier.C[0])
    folds = folds_by_sample(library.sample_ids, recipe.validation.folds, labels=labels, seed=recipe.seed)
    weights = np.r_[memory.weights, np.ones(np.count_nonzero(~old))]
    cv = CrossValidation(library, folds, match_banned(labels, [*parent.banned, *banned]), weights)

    check_label_slips(library, cv.banned)
    jobs = list(enumerate([candidate] * (folds.max() + 1)))
    classifiers = cv.fit(jobs, "Validating with the batch", progress)
    possible = [job for job in jobs if np.unique(labels[old & (folds != job[0])]).size > 1]
    earlier = dict(zip(possible, cv.fit(possible, "Validating without it", progress, known=old), strict=True))
    before = cv.label_spectra([earlier.get(job, parent.classifier) for job in jobs])
    after = cv.label_spectra(classifiers)
    # Where a fold holds all that was known of a class, there is no "before" for it.
    divided = [name for name in parent.classes if np.ptp(folds[old & (labels == name)]) > 0]
    compared = old & np.isin(labels, divided)
    _refuse_if_worse(cv, compared, ~old, before, after)

    notes = [f"Updated from {parent.name} with {np.count_nonzero(~old):,} spectra of {batch.name}."]
    for name in sorted(set(labels.tolist()) - set(parent.classes)):
        standing = "banned" if name in cv.banned else "permitted; if it should be banned, update with --banned"
        notes.append(f"New class: {name}" + (f" ({standing})." if cv.banned else "."))
    result = ValidationResult(
        library=library,
        weights=weights,
        banned=cv.banned,
        background=match_background(labels, parent.background, cv.banned),
        recipe=parent.recipe,
        method=f"{len(jobs)} folds by sample, of the remembered spectra and the batch",
        predictions=cv.score(classifiers),
        changes=tuple(_changes(cv, compared, ~old & (folds != NEVER_HELD_OUT), before, after)),
        notes=(
            *notes,
            "The settings were chosen on the earlier spectra, so figures for those may be a little optimistic.",
        ),
    )
    training = conclude(result, cv, candidate, classifiers, seed=recipe.seed, report=report, progress=progress)
    # The finished models too, for the classes that the folds could not test.
    final = [model.classifier.predict(library.y) for model in (parent, training.model)]
    _refuse_if_worse(cv, old & ~compared, ~old, *final)
    return training


def _refuse_if_foreign(parent: Model, batch: Library) -> None:
    """Learning spectra in the wrong units would widen the very limits that catch such spectra."""
    low, high = parent.domain.level_range
    levels = batch.y.mean(axis=1)
    if (outside := (levels < low) | (levels > high)).mean() > 0.5:
        raise UpdateError(
            f"the update is refused: {some_of(batch.sources[outside], 3)} lie around {np.median(levels[outside]):.3g}, "
            f"far from any spectrum that {parent.name} knows. If they are in other units, give --y-unit; "
            "otherwise train a new model on the whole library"
        )


def _join(known: Library, batch: Library) -> Library:
    """The remembered spectra, and then those of the batch that are not among them."""
    assert known.labels is not None
    if batch.labels is None:
        raise LibraryError(f"{batch.name} has no labels")
    labels = np.r_[known.labels, known_spelling(batch.labels, set(known.labels))]
    first = copies_in(known.y, batch.y)
    learned = first >= 0
    if (contrary := learned & (labels[first] != labels[len(known) :])).any():
        raise UpdateError(
            f"the update is refused: the model has already learned {some_of(batch.sources[contrary], 5)} under another "
            f"label ({some_of(labels[first][contrary])}). To change a label, mend the library and train again"
        )
    if learned.all():
        raise UpdateError(f"{known.name} has already learned every spectrum of {batch.name}")
    notes = batch.notes
    if learned.any():
        notes += (f"Already learned, and so left out: {some_of(batch.sources[learned], 5)}.",)
    new = batch.take(~learned)
    return replace(
        known,
        name=f"{known.name} and {batch.name}",
        y=np.vstack([known.y, new.y], dtype=np.float32),
        sample_ids=np.r_[known.sample_ids, new.sample_ids],
        sources=np.r_[known.sources, new.sources],
        labels=labels[np.r_[np.ones(len(known), bool), ~learned]],
        mapped=np.concatenate(
            [np.zeros(len(part), bool) if part.mapped is None else part.mapped for part in (known, new)]
        ),
        simulated=batch.simulated,
        notes=notes,
    )


def _changes(cv: CrossValidation, old: Mask, new: Mask, before: Texts, after: Texts) -> Iterator[Change]:
    labels = cv.library.labels
    assert labels is not None
    named = before == labels, after == labels
    hits = np.isin(before, cv.banned), np.isin(after, cv.banned)
    figures = [("Named rightly, of earlier spectra", old, named), ("Named rightly, of the batch", new, named)]
    if cv.banned:
        figures += [(f"Found, of {name}", (old | new) & (labels == name), hits) for name in cv.banned]
        figures.append(("False hits, of permitted spectra", (old | new) & ~np.isin(labels, cv.banned), hits))
    for name, rows, events in figures:
        if rows.any():
            yield Change(name, *(float(np.average(each[rows], weights=cv.weights[rows])) for each in events))


def _refuse_if_worse(cv: CrossValidation, compared: Mask, new: Mask, before: Texts, after: Texts) -> None:
    library, banned = cv.library, cv.banned
    assert library.labels is not None
    if not banned:
        return
    is_banned = np.isin(library.labels, banned)
    was_right, is_right = np.isin(before, banned) == is_banned, np.isin(after, banned) == is_banned
    groups, falls = replicate_groups(library), []
    # Learning a sample's few false hits costs the SVMs some banned spectra, which the detector still finds.
    samples = np.unique(library.sample_ids, return_inverse=True)[1]
    at_odds = (2 * np.bincount(samples, new & ~was_right) > np.bincount(samples, new)).any()
    sides = {f"of {name} it would find": library.labels == name for name in banned}
    if len(banned) > 1:
        sides["of all banned spectra it would find"] = is_banned
    sides["of permitted spectra it would clear"] = ~is_banned
    for what, side in sides.items():
        if not (rows := side & compared).any():
            continue
        was, now = (float(np.average(right[rows], weights=cv.weights[rows])) for right in (was_right, is_right))
        # Repeats of a sample go together, so they are one piece of evidence.
        lost, won = (np.unique(groups[rows & turned]).size for turned in (was_right > is_right, was_right < is_right))
        beyond_chance = at_odds and was - now >= _SMALL_FALL and bdtr(won, won + lost, 0.5) < _CHANCE
        if beyond_chance or (was - now >= _LARGE_FALL and lost - won >= 2) or now == 0 < was:
            falls.append(f"{what} {percent(now)} in place of {percent(was)}")
    if falls:
        # What the earlier spectra alone make of the batch shows which of its labels are at odds with them.
        odd = library.sources[new & ~was_right]
        raise UpdateError(
            f"the update is refused, as the model would get clearly worse: {'; '.join(falls)}. "
            f"Check the batch's labels{f', first of {some_of(odd, 5)}' if odd.size else ''}. "
            "If they are right, train a new model on the whole library"
        )
