"""What the daemon knows of each folder and each file in it. Paths are kept as bytes, as the system has them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from specwatch.ledger.store import Ledger
from specwatch_drivers.names import storable

# The column `written` is 0 until the verdict files are written, then this, and their stamp once they have been checked.
UNCHECKED = 1
# In place of a signature's last part, so that scans keep reporting the file.
_PROVISIONAL = ":provisional"
_SUPERSEDED = "superseded"


@dataclass(frozen=True)
class KnownFile:
    path: str  # within the folder, with forward slashes
    signature: str
    sha256: str | None
    again: bool  # someone has asked for it to be judged again
    verdict_seq: int | None  # None for a file that holds no sample
    verdict_id: str | None
    outcome: str | None
    written: int
    sample: bytes | None

    @property
    def is_provisional(self) -> bool:
        """Its verdict names an obstacle that may pass, and is then made anew."""
        return self.signature.endswith(_PROVISIONAL)

    @property
    def is_superseded(self) -> bool:
        """A later measurement has taken its sample's name."""
        return self.sample == _SUPERSEDED.encode()


_KNOWN = (
    "SELECT files.path, signature, files.sha256, again, verdict_seq, id, outcome, written, sample "
    "FROM files {index} LEFT JOIN verdicts ON seq = verdict_seq WHERE files.folder = ? AND "
)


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
    query = _KNOWN.format(index="INDEXED BY files_by_signature") + "signature > ? AND signature < ? "
    rows = ledger.rows(f"{query} AND instr(files.path, ?) LIMIT 100", (folder, f"{stamp}:", f"{stamp};", name[1:]))
    return [known for row in rows if (b"/" + row[0]).endswith(name) and (known := _known(row)).verdict_id]


def move_file(ledger: Ledger, folder: str, old: str, new: str) -> None:
    query = "UPDATE OR IGNORE files SET path = ?, written = 0 WHERE folder = ? AND path = ?"
    if ledger.change(query, (os.fsencode(new), folder, os.fsencode(old))):
        ledger.append("move", {"folder": folder, "from": storable(old), "to": storable(new)})
        ledger.change(
            "UPDATE samples SET words = words || char(10) || ? WHERE number IN (SELECT sample FROM sample_verdicts "
            "WHERE verdict_seq = (SELECT verdict_seq FROM files WHERE folder = ? AND path = ?))",
            (storable(new).casefold(), folder, os.fsencode(new)),
        )


def signatures(ledger: Ledger, folder: str, paths: Sequence[str]) -> dict[str, tuple[str, int]]:
    """For those of the paths that are known: the signature, and the stamp of the verdict files that belong there."""
    query = (
        "SELECT path, signature, (verdict_seq IS NOT NULL) * written FROM files "
        f"WHERE folder = ? AND path IN ({','.join('?' * len(paths))})"
    )
    rows = ledger.rows(query, (folder, *map(os.fsencode, paths)))
    return {os.fsdecode(path): (signature, written) for path, signature, written in rows}


def modified_at(signature: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(signature.split(":")[1]) / 1e9, UTC)
    except (IndexError, ValueError, OverflowError, OSError):
        return None


def as_provisional(signature: str) -> str:
    return signature.rpartition(":")[0] + _PROVISIONAL


def supersede_sample(ledger: Ledger, folder: str, sample: str) -> None:
    """Its files keep their verdicts, and no longer count with those that come under its name."""
    query = "UPDATE files SET sample = ? WHERE folder = ? AND sample = ?"
    ledger.change(query, (_SUPERSEDED.encode(), folder, os.fsencode(sample)))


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


def mark_written(ledger: Ledger, folder: str, path: str, verdict_seq: int, stamp: int = UNCHECKED) -> None:
    query = "UPDATE files SET written = ? WHERE folder = ? AND path = ? AND verdict_seq = ?"
    ledger.change(query, (stamp, folder, os.fsencode(path), verdict_seq))


def unwritten_files(ledger: Ledger, folder: str) -> list[str]:
    query = "SELECT path FROM files INDEXED BY files_unwritten WHERE folder = ? AND NOT written"
    return [os.fsdecode(path) for (path,) in ledger.rows(query, (folder,))]


def count_unwritten(ledger: Ledger) -> int:
    query = "SELECT count(*) FROM files INDEXED BY files_unwritten WHERE NOT written"
    return int(ledger.value(f"{query} AND folder IN (SELECT name FROM folders WHERE watched)"))


def files_asked_for(ledger: Ledger, folder: str, limit: int) -> list[str]:
    query = "SELECT path FROM files INDEXED BY files_asked_for WHERE folder = ? AND again LIMIT ?"
    return [os.fsdecode(path) for (path,) in ledger.rows(query, (folder, limit))]


def judged_files(ledger: Ledger, folder: str) -> list[tuple[str, int, bool]]:
    """Each file's path, the number of its current verdict, and whether that has been written beside it."""
    query = "SELECT path, verdict_seq, written != 0 FROM files WHERE folder = ? AND verdict_seq IS NOT NULL"
    return [(os.fsdecode(path), seq, written) for path, seq, written in ledger.rows(query, (folder,))]


def _known(row: Sequence[Any]) -> KnownFile:
    return KnownFile(os.fsdecode(row[0]), *row[1:])
