"""A blank, kept in a file for the samples that follow it."""

import hashlib
import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
from platformdirs import user_state_path
from pydantic import AwareDatetime, BaseModel, ConfigDict

from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.instruments.errors import BlankError, RequestError
from specwatch_drivers.instruments.instrument import Instrument
from specwatch_drivers.instruments.sweep import Sweep
from specwatch_drivers.spectra import Floats

_MAX_FILE_BYTES = 4 << 20


class Blank(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    blank_format: Literal[1] = 1
    instrument: str
    measured_at: AwareDatetime
    simulated: bool
    sweep: Sweep
    mode: str | None
    absorbance: tuple[float, ...]

    def over(self, sweep: Sweep) -> Floats:
        values = sweep.pick(self.sweep.nm, np.array(self.absorbance))
        if values is None:
            raise BlankError(f"The blank covers {self.sweep}, and not {sweep}. Take a new one, with --blank.")
        return values

    def require_fit(self, driver: type[Instrument], sweep: Sweep, hours: float) -> None:
        if self.instrument != driver.title:
            raise BlankError(f"The blank is from a {self.instrument}, and not from a {driver.title}.")
        # A little may be owed to two computers' clocks.
        if not timedelta(minutes=-10) < datetime.now(UTC) - self.measured_at < timedelta(hours=hours):
            raise BlankError(
                f"The blank of {self.measured_at:%Y-%m-%d %H:%M} is not from the last {hours:g} hours. "
                "Take a new one, with `specwatch acquire --blank`."
            )
        self.over(sweep)


def own_folder() -> Path:
    return user_state_path("specwatch-instruments", appauthor=False)


def default_blank_path(driver: type[Instrument], port: str) -> Path:
    """One for each instrument and port, in the user's own folder."""
    address = port if "://" in port else os.path.normcase(os.path.abspath(port) if os.sep in port else port)  # noqa: PTH100
    key = hashlib.sha256(os.fsencode(f"{driver.title}\n{address}")).hexdigest()[:12]
    return own_folder() / f"blank-{key}.json"


def save_blank(blank: Blank, path: Path) -> None:
    write_atomically(path, blank.model_dump_json().encode())


def load_blank(path: Path) -> Blank:
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(_MAX_FILE_BYTES))
        if stored["blank_format"] > 1:
            raise BlankError(f"The blank {path} was written by a newer specwatch: upgrade to read it.")
        blank = Blank.model_validate(stored)
        if len(blank.absorbance) != blank.sweep.points:
            raise ValueError
    except FileNotFoundError:
        raise BlankError(f"There is no blank at {path}. Take one, with `specwatch acquire --blank`.") from None
    except (ValueError, KeyError, TypeError, RecursionError, RequestError):
        raise BlankError(f"{path} is damaged, or is no blank. Remove it, or name another file.") from None
    return blank
