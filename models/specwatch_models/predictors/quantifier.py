"""Preprocessing and regressions that give a value."""

from typing import Literal

from specwatch_drivers.spectra import Floats
from specwatch_models.stored import Stored


class Quantifier(Stored):
    predicts: Literal["value"] = "value"
    target: str
    unit: str | None = None
    calibrated_range: tuple[float, float]

    def predict(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        """(spectra, points) on the model's grid to values, and the ends of their 95% prediction intervals."""
        raise NotImplementedError
