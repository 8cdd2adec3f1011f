"""From format 1, which knew only files, to format 2. It is one transaction, and changes no record."""

import json
import os
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import islice
from typing import Any

from filelock import FileLock, Timeout

from specwatch.judging.file_sets import MAP_PATTERN, Together, sample_key
from specwatch.ledger.continuity import Earlier, continuing, predecessors, sample_entries, time_of_measuring
from specwatch.ledger.files import modified_at
from specwatch.ledger.folders import folder_id
from specwatch.ledger.samples import SampleEntry, take_official_results, take_verdicts
from specwatch.ledger.search import Search
from specwatch.ledger.store import FORMAT, LOCK_NAME, Ledger, LedgerError
from specwatch.ledger.verdicts import VerdictRow, all_verdicts, record_body, stored_json
from specwatch.verdicts.verdict import Verdict

_ROWS_A_RECORD = 2000


def migrate(ledger: Ledger, *, is_alone: bool) -> None:
    try:
        with nullcontext() if is_alone else FileLock(ledger.state / LOCK_NAME, timeout=0.5), ledger.writing():
            if ledger.value("PRAGMA user_version") < FORMAT:
                _from_format_1(ledger)
    except Timeout:
        raise LedgerError(
            f"The ledger in {ledger.state} is of an earlier release, whose daemon still runs. Restart that."
        ) from None


def _from_format_1(ledger: Ledger) -> None:
    for index in ("verdicts_by_folder", "verdicts_of_controls", "verdicts_for_trends"):
        ledger.rows(f"DROP INDEX IF EXISTS {index}")
    ledger.rows("ALTER TABLE folders RENAME TO folders_of_format_1")
    ledger.create_missing_tables()
    ledger.change("INSERT INTO folders (name, path, marked, watched) SELECT * FROM folders_of_format_1")
    ledger.rows("DROP TABLE folders_of_format_1")
    renamed = _renamed_folders(ledger)
    for old, new in renamed.items():
        ledger.append("renaming", {"old": old, "new": new})
    rows = _sample_rows(ledger, renamed)
    while part := list(islice(rows, _ROWS_A_RECORD)):
        take_verdicts(ledger, ledger.append("samples of earlier verdicts", {"rows": part}))
    take_official_results(ledger, 0)
    _let_further_maps_join(ledger)
    _keep_controls(ledger, renamed)


def _renamed_folders(ledger: Ledger) -> dict[str, str]:
    """Format 1 moved a renamed folder's files to the new name, and left its verdicts under the old one."""
    return dict(
        ledger.rows(
            "SELECT DISTINCT verdicts.folder, files.folder FROM files JOIN verdicts ON seq = verdict_seq "
            "WHERE verdicts.folder NOT IN (SELECT name FROM folders)"
        )
    )


