"""What a driver is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from specwatch_drivers.instruments.errors import SaturationError
from specwatch_drivers.instruments.line.line import Line
from specwatch_drivers.instruments.line.ports import LineSettings
from specwatch_drivers.instruments.sweep import Sweep
from specwatch_drivers.spectra import Floats

# Is told how many points of the scan have arrived.
Arrived = Callable[[int], None]


@dataclass(frozen=True, eq=False)
class BlankReading:
    # What is to be taken off each scan: zeros where the instrument keeps the baseline itself.
    absorbance: Floats
    # The command that the blank proved to select absorbance, where that is in doubt.
    mode: str | None = None


class Instrument(ABC):
    """A driver. It lives as long as its line is open, and raises InstrumentError for any fault."""

    title: ClassVar[str]
    line_settings: ClassVar[LineSettings]
    # Whether the instrument can hold a baseline for a whole range, so that a scan means something without a blank.
    keeps_baseline: ClassVar[bool] = False

    def __init__(self, line: Line) -> None:
        self.line = line

    @classmethod
    @abstractmethod
    def check(cls, sweep: Sweep) -> None:
        """Raise RequestError unless the instrument can measure exactly these wavelengths."""

    @abstractmethod
    def scan(self, sweep: Sweep, mode: str | None, arrived: Arrived) -> Floats:
        """The absorbance at each of `sweep.nm`. `mode` is the blank's, if there is one."""

    def blank(self, sweep: Sweep, arrived: Arrived) -> BlankReading:
        """Measure with the blank in the holder."""
        return BlankReading(self.scan(sweep, None, arrived))


def require_unsaturated(nm: Floats, absorbance: Floats, ceiling: float) -> None:
    dark = nm[absorbance >= ceiling]
    if dark.size:
        where = f"{dark[0]:g} nm" if dark.size == 1 else f"{dark.size} points from {dark.min():g} to {dark.max():g} nm"
        raise SaturationError(
            f"The reading is saturated at {where}: the absorbance reaches {absorbance.max():.3f}, "
            "the end of the scale. Dilute the sample, clear the beam or narrow the range."
        )
