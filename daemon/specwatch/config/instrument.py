"""The `[[instrument]]` section. The drivers are imported only where there is one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from specwatch.config.folder import FolderConfig
from specwatch.config.section import ConfigPath, Duration, Name, Section
from specwatch_drivers.errors import SpecwatchError

if TYPE_CHECKING:
    from specwatch_drivers.instruments.sweep import Sweep


class InstrumentConfig(Section):
    name: Name
    driver: Name
    port: str = Field(min_length=1)
    range: str
    step: float = 1
    scans: int = Field(default=1, ge=1, le=100)
    sample: Name
    # The name of a [[folder]]; not needed where there is only one.
    folder: Name | None = None
    every_minutes: Duration
    # How long measuring may fail before an alert.
    alert_minutes: Duration = 5
    blank_file: ConfigPath | None = None
    blank_hours: Duration = 24
    reply_seconds: Duration = 5

    @model_validator(mode="before")
    @classmethod
    def _name_after_driver(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = given.get("name", given.get("driver", "instrument"))
        return {"name": name, "sample": name, **given}

    @model_validator(mode="after")
    def _check_with_driver(self) -> Self:
        from specwatch_drivers.instruments.measuring import clean_sample_id
        from specwatch_drivers.instruments.registry import find_driver

        try:
            driver = find_driver(self.driver)
            driver.check(self.sweep())
            clean_sample_id(self.sample)
        except SpecwatchError as error:
            raise ValueError(str(error)) from error
        if not driver.keeps_baseline and not self.blank_file:
            raise ValueError(f"a {driver.title} needs a blank_file, from `specwatch acquire --blank --blank-file FILE`")
        return self

    def sweep(self) -> "Sweep":
        from specwatch_drivers.instruments.sweep import parse_sweep

        return parse_sweep(self.range, self.step)

    def destination(self, folders: Sequence[FolderConfig]) -> FolderConfig:
        found = [folder for folder in folders if self.folder in (None, folder.name)]
        if len(found) != 1:
            names = ", ".join(repr(folder.name) for folder in folders)
            raise ValueError(f"the instrument {self.name!r} needs folder = the name of a [[folder]]: {names}")
        return found[0]


def check_instruments(instruments: Sequence[InstrumentConfig], folders: Sequence[FolderConfig]) -> None:
    for number, instrument in enumerate(instruments):
        instrument.destination(folders)
        for earlier in instruments[:number]:
            if earlier.name == instrument.name:
                raise ValueError(f"two [[instrument]] sections are called {instrument.name!r}; give each its own name")
            if earlier.port == instrument.port:
                raise ValueError(f"two [[instrument]] sections use the port {instrument.port}")
            if instrument.blank_file and earlier.blank_file == instrument.blank_file:
                raise ValueError(f"two [[instrument]] sections use the blank {instrument.blank_file}")