def _sample_rows(ledger: Ledger, renamed: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    """Goes through the verdicts as the daemon would have, had it known samples."""
    names = [name for (name,) in ledger.rows("SELECT DISTINCT folder FROM verdicts")]
    folders = {name: folder_id(ledger, renamed.get(name, name)) for name in names}
    results = {(verdict_id, name) for verdict_id, name in ledger.rows("SELECT verdict_id, sample_id FROM findings")}
    # Of the verdicts that have not been replaced so far: the hash and the samples by id, and the id by place.
    standing: dict[str, tuple[str | None, list[SampleEntry]]] = {}
    at_place: dict[tuple[int, str], str] = {}
    with_result: set[int | None] = set()
    last_number = 0
    for row in all_verdicts(ledger, Search()):
        verdict, folder, subfolder = _verdict_of(ledger, row), folders[row.folder], row.path[: row.path.rfind("/") + 1]
        files = [(at_place.get((folder, subfolder + other.name)), other.sha256) for other in verdict.judged_with]
        files = [(known, sha256) for known, sha256 in files if known in standing and standing[known][0] == sha256]
        earlier = [
            Earlier(entry, standing[known][0] == sha256, len(standing[known][1]) == 1, entry.number in with_result)
            for known, sha256 in ((row.replaces, row.sha256), *files)
            if known in standing
            for entry in standing[known][1]
        ]
        # Nothing was kept of the spectra themselves, so a row is known again by its figures.
        figures = [f"{one.outcome} {one.label} {one.value} {one.distance} {one.spectra}" for one in verdict.samples]
        entries = sample_entries(verdict, figures)
        signature = ledger.value("SELECT signature FROM files WHERE verdict_seq = ?", (row.seq,))
        measured_at = time_of_measuring(verdict, modified_at(signature or ""), is_first=not earlier)
        alert_id, is_own = _alert_of(ledger, row)
        samples = []
        for new, before in zip(entries, predecessors(entries, earlier), strict=True):
            entry = continuing(new, before, measured_at)
            if entry.number is None:
                entry = entry._replace(number=(last_number := last_number + 1))
            inherited = before.entry.alert_id if before and before.entry.outcome == entry.outcome else None
            # A row that was first detected on judging again had no alert, though its file had one.
            is_covered = entry.outcome == row.outcome and (is_own or len(entries) == 1)
            samples.append(entry._replace(alert_id=alert_id if is_covered and alert_id else inherited))
            with_result |= {entry.number} if (row.id, entry.name) in results else set()
        standing.pop(row.replaces or "", None)
        standing[row.id], at_place[folder, row.path] = (row.sha256, samples), row.id
        yield from ((row.seq, folder, *sample) for sample in samples)


def _verdict_of(ledger: Ledger, row: VerdictRow) -> Verdict:
    """One that is damaged, which `verify` reports, still leaves its gravest sample on record."""
    with suppress(LedgerError, ValueError, LookupError, TypeError):
        return Verdict.model_validate_json(stored_json(ledger, row.seq))
    brief = {"outcome": row.outcome, "summary": row.summary}
    return Verdict.model_validate(
        {
            **brief,
            "id": row.id,
            "file": {"name": row.path, "sha256": row.sha256},
            "model": {"name": row.model, "sha256": row.model_sha256, "simulated": row.simulated},
            "samples": [{**brief, "sample_id": row.sample_id or row.path, "spectra": row.spectra}],
            "judged_at": row.at,
            "software": "",
        }
    )


def _alert_of(ledger: Ledger, row: VerdictRow) -> tuple[str | None, bool]:
    """Its id, and whether this verdict raised it, alone or with its set."""
    alert_id = None
    with suppress(ValueError, TypeError, AttributeError):
        alert_id = record_body(ledger, row.seq).get("alert_id")
    return alert_id, bool(alert_id and ledger.value("SELECT seq > ? FROM alerts WHERE id = ?", (row.seq, alert_id)))


def _let_further_maps_join(ledger: Ledger) -> None:
    """Format 1 gave a map no sample without a pattern, and kept maps of different extensions apart."""
    maps = f"{Together.MAPS}:".encode()
    for folder, path, sample in ledger.rows("SELECT folder, path, sample FROM files WHERE verdict_seq IS NOT NULL"):
        if sample is None:
            key = sample_key(os.fsdecode(path), map_pattern=MAP_PATTERN)
            sample = os.fsencode(str(key)) if key and key.together == Together.MAPS else None
        elif sample.startswith(maps):
            sample = sample[: sample.rindex(b"/") + 1]
        ledger.change("UPDATE files SET sample = ? WHERE folder = ? AND path = ?", (sample, folder, path))


def _keep_controls(ledger: Ledger, renamed: dict[str, str]) -> None:
    """A folder had one control, which had no name, and whose last result a renaming left behind."""
    notes = {key: json.loads(note) for key, note in ledger.rows("SELECT * FROM notes WHERE key LIKE 'control of %'")}
    for key, last in sorted(notes.items(), key=lambda note: ("result" in note[1], note[1]["at"])):
        name = key.removeprefix("control of ")
        ledger.set_note(f"controls of {folder_id(ledger, renamed.get(name, name))}", json.dumps({"": last}))
        ledger.change("DELETE FROM notes WHERE key = ?", (key,))
