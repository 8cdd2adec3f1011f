"""Checking the ledger against itself, and the folders against the ledger."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from specwatch.judging.export import hash_of
from specwatch.ledger.backup import lost_times
from specwatch.ledger.chain import FIRST_HASH, INDEX_TABLES, index_rows, record_hash
from specwatch.ledger.files import judged_files, known_file
from specwatch.ledger.folders import folder_paths
from specwatch.ledger.models import model_copy, model_history
from specwatch.ledger.samples import samples_unlike_their_records
from specwatch.ledger.store import Ledger, LedgerError, timestamp
from specwatch.ledger.verdicts import find_verdict, record_body, verdict_file_hashes
from specwatch.verdicts.files import verdict_paths
from specwatch_drivers.filesystem import true_spelling
from specwatch_drivers.mapping import file_bytes
from specwatch_drivers.names import storable
from specwatch_models.progress import Progress

_JSON_SUFFIX = ".verdict.json"
_RECORDING_DELAY = timedelta(minutes=1)


@dataclass
class Verification:
    faults: list[str] = field(default_factory=list)
    records: int = 0
    head: str = FIRST_HASH
    exports: int = 0
    exports_gone: int = 0  # labs archive exports, so that is no fault
    unwritten: int = 0
    after_backup: list[str] = field(default_factory=list)  # verdict files of a time that a restored ledger lacks
    foreign_verdict_files: int = 0  # that the daemon found and replaced


def verify(ledger: Ledger, progress: Progress, *, files: bool = True, head: str | None = None) -> Verification:
    """`head` is a hash that was noted earlier. Only that can show a ledger that was cut, or written anew."""
    found = Verification()
    with ledger.snapshot():
        if (damage := ledger.value("PRAGMA integrity_check(1)")) != "ok":
            found.faults.append(f"The database is damaged: {damage}")
        _check_records(ledger, found, progress)
        for number in samples_unlike_their_records(ledger):
            found.faults.append(f"Sample {number} is altered in the table samples.")
        if head and not ledger.value("SELECT 1 FROM records WHERE hash = ?", (head.strip().lower(),)):
            found.faults.append(f"No record has the hash {head}: the ledger was cut or written anew.")
    for model in {row.sha256: row for row in model_history(ledger)}.values():
        copy = model_copy(ledger, model.sha256)
        if not copy.exists() or hash_of(copy) != model.sha256:
            found.faults.append(f"The stored copy of {model.name} is missing or altered: {_shown(copy)}")
    if files:
        for name, root in folder_paths(ledger, watched_only=True).items():
            _check_folder(ledger, name, root, found, progress)
    return found


def _check_records(ledger: Ledger, found: Verification, progress: Progress) -> None:
    last, total = 0, ledger.value("SELECT count(*) FROM records")
    altered: set[int] = set()
    expected: Counter[str] = Counter()
    for seq, at, kind, text, stored_hash in ledger.stream("SELECT * FROM records ORDER BY seq"):
        if seq != last + 1 and not (
            kind == "restoration" and record_hash(found.head, seq, at, kind, text) == stored_hash
        ):
            found.faults.append(f"Record {last + 1}{f' to {seq - 1}' if seq > last + 2 else ''} has been removed.")
        elif record_hash(found.head, seq, at, kind, text) != stored_hash:
            found.faults.append(f"Record {seq} ({_described(ledger, seq, kind)}) has been altered.")
            altered.add(seq)
        try:
            if seq not in altered:
                expected.update(_check_record(ledger, seq, at, kind, json.loads(text), found))
        except (ValueError, LookupError, TypeError):
            found.faults.append(f"Record {seq} ({kind}) cannot be understood.")
            altered.add(seq)
        last, found.head = seq, stored_hash
        found.records += 1
        found.foreign_verdict_files += kind == "foreign verdict file"
        if found.records % 1000 == 0 or found.records == total:
            progress("Checking records", found.records, total)
    for table in INDEX_TABLES:
        if ledger.value(f"SELECT count(*) FROM {table}") > expected[table]:
            for seq, kind, at, text, count in ledger.stream(
                f"SELECT seq, kind, at, body, count FROM (SELECT seq, count(*) count FROM {table} GROUP BY seq) "
                "LEFT JOIN records USING (seq)"
            ):
                if seq not in altered and (
                    kind is None or len(index_rows(seq, at, kind, json.loads(text)).get(table, ())) < count
                ):
                    found.faults.append(
                        f"Row {seq} of the table {table} has no record: one was removed, or it was added."
                    )


def _check_record(ledger: Ledger, seq: int, at: str, kind: str, body: Any, found: Verification) -> list[str]:
    """Gives the tables in which the record has a row."""
    tables = []
    for table, rows in index_rows(seq, at, kind, body).items():
        stored = ledger.rows(f"SELECT * FROM {table} WHERE seq = ?", (seq,))
        tables += [table] * len(stored)
        if Counter(stored) != Counter(rows):
            found.faults.append(f"Record {seq} ({_described(ledger, seq, kind)}) is altered in the table {table}.")
    if kind == "verdict":
        for part, name in (("json", "verdict"), ("evidence", "evidence")):
            try:
                ledger.document(body[f"{part}_sha256"])
            except LedgerError:
                found.faults.append(f"Record {seq} (verdict on {body['path']}): its stored {name} has been altered.")
    return tables


def _described(ledger: Ledger, seq: int, kind: str) -> str:
    path = ledger.value("SELECT path FROM verdicts WHERE seq = ?", (seq,))
    return f"{kind} on {path}" if path else kind


def _check_folder(ledger: Ledger, folder: str, root: Path, found: Verification, progress: Progress) -> None:
    judged = judged_files(ledger, folder)
    if not root.is_dir() or (judged and not any(root.iterdir())):
        found.faults.append(f"The folder {root} is not there, or empty, so its files cannot be checked.")
        return
    for number, (path, seq, written) in enumerate(judged, 1):
        if true_spelling(root, path) != path:
            # A file whose name differs only in letter case has taken its place, and has a verdict of its own.
            found.exports_gone += 1
            continue
        faults = _check_file(ledger, root / path, seq, written, found)
        # A running daemon may have given it a new verdict meanwhile.
        known = known_file(ledger, folder, path)
        if faults and _is_of_lost_time(ledger, verdict_paths(root / path)[0], seq):
            found.after_backup.append(_shown(verdict_paths(root / path)[0]))
        elif faults and known and known.verdict_seq == seq:
            found.faults += faults
        if number % 200 == 0 or number == len(judged):
            progress(f"Checking {folder}", number, len(judged))
    for directory, _, names in os.walk(root):
        for name in names:
            beside = Path(directory, name)
            if name.endswith(_JSON_SUFFIX):
                known = known_file(ledger, folder, beside.relative_to(root).as_posix().removesuffix(_JSON_SUFFIX))
                if (known and known.verdict_seq) or _is_on_record(ledger, beside):
                    continue
                if _is_of_lost_time(ledger, beside):
                    found.after_backup.append(_shown(beside))
                else:
                    found.faults.append(f"The verdict file {_shown(beside)} is not in the ledger.")


def _check_file(ledger: Ledger, export: Path, seq: int, written: bool, found: Verification) -> list[str]:
    try:
        body, hashes = record_body(ledger, seq), verdict_file_hashes(ledger, seq)
    except (ValueError, LookupError, TypeError):
        return [f"The record of the verdict on {_shown(export)} is missing or damaged."]
    faults = []
    if ledger.value("SELECT 1 FROM verdicts WHERE replaces = ?", (body["id"],)):
        faults.append(f"{_shown(export)} is listed with a verdict that has been replaced.")
    present = export.is_file()
    found.exports += present
    found.exports_gone += not present
    found.unwritten += present and not written
    checks = [("export", export, [body["sha256"]])] if present and body["sha256"] else []
    if written:
        checks += [("verdict file", *pair) for pair in zip(verdict_paths(export), hashes, strict=True)]
    for what, path, right in checks:
        try:
            if hash_of(path) not in right:
                faults.append(f"The {what} {_shown(path)} has been altered.")
        except FileNotFoundError:
            faults += [f"The {what} {_shown(path)} is missing."] if present else []
        except OSError as error:
            faults.append(f"The {what} {_shown(path)} cannot be read: {error.strerror}.")
    return faults


def _is_of_lost_time(ledger: Ledger, verdict_file: Path, after_seq: int = 0) -> bool:
    """Whether it is a verdict that a restored ledger cannot know. One that it knows, and that differs, is altered."""
    try:
        verdict = json.loads(bytes(file_bytes(verdict_file)))
        judged_at = timestamp(datetime.fromisoformat(verdict["judged_at"]))
        latest = timestamp(datetime.fromisoformat(judged_at) + _RECORDING_DELAY)
        is_known = find_verdict(ledger, str(verdict["id"])) is not None
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return False
    # A verdict is recorded a moment after it is made, so the first lost ones can be older than the last on record.
    return not is_known and any(start <= latest and judged_at <= end for start, end in lost_times(ledger, after_seq))


def _is_on_record(ledger: Ledger, verdict_file: Path) -> bool:
    """One that was moved along with its export is still genuine."""
    try:
        sha256 = hash_of(verdict_file)
        verdict_id = json.loads(ledger.document(sha256))["id"]
        body = "SELECT body FROM records JOIN verdicts USING (seq) WHERE id = ?"
        return bool(json.loads(ledger.value(body, (verdict_id,)))["json_sha256"] == sha256)
    except (LedgerError, ValueError, LookupError, TypeError):
        return False
    except OSError:
        return not os.path.lexists(verdict_file)


def _shown(path: Path) -> str:
    return storable(str(path))
