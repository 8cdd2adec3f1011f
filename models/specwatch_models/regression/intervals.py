"""Prediction intervals: their width comes from held-out errors, and their shape from leverage."""

import math

import numpy as np
from scipy.special import stdtrit

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.quantifier import Leverage
from specwatch_models.predictors.regression import Regression
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.pipeline import apply_steps
from specwatch_models.regression.metrics import root_mean_square

_COMPONENTS = 30
_RIDGE = 0.01  # of the features' total variance
# From here on there are enough errors to read the 95th percentile off them, whatever their distribution.
_MIN_EMPIRICAL_ERRORS = 100


def fit_leverage(regression: Regression, y: Floats) -> Leverage:
    """In the features of the regression's main term."""
    steps = regression.main_steps
    features = apply_steps(steps, y)
    centre = features.mean(axis=0)
    ridge = _RIDGE * float(features.var(axis=0).sum()) or 1
    loadings, squares = principal_axes(features - centre, _COMPONENTS + 1)
    if squares.size <= _COMPONENTS:
        squares = np.r_[squares, 0]
    leverage = Leverage(
        steps=steps, centre=centre, loadings=loadings[:, :_COMPONENTS], sums_of_squares=squares + ridge, usual=1
    )
    # A sample of leverage h in the library has the leverage h / (1 - h) when it is left out.
    left_out = 1 / np.maximum(1 - 1 / len(y) - leverage.of(y), 1e-9)
    return leverage.model_copy(update={"usual": float(np.median(left_out))})


def half_width(errors: Floats) -> float:
    """What 95% of new errors stay within, given these held-out ones."""
    count = errors.size
    if count >= _MIN_EMPIRICAL_ERRORS:
        return float(np.sort(np.abs(errors))[math.ceil(0.95 * (count + 1)) - 1])
    return float(stdtrit(count, 0.975) * root_mean_square(errors))
