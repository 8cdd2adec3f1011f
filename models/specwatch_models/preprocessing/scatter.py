"""Steps that bring each spectrum to a common size."""

from typing import Literal, Self

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.step import Step, divide_rows, learned
from specwatch_models.stored import Array


class StandardNormalVariate(Step):
    """Give each spectrum mean 0 and standard deviation 1 (Barnes, Dhanoa and Lister, 1989)."""

    step: Literal["snv"] = "snv"

    def apply(self, y: Floats) -> Floats:
        return divide_rows(y - y.mean(axis=1, keepdims=True), y.std(axis=1))


class MultiplicativeScatterCorrection(Step):
    """Undo each spectrum's offset and slope against the library's mean (Geladi, MacDougall and Martens, 1985)."""

    step: Literal["msc"] = "msc"
    reference: Array | None = None

    def fit(self, x: Floats, y: Floats) -> Self:
        return self.model_copy(update={"reference": y.mean(axis=0, dtype=np.float64)})

    def apply(self, y: Floats) -> Floats:
        reference = learned(self.reference, y)
        shape = reference - reference.mean()
        centred = y - y.mean(axis=1, keepdims=True)
        slope = centred @ shape / (shape @ shape or 1)
        corrected: Floats = divide_rows(centred, slope) + reference.mean()
        return corrected


class Normalise(Step):
    """Divide each spectrum by its length, area or highest point, or stretch it from 0 to 1."""

    step: Literal["normalise"] = "normalise"
    by: Literal["length", "area", "maximum", "range"] = "length"

    def apply(self, y: Floats) -> Floats:
        if self.by == "range":
            return divide_rows(y - y.min(axis=1, keepdims=True), np.ptp(y, axis=1))
        return divide_rows(y, np.linalg.norm(y, {"length": 2, "area": 1, "maximum": np.inf}[self.by], axis=1))
