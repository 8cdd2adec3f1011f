"""The calls that differ between systems, those on files apart: they are in specwatch_drivers.filesystem."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import Any

if sys.platform == "win32":
    from specwatch.system import windows as _system
else:
    from specwatch.system import posix as _system

# Whether folder events tell when a writer closes its file.
REPORTS_CLOSING = sys.platform == "linux"
HAS_RELOAD_SIGNAL = sys.platform != "win32"
# Each child has a core to itself at most.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

confine_worker = _system.confine_worker
default_states = _system.default_states
installed_configuration = _system.installed_configuration
is_alive = _system.is_alive
lower_priority = _system.lower_priority
lowest_priority = _system.lowest_priority
make_default_states = _system.make_default_states
notify_manager = _system.notify_manager
on_signals = _system.on_signals
release_memory = _system.release_memory
resident_mb = _system.resident_mb
watchdog_seconds = _system.watchdog_seconds
why_no_service_sees = _system.why_no_service_sees


def start_child(*module_and_args: str, env: Mapping[str, str] = {}, **options: Any) -> "subprocess.Popen[Any]":
    """Run one of our modules, by default with pipes and out of reach of the terminal's signals."""
    inherited = {key: value for key, value in os.environ.items() if key != _system.MANAGER_VARIABLE}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True, **options}
    # -P keeps the working folder, which may be a watched one, off the import path.
    command = [sys.executable, "-P", *_system.PYTHON_OPTIONS, "-m", *module_and_args]
    return _system.start_process(command, env={**inherited, **_ONE_THREAD, **env}, **options)


def notify_reloading() -> None:
    notify_manager(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
