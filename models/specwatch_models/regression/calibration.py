"""Fitting a recipe's method, and testing it on samples that had no part in any of its choices."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.library.library import Library
from specwatch_models.preprocessing.pipeline import fit_steps
from specwatch_models.progress import Progress
from specwatch_models.recipes.recipe import Method, Recipe
from specwatch_models.regression.intervals import fit_leverage
from specwatch_models.regression.methods.ensemble import fit_ensemble
from specwatch_models.regression.methods.fitted import Fitted
from specwatch_models.regression.samples import targets_of

METHOD_NAMES: dict[Method, str] = {
    "ensemble": "Average of kernel models",
    "bootstrap_svr": "Bootstrap SVR",
    "svr": "Plain SVR",
    "pls": "PLS",
}
# libsvm's time grows faster than the square of its samples.
MAX_SAMPLES_OF: dict[Method, int] = {"bootstrap_svr": 500, "svr": 2000}


@dataclass(frozen=True, eq=False)
class Calibration:
    fitted: Fitted  # to all samples
    held_out: Floats  # (samples,) each one's prediction by a model made without it
    widening: Floats  # (samples,) its expected error there, as a multiple of a typical one
    cut_short: bool


def fit_method(
    method: Method,
    recipe: Recipe,
    x: Floats,
    y: Floats,
    targets: Floats,
    seconds: float = math.inf,
    *,
    of_maps: bool = False,
) -> Fitted:
    """Everything is learned and tuned from these samples alone."""
    steps, features = fit_steps(recipe.steps, x, y)
    for step in steps:
        x = step.axis(x)
    # These two need scikit-learn, which is slow to load.
    if method == "pls":
        from specwatch_models.regression.methods.pls import fit_pls

        fitted = fit_pls(x, features, targets, recipe.quantifier, recipe.seed)
    elif method == "ensemble":
        fitted = fit_ensemble(x, features, targets, recipe.seed, seconds, linear=of_maps)
    else:
        from specwatch_models.regression.methods.svr import fit_svr

        resample = method == "bootstrap_svr"
        fitted = fit_svr(features, targets, recipe.quantifier, resample=resample, seed=recipe.seed, seconds=seconds)
    return replace(fitted, regression=fitted.regression.model_copy(update={"steps": steps}))


def calibrate(
    recipe: Recipe, samples: Library, folds: Sequence[Integers], deadline: float, progress: Progress, *, of_maps: bool
) -> Calibration:
    method, targets = recipe.quantifier.method, targets_of(samples)
    stage, fits = f"Fitting and validating: {METHOD_NAMES[method]}", len(folds) + 1
    held_out, widening, cut_short = np.empty(len(samples)), np.ones(len(samples)), False
    # The last fit holds nothing out, and is the model.
    for done, rows in enumerate((*folds, np.zeros(0, np.intp))):
        progress(stage, done, fits)
        y, seconds = np.delete(samples.y, rows, axis=0), (deadline - time.monotonic()) / (fits - done)
        fitted = fit_method(method, recipe, samples.grid.x, y, np.delete(targets, rows), seconds, of_maps=of_maps)
        cut_short |= fitted.cut_short
        if rows.size:
            held_out[rows] = fitted.regression.predict(samples.y[rows])
        if rows.size and not of_maps:
            widening[rows] = fit_leverage(fitted.regression, y).widening(samples.y[rows])
    progress(stage, fits, fits)
    return Calibration(fitted, held_out, widening, cut_short)


def predict_held_out(
    method: Method, recipe: Recipe, samples: Library, folds: Sequence[Integers], deadline: float, progress: Progress
) -> Floats | None:
    """For a comparison, which is fair only if it is finished: None if time runs out."""
    stage, targets = f"Comparing: {METHOD_NAMES[method]}", targets_of(samples)
    predictions = np.empty(len(samples))
    for done, rows in enumerate(folds):
        progress(stage, done, len(folds))
        if (seconds := deadline - time.monotonic()) <= 0:
            return None
        y = np.delete(samples.y, rows, axis=0)
        fitted = fit_method(method, recipe, samples.grid.x, y, np.delete(targets, rows), seconds)
        if fitted.cut_short:
            return None
        predictions[rows] = fitted.regression.predict(samples.y[rows])
    progress(stage, len(folds), len(folds))
    return predictions
