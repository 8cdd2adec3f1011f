"""Opening a serial port or a pyserial URL."""

import errno
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import serial
from serial import rfc2217

from specwatch_drivers.instruments.errors import PortError

if sys.platform == "win32":
    PORT_FAULTS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    PORT_FAULTS = (OSError, termios.error)
# pyserial lets the others out for a mistyped URL.
_OPENING_FAULTS: tuple[type[Exception], ...] = (*PORT_FAULTS, ValueError, KeyError, TypeError, re.error)

# A read returns after this long, so that deadlines and a request to stop are noticed.
_POLL_SECONDS = 0.05
_WRITE_SECONDS = 5
_ADVICE = {
    errno.ENOENT: "there is no such port. Is the adapter plugged in?",
    errno.EACCES: "permission is denied. On Linux, the user must be in the group dialout.",
    errno.EAGAIN: "another program is using it.",
    errno.EBUSY: "another program is using it.",
}


@dataclass(frozen=True)
class LineSettings:
    """DTR and RTS are always raised."""

    baud: int
    data_bits: int = 8
    parity: Literal["N", "O", "E"] = "N"
    stop_bits: int = 1
    rts_cts: bool = False

    def __str__(self) -> str:
        return f"{self.baud} baud, {self.data_bits}{self.parity}{self.stop_bits}"


def open_port(address: str, settings: LineSettings) -> serial.Serial:
    try:
        port = serial.serial_for_url(address, do_not_open=True, timeout=_POLL_SECONDS, exclusive=True)
        port.baudrate, port.stopbits, port.rtscts = settings.baud, settings.stop_bits, settings.rts_cts
        # A pseudo-terminal has no character frame, and Linux refuses to set one.
        if not Path(port.port or "").resolve().is_relative_to("/dev/pts"):
            port.bytesize, port.parity = settings.data_bits, settings.parity
        # This one refuses a write timeout; its socket has one of its own.
        if not isinstance(port, rfc2217.Serial):
            port.write_timeout = _WRITE_SECONDS
        port.open()
        if settings.parity != "N" and settings.data_bits < 8:
            _mark_parity_errors(port)
    except _OPENING_FAULTS as error:
        reason = _ADVICE.get(_error_number(error), f"{str(error).rstrip('.')}.")
        raise PortError(f"The port {address} does not open: {reason}") from error
    return port


def _error_number(error: Exception) -> int:
    """On Windows pyserial only quotes the system's error, and a port that is in use counts as forbidden there."""
    if quoted := re.search(r": \w+Error\((\d+), .*, None, \d+\)$", str(error)):
        return errno.EBUSY if int(quoted[1]) == errno.EACCES else int(quoted[1])
    return getattr(error, "errno", None) or 0


def _mark_parity_errors(port: serial.Serial) -> None:
    """pyserial sends parity but never checks it, and these protocols have no other guard.

    From here on, a damaged byte arrives behind the bytes FF 00, which no reply of seven bits holds.
    """
    if sys.platform != "win32" and isinstance(port, serial.Serial):
        modes = termios.tcgetattr(port.fileno())
        modes[0] = (modes[0] | termios.INPCK | termios.PARMRK) & ~termios.IGNPAR
        termios.tcsetattr(port.fileno(), termios.TCSANOW, modes)
