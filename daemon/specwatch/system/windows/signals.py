"""Windows has no signals between processes, so a daemon and its manager share two named events."""

import _thread
import os
import secrets
import signal
import sys
import threading
from collections.abc import Callable
from functools import cache

assert sys.platform == "win32"

import win32event

MANAGER_VARIABLE = "SPECWATCH_MANAGER"
WATCHDOG_SECONDS = 120


class Events:
    """The manager makes them, and the daemon opens them under the name that `env` gives it."""

    def __init__(self, name: str | None = None) -> None:
        name = name or f"specwatch-{secrets.token_hex(16)}"
        self.env = {MANAGER_VARIABLE: name}
        self.stop = win32event.CreateEvent(None, True, False, f"{name}-stop")
        self.alive = win32event.CreateEvent(None, False, False, f"{name}-alive")

    def ask_to_stop(self) -> None:
        win32event.SetEvent(self.stop)


def on_signals(stop: Callable[[], None], reload: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
        signal.signal(number, lambda *_: stop())
    _relay_stop()


def notify_manager(message: str) -> None:
    if message == "WATCHDOG=1" and (events := _managers_events()):
        win32event.SetEvent(events.alive)


def watchdog_seconds() -> float | None:
    return WATCHDOG_SECONDS if _managers_events() else None


@cache
def _managers_events() -> Events | None:
    name = os.environ.get(MANAGER_VARIABLE)
    return Events(name) if name else None


@cache
def _relay_stop() -> None:
    def relay(events: Events) -> None:
        win32event.WaitForSingleObject(events.stop, win32event.INFINITE)
        _thread.interrupt_main(signal.SIGTERM)

    if events := _managers_events():
        threading.Thread(target=relay, args=(events,), name="stop request", daemon=True).start()
