"""The models that `auto` weighs: each pretreatment, on each stretch of the axis, with each kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.regression import kernel_values, squared_distances
from specwatch_models.preprocessing.pipeline import Steps, fit_steps
from specwatch_models.preprocessing.savitzky_golay import SavitzkyGolay
from specwatch_models.preprocessing.scatter import Normalise, StandardNormalVariate
from specwatch_models.regression.maps import is_linear

# `scaled` is linear on features that are each divided by their deviation.
Form = Literal["linear", "scaled", "matern"]

# The axis is cut into this many stretches, and once more half a stretch further on.
_CUTS: dict[Form, tuple[int, ...]] = {"linear": (1, 2, 4, 8, 16), "scaled": (1, 2, 4), "matern": (1, 2, 4)}
_MIN_POINTS = 4
# Filters are as wide as is usual for spectra of up to this many points, and wider for denser ones.
_USUAL_POINTS = 700
# The kernel bends over about six times the library's spread; near the library it is as strong as the linear one.
_MATERN_GAMMA, MATERN_HEIGHT = 1 / 12, 12.0


@dataclass(frozen=True, eq=False)
class View:
    """The library after one pretreatment."""

    name: str
    steps: Steps
    centre: Floats
    deviations: Floats
    features: Floats  # (samples, points), less the centre


@dataclass(frozen=True, eq=False)
class Candidate:
    view: View
    form: Form
    window: slice
    prior: float  # a logarithm: a narrow stretch has many rivals, and so must show more

    @cached_property
    def factors(self) -> Floats:
        """For each feature of the window, what gives the library a total variance of 1."""
        deviations = self.view.deviations[self.window]
        if self.form == "scaled":
            scaled: Floats = deviations.size**-0.5 / deviations
            return scaled
        return np.full(deviations.size, float(deviations @ deviations) ** -0.5)

    @property
    def gamma(self) -> float:
        return _MATERN_GAMMA * float(self.factors[0]) ** 2

    def kernel(self, rows: slice, columns: slice) -> Floats:
        first, second = self.view.features[rows, self.window], self.view.features[columns, self.window]
        if self.form == "matern":
            return MATERN_HEIGHT * kernel_values("matern", self.gamma, squared_distances(first, second))
        return (first * np.square(self.factors)) @ second.T


def list_candidates(x: Floats, y: Floats, *, linear: bool) -> list[Candidate]:
    """Whole spectra come first, so that a search that is cut short has seen them."""
    allowed = {name: steps for name, steps in _pretreatments(x.size).items() if not linear or is_linear(steps)}
    views = [view for name, steps in allowed.items() if (view := _view(name, steps, x, y))]
    candidates = []
    for form, cuts in _CUTS.items():
        for cut in () if linear and form == "matern" else cuts:
            if cut > 1 and x.size < cut * _MIN_POINTS:
                break
            edges = np.linspace(0, x.size, 2 * cut + 1).round().astype(int).tolist()
            windows = [slice(start, stop) for start, stop in zip(edges, edges[2:], strict=False)]
            prior = -float(np.log(len(windows)))
            candidates += [Candidate(view, form, window, prior) for window in windows for view in views]
    return sorted(candidates, key=lambda candidate: -candidate.prior)


def _pretreatments(points: int) -> dict[str, Steps]:
    def derivative(order: int, window: int) -> SavitzkyGolay:
        half = round(window // 2 * max(1, points / _USUAL_POINTS))
        return SavitzkyGolay(window=min(2 * half + 1, 201), derivative=order)

    snv, length = StandardNormalVariate(), Normalise()
    every: dict[str, Steps] = {
        "none": (),
        "SNV": (snv,),
        "first derivative": (derivative(1, 7),),
        "smoothed first derivative": (derivative(1, 17),),
        "second derivative": (derivative(2, 11),),
        "smoothed second derivative": (derivative(2, 21),),
        "SNV, first derivative": (snv, derivative(1, 7)),
        "first derivative, normalised": (derivative(1, 7), length),
        "second derivative, normalised": (derivative(2, 15), length),
    }
    return {
        name: steps
        for name, steps in every.items()
        if all(step.window < points for step in steps if isinstance(step, SavitzkyGolay))
    }


def _view(name: str, steps: Steps, x: Floats, y: Floats) -> View | None:
    fitted, features = fit_steps(steps, x, y)
    deviations, centre = features.std(axis=0), features.mean(axis=0)
    # A pretreatment may leave nothing but rounding errors, which must not be scaled up to a signal.
    if deviations.max() <= 1e-9 * np.abs(features).max():
        return None
    return View(name, fitted, centre, np.maximum(deviations, 1e-4 * deviations.max()), features - centre)
