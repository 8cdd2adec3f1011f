"""From a library with reference values to a quantitative model."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import JsonValue
from threadpoolctl import threadpool_limits

from specwatch_drivers.spectra import Floats, Integers
from specwatch_drivers.units import X_SYMBOLS
from specwatch_models.fitting.assembly import assemble_model
from specwatch_models.fitting.result import Assessment, Training
from specwatch_models.library.folds import folds_by_sample, held_out_rows
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.preprocessing.components import PrincipalComponents
from specwatch_models.progress import Progress, silent
from specwatch_models.recipes.recipe import Method, QuantifierRecipe, Recipe
from specwatch_models.regression.calibration import MAX_SAMPLES_OF, METHOD_NAMES, calibrate, predict_held_out
from specwatch_models.regression.evaluation import Evaluation
from specwatch_models.regression.intervals import fit_leverage, half_width
from specwatch_models.regression.maps import check_linear, map_points
from specwatch_models.regression.methods.fitted import Fitted
from specwatch_models.regression.metrics import root_mean_square
from specwatch_models.regression.samples import check_calibration, one_row_a_sample, targets_of
from specwatch_models.reporting.blocks import Table

_UNIT_IN_HEADING = re.compile(r"(?P<name>.*?\S)[\s,_]*(?:\((?P<round>[^()]+)\)|\[(?P<square>[^][]+)\]|(?P<bare>%))")
_KERNEL_NAMES = {"linear": "linear", "scaled": "linear, autoscaled", "matern": "Matérn"}
# The recipe's time goes to the model first, and what is left to the comparisons.
_MODELS_SHARE_OF_TIME = 0.8
_SVR_KEYS = {"relative", "C", "epsilon", "gamma"}
_KEYS_OF: dict[Method, set[str]] = {
    "ensemble": set(),
    "svr": _SVR_KEYS,
    "bootstrap_svr": _SVR_KEYS | {"resamples", "noise", "sigma_x", "sigma_y"},
    "pls": {"pls_steps", "components"},
}


@dataclass(frozen=True, eq=False)
class Learned:
    model: Model
    memory: RetainedSpectra
    evaluation: Evaluation
    fitted: Fitted
    notes: tuple[str, ...]


def train_quantity(
    library: Library,
    recipe: Recipe,
    *,
    target: str,
    unit: str | None = None,
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """`target` is the column's heading, which may give the unit, as in `fat (%)`."""
    if unit is not None:
        recipe = recipe.model_copy(update={"quantifier": recipe.quantifier.model_copy(update={"unit": unit[:40]})})
    learned = learn(one_row_a_sample(library), map_points(library), recipe, library.target_heading or target, progress)
    return conclude(learned, f"Calibration of {learned.evaluation.quantifier.target} on {library.name}", report=report)


def split_heading(heading: str) -> tuple[str, str | None]:
    """`fat (%)` is fat in %."""
    match = _UNIT_IN_HEADING.fullmatch(heading.strip()[:200])
    if match is None:
        return heading.strip(), None
    return match["name"], (match["round"] or match["square"] or match["bare"]).strip()


def learn(samples: Library, points: Library | None, recipe: Recipe, heading: str, progress: Progress) -> Learned:
    started, seconds = time.monotonic(), recipe.seconds or math.inf
    check_calibration(samples, heading)
    if of_maps := points is not None:
        check_linear(recipe)
    method, targets = recipe.quantifier.method, targets_of(samples)
    if len(samples) > MAX_SAMPLES_OF.get(method, math.inf):
        raise LibraryError(
            f"{METHOD_NAMES[method]} is for up to {MAX_SAMPLES_OF[method]:,} samples, and {samples.name} has "
            f"{len(samples):,}: use the recipe auto"
        )
    folds = held_out_rows(folds_by_sample(samples.sample_ids, _fold_count(recipe, len(samples)), seed=recipe.seed))
    # Threads only slow matrices this small, and would change the last digits from one computer to the next.
    with threadpool_limits(1):
        calibration = calibrate(
            recipe, samples, folds, started + _MODELS_SHARE_OF_TIME * seconds, progress, of_maps=of_maps
        )
        comparisons, notes = _compare(recipe, samples, folds, started + seconds, progress)
    if calibration.cut_short:
        notes.insert(0, f"The limit of {seconds:g} s cut the search short. Allow more with --set seconds=N.")

    name, unit = split_heading(heading)
    unit = recipe.quantifier.unit or unit
    regression = calibration.fitted.regression
    quantifier = Quantifier(
        target=name,
        # Penetration is in tenths of a millimetre, and "65 0.1 mm" would read as two numbers.
        unit=f"× {unit}" if unit and unit[0].isdigit() else unit,
        heading=heading,
        calibrated_range=(float(targets.min()), float(targets.max())),
        regression=regression,
        rmsep=root_mean_square(calibration.held_out - targets),
        leverage=None if of_maps else fit_leverage(regression, samples.y),
        half_width=half_width((calibration.held_out - targets) / calibration.widening),
    )
    splits = "Leave-one-sample-out" if len(folds) == len(samples) else f"{len(folds)}-fold"
    evaluation = Evaluation(
        quantifier,
        samples,
        calibration.held_out,
        quantifier.half_width * calibration.widening,
        method=f"{splits} cross-validation, with every choice made anew inside each fold.",
        independent=False,
        comparisons={METHOD_NAMES[method]: calibration.held_out, **comparisons},
    )
    validation: dict[str, JsonValue] = {**evaluation.headline(), "Validated by": evaluation.method}
    model = assemble_model(
        samples if points is None else points, quantifier, recipe=_carried_out(recipe), validation=validation
    )
    return Learned(
        model,
        _retain(samples, points),
        evaluation,
        calibration.fitted,
        (*samples.notes, *notes, *evaluation.warnings()),
    )


