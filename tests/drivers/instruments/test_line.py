import os
import socket
import threading
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
import serial
from serial import rfc2217

from specwatch_drivers.instruments import errors
from specwatch_drivers.instruments.line.line import SIMULATOR_MARK, open_line
from specwatch_drivers.instruments.line.ports import LineSettings, open_port
from specwatch_drivers.instruments.line.trace import Trace
from specwatch_drivers.instruments.simulators.terminal import on_a_port, on_a_socket
from tests.drivers.instruments.bench import PATIENT

termios = pytest.importorskip("termios")
SEVEN_ODD = LineSettings(1200, 7, "O")


def test_settings_reach_the_port():
    with open_port("loop://", SEVEN_ODD) as port:
        assert (port.baudrate, port.bytesize, port.parity, port.stopbits) == (1200, 7, "O", 1)
        assert (port.dtr, port.rts, port.rtscts, port.xonxoff) == (True, True, False, False)
        assert port.timeout
        assert port.write_timeout


def test_parity_is_checked():
    with on_a_port(bytes) as name, open_port(name, SEVEN_ODD) as port:
        flags = termios.tcgetattr(port.fileno())[0]
    assert flags & (termios.INPCK | termios.PARMRK | termios.IGNPAR) == termios.INPCK | termios.PARMRK


@pytest.mark.parametrize("serve", [on_a_port, on_a_socket])
def test_a_port_can_be_opened_again(serve):
    with serve(bytes.upper) as name:
        for _ in range(2):
            with open_line(name, SEVEN_ODD, PATIENT) as line:
                line.send(b"abc;")
                assert line.receive_until(b";", "an echo") == b"ABC"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pyserial's own
def test_a_terminal_server_gets_the_settings():
    def echo():
        with server.accept()[0] as host:
            manager = rfc2217.PortManager(far_port, SimpleNamespace(write=host.sendall))
            while received := host.recv(1024):
                host.sendall(b"".join(manager.filter(received)))

    with socket.create_server(("127.0.0.1", 0)) as server, serial.serial_for_url("loop://") as far_port:
        threading.Thread(target=echo, daemon=True).start()
        with open_line(f"rfc2217://127.0.0.1:{server.getsockname()[1]}?timeout=60", SEVEN_ODD, PATIENT) as line:
            line.send(b"abc;")
            assert line.receive_until(b";", "an echo") == b"abc"
        assert (far_port.baudrate, far_port.bytesize, far_port.parity) == (1200, 7, "O")


def test_ports_that_do_not_open(tmp_path):
    (tmp_path / "notes").write_text("kept")
    for name, reason in [
        (tmp_path / "none", "no such port"),
        (tmp_path / "notes", "does not open"),
        (tmp_path, "does not open"),
        ("sockt://x", "not known"),
        ("loop://?logging=loud", "does not open"),
    ]:
        with pytest.raises(errors.PortError, match=reason):
            open_port(str(name), SEVEN_ODD)
    assert (tmp_path / "notes").read_text() == "kept"


def test_two_programs_never_share_a_port():
    with on_a_port(bytes) as name, open_port(name, SEVEN_ODD), pytest.raises(errors.PortError, match="another program"):
        open_port(name, SEVEN_ODD)


def test_unplugging():
    with ExitStack() as plug, open_line(plug.enter_context(on_a_port(bytes)), SEVEN_ODD, PATIENT) as line:
        plug.close()
        with pytest.raises(errors.PortError, match="unplugged"):
            line.receive(60, "a reply")
        with pytest.raises(errors.PortError, match="unplugged"):
            line.send(b"A")


def test_a_wait_can_be_stopped():
    stop = threading.Event()
    with open_line("loop://", SEVEN_ODD, stop=stop) as line, pytest.raises(errors.StoppedError):
        threading.Timer(0.05, stop.set).start()
        line.receive(3600, "a scan")


def test_a_trickle_does_not_put_off_the_deadline():
    ours, theirs = os.openpty()
    done = threading.Event()

    def trickle():
        while not done.wait(0.01):
            os.write(ours, b"1")

    thread = threading.Thread(target=trickle)
    with open_line(os.ttyname(theirs), SEVEN_ODD, replace(PATIENT, reply=0.1), trace := Trace()) as line:
        thread.start()
        with pytest.raises((errors.GarbageError, errors.SilenceError)):
            line.receive_until(b"\r", "a reading")
    done.set()
    thread.join()
    os.close(ours)
    os.close(theirs)
    assert sum(row.split()[-1].count("1") for row in trace.text().splitlines() if row[0] != "#") < 200


@pytest.mark.parametrize(
    ("sent", "read", "simulated"), [(SIMULATOR_MARK + b"1", b"1", True), (b"~sim1", b"~sim1", False)]
)
def test_only_the_whole_mark_means_a_simulator(sent, read, simulated):
    with open_line("loop://", SEVEN_ODD) as line:
        line.send(sent + b";")
        assert (line.receive_until(b";", "an echo"), line.simulated) == (read, simulated)


def test_a_trace_spells_out_each_byte_and_the_ending():
    trace = Trace()
    with pytest.raises(errors.SilenceError), open_line("loop://", SEVEN_ODD, trace=trace) as line:
        line.send(b"\x05<v1\x7f\x00")
        line.receive_until(b"\x00", "an echo")
        line.receive(0, "more")
    rows = trace.text().splitlines()
    assert rows[0] == "# loop://, 1200 baud, 7O1"
    assert "SilenceError" in rows[1]
    assert [row[10:] for row in rows[3:]] == ["> <ENQ><3C>v1<7F><NUL>", "< <ENQ><3C>v1<7F><NUL>"]
