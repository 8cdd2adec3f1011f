"""Windows: the same names as in `posix`. `host` and `registration` are the service."""

import sys

assert sys.platform == "win32"

from specwatch.system.windows.drives import why_no_service_sees
from specwatch.system.windows.places import default_states, installed_configuration, make_default_states
from specwatch.system.windows.processes import (
    PYTHON_OPTIONS,
    confine_worker,
    is_alive,
    lower_priority,
    lowest_priority,
    release_memory,
    resident_mb,
    start_process,
)
from specwatch.system.windows.signals import MANAGER_VARIABLE, notify_manager, on_signals, watchdog_seconds

__all__ = [
    "MANAGER_VARIABLE",
    "PYTHON_OPTIONS",
    "confine_worker",
    "default_states",
    "installed_configuration",
    "is_alive",
    "lower_priority",
    "lowest_priority",
    "make_default_states",
    "notify_manager",
    "on_signals",
    "release_memory",
    "resident_mb",
    "start_process",
    "watchdog_seconds",
    "why_no_service_sees",
]
