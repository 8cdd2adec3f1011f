"""The folders that are or were watched. A folder keeps its record when its name, its path or both change."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from specwatch.ledger.store import Ledger

# So many of a folder's latest exports are looked for in a new place.
_PROBES = 20

HasContent = Callable[[Path, str], bool]  # whether a file has this hash


def register_folders(
    ledger: Ledger, folders: Mapping[str, Path], former_names: Mapping[str, str] | None = None
) -> None:
    with ledger.writing():
        ledger.change("UPDATE folders SET watched = 0")
        for name, path in folders.items():
            if former := (former_names or {}).get(name):
                ledger.change("UPDATE folders SET name = ? WHERE name = ?", (name, former))
                ledger.change("UPDATE files SET folder = ? WHERE folder = ?", (name, former))
                ledger.append("renaming", {"old": former, "new": name})
            ledger.change(
                "INSERT INTO folders (name, path) VALUES (?, ?) ON CONFLICT (name) DO UPDATE "
                "SET watched = 1, marked = marked AND path = excluded.path, path = excluded.path",
                (name, os.fsencode(path)),
            )


def former_names(ledger: Ledger, folders: Mapping[str, Path], has_content: HasContent) -> dict[str, str]:
    """For each new name, the folder that it was: the one with its path, or else one whose exports now lie in it."""
    known = folder_paths(ledger)
    left = {name: path for name, path in known.items() if name not in folders}
    query = "SELECT path, sha256 FROM files WHERE folder = ? AND sha256 IS NOT NULL ORDER BY verdict_seq DESC LIMIT ?"

    def has_moved(name: str, root: Path) -> bool:
        return any(
            has_content(root / os.fsdecode(path), sha256) for path, sha256 in ledger.rows(query, (name, _PROBES))
        )

    def overlaps(name: str, root: Path) -> bool:
        return left[name].is_absolute() and (root.is_relative_to(left[name]) or left[name].is_relative_to(root))

    found = {}
    for is_same in (lambda name, root: left[name] == root, has_moved, overlaps):
        for name, root in folders.items():
            if (
                name not in known
                and name not in found
                and (former := next((n for n in left if is_same(n, root)), None))
            ):
                found[name] = former
                del left[former]
    return found


def present_names(ledger: Ledger) -> Callable[[str, int], str]:
    """Gives today's name of the folder that a record, given by its number, names."""
    renamings = ledger.rows("SELECT seq, old, new FROM renamings ORDER BY seq")

    def present(name: str, seq: int) -> str:
        for renamed, old, new in renamings:
            name = new if renamed > seq and name == old else name
        return name

    return present


def folder_id(ledger: Ledger, name: str) -> int:
    if (known := ledger.value("SELECT id FROM folders WHERE name = ?", (name,))) is not None:
        return int(known)
    ledger.change("INSERT OR IGNORE INTO folders (name, path, watched) VALUES (?, x'', 0)", (name,))
    return folder_id(ledger, name)


def folder_paths(ledger: Ledger, *, watched_only: bool = False) -> dict[str, Path]:
    """Where each folder lies, by its name."""
    rows = ledger.rows("SELECT name, path FROM folders WHERE watched >= ? ORDER BY name", (watched_only,))
    return {name: Path(os.fsdecode(path)) for name, path in rows}
