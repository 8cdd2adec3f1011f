"""Running a simulator behind a pseudo-terminal, or behind a local socket on Windows, which has none."""

import os
import select
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from specwatch_drivers.instruments.errors import RequestError
from specwatch_drivers.instruments.simulators.jenway import SimulatedJenway6300
from specwatch_drivers.instruments.simulators.shimadzu import SimulatedUV1600, SimulatedUVmini1240
from specwatch_drivers.instruments.simulators.simulator import Simulator

SIMULATORS: dict[str, type[Simulator]] = {
    "shimadzu-uvmini-1240": SimulatedUVmini1240,
    "shimadzu-uv-1600": SimulatedUV1600,
    "jenway-6300": SimulatedJenway6300,
}
Answer = Callable[[bytes], bytes]
_POLL_SECONDS = 0.01


if sys.platform == "win32":

    def on_a_port(answer: Answer, link: Path | None = None) -> AbstractContextManager[str]:
        if link:
            raise RequestError("Windows has no pseudo-terminals to link to. Use the port that is printed.")
        return on_a_socket(answer)

else:

    @contextmanager
    def on_a_port(answer: Answer, link: Path | None = None) -> Iterator[str]:
        """Give the name of a port on which `answer` replies. `link` is a name that stays the same from run to run."""
        import tty

        def turn() -> None:
            if select.select([ours], [], [], _POLL_SECONDS)[0]:
                # As on a cable, what nobody reads is lost.
                with suppress(BlockingIOError):
                    os.write(ours, answer(os.read(ours, 4096)))

        with ExitStack() as stack:
            # Their end stays open here too, or ours would fail between two hosts.
            ours, theirs = os.openpty()
            stack.callback(os.close, ours)
            stack.callback(os.close, theirs)
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            name = os.ttyname(theirs)
            if link:
                _make_link(link, name)
                stack.callback(link.unlink, missing_ok=True)
            with _repeating(turn):
                yield str(link or name)


def _make_link(link: Path, terminal: str) -> None:
    # A simulator that was killed leaves its link: to nothing, or to the number that is now ours.
    to_a_terminal = link.is_symlink() and link.readlink().parent == Path(terminal).parent
    if to_a_terminal and (not link.exists() or link.samefile(terminal)):
        link.unlink()
    if os.path.lexists(link):
        raise RequestError(f"{link} exists already, and is left as it is.")
    if not link.parent.is_dir():
        raise RequestError(f"There is no folder at {link.parent}.")
    link.symlink_to(terminal)


@contextmanager
def on_a_socket(answer: Answer) -> Iterator[str]:
    hosts: list[socket.socket] = []

    def turn() -> None:
        # One host at a time, as on a cable.
        if not select.select(hosts or [server], [], [], _POLL_SECONDS)[0]:
            return
        if not hosts:
            hosts.append(server.accept()[0])
            hosts[0].settimeout(5)
            return
        with suppress(OSError):
            if received := hosts[0].recv(4096):
                hosts[0].sendall(answer(received))
                return
        hosts.pop().close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        try:
            with _repeating(turn):
                yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        finally:
            for host in hosts:
                host.close()


@contextmanager
def _repeating(turn: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            turn()

    thread = threading.Thread(target=repeat, name="simulated instrument", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
