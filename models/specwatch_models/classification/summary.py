"""A classifier's validation in short: for the terminal, for programs and for the supervisor's page."""

from dataclasses import asdict

import numpy as np
from pydantic import JsonValue

from specwatch_models.classification.capability_report import advice_table, capability_figures, pod_table, result_table
from specwatch_models.classification.metrics import Predictions
from specwatch_models.classification.tables import (
    changes_table,
    comparisons_table,
    figures_table,
    percent,
)
from specwatch_models.classification.validation_result import ValidationResult
from specwatch_models.fitting.result import Assessment
from specwatch_models.library.entries import some_of
from specwatch_models.model import Model

_SUSPECTS_NAMED = 3


def assess(result: ValidationResult, model: Model, title: str, *, report: bool) -> Assessment:
    notes, page = (*model.twin_notes(), *_notes(result)), None
    if report:
        from specwatch_models.classification.report import class_report

        page = class_report(result, model, title, notes)
    tables = [figures_table(result)]
    if found := result.capabilities:
        tables[:0] = result_table(model, found), pod_table(found), advice_table(model, found, result.suspects)
    if result.comparisons:
        tables.append(comparisons_table(result))
    if result.changes:
        tables.append(changes_table(result))
    figures = _figures(result)
    if result.capabilities is not None:
        figures["detection"] = capability_figures(model, result.capabilities, result.suspects)
    return Assessment(figures, tuple(tables), notes, page)


def headline(result: ValidationResult, model: Model) -> dict[str, JsonValue]:
    first = result_table(model, result.capabilities).rows if result.capabilities else ()
    return {name: value for name, value, *_ in (*first, *figures_table(result).rows)}


def _notes(result: ValidationResult) -> tuple[str, ...]:
    notes = [
        f"Check the label of {suspect.source}: it says {suspect.label}, but looks like {suspect.looks_like}."
        + (
            " One such label can hide banned material."
            if suspect.crosses_ban and suspect.looks_like in result.banned
            else ""
        )
        for suspect in result.suspects[:_SUSPECTS_NAMED]
    ]
    if len(result.suspects) > _SUSPECTS_NAMED:
        notes.append(f"The report lists {len(result.suspects) - _SUSPECTS_NAMED} more doubtful labels.")
    predictions = result.predictions
    for code in np.flatnonzero(predictions.is_banned):
        found = predictions.share(predictions.hit, among=predictions.true == code).value
        if found is not None and found < 0.8:
            notes.append(f"Only {percent(found)} of held-out {predictions.classes[code]} was found: add samples of it.")
    if result.capabilities == ():
        notes.append("The library is too small to show what the model can find: add banned and permitted samples.")
    if result.optimistic:
        notes.append(result.optimistic)
    if result.self_validated:
        notes.append(
            f"Figures are optimistic for {some_of(result.self_validated, 12)}: "
            "a class with one sample is validated against other spectra of that sample."
        )
    return (*notes, *result.notes, *result.library.notes)


def _figures(result: ValidationResult) -> dict[str, JsonValue]:
    predictions = result.predictions
    figures: dict[str, JsonValue] = {
        "library": result.library.name,
        "simulated": result.library.simulated,
        "spectra": round(float(result.weights.sum())),
        "samples": np.unique(result.library.sample_ids).size,
        "method": result.method,
        "counted": result.counted,
        "optimistic": bool(result.optimistic or result.self_validated),
        "self_validated": list(result.self_validated),
        **_merit(predictions),
        "classes": list(predictions.classes),
        "banned": list(result.banned),
        "confusion": predictions.confusion().tolist(),
        "comparisons": {name: _merit(other) for name, other in result.comparisons.items()},
        "mislabelled": [asdict(suspect) for suspect in result.suspects],
    }
    if result.changes:
        figures["changes"] = [asdict(change) for change in result.changes]
    if result.unjudged is not None:
        figures["unjudged"] = result.unjudged
    return figures


def _merit(predictions: Predictions) -> dict[str, JsonValue]:
    merit: dict[str, JsonValue] = {"cases": predictions.count(), "error": asdict(predictions.error)}
    if predictions.screening:
        merit |= {
            name: asdict(getattr(predictions, name))
            for name in ("screening_error", "precision", "recall", "specificity", "f1")
        }
        merit |= {"false_hits": predictions.false_hits, "misses": predictions.misses}
    return merit
