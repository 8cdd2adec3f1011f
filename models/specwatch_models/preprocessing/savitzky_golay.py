"""Smoothing and derivatives by local polynomials (Savitzky and Golay, 1964)."""

import math
from typing import Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.step import PreprocessingError, Step, learned
from specwatch_models.stored import Array

_BLOCK = 64


class SavitzkyGolay(Step):
    """Derivatives are per point. The ends come from the first and last window's polynomial."""

    step: Literal["savitzky_golay"] = "savitzky_golay"
    window: int = Field(default=11, ge=3, le=201)
    order: int = Field(default=2, ge=0, le=6)
    derivative: int = Field(default=0, ge=0, le=3)
    filters: Array | None = None  # (window, window): row i gives the result at the window's point i

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise ValueError("window must be odd and above order, and order at least derivative")
        return self

    def fit(self, x: Floats, y: Floats) -> Self:
        if self.window > x.size:
            raise PreprocessingError(f"a window of {self.window} points is wider than the spectra's {x.size}")
        half = self.window // 2
        place = np.linspace(-1, 1, self.window)[:, None]
        powers = np.arange(self.order + 1)
        factors = np.array([math.perm(power, self.derivative) for power in powers])
        derived = factors * place ** np.maximum(powers - self.derivative, 0) / half**self.derivative
        return self.model_copy(update={"filters": derived @ np.linalg.pinv(place**powers)})

    def apply(self, y: Floats) -> Floats:
        filters, half, points = learned(self.filters, y), self.window // 2, y.shape[1]
        result = np.empty(y.shape, y.dtype)
        result[:, :half] = y[:, : self.window] @ filters[:half].T
        result[:, -half:] = y[:, -self.window :] @ filters[-half:].T
        # As a banded matrix, block by block, the filter runs at the speed of a matrix product.
        padded = np.pad(filters[half], _BLOCK - 1)
        band = np.ascontiguousarray(sliding_window_view(padded, _BLOCK)[:, ::-1])
        for start in range(0, points - 2 * half, _BLOCK):
            width = min(_BLOCK, points - 2 * half - start)
            block = y[:, start : start + width + 2 * half]
            result[:, start + half : start + half + width] = block @ band[: width + 2 * half, :width]
        return result
