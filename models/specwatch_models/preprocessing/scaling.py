"""Scaling each point by what the library does there."""

from typing import Literal, Self

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.step import Step, learned
from specwatch_models.stored import Array


class Scale(Step):
    """`standard`: mean 0 and deviation 1 at each point. `range`: 0 to 1 at each point. `centre`: mean 0.

    `overall`: mean 0, and one divisor for all points that gives the spectra a mean squared length of 1.
    """

    step: Literal["scale"] = "scale"
    by: Literal["standard", "range", "centre", "overall"] = "standard"
    offset: Array | None = None
    divisor: Array | None = None

    def fit(self, x: Floats, y: Floats) -> Self:
        offset = y.min(axis=0) if self.by == "range" else y.mean(axis=0, dtype=np.float64)
        if self.by == "centre":
            divisor = np.ones(x.size)
        elif self.by == "overall":
            divisor = np.full(x.size, np.sqrt(y.var(axis=0, dtype=np.float64).sum()))
        else:
            divisor = np.ptp(y, axis=0) if self.by == "range" else y.std(axis=0, dtype=np.float64)
        # A point that never varies must not have its rounding errors blown up.
        constant = divisor <= 1e-7 * divisor.max()
        return self.model_copy(update={"offset": offset, "divisor": np.where(constant, divisor.max() or 1, divisor)})

    def apply(self, y: Floats) -> Floats:
        scaled = y - learned(self.offset, y)
        scaled /= learned(self.divisor, y)
        return scaled
