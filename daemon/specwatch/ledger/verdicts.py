"""Storing verdicts, and finding them again."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from specwatch.ledger.folders import folder_id
from specwatch.ledger.samples import SampleEntry, numbered, take_verdicts
from specwatch.ledger.search import REPLACEMENT, Search, verdict_conditions
from specwatch.ledger.store import Ledger
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.outcomes import OUTCOMES, ControlResult, Outcome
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


_SELECT = f"SELECT verdicts.*, ({REPLACEMENT}) FROM verdicts"


def add_verdicts(ledger: Ledger, entries: Sequence["Entry"], samples: Sequence[SampleEntry] = ()) -> list[int]:
    """The verdicts on files that were judged together. Without `samples`, theirs are all new and have no alert."""
    with ledger.writing():
        samples = numbered(ledger, samples or entries[0].samples)
        gravest = min(samples, key=lambda sample: OUTCOMES.index(sample.outcome))
        folder = folder_id(ledger, entries[0].body["folder"])
        numbers = []
        for entry in entries:
            for document in entry.documents.items():
                ledger.change("INSERT OR IGNORE INTO documents VALUES (?, ?)", document)
            body = {**entry.body, "alert_id": gravest.alert_id, "folder_id": folder, "sample_rows": samples}
            numbers.append(ledger.append("verdict", body))
            take_verdicts(ledger, numbers[-1])
        return numbers


def all_verdicts(ledger: Ledger, search: Search, after_seq: int = 0) -> Iterator[VerdictRow]:
    """Oldest first, without holding them all in memory."""
    where, values = verdict_conditions(search)
    for row in ledger.stream(f"{_SELECT} WHERE {where} AND seq > ? ORDER BY seq", (*values, after_seq)):
        yield VerdictRow(*row)


def find_verdict(ledger: Ledger, verdict_id: str) -> VerdictRow | None:
    rows = ledger.rows(f"{_SELECT} WHERE id = ?", (verdict_id,))
    return VerdictRow(*rows[0]) if rows else None


def count_outcomes(ledger: Ledger) -> dict[Outcome, int]:
    return dict(ledger.rows("SELECT outcome, count(*) FROM verdicts GROUP BY outcome"))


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
    """Less its rows of samples, which can be thousands."""
    query = "SELECT json_remove(body, '$.sample_rows', '$.sample_ids') FROM records WHERE seq = ? AND json_valid(body)"
    body: dict[str, Any] = json.loads(ledger.value(query, (seq,)))
    return body


def stored_json(ledger: Ledger, seq: int) -> bytes:
    """The verdict, byte for byte as it was written beside the export."""
    return ledger.document(record_body(ledger, seq)["json_sha256"])


def stored_verdict(ledger: Ledger, seq: int, position: int | None = None) -> tuple[Verdict, Evidence]:
    """With a position, as if a table held that sample alone."""
    body = record_body(ledger, seq)
    verdict = json.loads(ledger.document(body["json_sha256"]))
    if position is not None:
        sample = verdict["samples"][position]
        words = ("outcome", "summary", "finding", "next_step", "remarks")
        # Release 0.1.0 stored only the sentence, which holds the caution too.
        verdict = {**fields_of_old_summary(verdict["summary"]), **verdict}
        sample = {**fields_of_old_summary(sample["summary"]), **sample}
        verdict |= {"samples": [sample], **{key: sample[key] for key in words}}
    return (
        Verdict.model_validate(verdict),
        Evidence.model_validate_json(ledger.document(body["evidence_sha256"])),
    )
