"""How a record is hashed, and which index rows follow from it."""

import hashlib
from collections.abc import Mapping
from typing import Any

FIRST_HASH = "0" * 64

# For each kind of record that can be searched: its table, and the keys of its body that are the table's columns.
_INDEXED: dict[str, tuple[str, list[str]]] = {
    kind: (table, keys.split())
    for kind, table, keys in (
        (
            "verdict",
            "verdicts",
            "id folder path sha256 outcome summary model model_sha256 simulated sample_id samples label value "
            "distance spectra banned_spectra control replaces",
        ),
        ("alert", "alerts", "id topic title text verdict_id needs_ack"),
        ("delivery", "deliveries", "alert_id recipient reason"),
        ("acknowledgement", "acknowledgements", "alert_id who comment"),
        ("finding", "findings", "verdict_id sample_id who result label value comment"),
        ("model", "models", "folder name sha256 source"),
        ("comment", "comments", "alert_id who comment"),
        ("renaming", "renamings", "old new"),
        ("restoration", "restorations", "after_seq after_at"),
        ("settings", "settings", "settings who"),
        ("candidate model", "candidates", "folder name sha256 who origin"),
        ("model approval", "approvals", "folder name sha256 who comment"),
        ("account", "accounts", "name change role who"),
        ("action", "actions", "who action detail"),
        ("restored page", "restored_pages", "verdict_id sha256"),
    )
}
INDEX_TABLES = ("names", "sample_verdicts", "sample_alerts", "signatures", *(table for table, _ in _INDEXED.values()))


def record_hash(previous: str, seq: int, at: str, kind: str, body: str) -> str:
    return hashlib.sha256(f"{previous}\n{seq}\n{at}\n{kind}\n{body}".encode()).hexdigest()


def index_rows(seq: int, at: str, kind: str, body: Mapping[str, Any]) -> dict[str, list[tuple[Any, ...]]]:
    rows: dict[str, list[tuple[Any, ...]]] = {}
    if kind in _INDEXED:
        table, keys = _INDEXED[kind]
        rows[table] = [(seq, at, *(body[key] for key in keys))]
    if kind == "verdict":
        # A narrow table, so that a search for part of a name reads little.
        rows["names"] = [(seq, "\n".join((body["path"], *body["sample_ids"])).casefold())]
        # The verdicts of format 1 lack these, and the migration states them in records of its own.
        rows["sample_verdicts"] = [(seq, seq, body["folder_id"], *row) for row in body.get("sample_rows", ())]
    elif kind == "samples of earlier verdicts":
        rows["sample_verdicts"] = [(seq, *row) for row in body["rows"]]
    elif kind == "alert":
        rows["sample_alerts"] = [(seq, sample) for sample in body.get("samples", ())]
    if account := body.get("account"):
        rows["signatures"] = [(seq, account)]
    return {table: found for table, found in rows.items() if found}
