"""The wavelengths that are asked for."""

import re
from dataclasses import dataclass

import numpy as np

from specwatch_drivers.instruments.errors import RequestError
from specwatch_drivers.spectra import Floats

_MAX_POINTS = 100_000
_NUMBER = r"(\d{1,6}(?:[.,]\d{1,2})?)\s*(?:nm)?"
_RANGE = re.compile(rf"\s*{_NUMBER}\s*(?::|-|–|\.\.|to)\s*{_NUMBER}\s*", re.IGNORECASE)
# Wavelengths closer than this, in nm, are the same.
SAME_NM = 1e-3


@dataclass(frozen=True)
class Sweep:
    """In nm, with both ends."""

    low: float
    high: float
    step: float

    def __post_init__(self) -> None:
        if not 0 < self.low < self.high:
            raise RequestError("The range must lie between two different wavelengths above 0 nm.")
        if not (self.high - self.low) / _MAX_POINTS < self.step <= self.high - self.low:
            raise RequestError(f"A step of {self.step:g} nm does not suit {self.ends}.")
        if abs((self.points - 1) * self.step - (self.high - self.low)) > SAME_NM:
            raise RequestError(f"Steps of {self.step:g} nm do not divide {self.ends}. Move one end of the range.")

    @property
    def points(self) -> int:
        return round((self.high - self.low) / self.step) + 1

    @property
    def nm(self) -> Floats:
        """Ascending."""
        return np.linspace(self.low, self.high, self.points).round(6)

    @property
    def ends(self) -> str:
        return f"{self.low:g}-{self.high:g} nm"

    def pick(self, nm: Floats, values: Floats) -> Floats | None:
        """The values at this sweep's wavelengths, or None if the ascending `nm` lacks any."""
        places = np.searchsorted(nm, self.nm - SAME_NM).clip(max=nm.size - 1)
        return values[places] if np.allclose(nm[places], self.nm, rtol=0, atol=SAME_NM) else None

    def require_within(self, lowest: float, highest: float) -> None:
        if self.low < lowest or self.high > highest:
            raise RequestError(f"This instrument covers {lowest:g}-{highest:g} nm, and not all of {self.ends}.")

    def __str__(self) -> str:
        return f"{self.ends} in steps of {self.step:g} nm"


def parse_sweep(wavelengths: str, step: float) -> Sweep:
    match = _RANGE.fullmatch(wavelengths)
    if not match:
        raise RequestError(f'Give the range in nm as LOW:HIGH, like 240:550, and not as "{wavelengths[:40]}".')
    low, high = sorted(float(end.replace(",", ".")) for end in match.groups())
    return Sweep(low, high, step)


def are_multiples(unit: float, *wavelengths: float) -> bool:
    return all(abs(nm - round(nm / unit) * unit) < SAME_NM for nm in wavelengths)
