"""The `[[folder]]` section: one watched folder, its model and its settings."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from specwatch.config.section import ConfigPath, Duration, Name, OneOrMore, OutcomeName, Section, beside_configuration
from specwatch.judging.file_sets import MAP_PATTERN, SampleKey, check_pattern, name_by_pattern, sample_key
from specwatch.judging.settings import JudgingSettings
from specwatch_drivers.names import storable

Pattern = Annotated[str, AfterValidator(check_pattern)]
MAX_FILES_OF_A_SAMPLE = 100


class Replicates(Section):
    """Replicates of one measurement in several files. Without a pattern, UV WinLab's Cycle names are meant."""

    pattern: Pattern | None = None
    count: int | None = Field(default=None, ge=2, le=MAX_FILES_OF_A_SAMPLE)
    deadline_minutes: Duration = 30


class Maps(Section):
    """Further maps of one sample, which add up."""

    pattern: Pattern = MAP_PATTERN


class Control(Section):
    """A control sample, and the result that it must give."""

    files: Annotated[tuple[Name, ...], OneOrMore, Field(min_length=1)]
    name: str = Field(default="", max_length=100, validate_default=True)
    outcome: OutcomeName | None = None
    label: str | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None
    every_hours: Duration | None = None

    @field_validator("name")
    @classmethod
    def _name_after_files(cls, name: str, info: ValidationInfo) -> str:
        return name or ", ".join(info.data.get("files", ()))

    @model_validator(mode="after")
    def _check_expectation(self) -> Self:
        if (self.outcome, self.label, self.lower_limit, self.upper_limit) == (None, None, None, None):
            raise ValueError("give the expected result: outcome, label, lower_limit or upper_limit")
        if self.outcome not in (None, "detected", "not_detected", "identified", "measured"):
            raise ValueError("outcome must be detected, not_detected, identified or measured")
        if self.lower_limit is not None and self.upper_limit is not None and self.lower_limit > self.upper_limit:
            raise ValueError("lower_limit is above upper_limit")
        return self


class FolderConfig(JudgingSettings):
    path: ConfigPath
    model: ConfigPath
    name: Name
    permitted: Annotated[tuple[str, ...], OneOrMore] = ()
    # Every change of model waits for an approval, and not only one that bans less.
    require_approval: bool = False
    subfolders: bool = True
    ignore: Annotated[tuple[Name, ...], OneOrMore] = ()
    # A file that cannot prove itself whole must stay the same for this long.
    settle_seconds: Duration = 2
    # A file that ends early is `unreadable` only after it has stayed the same for this long.
    stall_seconds: Duration = 20
    # The same, for a file that is empty, locked or still open.
    placeholder_minutes: Duration = 15
    scan_seconds: Duration = 30
    events: bool = True
    repeats: Replicates = Field(default_factory=Replicates)
    maps: Maps = Field(default_factory=Maps)
    controls: tuple[Control, ...] = Field(alias="control", default=())

    @field_validator("controls", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict) else given

    @field_validator("controls")
    @classmethod
    def _check_distinct(cls, controls: tuple[Control, ...]) -> tuple[Control, ...]:
        globs = [glob.casefold() for control in controls for glob in set(control.files)]
        if len({control.name for control in controls}) < len(controls) or len(set(globs)) < len(globs):
            raise ValueError("give each control its own name and files")
        return controls

    @model_validator(mode="before")
    @classmethod
    def _name_after_path(cls, given: Any) -> Any:
        if isinstance(given, dict) and "name" not in given:
            name = storable(Path(str(given.get("path", ""))).name)
            return {**given, "name": name[:100] or "exports"}
        return given

    @field_validator("dark", "reference", "worklist")
    @classmethod
    def _resolve(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and beside_configuration(path, info)

    def judging(self) -> JudgingSettings:
        return JudgingSettings(**{key: getattr(self, key) for key in JudgingSettings.model_fields})

    def sample_of(self, path: str, *, is_control: bool) -> SampleKey | None:
        # Each map of a control sample is a check of its own.
        return sample_key(path, self.repeats.pattern, None if is_control else self.maps.pattern)

    def name_of(self, path: str, *, is_control: bool) -> str:
        file = storable(path.rpartition("/")[2])
        return name_by_pattern(file, self.repeats.pattern, None if is_control else self.maps.pattern)
