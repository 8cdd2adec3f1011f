"""A thread that repeats one job until it is stopped, and outlives the job's faults."""

import logging
import threading
import time

from specwatch_drivers.errors import SpecwatchError

log = logging.getLogger(__name__)


class Loop(threading.Thread):
    def __init__(self, name: str) -> None:
        # A thread that hangs on a dead share must not keep the daemon from ending.
        super().__init__(name=name, daemon=True)
        self.stopping = False
        self.failing_since: float | None = None
        self._woken = threading.Event()

    def turn(self) -> float:
        """Do the job once, and say how many seconds may pass before the next turn."""
        raise NotImplementedError

    def finish(self) -> None:
        """Runs in the thread, after its last turn."""

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopping = True
        self.wake()

    def run(self) -> None:
        while True:
            self._woken.clear()
            if self.stopping:
                break
            try:
                pause = self.turn()
                self.failing_since = None
            except Exception as error:
                if self.failing_since is None:
                    expected = isinstance(error, SpecwatchError | OSError)
                    log.error("The %s failed, and will try again: %s", self.name, error, exc_info=not expected)
                    self.failing_since = time.monotonic()
                pause = 2
            self._woken.wait(pause)
        self.finish()
