"""What the daemon knows of each folder and each file in it. Paths are kept as bytes, as the system has them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specwatch.ledger.store import Ledger
from specwatch_drivers.names import storable


@dataclass(frozen=True)
class KnownFile:
    path: str  # within the folder, with forward slashes
    signature: str
    sha256: str | None
    again: bool  # someone has asked for it to be judged again
    verdict_seq: int | None  # None for a file that holds no sample
    verdict_id: str | None
    outcome: str | None


_KNOWN = (
    "SELECT files.path, signature, files.sha256, again, verdict_seq, id, outcome "
    "FROM files {index} LEFT JOIN verdicts ON seq = verdict_seq WHERE files.folder = ? AND "
)


def register_folders(ledger: Ledger, folders: Mapping[str, Path]) -> None:
    """A folder keeps its files when either its name or its path changes."""
    with ledger.writing():
        ledger.change("UPDATE folders SET watched = 0")
        for name, path in folders.items():
            place = os.fsencode(path)
            earlier = ledger.value("SELECT name FROM folders WHERE path = ?", (place,))
            taken = ledger.value("SELECT 1 FROM folders WHERE name = ?", (name,))
            if earlier is not None and earlier not in folders and not taken:
                ledger.change("UPDATE folders SET name = ? WHERE name = ?", (name, earlier))
                ledger.change("UPDATE files SET folder = ? WHERE folder = ?", (name, earlier))
            ledger.change(
                "INSERT INTO folders (name, path) VALUES (?, ?) ON CONFLICT (name) DO UPDATE "
                "SET watched = 1, marked = marked AND path = excluded.path, path = excluded.path",
                (name, place),
            )


def folder_paths(ledger: Ledger, *, watched_only: bool = False) -> dict[str, Path]:
    """Where each folder lies, by its name."""
    rows = ledger.rows("SELECT name, path FROM folders WHERE watched >= ? ORDER BY name", (watched_only,))
    return {name: Path(os.fsdecode(path)) for name, path in rows}


def is_marked(ledger: Ledger, folder: str) -> bool:
    return bool(ledger.value("SELECT marked FROM folders WHERE name = ?", (folder,)))


def set_marked(ledger: Ledger, folder: str) -> None:
    ledger.change("UPDATE folders SET marked = 1 WHERE name = ?", (folder,))


def known_file(ledger: Ledger, folder: str, path: str) -> KnownFile | None:
    rows = ledger.rows(_KNOWN.format(index="") + "files.path = ?", (folder, os.fsencode(path)))
    return _known(rows[0]) if rows else None


def files_of_sample(ledger: Ledger, folder: str, sample: str) -> list[KnownFile]:
    query = _KNOWN.format(index="INDEXED BY files_by_sample") + "sample = ?"
    return [_known(row) for row in ledger.rows(query, (folder, os.fsencode(sample)))]


def namesakes(ledger: Ledger, folder: str, path: str, signature: str) -> list[KnownFile]:
    """Judged files of the same name, size and date in other subfolders: where a file may have been moved from."""
    stamp, name = signature.rpartition(":")[0], os.fsencode("/" + path.rpartition("/")[2])
    query = _KNOWN.format(index="INDEXED BY files_by_signature") + "signature > ? AND signature < ? LIMIT 20"
    rows = ledger.rows(query, (folder, f"{stamp}:", f"{stamp};"))
    return [known for row in rows if (b"/" + row[0]).endswith(name) and (known := _known(row)).verdict_id]


def move_file(ledger: Ledger, folder: str, old: str, new: str) -> None:
    query = "UPDATE OR IGNORE files SET path = ? WHERE folder = ? AND path = ?"
    if ledger.change(query, (os.fsencode(new), folder, os.fsencode(old))):
        ledger.append("move", {"folder": folder, "from": storable(old), "to": storable(new)})


def signatures(ledger: Ledger, folder: str, paths: Sequence[str]) -> dict[str, tuple[str, bool]]:
    """For those of the paths that are known: the signature, and whether verdict files should lie beside it."""
    query = (
        "SELECT path, signature, verdict_seq IS NOT NULL AND written FROM files "
        f"WHERE folder = ? AND path IN ({','.join('?' * len(paths))})"
    )
    rows = ledger.rows(query, (folder, *map(os.fsencode, paths)))
    return {os.fsdecode(path): (signature, written) for path, signature, written in rows}


def remember_file(
    ledger: Ledger,
    folder: str,
    path: str,
    signature: str,
    sha256: str | None,
    verdict_seq: int | None = None,
    sample: str | None = None,
) -> None:
    values = (folder, os.fsencode(path), signature, sha256, verdict_seq, sample and os.fsencode(sample))
    ledger.change("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, 0)", (*values, verdict_seq is None))


def update_file(ledger: Ledger, folder: str, path: str, **columns: Any) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    values = (*columns.values(), folder, os.fsencode(path))
    ledger.change(f"UPDATE files SET {assignments} WHERE folder = ? AND path = ?", values)


def mark_written(ledger: Ledger, folder: str, path: str, verdict_seq: int) -> None:
    query = "UPDATE files SET written = 1 WHERE folder = ? AND path = ? AND verdict_seq = ?"
    ledger.change(query, (folder, os.fsencode(path), verdict_seq))


def unwritten_files(ledger: Ledger, folder: str) -> list[str]:
    query = "SELECT path FROM files INDEXED BY files_unwritten WHERE folder = ? AND NOT written"
    return [os.fsdecode(path) for (path,) in ledger.rows(query, (folder,))]


def count_unwritten(ledger: Ledger) -> int:
    query = "SELECT count(*) FROM files INDEXED BY files_unwritten WHERE NOT written"
    return int(ledger.value(f"{query} AND folder IN (SELECT name FROM folders WHERE watched)"))


def files_asked_for(ledger: Ledger, folder: str, limit: int) -> list[str]:
    query = "SELECT path FROM files INDEXED BY files_asked_for WHERE folder = ? AND again LIMIT ?"
    return [os.fsdecode(path) for (path,) in ledger.rows(query, (folder, limit))]


def judged_files(ledger: Ledger, folder: str, first_seq: int = 0) -> list[tuple[str, int, bool]]:
    """Each file's path, the number of its current verdict, and whether that has been written beside it."""
    query = "SELECT path, verdict_seq, written FROM files WHERE folder = ? AND verdict_seq >= ?"
    return [(os.fsdecode(path), seq, written) for path, seq, written in ledger.rows(query, (folder, first_seq))]


def _known(row: Sequence[Any]) -> KnownFile:
    return KnownFile(os.fsdecode(row[0]), *row[1:])
