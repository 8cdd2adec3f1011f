"""Keeping a part of the axis."""

from typing import Literal, Self

import numpy as np

from specwatch_drivers.spectra import Floats, Mask
from specwatch_models.preprocessing.step import PreprocessingError, Step
from specwatch_models.stored import Array


class Range(Step):
    """Keep the points from `low` to `high`, in the model's x unit."""

    step: Literal["range"] = "range"
    low: float
    high: float
    columns: Array | None = None

    def covers(self, x: Floats) -> Mask:
        low, high = sorted((self.low, self.high))
        kept = (x >= low) & (x <= high)
        if kept.sum() < 3:
            raise PreprocessingError(
                f"the range {low:g}-{high:g} keeps fewer than 3 points of spectra that cover {x.min():g}-{x.max():g}"
            )
        return kept

    def fit(self, x: Floats, y: Floats) -> Self:
        return self.model_copy(update={"columns": np.flatnonzero(self.covers(x))})

    def apply(self, y: Floats) -> Floats:
        return y[:, self.columns]

    def axis(self, x: Floats) -> Floats:
        return x[self.columns]
