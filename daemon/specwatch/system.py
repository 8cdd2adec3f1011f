"""The calls that differ between systems. Where one is missing, the daemon does without."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

# Whether folder events tell when a writer closes its file.
REPORTS_CLOSING = sys.platform == "linux"
# Windows reports a file that another program has locked as forbidden.
LOCKS_LOOK_FORBIDDEN = sys.platform == "win32"
# ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS, by statfs(2). A share refuses leases for other reasons too.
_LOCAL_FILE_SYSTEMS = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}
# Each child has a core to itself at most.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def start_child(*module_and_args: str, env: Mapping[str, str] = {}, **options: Any) -> "subprocess.Popen[Any]":
    """Run one of our modules, by default with pipes and out of reach of the terminal's signals."""
    inherited = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True, **options}
    # -P keeps the working folder, which may be a watched one, off the import path.
    command = [sys.executable, "-P", "-m", *module_and_args]
    return subprocess.Popen(command, env={**inherited, **_ONE_THREAD, **env}, **options)


def notify_systemd(message: str) -> None:
    """Tell the service manager how we are, as sd_notify(3) describes."""
    address = os.environ.get("NOTIFY_SOCKET")
    if sys.platform == "linux" and address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.settimeout(1)
            line.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)


def notify_reloading() -> None:
    notify_systemd(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")


def watchdog_seconds() -> float | None:
    """How long systemd waits for a sign of life from this process."""
    if os.environ.get("WATCHDOG_PID", str(os.getpid())) != str(os.getpid()):
        return None
    return int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6 or None


def on_signals(stop: Callable[[], None], reload: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, lambda *_: stop())
    signal.signal(signal.SIGTERM, lambda *_: stop())
    if sys.platform != "win32":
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


def is_open_for_writing(descriptor: int) -> bool | None:
    """Whether any program is writing the file. Linux tells only its owner, or a holder of CAP_LEASE; else None."""
    if sys.platform == "linux":
        import fcntl

        statfs = (ctypes.c_ulong * 32)()
        if _c_library().fstatfs(descriptor, statfs) == 0 and statfs[0] in _LOCAL_FILE_SYSTEMS:
            try:
                # A writer that comes during the lease raises a signal, and the default one would end us.
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            except OSError as error:
                return isinstance(error, BlockingIOError) or None
            return False
    return None


def resident_mb() -> float:
    """This process's memory, or 0 where that is not known."""
    if sys.platform == "linux":
        with suppress(OSError):
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    return 0


def release_memory() -> None:
    """glibc keeps what each thread has freed, so a daemon would stay as large as its busiest moments."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            _c_library().malloc_trim(0)


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def is_alive(pid: int) -> bool:
    # On Windows, any signal would end the process.
    if sys.platform != "win32":
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            pass
    return True
