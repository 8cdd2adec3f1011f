"""Testing a quantitative model on samples of known value."""

import numpy as np

from specwatch_drivers.spectra import Mask
from specwatch_models.fitting.result import Assessment
from specwatch_models.inference.spectrum_results import examine_library
from specwatch_models.library.copies import copies_in
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.regression.evaluation import Evaluation
from specwatch_models.regression.maps import map_points
from specwatch_models.regression.samples import one_row_a_sample, targets_of

# Values spread evenly over a range have a standard deviation of about this share of it.
_SPREAD_OF_RANGE = 0.29


def validate_quantity(
    model: Model, library: Library, *, memory: RetainedSpectra | None = None, report: bool = True
) -> Assessment:
    """The library is on the model's grid, and has been through its transfer."""
    samples = known_samples(model.quantifier, library)
    seen = np.zeros(len(samples), bool) if memory is None else _seen_before(samples, memory)
    notes = list(samples.notes)
    if seen.all():
        notes.append("The model was trained on all of these samples, so every figure is optimistic.")
    elif seen.any():
        names = some_of(samples.sample_ids[seen])
        notes.append(f"{seen.sum()} of {seen.size} samples are left out, as the model was trained on them: {names}.")
        samples = samples.take(~seen)

    evaluation = evaluate(model.quantifier, samples, optimistic=bool(seen.all()))
    unjudged = _unjudged(model, samples, map_points(library) or samples)
    low, high = model.quantifier.calibrated_range
    for rows, what in (
        (unjudged, "are unlike the library or have a poor signal, and would be inconclusive"),
        ((evaluation.reference < low) | (evaluation.reference > high), "lie outside the calibrated range"),
    ):
        if rows.any():
            names = some_of(samples.sample_ids[rows])
            notes.append(f"{rows.sum()} of {rows.size} samples {what}: {names}. The figures include them.")
    notes += evaluation.warnings()

    page = None
    if report:
        from specwatch_models.regression.report import render_quantity_report

        page = render_quantity_report(f"Validation of {model.name} on {library.name}", model, evaluation, notes)
    figures = {**evaluation.figures(), "inconclusive": samples.sample_ids[unjudged].tolist()}
    return Assessment(figures, (evaluation.summary_table(), *evaluation.suspect_tables()), tuple(notes), page)


def known_samples(quantifier: Quantifier, library: Library) -> Library:
    low, high = quantifier.calibrated_range
    return one_row_a_sample(library, _SPREAD_OF_RANGE * (high - low))


def evaluate(quantifier: Quantifier, samples: Library, *, optimistic: bool = False) -> Evaluation:
    values, _, high = quantifier.predict(samples.y)
    method = "Predicted by the finished model."
    return Evaluation(quantifier, samples, values, high - values, method, independent=True, optimistic=optimistic)


def _unjudged(model: Model, samples: Library, spectra: Library) -> Mask:
    """Which samples have mostly spectra that the model would not judge."""
    judged = examine_library(model, spectra.y).judged
    names, groups = np.unique(spectra.sample_ids, return_inverse=True)
    return np.isin(samples.sample_ids, names[np.bincount(groups, judged) < np.bincount(groups) / 2])


def _seen_before(samples: Library, memory: RetainedSpectra) -> Mask:
    """By spectrum, or by id and value together: an id alone may be a row number that any table has."""
    assert memory.targets is not None
    answers = set(zip(np.char.lower(memory.sample_ids), memory.targets, strict=True))
    rows = zip(np.char.lower(samples.sample_ids), targets_of(samples), strict=True)
    return np.logical_or(copies_in(memory.y, samples.y) >= 0, [answer in answers for answer in rows])
