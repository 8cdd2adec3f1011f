"""Child processes and their limits, by job objects."""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import Any

assert sys.platform == "win32"

import pywintypes
import win32api
import win32con
import win32event
import win32job
import win32process
import winerror

from specwatch.system.windows.signals import on_signals

# Pipes would otherwise have the code page of the PC's language.
PYTHON_OPTIONS = ("-X", "utf8")


def start_process(command: list[str], *, start_new_session: bool, **options: Any) -> "subprocess.Popen[Any]":
    """It ends when this process does, however that ends."""
    flags = subprocess.CREATE_NEW_PROCESS_GROUP if start_new_session else 0
    process = subprocess.Popen(command, creationflags=flags, **options)
    # It may have ended already.
    with suppress(pywintypes.error):
        child = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, process.pid)
        win32job.AssignProcessToJobObject(_children(), child)
    return process


def confine_worker(memory_mb: int) -> None:
    on_signals(lambda: None, lambda: None)
    # After a crash, a dialog that nobody sees would keep the process from ending.
    flags = win32job.JOB_OBJECT_LIMIT_PROCESS_MEMORY | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    win32job.AssignProcessToJobObject(_job(flags, memory_mb << 20), win32api.GetCurrentProcess())
    # The instrument's program shares this PC, and must not wait for a core.
    lower_priority()


def lower_priority() -> None:
    win32process.SetPriorityClass(win32api.GetCurrentProcess(), win32process.BELOW_NORMAL_PRIORITY_CLASS)


def lowest_priority() -> None:
    win32process.SetPriorityClass(win32api.GetCurrentProcess(), win32process.IDLE_PRIORITY_CLASS)


def resident_mb() -> float:
    return int(win32process.GetProcessMemoryInfo(win32api.GetCurrentProcess())["WorkingSetSize"]) / 2**20


def release_memory() -> None:
    """Windows's heap does that itself."""


def is_alive(pid: int) -> bool:
    try:
        process = win32api.OpenProcess(win32con.SYNCHRONIZE, False, pid)
    except pywintypes.error as error:
        return bool(error.winerror == winerror.ERROR_ACCESS_DENIED)
    return win32event.WaitForSingleObject(process, 0) == win32event.WAIT_TIMEOUT


@cache
def _children() -> Any:
    return _job(win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)


def _job(flags: int, memory_bytes: int = 0) -> Any:
    job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] = flags
    limits["ProcessMemoryLimit"] = memory_bytes
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    return job
