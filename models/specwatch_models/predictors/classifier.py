"""Preprocessing and SVMs that name a class."""

from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.votes import Machine
from specwatch_models.preprocessing.pipeline import Steps, apply_steps
from specwatch_models.stored import Stored


class Classifier(Stored):
    predicts: Literal["class"] = "class"
    steps: Steps
    machine: Machine
    classes: tuple[str, ...]  # in the machine's order

    # What only a `Quantifier` has.
    heading: ClassVar[None] = None
    calibrated_range: ClassVar[None] = None
    transfer_half_width: ClassVar[float] = 0

    def widened(self, half_width: float) -> Self:
        return self

    def responses(self, y: Floats) -> Floats:
        """The numbers that a transfer should keep, a row for each spectrum."""
        return self.decisions(y).T

    def decisions(self, y: Floats) -> Floats:
        """(spectra, points) on the model's grid to (pairs, spectra)."""
        return self.machine.decisions(apply_steps(self.steps, y))

    def predict(self, y: Floats) -> NDArray[np.str_]:
        return np.array(self.classes)[self.machine.predict(apply_steps(self.steps, y))]
