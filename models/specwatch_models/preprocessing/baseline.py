"""Steps that subtract a polynomial from each spectrum."""

from typing import Literal, Self

import numpy as np
from pydantic import Field

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.step import PreprocessingError, Step, learned
from specwatch_models.stored import Array

_WEIGHT_ABOVE = 0.002


class _Polynomial(Step):
    order: int = Field(default=1, ge=0, le=6)
    basis: Array | None = None  # (points, order + 1), orthonormal

    def fit(self, x: Floats, y: Floats) -> Self:
        if x.size <= self.order + 1:
            raise PreprocessingError(f"a polynomial of order {self.order} leaves nothing of {x.size} points")
        powers = np.vander((x - x.mean()) / np.ptp(x), self.order + 1)
        return self.model_copy(update={"basis": np.linalg.qr(powers)[0]})


class Detrend(_Polynomial):
    """Subtract each spectrum's least-squares line (Barnes, Dhanoa and Lister, 1989)."""

    step: Literal["detrend"] = "detrend"

    def apply(self, y: Floats) -> Floats:
        basis = learned(self.basis, y)
        trend = (y @ basis) @ basis.T
        return np.subtract(y, trend, out=trend)


class Baseline(_Polynomial):
    """Subtract a polynomial that runs under the bands, fitted by asymmetric least squares (Newey and Powell, 1987)."""

    step: Literal["baseline"] = "baseline"
    order: int = Field(default=2, ge=0, le=6)
    # A fixed count, so that a spectrum's result never depends on the others in its file.
    iterations: int = Field(default=20, ge=1, le=500)

    def apply(self, y: Floats) -> Floats:
        basis = learned(self.basis, y).astype(np.float64)
        size = basis.shape[1]
        products = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
        weights = np.ones(y.shape)
        for _ in range(self.iterations):
            amounts = np.linalg.solve((weights @ products).reshape(-1, size, size), ((weights * y) @ basis)[..., None])
            corrected: Floats = y - amounts[..., 0] @ basis.T
            weights = np.where(corrected > 0, _WEIGHT_ABOVE, 1.0)
        return corrected.astype(y.dtype)
