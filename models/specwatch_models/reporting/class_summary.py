"""A study of classes in short: for the terminal, for programs and for the supervisor's page."""

from dataclasses import asdict

import numpy as np
from pydantic import JsonValue

from specwatch_models.library.entries import some_of
from specwatch_models.reporting.class_tables import (
    changes_table,
    comparisons_table,
    figures_table,
    percent,
)
from specwatch_models.training.result import Assessment
from specwatch_models.validation.metrics import Predictions
from specwatch_models.validation.study import Study

_SUSPECTS_NAMED = 3


def assess(study: Study, title: str, *, report: bool) -> Assessment:
    notes, page = _notes(study), None
    if report:
        from specwatch_models.reporting.class_report import class_report

        page = class_report(study, title, notes)
    tables = [figures_table(study)]
    if study.comparisons:
        tables.append(comparisons_table(study))
    if study.changes:
        tables.append(changes_table(study))
    return Assessment(_figures(study), tuple(tables), notes, page)


def headline(study: Study) -> dict[str, JsonValue]:
    return {name: value for name, value, *_ in figures_table(study).rows}


def _notes(study: Study) -> tuple[str, ...]:
    notes = [
        f"Check the label of {suspect.source}: it says {suspect.label}, but looks like {suspect.looks_like}."
        + (
            " One such label can hide banned material."
            if suspect.crosses_ban and suspect.looks_like in study.banned
            else ""
        )
        for suspect in study.suspects[:_SUSPECTS_NAMED]
    ]
    if len(study.suspects) > _SUSPECTS_NAMED:
        notes.append(f"The report lists {len(study.suspects) - _SUSPECTS_NAMED} more doubtful labels.")
    predictions = study.predictions
    for code in np.flatnonzero(predictions.is_banned):
        found = predictions.share(predictions.hit, among=predictions.true == code).value
        if found is not None and found < 0.8:
            notes.append(f"Only {percent(found)} of held-out {predictions.classes[code]} was found: add samples of it.")
    if study.optimistic:
        notes.append(study.optimistic)
    if study.self_validated:
        notes.append(
            f"Figures are optimistic for {some_of(study.self_validated, 12)}: "
            "a class with one sample is validated against other spectra of that sample."
        )
    return (*notes, *study.notes, *study.library.notes)


def _figures(study: Study) -> dict[str, JsonValue]:
    predictions = study.predictions
    figures: dict[str, JsonValue] = {
        "library": study.library.name,
        "simulated": study.library.simulated,
        "spectra": round(float(study.weights.sum())),
        "samples": np.unique(study.library.sample_ids).size,
        "method": study.method,
        "counted": study.counted,
        "optimistic": bool(study.optimistic or study.self_validated),
        "self_validated": list(study.self_validated),
        **_merit(predictions),
        "classes": list(predictions.classes),
        "banned": list(study.banned),
        "confusion": predictions.confusion().tolist(),
        "comparisons": {name: _merit(other) for name, other in study.comparisons.items()},
        "mislabelled": [asdict(suspect) for suspect in study.suspects],
    }
    if study.changes:
        figures["changes"] = [asdict(change) for change in study.changes]
    if study.unjudged is not None:
        figures["unjudged"] = study.unjudged
    return figures


def _merit(predictions: Predictions) -> dict[str, JsonValue]:
    merit: dict[str, JsonValue] = {"cases": predictions.count(), "error": asdict(predictions.error)}
    if predictions.screening:
        merit |= {name: asdict(getattr(predictions, name)) for name in ("screening_error", "precision", "recall", "f1")}
        merit |= {"false_hits": predictions.false_hits, "misses": predictions.misses}
    return merit
