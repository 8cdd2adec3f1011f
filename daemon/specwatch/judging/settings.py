"""What a lab may set about judging, for one folder or one command."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from specwatch_drivers.units import XUnit, YUnit


class JudgingSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # For files that state none.
    x_unit: XUnit | None = None
    y_unit: YUnit | None = None
    # Exports in counts, which turn a sample's counts into absorbance.
    dark: Path | None = None
    reference: Path | None = None
    # The spectra of a file that is no map are known to be replicates, so a screening may average them.
    average_repeats: bool = False
    false_alarm_rate: float = Field(default=0.01, ge=0.0001, le=0.2)
    # The share of banned particles that clearing must rule out.
    screening_level: float = Field(default=0.02, ge=0.0001, le=0.5)
    # Classes that the model bans, but this line of feed may contain.
    permitted: tuple[str, ...] = ()
    # A table of each sample's own permitted classes and expected identity.
    worklist: Path | None = None
    expected_identity: str | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if (self.dark is None) != (self.reference is None):
            raise ValueError("give both dark and reference, or neither")
        if self.worklist and self.permitted:
            raise ValueError("give permitted or worklist, not both: with a worklist, each sample's row says it")
        if self.lower_limit is not None and self.upper_limit is not None and self.lower_limit > self.upper_limit:
            raise ValueError("lower_limit is above upper_limit")
        return self
