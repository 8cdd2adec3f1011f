"""Testing a finished model on samples whose class is known."""

from dataclasses import replace

import numpy as np

from specwatch_models.classification.checks import known_spelling
from specwatch_models.classification.metrics import Predictions
from specwatch_models.classification.mislabelled import find_suspects
from specwatch_models.classification.summary import assess
from specwatch_models.classification.validation_result import ValidationResult
from specwatch_models.fitting.preparation import average_replicates, replicate_groups
from specwatch_models.fitting.result import Assessment
from specwatch_models.inference.spectrum_results import examine_library
from specwatch_models.library.copies import copies_in
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.model import Model, RetainedSpectra


def validate_classes(model: Model, library: Library, *, memory: RetainedSpectra | None, report: bool) -> Assessment:
    if library.labels is None:
        raise LibraryError(f"{library.name} has no labels")
    labels = known_spelling(library.labels, model.classes)
    library = replace(library, labels=labels)

    cases, of_row = (
        (library, np.arange(len(library))) if model.banned else (average_replicates(library), replicate_groups(library))
    )
    assert cases.labels is not None
    results = examine_library(model, cases.y)
    predicted = np.array(model.classes)[results.codes]

    notes = []
    if unknown := sorted(set(labels.tolist()) - set(model.classes)):
        counted = "as named wrongly, and as permitted" if model.banned else "as named wrongly"
        notes.append(f"The model has no class {some_of(unknown)}. Those spectra count {counted}.")
    if absent := sorted(set(model.banned) - set(labels.tolist())):
        notes.append(f"This library has no {some_of(absent)}, so it cannot show that the model finds that.")
    result = ValidationResult(
        library=library,
        weights=np.ones(len(library)),
        banned=model.banned,
        recipe=model.recipe,
        method=f"test of {model.name} (SHA-256 {model.sha256[:12]})",
        predictions=Predictions.of(cases.labels, predicted, cases.sample_ids, model.banned),
        optimistic=None if memory is None else _overlap(library, memory),
        suspects=tuple(find_suspects(library, predicted[of_row], model.banned)),
        unjudged=float(np.mean(~results.judged)),
        notes=tuple(notes),
    )
    return assess(result, model, f"Test of {model.name} on {library.name}", report=report)


def _overlap(library: Library, memory: RetainedSpectra) -> str | None:
    copied = copies_in(memory.y, library.y) >= 0
    seen = library.sample_ids[copied | np.isin(library.sample_ids, memory.sample_ids)]
    if not seen.size:
        return None
    return (
        f"{np.unique(seen).size:,} of these samples share an id or a spectrum with the model's own library "
        f"({some_of(seen, 3)}), so the figures are optimistic."
    )
