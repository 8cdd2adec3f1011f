"""Libraries of maps. A verdict's value is the mean of the values at a map's points.

A reference value belongs to the whole sample, and fitting it to single, unlike points would flatten the calibration.
So the fit is to each map's mean, by linear models only, for which the mean of the values is the value of the mean.
"""

from dataclasses import replace

import numpy as np

from specwatch_models.library.library import Library, LibraryError
from specwatch_models.preprocessing.pipeline import Steps
from specwatch_models.recipes.recipe import Recipe

_MAX_POINTS_A_SAMPLE = 60
_LINEAR_STEPS = ("range", "detrend", "savitzky_golay", "scale", "pca")


def map_points(library: Library) -> Library | None:
    """Some points of each map, from which the model learns how single points look. None for other libraries."""
    if not library.of_maps:
        return None
    shuffled = np.random.default_rng(0).permutation(len(library))
    rows = shuffled[np.argsort(library.sample_ids[shuffled], kind="stable")]
    ids = library.sample_ids[rows]
    places = np.arange(rows.size) - np.searchsorted(ids, ids)
    points = library.take(np.sort(rows[places < _MAX_POINTS_A_SAMPLE]))
    return replace(points, mapped=np.ones(len(points), bool))


def is_linear(steps: Steps) -> bool:
    return all(step.step in _LINEAR_STEPS for step in steps)


def check_linear(recipe: Recipe) -> None:
    quantifier = recipe.quantifier
    steps = recipe.steps + (quantifier.pls_steps if quantifier.method == "pls" else ())
    if quantifier.method not in ("ensemble", "pls") or not is_linear(steps):
        raise LibraryError(
            "a library of maps needs a linear calibration: use the recipe auto or the method pls, with no steps but "
            + ", ".join(_LINEAR_STEPS)
        )
