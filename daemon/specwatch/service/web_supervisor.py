"""Keeping the page's process running. It is apart from the daemon, so that nothing in it can delay a verdict."""

import json
import logging
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

from specwatch.alerts.health import Health
from specwatch.config.access import Access
from specwatch.config.configuration import Configuration
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.service.management import Management
from specwatch.system import start_child
from specwatch.web.ledger_client import answer_to

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 30
_SHARED_PASSWORD = (
    "The page's shared password opens nothing any more. Give each person an account with `specwatch user add NAME`, "
    "and take the password out."
)
# So that its threads reuse each other's memory.
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}


def page_access(config: Configuration) -> Access | None:
    """Raises SpecwatchError for settings that are unsafe."""
    return config.web.access() if config.web else None


def start_page(config: Configuration, ledger: Ledger, health: Health, management: Management) -> Callable[[], None]:
    access = page_access(config)
    health.keep_only(PartKind.PAGE, ["server"] if access else [])
    if access is None:
        return lambda: None
    if config.web and config.web.has_shared_password:
        log.warning("%s", _SHARED_PASSWORD)
    source = management.source
    own = [ledger.state, *([source, source.with_name("secrets")] if source else [])]
    supervisor = _Supervisor(replace(access, own_paths=list(map(str, own))), ledger, health, management)
    supervisor.start()
    return supervisor.stop


class _Supervisor(Loop):
    def __init__(self, access: Access, ledger: Ledger, health: Health, management: Management) -> None:
        super().__init__("page")
        self._access, self._ledger, self._health = access, ledger, health
        self._requests = management.requests()
        self._process: subprocess.Popen[str] | None = None
        self._starting = threading.Lock()
        self._failures = 0

    def turn(self) -> float:
        """One life of the process."""
        with self._starting:
            if self.stopping:
                return 0
            self._process = start_child("specwatch.web", env=_ONE_HEAP, text=True)
        cause = "its process has ended"
        with suppress(OSError, ValueError), self._process:
            cause = self._attend(self._process) or cause
        if self.stopping:
            return 0
        self._failures += 1
        problem = f"The supervisor's page cannot be served at {self._access.url}: {cause}. Judging goes on."
        # One crash is mended before anyone could act on an alert about it.
        if self._failures == 1:
            log.warning("%s", problem)
        else:
            self._health.report(PartKind.PAGE, "server", problem)
        return min(self._failures, _LONGEST_PAUSE)

    def _attend(self, process: "subprocess.Popen[str]") -> str | None:
        """Serve the process until it ends. Give the reason if it cannot listen."""
        assert process.stdin and process.stdout
        # The pipe keeps the secrets out of the process list, and its closing ends the process with the daemon.
        print(json.dumps({"state": str(self._ledger.state), **asdict(self._access)}), file=process.stdin, flush=True)
        setup = json.loads(process.stdout.readline())
        if "problem" in setup:
            return str(setup["problem"])
        self._access, self._failures = replace(self._access, port=setup["port"]), 0
        log.info("The supervisor's page is at %s", self._access.url)
        self._health.report(PartKind.PAGE, "server", None)
        for request in process.stdout:
            print(answer_to(request, self._ledger, self._requests), file=process.stdin, flush=True)
        return None

    def finish(self) -> None:
        self._ledger.close()

    def stop(self) -> None:
        with self._starting:
            super().stop()
            if self._process:
                # It writes nothing, and its port must be free for a successor.
                self._process.kill()
                self._process.wait()
