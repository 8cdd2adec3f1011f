"""Partial least squares, the trade's usual method, with its components chosen by cross-validation."""

import warnings

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.regression import Regression, Term
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.pipeline import apply_steps, fit_steps
from specwatch_models.recipes.recipe import QuantifierRecipe
from specwatch_models.regression.methods.fitted import Fitted, Tuning

_INNER_FOLDS = 10
_MAX_TUNING_SAMPLES = 1000


def fit_pls(x: Floats, y: Floats, targets: Floats, recipe: QuantifierRecipe, seed: int = 0) -> Fitted:
    counts = np.unique(np.minimum(recipe.components, min(len(y) - 1, x.size)))
    errors = np.zeros(counts.size)
    rows = np.random.default_rng(seed).permutation(len(y))[:_MAX_TUNING_SAMPLES]
    for held in np.array_split(rows, min(_INNER_FOLDS, len(rows))) if counts.size > 1 else ():
        kept = np.setdiff1d(rows, held)
        steps, features = fit_steps(recipe.pls_steps, x, y[kept])
        centre = features.mean(axis=0)
        weights = _weights(features - centre, targets[kept], counts[-1])[:, counts - 1]
        predictions = (apply_steps(steps, y[held]) - centre) @ weights + targets[kept].mean()
        errors += np.square(predictions - targets[held, None]).sum(axis=0)

    count = int(counts[errors.argmin()])
    steps, features = fit_steps(recipe.pls_steps, x, y)
    centre = features.mean(axis=0)
    term = Term(steps=steps, centre=centre, weights=_weights(features - centre, targets, count)[:, -1])
    tuning = Tuning("components", tuple(counts.tolist()), np.sqrt(errors / len(rows)), count)
    regression = Regression(terms=(term,), intercept=float(targets.mean()))
    return Fitted(regression, {"components": count}, (tuning,) if counts.size > 1 else ())


def _weights(centred: Floats, targets: Floats, count: int) -> Floats:
    """(features, count) regression vectors for 1 to `count` components. Those past the spectra's rank add nothing."""
    rank = principal_axes(centred[:200], count)[1].size
    additions = np.zeros((centred.shape[1], count))
    if rank and np.ptp(targets):
        # scikit-learn's stopping rule is absolute, and derivatives are small.
        size = centred.std()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "y residual is constant")
            pls = PLSRegression(rank, scale=False).fit(centred / size, targets / targets.std())
        additions[:, :rank] = pls.x_rotations_ * pls.y_loadings_ * (targets.std() / size)
    return additions.cumsum(axis=1)
