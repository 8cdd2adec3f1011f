"""What the simulated instruments share: a holder, noise, and faults on request."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, get_args

import numpy as np

from specwatch_drivers.conversion import convert_x, convert_y
from specwatch_drivers.errors import ConversionError
from specwatch_drivers.instruments.simulators.faults import Fault
from specwatch_drivers.reading import read
from specwatch_drivers.spectra import Floats, Spectra

# The absorbance of what is in the holder, at wavelengths in nm.
Contents = Callable[[Floats], Floats]
_NOISE = 0.0004


def blank(nm: Floats) -> Floats:
    return np.zeros_like(nm)


def contents_of(spectra: Spectra) -> Contents:
    """The first of these spectra. Beyond its ends it stays level."""
    x = convert_x(spectra.x, spectra.x_unit, "nm")
    y = convert_y(spectra.y[0], spectra.y_unit, "absorbance")
    if not np.isfinite(y).all():
        raise ConversionError("the spectrum has points that are no absorbance")
    ascending = np.argsort(x)
    return lambda nm: np.interp(nm, x[ascending], y[ascending])


def contents_of_file(path: Path) -> Contents:
    return contents_of(read(path)[0])


class Simulator(ABC):
    """Bytes in, bytes out. `holder` and `fault` may be changed at any time."""

    faults: ClassVar[tuple[Fault, ...]] = get_args(Fault)

    def __init__(self, holder: Contents = blank, fault: Fault | None = None, seed: int = 0) -> None:
        self.holder, self.fault = holder, fault
        self._random = np.random.default_rng(seed)
        self._buffer = b""
        self._switch_on()

    def answer(self, received: bytes) -> bytes:
        if self.fault == "silence":
            return b""
        return b"".join(self._receive(bytes([byte])) for byte in received)

    def _absorbance(self, nm: Floats) -> Floats:
        opaque = 9.0 if self.fault == "saturation" else 0.0
        return self.holder(nm) + opaque + self._random.normal(0, _NOISE, nm.size)

    @abstractmethod
    def _switch_on(self) -> None: ...

    @abstractmethod
    def _receive(self, byte: bytes) -> bytes: ...
