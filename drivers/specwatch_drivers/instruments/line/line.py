"""The line that a driver talks through."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import serial

from specwatch_drivers.instruments.errors import GarbageError, PortError, SilenceError, StoppedError
from specwatch_drivers.instruments.line.ports import PORT_FAULTS, LineSettings, open_port
from specwatch_drivers.instruments.line.trace import Trace

# A simulator puts this before its replies. Being on the line, it survives links and network bridges,
# and a real instrument is never sent a question that it does not know.
SIMULATOR_MARK = b"~simulated~"
_MAX_RECORD_BYTES = 256


@dataclass(frozen=True)
class Deadlines:
    """In seconds. No maker's figures are known, so these are generous."""

    reply: float = 5
    # For a reply that an instrument may leave out. Each command can cost this much.
    optional_reply: float = 1
    # A change of mode or wavelength.
    move: float = 60
    scan: float = 20 * 60
    # Said to take ten minutes or longer on a UVmini.
    baseline: float = 40 * 60


class Line:
    def __init__(self, port: serial.Serial, deadlines: Deadlines, trace: Trace, stop: threading.Event) -> None:
        self.deadlines = deadlines
        # Whether the other end has said that it is a simulator.
        self.simulated = False
        self._port, self._trace, self._stop = port, trace, stop
        self._unread = bytearray()

    def send(self, data: bytes) -> None:
        self._trace.add(">", data)
        with self._watching_port():
            self._port.write(data)

    def poll(self, seconds: float) -> bytes | None:
        """The next byte, or None if none comes in time."""
        deadline = time.monotonic() + seconds
        while True:
            if self._unread.startswith(SIMULATOR_MARK):
                del self._unread[: len(SIMULATOR_MARK)]
                self.simulated = True
            # True of nothing, and of what may yet become the mark.
            if not SIMULATOR_MARK.startswith(self._unread):
                break
            # The clock is read first, so that a reply is not missed while this process waits for its turn.
            overdue = time.monotonic() - deadline
            if overdue > (self.deadlines.reply if self._fill() else 0):
                break
        return bytes([self._unread.pop(0)]) if self._unread else None

    def receive(self, seconds: float, awaited: str) -> bytes:
        """The next byte. `awaited` names it in the error, like "a reading"."""
        byte = self.poll(seconds)
        if byte is None:
            raise SilenceError(
                f"The instrument is silent: waited {seconds:.3g} s for {awaited}. "
                "Check that it is switched on, connected and under PC control."
            )
        return byte

    def receive_until(self, ends: bytes, awaited: str, begun: bytes = b"") -> bytes:
        """The bytes before any one of `ends`. Never gives part of a record."""
        deadline = time.monotonic() + self.deadlines.reply
        record = begun
        while (byte := self.receive(self.deadlines.reply, f"the rest of {awaited}" if record else awaited)) not in ends:
            record += byte
            if len(record) > _MAX_RECORD_BYTES or (time.monotonic() > deadline and not self._unread):
                raise GarbageError(record, awaited)
        return record

    def pause(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise StoppedError("The measurement was stopped.")

    def _fill(self) -> bool:
        self.pause(0)
        with self._watching_port():
            data = self._port.read(self._port.in_waiting or 1)
        if data:
            self._trace.add("<", data)
            self._unread += data
        return bool(data)

    @contextmanager
    def _watching_port(self) -> Iterator[None]:
        try:
            yield
        except PORT_FAULTS as error:
            raise PortError(f"The port {self._port.port} has gone. Was it unplugged? ({error})") from error


@contextmanager
def open_line(
    address: str,
    settings: LineSettings,
    deadlines: Deadlines | None = None,
    trace: Trace | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Line]:
    """`address` is a port's name or any pyserial URL. Setting `stop` ends any wait with a StoppedError."""
    trace = trace or Trace()
    trace.note(f"{address}, {settings}")
    try:
        port = open_port(address, settings)
        try:
            yield Line(port, deadlines or Deadlines(), trace, stop or threading.Event())
        finally:
            with suppress(*PORT_FAULTS):
                port.close()
    except BaseException as error:
        trace.note(f"Ended with {type(error).__name__}: {error}")
        raise
