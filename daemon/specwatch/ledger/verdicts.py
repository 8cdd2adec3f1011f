"""Storing verdicts, and finding them again."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from specwatch.ledger.store import Ledger, timestamp
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.outcomes import UNSETTLED, ControlResult, Outcome
from specwatch.verdicts.summary import fields_of_old_summary
from specwatch.verdicts.verdict import Verdict
from specwatch_drivers.names import storable

if TYPE_CHECKING:
    from specwatch.ledger.entries import Entry


@dataclass(frozen=True)
class VerdictRow:
    """A verdict in brief. `sample_id`, `label`, `value` and `distance` are those of its gravest sample."""

    seq: int
    at: str  # UTC, ISO 8601
    id: str
    folder: str  # its name
    path: str  # within the folder
    sha256: str | None
    outcome: Outcome
    summary: str
    model: str
    model_sha256: str
    simulated: bool
    sample_id: str | None
    samples: int
    label: str | None
    value: float | None
    distance: float | None
    spectra: int
    banned_spectra: int
    control: ControlResult | None
    replaces: str | None
    replaced_by: str | None


@dataclass(frozen=True)
class Search:
    text: str = ""  # part of a sample's id or a file's path, in any letter case
    first_day: date | None = None  # local days, both included
    last_day: date | None = None
    folder: str | None = None
    outcomes: tuple[str, ...] = ()
    controls: bool | None = None  # True for control samples alone, False for all others
    current_only: bool = False


_REPLACEMENT = "SELECT later.id FROM verdicts later WHERE later.replaces = verdicts.id"
_SELECT = f"SELECT verdicts.*, ({_REPLACEMENT}) FROM verdicts"
_DISTANCES = "FROM verdicts WHERE folder = ? AND at >= ? AND at < ? AND control IS NULL AND distance IS NOT NULL"


def add_verdict(ledger: Ledger, entry: "Entry") -> int:
    with ledger.writing():
        for document in entry.documents.items():
            ledger.change("INSERT OR IGNORE INTO documents VALUES (?, ?)", document)
        return ledger.append("verdict", entry.body)


def search_verdicts(ledger: Ledger, search: Search, limit: int = 50, before_seq: int | None = None) -> list[VerdictRow]:
    """Newest first. For the next page, give the last row's `seq` as `before_seq`."""
    where, values = _conditions(search)
    query = f"{_SELECT} WHERE {where} AND seq < ? ORDER BY seq DESC LIMIT ?"
    return [VerdictRow(*row) for row in ledger.rows(query, (*values, before_seq or 1 << 62, limit))]


def all_verdicts(ledger: Ledger, search: Search, after_seq: int = 0) -> Iterator[VerdictRow]:
    """Oldest first, without holding them all in memory."""
    where, values = _conditions(search)
    for row in ledger.stream(f"{_SELECT} WHERE {where} AND seq > ? ORDER BY seq", (*values, after_seq)):
        yield VerdictRow(*row)


def find_verdict(ledger: Ledger, verdict_id: str) -> VerdictRow | None:
    rows = ledger.rows(f"{_SELECT} WHERE id = ?", (verdict_id,))
    return VerdictRow(*rows[0]) if rows else None


def count_outcomes(ledger: Ledger, since: str | None = None) -> dict[Outcome, int]:
    if since is None:
        return dict(ledger.rows("SELECT outcome, count(*) FROM verdicts GROUP BY outcome"))
    return dict(ledger.rows("SELECT outcome, count(*) FROM verdicts WHERE at >= ? GROUP BY +outcome", (since,)))


def count_unsettled(ledger: Ledger, since: str) -> int:
    """Verdicts that ask for another measurement, and have not been replaced."""
    query = (
        f"SELECT count(*) FROM verdicts INDEXED BY verdicts_by_outcome WHERE outcome IN {UNSETTLED} "
        f"AND seq >= (SELECT seq FROM verdicts WHERE at >= ? ORDER BY at, seq LIMIT 1) AND NOT EXISTS ({_REPLACEMENT})"
    )
    return int(ledger.value(query, (since,)))


