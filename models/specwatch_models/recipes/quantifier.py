"""The part of a recipe that says how a value is predicted."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from specwatch_models.preprocessing.pipeline import Steps
from specwatch_models.recipes.choices import Choices, Positive
from specwatch_models.stored import Stored

MAX_COMBINATIONS = 5000

Method = Literal["ensemble", "bootstrap_svr", "svr", "pls"]
Noise = Literal["inputs", "outputs", "both", "none"]
_Size = Annotated[float, Field(ge=0, le=1e12)]


class QuantifierRecipe(Stored):
    method: Method = "ensemble"
    compare: Annotated[
        tuple[Method, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = ("pls", "svr")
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
