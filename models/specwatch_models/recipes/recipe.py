"""A recipe: how a library becomes a model. A list of values means that validation chooses among them."""

import math
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, JsonValue, model_validator

from specwatch_drivers.conversion import Grid
from specwatch_drivers.units import XUnit, YUnit
from specwatch_models.preprocessing.pipeline import Steps
from specwatch_models.stored import Stored

MAX_POINTS = 100_000
MAX_COMBINATIONS = 5000

_Value = TypeVar("_Value")
_AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
# One value, or a list among which validation chooses.
Choices = Annotated[tuple[_Value, ...], _AS_LIST, Field(min_length=1, max_length=200)]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
_Size = Annotated[float, Field(ge=0, le=1e12)]

Method = Literal["ensemble", "bootstrap_svr", "svr", "pls"]
Noise = Literal["inputs", "outputs", "both", "none"]
Comparison = Literal["neighbours", "perceptron"]
Kernel = Literal["linear", "rbf"]


class Axis(Stored):
    """The model's own axis and units. Without it they are the library's."""

    low: float
    high: float
    step: float = Field(gt=0)
    x_unit: XUnit
    y_unit: YUnit

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not 2 <= (self.high - self.low) / self.step <= MAX_POINTS:
            raise ValueError(f"low to high must be 2 to {MAX_POINTS:,} steps")
        return self

    def grid(self) -> Grid:
        steps = int((self.high - self.low) / self.step + 1e-9)
        return Grid(self.low + self.step * np.arange(steps + 1), self.x_unit, self.y_unit)


class ClassifierRecipe(Stored):
    # Alternatives, of which one follows the recipe's own steps.
    pretreatments: tuple[Steps, ...] = Field(default=((),), min_length=1, max_length=50)
    kernel: Choices[Kernel] = ("linear",)
    C: Choices[Positive] = (0.1, 1, 10, 100, 1000)
    gamma: Choices[Positive | Literal["scale"]] = ("scale",)
    # F1 needs banned classes. Without them the error decides.
    choose_by: Literal["f1", "error"] = "f1"
    compare: Annotated[tuple[Comparison, ...], _AS_LIST] = ("neighbours",)
    neighbours: int = Field(default=5, ge=1, le=100)


class QuantifierRecipe(Stored):
    method: Method = "ensemble"
    compare: Annotated[tuple[Method, ...], _AS_LIST] = ("pls", "svr")
    unit: str | None = Field(default=None, max_length=40)

    # For both SVRs. While `relative`, C, epsilon and sigma_y count in standard deviations of the target, sigma_x in
    # those of the spectra, and gamma in reciprocals of their total variance. Otherwise all are in the data's units.
    relative: bool = True
    C: Choices[Positive] = (1, 10, 100, 1000)
    epsilon: Choices[_Size] = (0.02, 0.1)
    gamma: Choices[Positive] = (0.003, 0.03, 0.3)
    resamples: int = Field(default=200, ge=2, le=5000)
    noise: Choices[Noise] = ("both",)
    sigma_x: Choices[_Size] = (0.003, 0.03)
    sigma_y: Choices[_Size] = (0.03,)

    # For PLS alone. Its steps follow the recipe's own, and it always centres.
    pls_steps: Steps = ()
    components: Choices[Annotated[int, Field(ge=1, le=100)]] = tuple(range(1, 16))

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        lists = self.C, self.epsilon, self.gamma, self.noise, self.sigma_x, self.sigma_y
        if (count := math.prod(map(len, lists))) > MAX_COMBINATIONS:
            raise ValueError(f"the lists give {count:,} combinations to try, and the limit is {MAX_COMBINATIONS:,}")
        return self


class ValidationRecipe(Stored):
    folds: int = Field(default=5, ge=2, le=20)
    # Repeat every choice inside each fold, so that the error is not that of the splits that made the choice.
    nested: bool = True
    leave_one_out: bool = False


class Recipe(Stored):
    name: str = "custom"
    seed: int = Field(default=0, ge=0, lt=2**32)
    # How long choosing may take. Without it every candidate is tried.
    seconds: float | None = Field(default=None, gt=0)
    axis: Axis | None = None
    steps: Steps = ()
    classifier: ClassifierRecipe = Field(default_factory=ClassifierRecipe)
    quantifier: QuantifierRecipe = Field(default_factory=QuantifierRecipe)
    validation: ValidationRecipe = Field(default_factory=ValidationRecipe)

    def as_json(self, *, quantitative: bool) -> dict[str, JsonValue]:
        """The parts that matter to one kind of model. `Recipe.model_validate` reads them back."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"classifier" if quantitative else "quantifier"})
