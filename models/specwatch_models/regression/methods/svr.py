"""The paper's SVR, with and without resampling, tuned inside the samples that it is given."""

import itertools
import math
import time
import warnings
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR

from specwatch_drivers.spectra import Floats
from specwatch_models.estimators.bootstrap_svr import BootstrapSVR
from specwatch_models.predictors.regression import kernel_values, squared_distances
from specwatch_models.recipes.recipe import Noise, QuantifierRecipe
from specwatch_models.regression.methods.fitted import Fitted, Tuning

_INNER_FOLDS = 5
_MAX_TUNING_SAMPLES = 150
# With a large C, libsvm can polish for minutes a fit that no longer changes.
_ITERATIONS_PER_SAMPLE = 100
_SETTINGS = ("noise", "sigma_x", "sigma_y", "gamma", "C", "epsilon")


@dataclass(frozen=True)
class _Setup:
    """How a recipe's values become the estimator's."""

    resamples: int | None
    seed: int
    spectra_unit: float = 1.0
    target_unit: float = 1.0
    gamma_unit: float = 1.0

    def estimator(self, noise: Noise, sigma_x: float, sigma_y: float) -> BootstrapSVR:
        return BootstrapSVR(
            n_resamples=self.resamples,
            noise=noise,
            sigma_x=sigma_x * self.spectra_unit,
            sigma_y=sigma_y * self.target_unit,
            random_state=self.seed,
        )

    def penalties(self, C: float, epsilon: float, samples: int) -> dict[str, float]:
        return {
            "C": C * self.target_unit,
            "epsilon": epsilon * self.target_unit,
            "max_iter": _ITERATIONS_PER_SAMPLE * max(samples, 200),
        }


def fit_svr(
    y: Floats, targets: Floats, recipe: QuantifierRecipe, *, resample: bool, seed: int = 0, seconds: float = math.inf
) -> Fitted:
    resamples = recipe.resamples if resample else None
    setup = _Setup(resamples, seed)
    if recipe.relative:
        variance = BootstrapSVR(n_resamples=None).expand(y, targets)[1].var(axis=0).sum()
        spread = math.sqrt(y.var(axis=0).mean())
        setup = _Setup(resamples, seed, spread, float(targets.std() or 1), 1 / float(variance or 1))
    if not resample:
        recipe = recipe.model_copy(update={"noise": ("none",), "sigma_x": (0.0,), "sigma_y": (0.0,)})
    grid = [getattr(recipe, name) for name in _SETTINGS]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        errors: Floats = np.zeros([len(values) for values in grid])
        cut_short = False
        if errors.size > 1:
            found, cut_short = _inner_errors(y, targets, recipe, setup, time.monotonic() + seconds)
            errors = found.reshape(errors.shape)
        best = [values[at] for values, at in zip(grid, np.unravel_index(errors.argmin(), errors.shape), strict=True)]
        noise, sigma_x, sigma_y, gamma, C, epsilon = best
        estimator = setup.estimator(noise, sigma_x, sigma_y)
        estimator.set_params(gamma=gamma * setup.gamma_unit, **setup.penalties(C, epsilon, len(y))).fit(y, targets)

    tunings = tuple(
        Tuning(name, values, np.moveaxis(errors, axis, 0).reshape(len(values), -1).min(axis=1), best[axis])
        for axis, (name, values) in enumerate(zip(_SETTINGS, grid, strict=True))
        if len(values) > 1
    )
    choices: dict[str, JsonValue] = dict(list(zip(_SETTINGS, best, strict=True))[0 if resample else 3 :])
    return Fitted(estimator.regression_, choices, tunings, cut_short)


def _inner_errors(
    y: Floats, targets: Floats, recipe: QuantifierRecipe, setup: _Setup, deadline: float
) -> tuple[Floats, bool]:
    """The RMSE of each combination, and whether time ran out before the last fold."""
    rows = np.random.default_rng(setup.seed).permutation(len(y))[:_MAX_TUNING_SAMPLES]
    misses = []
    for held in np.array_split(rows, min(_INNER_FOLDS, len(rows))):
        # Only what is left is resampled, so no copy of a held-out sample is ever learned.
        kept = np.setdiff1d(rows, held)
        misses.append(_try_all(y[kept], targets[kept], y[held], recipe, setup) - targets[held])
        if time.monotonic() > deadline:
            break
    joined = np.hstack(misses)
    return np.sqrt(np.square(joined).mean(axis=1)), joined.shape[1] < len(rows)


def _try_all(y: Floats, targets: Floats, held_out: Floats, recipe: QuantifierRecipe, setup: _Setup) -> Floats:
    """(combinations, held-out samples) predictions. Distances are worked out once for each kind of noise."""
    predictions = []
    for noise in itertools.product(recipe.noise, recipe.sigma_x, recipe.sigma_y):
        scale, features, noisy_targets = setup.estimator(*noise).expand(y, targets)
        squares = squared_distances(np.vstack([features, scale.apply(held_out)]), features)
        for gamma in recipe.gamma:
            own, others = np.split(kernel_values("rbf", gamma * setup.gamma_unit, squares), [len(features)])
            for C, epsilon in itertools.product(recipe.C, recipe.epsilon):
                tolerance = 1e-3 * float(noisy_targets.std() or 1)
                svr = SVR(kernel="precomputed", tol=tolerance, **setup.penalties(C, epsilon, len(y)))
                with config_context(assume_finite=True, skip_parameter_validation=True):
                    svr.fit(own, noisy_targets)
                predictions.append(others[:, svr.support_] @ svr.dual_coef_[0] + svr.intercept_[0])
    return np.array(predictions)
