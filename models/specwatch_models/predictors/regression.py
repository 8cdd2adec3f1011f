"""A regression as arrays. PLS, an SVR and an average of many kernel models all take this one form."""

from typing import Literal

import numpy as np
from pydantic import Field

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.pipeline import Steps, apply_steps
from specwatch_models.stored import Array, Stored

Kernel = Literal["rbf", "matern"]


def squared_distances(first: Floats, second: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    squares -= 2 * (first @ second.T)
    return np.maximum(squares, 0, out=squares)


def kernel_values(kernel: Kernel, gamma: float, squares: Floats) -> Floats:
    """Similarity at these squared distances. `matern` is Matérn's kernel of smoothness 3/2."""
    exponents = gamma * squares if kernel == "rbf" else np.sqrt(gamma * squares)
    values: Floats = np.exp(-exponents)
    if kernel == "matern":
        values *= 1 + exponents
    return values


class Curve(Stored):
    """A weighted sum of similarities to library spectra, over the features from `start` to `stop`."""

    kernel: Kernel
    gamma: float = Field(gt=0)
    start: int = Field(ge=0)
    stop: int = Field(gt=0)
    coefficients: Array  # (vectors,)


class Term(Stored):
    """What one pretreatment adds to the value."""

    steps: Steps
    centre: Array  # (features,)
    weights: Array  # (features,) the linear part
    vectors: Array | None = None  # (vectors, features), less the centre
    curves: tuple[Curve, ...] = ()

    def features(self, y: Floats) -> Floats:
        features: Floats = apply_steps(self.steps, y) - self.centre
        return features

    def values(self, features: Floats) -> Floats:
        values: Floats = features @ self.weights
        if self.vectors is not None:
            vectors = self.vectors.astype(np.float64)
            for curve in self.curves:
                window = slice(curve.start, curve.stop)
                squares = squared_distances(features[:, window], vectors[:, window])
                values += kernel_values(curve.kernel, curve.gamma, squares) @ curve.coefficients
        return values


class Regression(Stored):
    steps: Steps = ()  # come before those of each term
    terms: tuple[Term, ...]  # the largest weight first
    intercept: float

    @property
    def main_steps(self) -> Steps:
        return self.steps + (self.terms[0].steps if self.terms else ())

    def predict(self, y: Floats) -> Floats:
        # A calibration takes small differences of large numbers, which single precision would blur.
        treated = apply_steps(self.steps, y.astype(np.float64, copy=False))
        values = np.full(len(y), self.intercept)
        for term in self.terms:
            values += term.values(term.features(treated))
        return values
