"""Principal components."""

from typing import Literal, Self

import numpy as np
from pydantic import Field

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.step import Step, learned
from specwatch_models.stored import Array


def principal_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Give up to `count` loadings (points, components) and their sums of squares, largest first."""
    wide = centred.shape[0] < centred.shape[1]
    squares, vectors = np.linalg.eigh(_column_products(centred.T if wide else centred))
    kept = np.flatnonzero(squares > 1e-12 * squares[-1])[::-1][:count]
    squares, vectors = squares[kept], vectors[:, kept]
    loadings = centred.T @ vectors / np.sqrt(squares) if wide else vectors
    # Solvers differ in the signs that they return.
    signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(kept.size)])
    return loadings * signs, squares


def _column_products(tall: Floats) -> Floats:
    """In double precision, block by block, since a copy of a whole library would be training's peak of memory."""
    products = np.zeros((tall.shape[1],) * 2)
    for start in range(0, len(tall), 4096):
        block = tall[start : start + 4096].astype(np.float64, copy=False)
        products += block.T @ block
    return products


class PrincipalComponents(Step):
    """Scores on the library's first components; on fewer where the library spans fewer."""

    step: Literal["pca"] = "pca"
    components: int = Field(default=8, ge=1, le=1000)
    mean: Array | None = None
    loadings: Array | None = None  # (points, components)

    def fit(self, x: Floats, y: Floats) -> Self:
        mean = y.mean(axis=0, dtype=np.float64)
        return self.model_copy(update={"mean": mean, "loadings": principal_axes(y - mean, self.components)[0]})

    def apply(self, y: Floats) -> Floats:
        return (y - learned(self.mean, y)) @ learned(self.loadings, y)

    def axis(self, x: Floats) -> Floats:
        return np.arange(1.0, learned(self.loadings, x).shape[1] + 1)
