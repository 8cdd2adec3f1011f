"""Steps in a row: the one preprocessing of training and judging."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from specwatch_drivers.spectra import Floats
from specwatch_models.preprocessing.baseline import Baseline, Detrend
from specwatch_models.preprocessing.components import PrincipalComponents
from specwatch_models.preprocessing.savitzky_golay import SavitzkyGolay
from specwatch_models.preprocessing.scaling import Scale
from specwatch_models.preprocessing.scatter import MultiplicativeScatterCorrection, Normalise, StandardNormalVariate
from specwatch_models.preprocessing.window import Range

AnyStep = Annotated[
    Range
    | Detrend
    | Baseline
    | SavitzkyGolay
    | StandardNormalVariate
    | MultiplicativeScatterCorrection
    | Normalise
    | Scale
    | PrincipalComponents,
    Field(discriminator="step"),
]
Steps = tuple[AnyStep, ...]


def fit_steps(steps: Iterable[AnyStep], x: Floats, y: Floats) -> tuple[Steps, Floats]:
    """Give the fitted steps, and what they make of `y`."""
    fitted = []
    for step in steps:
        fitted.append(step.fit(x, y))
        x, y = fitted[-1].axis(x), fitted[-1].apply(y)
    return tuple(fitted), y


def apply_steps(steps: Iterable[AnyStep], y: Floats) -> Floats:
    for step in steps:
        y = step.apply(y)
    return y
