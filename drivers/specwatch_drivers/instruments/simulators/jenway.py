"""A simulated Jenway. It has one beam and one zero, so its lamp shows in a scan until a blank is taken off."""

import re

import numpy as np

from specwatch_drivers.instruments.jenway import CEILING, FLOOR
from specwatch_drivers.instruments.line.line import SIMULATOR_MARK
from specwatch_drivers.instruments.simulators.simulator import Simulator


class SimulatedJenway6300(Simulator):
    # It has no NAK, and no modes to swap.
    faults = ("silence", "garbage", "short-scan", "wrong-ends", "saturation")

    def _switch_on(self) -> None:
        self._nm, self._zero, self._shutter_open = 500, 0.0, True
        self._readings = 0

    def _receive(self, byte: bytes) -> bytes:
        if byte != b"\r":
            self._buffer = (self._buffer + byte)[-64:]
            return b""
        command, self._buffer = self._buffer.strip(), b""
        if command == b"A":
            return self._reading()
        if command in (b"SO", b"SC"):
            self._shutter_open, self._readings = command == b"SO", 0
        elif command == b"Z" and self._shutter_open:
            self._zero = self._beam()
        elif re.fullmatch(rb"G\d{3,4}", command) and 198 <= int(command[1:]) <= 1000:
            self._nm = int(command[1:]) + (2 if self.fault == "wrong-ends" else 0)
        return b""

    def _reading(self) -> bytes:
        self._readings += 1
        if self.fault == "short-scan" and self._readings > 3:
            return b""
        value = np.clip(self._beam() - self._zero, FLOOR, CEILING) if self._shutter_open else CEILING
        reply = b"0.?\x7f1#\r\n" if self.fault == "garbage" else f"{value:.3f}\t{self._nm}\r\n".encode()
        return SIMULATOR_MARK + reply

    def _beam(self) -> float:
        dim_lamp = 0.15 * ((self._nm - 600) / 400) ** 2
        return float(self._absorbance(np.array([float(self._nm)]))[0]) + dim_lamp
