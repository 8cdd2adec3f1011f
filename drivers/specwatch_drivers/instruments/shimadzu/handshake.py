"""The ENQ, ACK and EOT handshake that all these models share."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from specwatch_drivers.instruments.errors import GarbageError, InstrumentError, RefusalError, ScanError
from specwatch_drivers.instruments.line.line import Line

NUL, EOT, ENQ, ACK, NAK, ESC = (bytes([code]) for code in (0x00, 0x04, 0x05, 0x06, 0x15, 0x1B))
_ASK_AGAIN_SECONDS = 0.25


def send_command(line: Line, command: str, seconds: float) -> None:
    """Give a command that returns nothing, and wait `seconds` for the work to be done."""
    with _escaping(line):
        _begin(line, command, EOT, seconds)
        line.send(ACK)


def fetch(line: Line, command: str, max_records: int, take: Callable[[bytes], None]) -> None:
    """Give a command that returns records, and hand each to `take` before it is acknowledged."""
    with _escaping(line):
        _begin(line, command, ENQ, line.deadlines.move)
        line.send(ACK)
        for count in range(max_records + 1):
            first = line.receive(line.deadlines.reply, f"record {count + 1} of the scan")
            if first == EOT:
                line.send(ACK)
                return
            _require_no_refusal(first, command)
            if count < max_records:
                take(line.receive_until(NUL, "a record of the scan", first))
                line.send(ACK)
        raise ScanError(f"The instrument sends more than the {max_records} points that were asked for.")


def _begin(line: Line, command: str, goal: bytes, seconds: float) -> None:
    accepted = _enquire(line)
    line.send(command.encode("ascii") + NUL)
    byte = line.receive(line.deadlines.reply, f'an answer to the command "{command}"')
    deadline = time.monotonic() + seconds
    # One for the command, and a late one for the ENQ.
    for _ in range(1 if accepted else 2):
        if byte == ACK:
            accepted = True
            byte = line.receive(max(deadline - time.monotonic(), 0), f'the end of the command "{command}"')
    _require_no_refusal(byte, command)
    # With no ACK at all, an EOT is the end of some earlier command, and ours was never heard.
    if byte != goal or not accepted:
        raise GarbageError(byte, f'the answer to the command "{command}"')


def _enquire(line: Line) -> bool:
    """Ask to speak, twice if need be. Tells whether the instrument said yes."""
    # The answer can be late or absent, so the command follows in any case.
    timeout = min(line.deadlines.optional_reply, line.deadlines.reply)
    line.send(ENQ)
    answer = line.poll(timeout)
    if answer == NAK:
        line.pause(_ASK_AGAIN_SECONDS)
        line.send(ENQ)
        answer = line.poll(timeout)
    if answer in (NAK, ESC):
        name = "NAK" if answer == NAK else "ESC"
        raise RefusalError(f"The instrument refuses to listen ({name}). It may be busy, or not under PC control.")
    if answer not in (ACK, None):
        raise GarbageError(answer or b"", "ACK")
    return answer == ACK


def _require_no_refusal(byte: bytes, command: str) -> None:
    if byte == NAK:
        raise RefusalError(
            f'The instrument refused the command "{command}" (NAK). Is the driver the one for this model?'
        )
    if byte == ESC:
        raise RefusalError(f'The instrument broke off the command "{command}" (ESC). Look at its display.')


@contextmanager
def _escaping(line: Line) -> Iterator[None]:
    """Do not leave the instrument waiting in the middle of an exchange."""
    try:
        yield
    except BaseException:
        with suppress(InstrumentError):
            line.send(ESC)
        raise
