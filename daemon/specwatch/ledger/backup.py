"""A copy of the state that is whole even while the daemon runs, and going on from such a copy."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from specwatch.ledger.store import FILE_NAME, HOME_NOTE, Ledger, timestamp
from specwatch_drivers.errors import SpecwatchError

# More record numbers than a lost ledger can have used. They grow with time, as one backup may be restored twice.
_SKIPPED, _SKIPPED_A_SECOND = 1_000_000, 20


def back_up(ledger: Ledger, target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise SpecwatchError(f"{target} is not empty. Give a new folder for each backup.")
    target.mkdir(mode=0o750, parents=True, exist_ok=True)
    # The ledger goes first, so that every model that it names is copied. It gets its name only when all is there.
    unfinished = target / f"{FILE_NAME}.unfinished"
    ledger.copy_to(unfinished)
    with closing(sqlite3.connect(unfinished)) as copy, copy:
        copy.execute("DELETE FROM notes WHERE key = ?", (HOME_NOTE,))
    if (ledger.state / "models").is_dir():
        shutil.copytree(ledger.state / "models", target / "models", ignore=shutil.ignore_patterns("*.tmp"))
    unfinished.rename(target / FILE_NAME)


def is_copy(ledger: Ledger) -> bool:
    return ledger.note(HOME_NOTE) != ledger.home


def resume_from_copy(ledger: Ledger) -> None:
    """The original may have gone on after the copy was taken, and a LIMS may have read its later records."""
    if not is_copy(ledger):
        return
    with ledger.writing():
        if last := ledger.rows("SELECT seq, at FROM verdicts ORDER BY seq DESC LIMIT 1") or ledger.rows(
            "SELECT seq, at FROM records ORDER BY seq DESC LIMIT 1"
        ):
            seconds = max((datetime.now(UTC) - datetime.fromisoformat(last[0][1])).total_seconds(), 0)
            body = {"after_seq": ledger.head()[0], "after_at": last[0][1]}
            ledger.append("restoration", body, skipping=_SKIPPED + int(_SKIPPED_A_SECOND * seconds))
        ledger.set_note(HOME_NOTE, ledger.home)


def lost_times(ledger: Ledger, after_seq: int = 0) -> list[tuple[str, str]]:
    """The times from each copy's last verdict until it was taken into use, of which the ledger knows nothing."""
    times = ledger.rows("SELECT after_at, at FROM restorations WHERE seq > ?", (after_seq,))
    last = ledger.value("SELECT at FROM verdicts ORDER BY seq DESC LIMIT 1") or ""
    return times + [(last, timestamp())] * is_copy(ledger)
