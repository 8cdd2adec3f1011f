"""A regression that gives a value, with its prediction interval."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.regression import Regression
from specwatch_models.preprocessing.pipeline import Steps, apply_steps
from specwatch_models.stored import Array, Stored

# The share of the error's variance that does not depend on where a spectrum lies.
_STEADY_SHARE = 0.2


class Leverage(Stored):
    """How far a spectrum lies from the middle of the calibration samples, as ridge regression sees it."""

    steps: Steps
    centre: Array  # (features,)
    loadings: Array  # (features, components)
    sums_of_squares: Array  # (components + 1,) along each loading, and last along any other direction
    usual: float = Field(gt=0)  # 1 + the leverage of a typical new sample

    def of(self, y: Floats) -> Floats:
        centred = apply_steps(self.steps, y.astype(np.float64, copy=False)) - self.centre
        scores = np.square(centred @ self.loadings)
        rest = np.maximum(np.einsum("ij,ij->i", centred, centred) - scores.sum(axis=1), 0)
        leverages: Floats = np.column_stack([scores, rest]) @ (1 / self.sums_of_squares)
        return leverages

    def widening(self, y: Floats) -> Floats:
        """Each spectrum's expected error, as a multiple of a typical one's."""
        return np.sqrt(_STEADY_SHARE + (1 - _STEADY_SHARE) * (1 + self.of(y)) / self.usual)


class Quantifier(Stored):
    predicts: Literal["value"] = "value"
    target: str
    unit: str | None = None
    heading: str  # of the library's column, with any unit
    calibrated_range: tuple[float, float]
    regression: Regression
    rmsep: float = Field(ge=0)  # by cross-validation
    leverage: Leverage | None  # None for maps, where a single point's says nothing of the mean's error
    # Half of a typical sample's 95% interval, and what a second instrument adds to it in quadrature.
    half_width: float = Field(ge=0)
    transfer_half_width: float = Field(default=0, ge=0)

    classes: ClassVar[tuple[str, ...]] = ()

    def widened(self, half_width: float) -> Self:
        """With a second instrument's error added to its intervals."""
        return self.model_copy(update={"transfer_half_width": float(np.hypot(self.transfer_half_width, half_width))})

    def responses(self, y: Floats) -> Floats:
        return self.regression.predict(y)

    def predict(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        """(spectra, points) on the model's grid to values, and the ends of their 95% prediction intervals."""
        values = self.regression.predict(y)
        widening = np.ones(len(y)) if self.leverage is None else self.leverage.widening(y)
        half = np.hypot(self.half_width * widening, self.transfer_half_width)
        return values, values - half, values + half