def conclude(learned: Learned, title: str, *, report: bool, changes: Sequence[Table] = ()) -> Training:
    model, evaluation = learned.model, learned.evaluation
    choices, page = _choice_tables(learned), None
    if report:
        from specwatch_models.regression.report import render_quantity_report

        page = render_quantity_report(
            title, model, evaluation, learned.notes, changes=changes, choices=choices, tunings=learned.fitted.tunings
        )
    tables = (*choices, evaluation.summary_table(), *evaluation.comparison_tables(), *evaluation.suspect_tables())
    figures = {**evaluation.figures(), "chosen": learned.fitted.choices}
    return Training(model, learned.memory, Assessment(figures, (*tables, *changes), learned.notes, page))


def _retain(samples: Library, points: Library | None) -> RetainedSpectra:
    """Each sample's mean, and then any points of maps, marked as `mapped`."""
    parts = [samples] if points is None else [samples, points]
    count = sum(map(len, parts))
    return RetainedSpectra(
        y=np.vstack([part.y for part in parts]),
        sample_ids=np.concatenate([part.sample_ids for part in parts]),
        targets=np.concatenate([targets_of(part) for part in parts]),
        mapped=np.arange(count) >= len(samples),
        weights=np.ones(count),
    )


def _fold_count(recipe: Recipe, samples: int) -> int:
    if recipe.validation.leave_one_out:
        return samples
    if "folds" in recipe.validation.model_fields_set:
        return recipe.validation.folds
    # In a small library, a fold that lacks a fifth of it would make a much worse model than the real one.
    return samples if samples <= 24 else 10 if samples <= 60 else 5


def _compare(
    recipe: Recipe, samples: Library, folds: Sequence[Integers], deadline: float, progress: Progress
) -> tuple[dict[str, Floats], list[str]]:
    comparisons, notes = {}, []
    for method in dict.fromkeys(recipe.quantifier.compare):
        name = METHOD_NAMES[method]
        if method == recipe.quantifier.method:
            continue
        if len(samples) > MAX_SAMPLES_OF.get(method, math.inf):
            notes.append(f"{name} is not compared: it is for up to {MAX_SAMPLES_OF[method]:,} samples.")
        elif (predictions := predict_held_out(method, recipe, samples, folds, deadline, progress)) is None:
            notes.append(f"{name} is not compared: the recipe's time ran out.")
        else:
            comparisons[name] = predictions
    return comparisons, notes


def _carried_out(recipe: Recipe) -> dict[str, JsonValue]:
    """Without the settings that played no part. The lists stay, since an update chooses among them again."""
    quantifier = recipe.quantifier
    used = {"method", "compare", "unit"}.union(*(_KEYS_OF[each] for each in (quantifier.method, *quantifier.compare)))
    unused = set(QuantifierRecipe.model_fields) - used
    carried_out = {
        **recipe.as_json(quantitative=True),
        "quantifier": quantifier.model_dump(mode="json", exclude_none=True, exclude=unused),
        "validation": recipe.validation.model_dump(mode="json", exclude_unset=True, exclude={"nested"}),
    }
    return {key: value for key, value in carried_out.items() if value != {}}


def _choice_tables(learned: Learned) -> tuple[Table, ...]:
    choices: dict[str, Any] = learned.fitted.choices
    if "heaviest" not in choices:
        rows = [(key, value if isinstance(value, str) else f"{value:g}") for key, value in choices.items()]
        return (Table(("Setting", "Chosen"), rows, "Chosen by cross-validation inside the library."),) if rows else ()
    x_unit = learned.model.x_unit
    symbol = "" if x_unit == "unknown" else X_SYMBOLS[x_unit]
    if any(isinstance(step, PrincipalComponents) for step in learned.fitted.regression.steps):
        symbol = "(components)"
    members = [
        (
            f"{member['weight']:.0%}",
            member["pretreatment"],
            "-".join(f"{end:g}" for end in member["range"]) + f" {symbol}".rstrip(),
            _KERNEL_NAMES[member["kernel"]],
        )
        for member in choices["heaviest"]
    ]
    caption = f"Of the {choices['models_averaged']} models that are averaged, those with the largest weights."
    return (Table(("Weight", "Pretreatment", "Range", "Kernel"), members, caption),)
