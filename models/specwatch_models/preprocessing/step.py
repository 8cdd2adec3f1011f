"""What all preprocessing steps have in common."""

from typing import Self

import numpy as np

from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.spectra import Floats
from specwatch_models.stored import Array, Stored


class PreprocessingError(SpecwatchError):
    """A step does not fit the spectra that it is given."""


class Step(Stored):
    """A recipe gives a step's settings, and `fit` returns a copy that also holds what it learned.

    Steps never change their input, keep its precision, and need NumPy alone, so that no upgrade of a
    learning library changes a stored model's answers.
    """

    def fit(self, x: Floats, y: Floats) -> Self:
        return self

    def apply(self, y: Floats) -> Floats:
        """(spectra, points) to (spectra, features)."""
        raise NotImplementedError

    def axis(self, x: Floats) -> Floats:
        """The axis of this step's output."""
        return x


def learned(array: Array | None, like: Floats) -> Floats:
    """An array from `fit`, in the precision of the spectra."""
    if array is None:
        raise PreprocessingError("a preprocessing step was used before it was fitted")
    return array.astype(like.dtype, copy=False)


def divide_rows(y: Floats, divisor: Floats) -> Floats:
    """A flat spectrum has nothing to divide by and stays flat; the signal check reports it."""
    return y / np.where(divisor == 0, 1, divisor)[:, None]
