"""Jenway 6300 and 6305. They give one reading a request and acknowledge nothing, so a scan is a walk."""

import re
import time

import numpy as np

from specwatch_drivers.instruments.errors import BlankError, GarbageError, RequestError, SaturationError, ScanError
from specwatch_drivers.instruments.instrument import Arrived, BlankReading, Instrument, require_unsaturated
from specwatch_drivers.instruments.line.ports import LineSettings
from specwatch_drivers.instruments.sweep import Sweep, are_multiples
from specwatch_drivers.spectra import Floats

# Taken to be the ends of the absorbance scale. That is unconfirmed, so a reading beyond them is believed...
FLOOR, CEILING = -0.3, 1.999
# ...down to 0.1 %T, the last step that the instrument resolves.
_DARKEST = 3.0
_REPLY = re.compile(rb"([ -~]*)\t *(\d{3,4}) *")
_VALUE = re.compile(rb" *([-+]?) *(\d\.\d{3,4}) *")
_ZERO = 0.01
_ASK_AGAIN_SECONDS = 0.05


class Jenway6300(Instrument):
    title = "Jenway 6300"
    line_settings = LineSettings(1200, data_bits=7, parity="O")

    @classmethod
    def check(cls, sweep: Sweep) -> None:
        sweep.require_within(198, 1000)
        if not are_multiples(1, sweep.low, sweep.high, sweep.step):
            raise RequestError("This instrument takes its range and step in whole nm.")

    def blank(self, sweep: Sweep, arrived: Arrived) -> BlankReading:
        """A zero holds for one wavelength. It only brings the blank onto the scale; then each step is measured."""
        self._send("SO")
        self._reply_at(round(sweep.high))
        self._send("Z")
        deadline = time.monotonic() + self.line.deadlines.move
        while (value := _number(self._ask()[0])) is None or abs(value) > _ZERO:
            if time.monotonic() > deadline:
                raise BlankError("The instrument does not come to zero. Is the blank in the holder, and the lamp on?")
            self.line.pause(_ASK_AGAIN_SECONDS)
        return super().blank(sweep, arrived)

    def scan(self, sweep: Sweep, mode: str | None, arrived: Arrived) -> Floats:
        self._send("SO")
        values = []
        for nm in sweep.nm[::-1]:
            values.append(self._absorbance_at(round(nm)))
            arrived(len(values))
        return np.array(values[::-1])

    def _absorbance_at(self, nm: int) -> float:
        text = self._reply_at(nm)
        value = _number(text)
        if value is None:
            # What the instrument sends for a reading off its scale is not known.
            raise SaturationError(
                f'The instrument reads "{text.decode().strip()}" at {nm} nm: the reading is saturated, or damaged. '
                "Dilute the sample, or check the cable."
            )
        if value == FLOOR:
            raise SaturationError(
                f"The reading is saturated at {nm} nm: far more light arrives than where the instrument was zeroed. "
                "Take a new blank, or lower the long end of the range."
            )
        require_unsaturated(np.array([nm]), np.array([value]), CEILING if value == CEILING else _DARKEST)
        return value

    def _reply_at(self, nm: int) -> bytes:
        """Move, and ask until the reading names this wavelength."""
        self._send(f"G{nm}")
        deadline = time.monotonic() + self.line.deadlines.move
        while True:
            text, at = self._ask()
            if at == nm:
                return text
            if time.monotonic() > deadline:
                raise ScanError(
                    f"The instrument stays at the wrong wavelength: {at} nm, not {nm} nm. Does it reach so far?"
                )
            self.line.pause(_ASK_AGAIN_SECONDS)

    def _ask(self) -> tuple[bytes, int]:
        self._send("A")
        # A reply may end in CR, LF or both, so the one before can have left its LF behind.
        reply = self.line.receive_until(b"\r\n", "a reading") or self.line.receive_until(b"\r\n", "a reading")
        match = _REPLY.fullmatch(reply)
        if not match:
            raise GarbageError(reply, "an absorbance and a wavelength")
        return match[1], int(match[2])

    def _send(self, command: str) -> None:
        self.line.send(command.encode("ascii") + b"\r")


def _number(text: bytes) -> float | None:
    match = _VALUE.fullmatch(text)
    return float(match[1] + match[2]) if match else None
