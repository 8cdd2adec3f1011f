"""The service's own process. As systemd does on Linux, it runs the daemon, keeps its log, and restarts it."""

import io
import subprocess
import sys
import threading
import time
from typing import IO

assert sys.platform == "win32"

import servicemanager
import win32api
import win32con
import win32event
import win32service
import win32serviceutil

from specwatch.system import start_child
from specwatch.system.windows.log_file import LogFile
from specwatch.system.windows.places import LOG
from specwatch.system.windows.rights import SERVICE
from specwatch.system.windows.signals import WATCHDOG_SECONDS, Events

ENDED = "The daemon has ended"
RESTART_SECONDS = 10
_STOP_SECONDS = 20
# Just after a boot, an old PC with a virus scanner is slow to load Python's libraries.
_START_SECONDS = 600


class Host(win32serviceutil.ServiceFramework):
    _svc_name_ = SERVICE

    def __init__(self, arguments: list[str]) -> None:
        self._events = Events()
        super().__init__(arguments)

    def SvcDoRun(self) -> None:
        keep_running(["specwatch", "run", "--config", sys.argv[1]], self._events, LogFile(LOG))

    def SvcStop(self) -> None:
        self.ReportServiceStatus(win32service.SERVICE_STOP_PENDING, waitHint=(_STOP_SECONDS + 5) * 1000)
        self._events.ask_to_stop()

    SvcShutdown = SvcStop


def keep_running(module_and_args: list[str], events: Events, log: LogFile) -> None:
    """Until `events` ask to stop."""
    pause = 0
    while not _happens(events.stop, pause):
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
        with start_child(*module_and_args, env=events.env, **streams) as daemon:
            copying = threading.Thread(target=_copy_lines, args=(daemon.stdout, log))
            copying.start()
            if trouble := _attend(daemon, events):
                _note(log, trouble)
                daemon.kill()
            copying.join()
        if not _happens(events.stop, 0):
            _note(log, f"{ENDED} with the code {daemon.returncode}, and starts again in {RESTART_SECONDS} seconds.")
        pause = RESTART_SECONDS


def _attend(daemon: "subprocess.Popen[bytes]", events: Events) -> str | None:
    """Wait for its end, or give the reason to end it. Time that the PC sleeps does not count in these waits."""
    ended, seconds = win32api.OpenProcess(win32con.SYNCHRONIZE, False, daemon.pid), _START_SECONDS
    while (first := win32event.WaitForMultipleObjects([ended, events.stop, events.alive], False, seconds * 1000)) == 2:
        seconds = WATCHDOG_SECONDS
    if first == win32event.WAIT_TIMEOUT:
        return f"The daemon has given no sign of life for {seconds} seconds, and is ended."
    return None if _happens(ended, _STOP_SECONDS) else "The daemon does not stop, and is ended."


def _happens(event: int, seconds: int) -> bool:
    return win32event.WaitForSingleObject(event, seconds * 1000) == win32event.WAIT_OBJECT_0


def _copy_lines(output: IO[bytes], log: LogFile) -> None:
    for line in io.TextIOWrapper(output, "utf-8", "replace"):
        log.write(line.rstrip())


def _note(log: LogFile, text: str) -> None:
    log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} ERROR: {text}")


if __name__ == "__main__":
    servicemanager.Initialize(SERVICE, None)
    servicemanager.PrepareToHostSingle(Host)
    servicemanager.StartServiceCtrlDispatcher()  # type: ignore[no-untyped-call]
