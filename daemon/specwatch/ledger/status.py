"""How the daemon is doing: the health of its parts, its backlog, and whether it runs at all."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from specwatch.ledger.alerts import count_open_alerts, undelivered
from specwatch.ledger.files import count_unwritten
from specwatch.ledger.store import Ledger
from specwatch.system import is_alive
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.mapping import file_bytes

_LIVENESS_FILE = "pulse.json"
LIVENESS_SECONDS = 10


class PartKind(StrEnum):
    FOLDER = "folder"
    SUBFOLDERS = "subfolders"
    MODEL = "model"
    VERDICT_FILES = "verdict files"
    CONTROL = "control"
    WORKLIST = "worklist"
    DISK = "disk"
    RECIPIENT = "recipient"
    ALERT = "alert"
    INSTRUMENT = "instrument"
    CONFIGURATION = "configuration"
    LEDGER = "ledger"
    WORKER = "worker"
    PAGE = "page"


# Parts whose name is that of the folder that they belong to.
OF_A_FOLDER = (PartKind.FOLDER, PartKind.SUBFOLDERS, PartKind.MODEL, PartKind.VERDICT_FILES)


@dataclass(frozen=True)
class Part:
    kind: PartKind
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
    rows = ledger.rows("SELECT * FROM health ORDER BY problem IS NULL, kind, name")
    return [Part(PartKind(kind), *rest) for kind, *rest in rows]


def is_in_trouble(ledger: Ledger, kind: PartKind, name: str) -> bool:
    return bool(ledger.value("SELECT problem FROM health WHERE kind = ? AND name = ?", (kind, name)))


def count_outcomes_after(ledger: Ledger, record: int) -> dict[str, int]:
    """Of the samples that have been judged since."""
    return dict(ledger.rows("SELECT outcome, count(*) FROM samples WHERE verdict_seq > ? GROUP BY +outcome", (record,)))


def last_record_before(ledger: Ledger, at: str) -> int:
    return int(ledger.value("SELECT seq FROM records WHERE at < ? ORDER BY seq DESC LIMIT 1", (at,)) or 0)


def save_part(ledger: Ledger, part: Part) -> None:
    ledger.change("INSERT OR REPLACE INTO health VALUES (?, ?, ?, ?)", (part.kind, part.name, part.problem, part.since))


def forget_part(ledger: Ledger, kind: PartKind, name: str) -> None:
    ledger.change("DELETE FROM health WHERE kind = ? AND name = ?", (kind, name))


def read_status(ledger: Ledger) -> Status:
    try:
        liveness = json.loads(bytes(file_bytes(ledger.state / _LIVENESS_FILE)))
        running = abs(time.time() - liveness["at"]) < 6 * LIVENESS_SECONDS and is_alive(liveness["pid"])
    except (FileNotFoundError, ValueError):
        liveness, running = {}, False
    return Status(
        running=running,
        parts=health_of_parts(ledger),
        backlog=liveness["backlog"] if running else {},
        unwritten=count_unwritten(ledger),
        undelivered=undelivered(ledger),
        open_alerts=count_open_alerts(ledger),
    )


def write_liveness(state: Path, backlog: dict[str, int]) -> None:
    liveness = {"pid": os.getpid(), "at": time.time(), "backlog": backlog}
    # A full disk is reported on its own.
    with suppress(OSError):
        write_atomically(state / _LIVENESS_FILE, json.dumps(liveness).encode(), durable=False)


def clear_liveness(state: Path) -> None:
    with suppress(OSError):
        (state / _LIVENESS_FILE).unlink()
