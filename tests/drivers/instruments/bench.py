"""The far end of a real pseudo-terminal: a script of exact bytes, or a simulator."""

from contextlib import contextmanager

import numpy as np

from specwatch_drivers.instruments.line.line import Deadlines, open_line
from specwatch_drivers.instruments.registry import find_driver
from specwatch_drivers.instruments.simulators.terminal import on_a_port
from tests.end_to_end.running import wait_for

UVMINI, UV1600, JENWAY = DRIVERS = "shimadzu-uvmini-1240", "shimadzu-uv-1600", "jenway-6300"
# Only the deadline under test is ever short.
PATIENT = Deadlines(reply=60, optional_reply=60, move=60, scan=60, baseline=60)


def dye(nm):
    return 0.1 + 1.2 * np.exp(-(((nm - 410) / 8) ** 2))


@contextmanager
def connected(name, answer, deadlines=PATIENT, serve=on_a_port, **options):
    driver = find_driver(name)
    with serve(answer) as port, open_line(port, driver.line_settings, deadlines, **options) as line:
        yield driver(line)


@contextmanager
def scripted(name, exchanges, deadlines=PATIENT):
    """`exchanges` are pairs of what the host must send and what it gets back. Any other byte fails the test."""
    heard, waiting, expected = bytearray(), list(exchanges), b"".join(sent for sent, _ in exchanges)
    answered = bytearray()

    def answer(received):
        heard.extend(received)
        replies = b""
        while waiting and heard.startswith(answered + waiting[0][0]):
            sent, reply = waiting.pop(0)
            answered.extend(sent)
            replies += reply
        return replies

    with connected(name, answer, deadlines) as instrument:
        yield instrument
        # Whatever the driver sent has arrived once this has.
        instrument.line.send(b"#end")
        wait_for(lambda: heard.endswith(b"#end"), pause=0.002)
    assert bytes(heard) == expected + b"#end"
