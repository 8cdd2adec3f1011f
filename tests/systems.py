"""What differs between systems for the tests."""

import signal
import sys

import pytest

ON_WINDOWS = sys.platform == "win32"


def linux_only(needs):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"it needs {needs}")


class _BySignals:
    """Gives a daemon orders as its service manager would."""

    env = {}

    def stop(self, process):
        process.terminate()

    def reload(self, process, config):
        process.send_signal(signal.SIGHUP)


class _ByEvents:
    def __init__(self):
        from specwatch.system.windows.signals import Events

        self._events = Events()
        self.env = self._events.env

    def stop(self, process):
        self._events.ask_to_stop()

    def reload(self, process, config):
        config.touch()


Control = _ByEvents if ON_WINDOWS else _BySignals
