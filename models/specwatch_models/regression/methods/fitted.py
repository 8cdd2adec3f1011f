"""What every method hands back."""

from dataclasses import dataclass, field

from pydantic import JsonValue

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.regression import Regression


@dataclass(frozen=True, eq=False)
class Tuning:
    """The error inside the calibration samples against one setting, with the others at their best."""

    setting: str
    values: tuple[float, ...] | tuple[str, ...]
    errors: Floats
    chosen: float | str


@dataclass(frozen=True, eq=False)
class Fitted:
    regression: Regression
    choices: dict[str, JsonValue] = field(default_factory=dict)
    tunings: tuple[Tuning, ...] = ()
    cut_short: bool = False  # by the time limit
