"""Linux under systemd. On other Unix systems, the daemon does without what is missing."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

MANAGER_VARIABLE = "NOTIFY_SOCKET"
PYTHON_OPTIONS: tuple[str, ...] = ()

start_process = subprocess.Popen


def notify_manager(message: str) -> None:
    """Tell the service manager how we are, as sd_notify(3) describes."""
    if address := os.environ.get(MANAGER_VARIABLE):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.settimeout(1)
            line.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)


def watchdog_seconds() -> float | None:
    """How long the service manager waits for a sign of life from this process."""
    if os.environ.get("WATCHDOG_PID", str(os.getpid())) != str(os.getpid()):
        return None
    return int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6 or None


def on_signals(stop: Callable[[], None], reload: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, lambda *_: stop())
    signal.signal(signal.SIGTERM, lambda *_: stop())
    signal.signal(signal.SIGHUP, lambda *_: reload())


def confine_worker(memory_mb: int) -> None:
    """Leave signals to the daemon, limit this process's memory, and end it when the daemon ends."""
    on_signals(lambda: None, lambda: None)
    if sys.platform == "linux":
        import resource

        # Unlike the address space, this leaves out exports that are mapped for reading.
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = memory_mb << 20 if hard == resource.RLIM_INFINITY else min(hard, memory_mb << 20)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        set_parent_death_signal = 1
        _c_library().prctl(set_parent_death_signal, signal.SIGKILL)
        # If memory runs out, the kernel should take a worker and not the daemon.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("500")


def lower_priority() -> None:
    """Call it before any thread starts, as on Linux each has a priority of its own."""
    os.nice(5)


def lowest_priority() -> None:
    os.nice(19)


def resident_mb() -> float:
    """This process's memory, or 0 where that is not known."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    return 0


def release_memory() -> None:
    """glibc keeps what each thread has freed, so a daemon would stay as large as its busiest moments."""
    with suppress(AttributeError):
        _c_library().malloc_trim(0)


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def default_states() -> Path:
    """Where daemons without a configuration file keep their states."""
    from platformdirs import user_state_path

    return user_state_path("specwatch")


def make_default_states() -> None:
    """It is the user's own, and is made along with the first state."""


def installed_configuration() -> Path | None:
    """Only Windows has `specwatch service install`."""
    return None


def why_no_service_sees(path: Path) -> str | None:
    """Mounts are the same for every user."""
    return None


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)
