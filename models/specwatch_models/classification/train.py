"""Training a model that names classes: choose, validate, fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from specwatch_models.classification.candidates import Candidate, fit_classifier
from specwatch_models.classification.capability import measure_capability
from specwatch_models.classification.checks import check_classes, copy_notes, match_background, match_banned
from specwatch_models.classification.cross_validation import CrossValidation, comparison_name
from specwatch_models.classification.label_slips import check_label_slips
from specwatch_models.classification.metrics import Predictions
from specwatch_models.classification.mislabelled import find_suspects
from specwatch_models.classification.retention import retain
from specwatch_models.classification.search import search
from specwatch_models.classification.summary import assess, headline
from specwatch_models.classification.validation_result import ValidationResult
from specwatch_models.detection.calibration import calibrate_detector
from specwatch_models.fitting.assembly import assemble_model
from specwatch_models.fitting.result import Training
from specwatch_models.fitting.workers import dismiss_workers
from specwatch_models.library.entries import some_of
from specwatch_models.library.folds import NEVER_HELD_OUT, folds_by_sample, held_out_rows, self_validated_classes
from specwatch_models.library.library import Library
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.progress import Progress
from specwatch_models.recipes.recipe import Recipe

# Leaving out each sample in turn takes a fit a sample; past this many spectra in all those fits it is skipped.
MAX_LEAVE_ONE_OUT = 2_000_000
# The time for nearest neighbours grows with the square of the spectra.
MAX_COMPARED = 100_000


def train_classes(
    library: Library, recipe: Recipe, banned: Iterable[str], background: str | None, *, report: bool, progress: Progress
) -> Training:
    labels = check_classes(library)
    folds = folds_by_sample(library.sample_ids, recipe.validation.folds, labels=labels, seed=recipe.seed)
    cv = CrossValidation(library, folds, match_banned(labels, banned), np.ones(len(library)))
    background = match_background(labels, background, cv.banned)
    check_label_slips(library, cv.banned)
    found = search(library, recipe, folds, cv.banned, progress)

    # The model's limits need the chosen recipe in every fold, and the honest error each fold's own choice.
    chosen = list(enumerate([found.chosen] * (folds.max() + 1)))
    own = list(enumerate(found.fold_choices)) or chosen
    jobs = list(dict.fromkeys(chosen + own))
    fitted = dict(zip(jobs, cv.fit(jobs, "Validating", progress), strict=True))
    classifiers = [fitted[job] for job in chosen]

    comparisons, notes, methods = {}, [*found.notes, *copy_notes(library)], recipe.classifier.compare
    if methods and len(library) > MAX_COMPARED:
        methods = ()
        notes.append(f"With over {MAX_COMPARED:,} spectra, the comparison with other methods was skipped.")
    for method in methods:
        name, steps = comparison_name(method, recipe), [candidate.family.steps for _, candidate in own]
        comparisons[name] = cv.compare(method, recipe, steps, f"Comparing: {name.lower()}", progress)
    if recipe.validation.leave_one_out:
        if (predictions := _leave_one_out(cv, found.chosen, progress)) is None:
            notes.append("The library is too large to leave out one sample at a time, so that was skipped.")
        else:
            comparisons["SVM, one sample left out at a time" + (" (optimistic)" if found.tried else "")] = predictions

    result = ValidationResult(
        library=library,
        weights=cv.weights,
        banned=cv.banned,
        background=background,
        recipe=found.chosen.fixed_in(recipe).as_json(quantitative=False),
        method=f"{len(chosen)} folds by sample" + (", choosing anew inside each" if found.fold_choices else ""),
        predictions=cv.score([fitted[job] for job in own]),
        optimistic="The folds that chose the settings also gave the figures, so these are a little optimistic. "
        "For figures that are not, train with --set nested=true."
        if found.tried and not found.fold_choices
        else None,
        comparisons=comparisons,
        search=found,
        notes=tuple(notes),
    )
    return conclude(result, cv, found.chosen, classifiers, seed=recipe.seed, report=report, progress=progress)


def conclude(
    result: ValidationResult,
    cv: CrossValidation,
    candidate: Candidate,
    classifiers: Sequence[Classifier],
    *,
    seed: int,
    report: bool,
    progress: Progress,
) -> Training:
    """Fit the whole library and make the model. `classifiers` are the candidate's, one for each fold."""
    library, labels = cv.library, cv.library.labels
    assert labels is not None
    dismiss_workers(len(library))
    predicted = cv.label_spectra(classifiers)
    notes = list(result.notes)
    if (single := labels[cv.folds == NEVER_HELD_OUT]).size:
        notes.append(f"One spectrum is all there is of {some_of(single)}: it is learned, but cannot be validated.")
    result = replace(
        result,
        self_validated=self_validated_classes(library.sample_ids, labels, cv.folds),
        suspects=tuple(find_suspects(library, predicted, cv.banned)),
        notes=tuple(notes),
    )

    stage, steps = "Fitting the model", 2 + bool(cv.banned) + report
    progress(stage, 0, steps)
    classifier, support = fit_classifier(candidate, library.grid.x, library.y, labels, cv.weights, n_jobs=-1)
    progress(stage, 1, steps)
    calibration = None
    if cv.banned:
        is_banned = np.isin(classifier.classes, cv.banned)
        calibration = calibrate_detector(library, classifier.classes, is_banned, cv.folds, cv.weights)
    model = assemble_model(
        library,
        classifier,
        [(rows, predicted[rows]) for rows in held_out_rows(cv.folds)],
        detector=calibration.detector if calibration else None,
        weights=cv.weights,
        recipe=result.recipe,
        validation={},
    ).model_copy(update={"background": result.background})
    if calibration:
        progress(stage, 2, steps)
        result = replace(result, capabilities=measure_capability(model, library, calibration.held_out, classifiers))
    model = model.model_copy(update={"validation": headline(result, model)})
    memory = retain(library, np.union1d(support, np.flatnonzero(predicted != labels)), cv.weights, seed)
    progress(stage, steps - report, steps)
    assessment = assess(result, model, f"{model.kind.capitalize()} model from {library.name}", report=report)
    progress(stage, steps, steps)
    return Training(model, memory, assessment)


def _leave_one_out(cv: CrossValidation, candidate: Candidate, progress: Progress) -> Predictions | None:
    library = cv.library
    samples = np.unique(library.sample_ids).size
    if samples * len(library) > MAX_LEAVE_ONE_OUT:
        return None
    cv = replace(cv, folds=folds_by_sample(library.sample_ids, samples, labels=library.labels))
    jobs = list(enumerate([candidate] * (cv.folds.max() + 1)))
    return cv.score(cv.fit(jobs, "Leaving out one sample at a time", progress))
