"""How the daemon is doing: the health of its parts, its backlog, and whether it runs at all."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from specwatch.ledger.alerts import count_open_alerts, undelivered
from specwatch.ledger.files import count_unwritten
from specwatch.ledger.store import Ledger
from specwatch.system import is_alive
from specwatch_drivers.atomic import write_atomically

_PULSE = "pulse.json"
PULSE_SECONDS = 10


@dataclass(frozen=True)
class Part:
    kind: str  # such as "folder", "model", "control", "recipient", "instrument" or "disk"
    name: str
    problem: str | None
    since: str


@dataclass(frozen=True)
class Status:
    running: bool
    parts: list[Part]
    backlog: dict[str, int]  # files that wait for a verdict, by folder
    unwritten: int  # verdicts that are not yet beside their exports
    undelivered: dict[str, int]  # by recipient
    open_alerts: int

    @property
    def healthy(self) -> bool:
        return self.running and not any(part.problem for part in self.parts)


def health_of_parts(ledger: Ledger) -> list[Part]:
    return [Part(*row) for row in ledger.rows("SELECT * FROM health ORDER BY problem IS NULL, kind, name")]


def read_status(ledger: Ledger) -> Status:
    try:
        pulse = json.loads((ledger.state / _PULSE).read_bytes())
        running = abs(time.time() - pulse["at"]) < 6 * PULSE_SECONDS and is_alive(pulse["pid"])
    except (FileNotFoundError, ValueError):
        pulse, running = {}, False
    return Status(
        running=running,
        parts=health_of_parts(ledger),
        backlog=pulse["backlog"] if running else {},
        unwritten=count_unwritten(ledger),
        undelivered=undelivered(ledger),
        open_alerts=count_open_alerts(ledger),
    )


def write_pulse(state: Path, backlog: dict[str, int]) -> None:
    pulse = {"pid": os.getpid(), "at": time.time(), "backlog": backlog}
    # A full disk is reported on its own.
    with suppress(OSError):
        write_atomically(state / _PULSE, json.dumps(pulse).encode(), durable=False)


def end_pulse(state: Path) -> None:
    with suppress(OSError):
        (state / _PULSE).unlink()