def last_verdict_at(ledger: Ledger, folder: str | None = None) -> str | None:
    return next((row.at for row in search_verdicts(ledger, Search(folder=folder), 1)), None)


def first_distance_at(ledger: Ledger, folder: str, since: str) -> str | None:
    at: str | None = ledger.value(f"SELECT min(at) {_DISTANCES}", (folder, since, "9"))
    return at


def distances_between(ledger: Ledger, folder: str, start: str, end: str, enough: int) -> tuple[int, list[float]]:
    """How many there are, and enough of them. They are drawn by a hash, which no rhythm of the lab's can match."""
    count = ledger.value(f"SELECT count(*) {_DISTANCES}", (folder, start, end))
    query = f"SELECT distance {_DISTANCES} AND (seq * 2654435761 >> 16) % ? = 0"
    return count, [distance for (distance,) in ledger.rows(query, (folder, start, end, max(count // enough, 1)))]


def caution_of(ledger: Ledger, row: VerdictRow) -> str | None:
    body = record_body(ledger, row.seq)
    return (body if "caution" in body else fields_of_old_summary(row.summary)).get("caution")


def note_restored_page(ledger: Ledger, seq: int, sha256: str) -> None:
    """A later release may draw the page differently, and `verify` must know."""
    body, recorded = record_body(ledger, seq), "SELECT 1 FROM restored_pages WHERE verdict_id = ? AND sha256 = ?"
    if sha256 != body["page_sha256"] and not ledger.value(recorded, (body["id"], sha256)):
        ledger.append("restored page", {"verdict_id": body["id"], "sha256": sha256})


def verdict_file_hashes(ledger: Ledger, seq: int) -> tuple[list[str], list[str]]:
    """Those that a verdict's JSON file and its page may have."""
    body = record_body(ledger, seq)
    pages = ledger.rows("SELECT sha256 FROM restored_pages WHERE verdict_id = ?", (body["id"],))
    return [body["json_sha256"]], [body["page_sha256"], *(sha256 for (sha256,) in pages)]


def note_foreign_verdict_file(ledger: Ledger, folder: str, path: str, sha256: str) -> None:
    ledger.append("foreign verdict file", {"folder": folder, "path": storable(path), "sha256": sha256})


def record_body(ledger: Ledger, seq: int) -> dict[str, Any]:
    body: dict[str, Any] = json.loads(ledger.value("SELECT body FROM records WHERE seq = ?", (seq,)))
    return body


def stored_json(ledger: Ledger, seq: int) -> bytes:
    """The verdict, byte for byte as it was written beside the export."""
    return ledger.document(record_body(ledger, seq)["json_sha256"])


def stored_verdict(ledger: Ledger, seq: int) -> tuple[Verdict, Evidence]:
    body = record_body(ledger, seq)
    return (
        Verdict.model_validate_json(ledger.document(body["json_sha256"])),
        Evidence.model_validate_json(ledger.document(body["evidence_sha256"])),
    )


def _conditions(search: Search) -> tuple[str, list[Any]]:
    conditions: dict[str, tuple[Any, ...]] = {"1": ()}
    if text := storable(search.text).strip().casefold():
        conditions["seq IN (SELECT seq FROM names WHERE instr(words, ?))"] = (text,)
    if search.first_day:
        conditions["at >= ?"] = (_start_of(search.first_day, 0),)
    if search.last_day:
        conditions["at < ?"] = (_start_of(search.last_day, 1),)
    if search.folder:
        conditions["folder = ?"] = (search.folder,)
    if search.outcomes:
        conditions[f"outcome IN ({','.join('?' * len(search.outcomes))})"] = search.outcomes
    if search.controls is not None:
        conditions["control IS NOT NULL" if search.controls else "control IS NULL"] = ()
    if search.current_only:
        conditions[f"NOT EXISTS ({_REPLACEMENT})"] = ()
    return " AND ".join(conditions), [value for values in conditions.values() for value in values]


def _start_of(day: date, days_later: int) -> str:
    # Far years overflow when the zone is applied.
    day = min(max(day, date(1971, 1, 1)), date(2999, 1, 1))
    return timestamp(datetime.combine(day + timedelta(days=days_later), time()).astimezone())
