"""Simulated Shimadzu instruments. They start with a baseline, as if taken at the keypad."""

import re
from abc import abstractmethod
from collections import deque
from typing import ClassVar

import numpy as np

from specwatch_drivers.instruments.line.line import SIMULATOR_MARK
from specwatch_drivers.instruments.shimadzu.drivers import MEMORY_POINTS, STEP_CODES
from specwatch_drivers.instruments.shimadzu.handshake import ACK, ENQ, EOT, ESC, NAK, NUL
from specwatch_drivers.instruments.simulators.simulator import Contents, Simulator, blank

_COMMAND = re.compile(rb"([a-z])((?:\d{1,5},){0,2}\d{1,5})?")


class _SimulatedShimadzu(Simulator):
    absorbance_mode: ClassVar[int]

    def _switch_on(self) -> None:
        self._mode = 3 - self.absorbance_mode
        self._baseline: Contents = blank
        self._range = (1100.0, 190.0)
        self._memory: list[bytes] = []
        # Each of these goes out when the host acknowledges the one before.
        self._waiting: deque[bytes] = deque()

    def _receive(self, byte: bytes) -> bytes:
        if byte == ACK:
            return self._waiting.popleft() if self._waiting else b""
        if byte in (ENQ, ESC):
            self._buffer = b""
            self._waiting.clear()
            return SIMULATOR_MARK + ACK if byte == ENQ else b""
        if byte != NUL:
            self._buffer = (self._buffer + byte)[-64:]
            return b""
        match, self._buffer = _COMMAND.fullmatch(self._buffer.replace(b" ", b"")), b""
        if not match or self.fault == "nak":
            return NAK
        letter, numbers = match[1].decode(), [int(number) for number in match[2].split(b",")] if match[2] else []
        match letter, numbers:
            case "f", [count]:
                self._waiting.extend([*self._memory[:count], EOT])
                return ACK + ENQ
            case "v", [1 | 2 as mode]:
                self._mode = mode
                return ACK + EOT
        return ACK + EOT if self._execute(letter, numbers) else NAK

    def _scan(self, high: float, low: float, step: float) -> bool:
        nm = np.arange(high, low - step / 2, -step) + (2 if self.fault == "wrong-ends" else 0)
        if not (190 <= low < high <= 1100 and nm.size <= MEMORY_POINTS):
            return False
        absorbance = np.minimum(self._absorbance(nm) - self._baseline(nm), 4)
        if (self._mode == self.absorbance_mode) != (self.fault == "swapped-modes"):
            values = [f"{value:7.3f}" for value in absorbance]
        else:
            values = [f"{value:7.1f}" for value in 100 * 10.0**-absorbance]
        self._memory = [f"{at:6.1f} {value}".encode() + NUL for at, value in zip(nm, values, strict=True)]
        if self.fault == "garbage":
            self._memory[nm.size // 2] = b"4?\x7f.0  #.1x" + NUL
        if self.fault == "short-scan":
            del self._memory[nm.size // 2 :]
        return True

    @abstractmethod
    def _execute(self, letter: str, numbers: list[int]) -> bool:
        """Carry out one of the model's own commands, if it is one."""


class SimulatedUVmini1240(_SimulatedShimadzu):
    absorbance_mode = 1

    def _execute(self, letter: str, numbers: list[int]) -> bool:
        steps = {code: step for step, code in STEP_CODES.items()}
        match letter, numbers:
            case "c", [_, _]:
                self._baseline = self.holder
                return True
            case "a", [high, low, code] if code in steps:
                return self._scan(high / 10, low / 10, steps[code])
        return False


class SimulatedUV1600(_SimulatedShimadzu):
    absorbance_mode = 2

    def _execute(self, letter: str, numbers: list[int]) -> bool:
        match letter, numbers:
            case "h", [high, low] if 190 <= low <= high - 10 <= 1090:
                self._range = (high, low)
                return True
            case "a", []:
                # A guess: the finest step that fits the memory.
                span = self._range[0] - self._range[1]
                return self._scan(*self._range, min(step for step in STEP_CODES if span / step < MEMORY_POINTS))
        return False
