"""Testing a finished model on samples whose class or value is known."""

from dataclasses import replace

import numpy as np

from specwatch_models.judging.findings import Findings, examine
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.model import Memory, Model
from specwatch_models.reporting.class_summary import assess
from specwatch_models.training.checks import first_copies, known_spelling
from specwatch_models.training.preparation import as_model_sees, average_repeats, repeat_groups
from specwatch_models.training.result import Assessment
from specwatch_models.validation.metrics import Predictions
from specwatch_models.validation.mislabelled import find_suspects
from specwatch_models.validation.study import Study

_BLOCK = 4096


def validate(model: Model, library: Library, *, memory: Memory | None = None, report: bool = True) -> Assessment:
    """With the model's `memory`, figures are marked as optimistic if it was trained on some of these samples."""
    library = replace(as_model_sees(library, model), simulated=library.simulated or model.simulated)
    if model.kind == "quantitative":
        from specwatch_models.quantities.validating import validate_quantity

        return validate_quantity(model, library, memory=memory, report=report)
    if library.labels is None:
        raise LibraryError(f"{library.name} has no labels")
    labels = known_spelling(library.labels, model.classes)
    library = replace(library, labels=labels)

    cases, of_row = (
        (library, np.arange(len(library))) if model.banned else (average_repeats(library), repeat_groups(library))
    )
    assert cases.labels is not None
    transferred = model.model_copy(update={"transfer": None})
    blocks = np.split(cases.y, range(_BLOCK, len(cases), _BLOCK))
    findings = Findings.join([examine(transferred, y, np.ones(len(y), bool)) for y in blocks])
    given = np.array(model.classes)[findings.codes]

    notes = []
    if unknown := sorted(set(labels.tolist()) - set(model.classes)):
        counted = "as named wrongly, and as permitted" if model.banned else "as named wrongly"
        notes.append(f"The model has no class {some_of(unknown)}. Those spectra count {counted}.")
    if absent := sorted(set(model.banned) - set(labels.tolist())):
        notes.append(f"This library has no {some_of(absent)}, so it cannot show that the model finds that.")
    study = Study(
        library=library,
        weights=np.ones(len(library)),
        banned=model.banned,
        recipe=model.recipe,
        method=f"test of {model.name} (SHA-256 {model.sha256[:12]})",
        predictions=Predictions.of(cases.labels, given, cases.sample_ids, model.banned),
        optimistic=None if memory is None else _overlap(library, memory),
        suspects=tuple(find_suspects(library, given[of_row], model.banned)),
        unjudged=float(np.mean(~findings.judged)),
        notes=tuple(notes),
    )
    return assess(study, f"Test of {model.name} on {library.name}", report=report)


def _overlap(library: Library, memory: Memory) -> str | None:
    copied = first_copies(memory.y, library.y)[len(memory.y) :] < len(memory.y)
    seen = library.sample_ids[copied | np.isin(library.sample_ids, memory.sample_ids)]
    if not seen.size:
        return None
    return (
        f"{np.unique(seen).size:,} of these samples share an id or a spectrum with the model's own library "
        f"({some_of(seen, 3)}), so the figures are optimistic."
    )
