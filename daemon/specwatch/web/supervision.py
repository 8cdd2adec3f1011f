"""Keeping the page's process running. It is apart from the daemon, so that nothing in it can delay a verdict."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from specwatch.alerts.health import Health
from specwatch.config.configuration import Configuration
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.web.access import Access

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 30


def page_access(config: Configuration) -> Access | None:
    """Raises SpecwatchError for settings that are unsafe."""
    return config.web.access() if config.web else None


def start_page(config: Configuration, ledger: Ledger, health: Health) -> Callable[[], None]:
    access = page_access(config)
    health.keep_only("page", ["server"] if access else [])
    if access is None:
        return lambda: None
    supervisor = Supervisor(access, ledger.state, lambda problem: health.report("page", "server", problem))
    supervisor.start()
    return supervisor.stop


class Supervisor(Loop):
    def __init__(self, access: Access, state: Path, report: Callable[[str | None], None]) -> None:
        super().__init__("page")
        self.access = access
        self._state, self._report = state, report
        self._process: subprocess.Popen[str] | None = None
        self._starting = threading.Lock()
        self._failures = 0

    def turn(self) -> float:
        """One life of the process."""
        with self._starting:
            if self.stopping:
                return 0
            # -P keeps the working folder, which may be a watched one, off the import path.
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "specwatch.web"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"},
                start_new_session=True,
            )
        cause = "its process does not start"
        with suppress(OSError, ValueError), process:
            assert process.stdin and process.stdout
            # The pipe keeps the secrets out of the process list, and its closing ends the process with the daemon.
            print(json.dumps({"state": str(self._state), **asdict(self.access)}), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            if not (cause := answer.get("problem")):
                self.access, self._failures = replace(self.access, port=answer["port"]), 0
                log.info("The supervisor's page is at %s", self.access.url)
                self._report(None)
                process.wait()
        if self.stopping:
            return 0
        if not cause:
            log.warning("The supervisor's page ended unexpectedly, and is started again.")
            return 1
        self._failures += 1
        self._report(f"The supervisor's page cannot be served at {self.access.url}: {cause}. Judging goes on.")
        return min(self._failures, _LONGEST_PAUSE)

    def stop(self) -> None:
        with self._starting:
            super().stop()
            if self._process:
                # It holds nothing but SQLite transactions, and its port must be free for a successor.
                self._process.kill()
                self._process.wait()
