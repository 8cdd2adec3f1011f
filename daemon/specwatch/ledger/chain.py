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
        ("restored page", "restored_pages", "verdict_id sha256"),
    )
}
INDEX_TABLES = ("names", *(table for table, _ in _INDEXED.values()))


def record_hash(previous: str, seq: int, at: str, kind: str, body: str) -> str:
    return hashlib.sha256(f"{previous}\n{seq}\n{at}\n{kind}\n{body}".encode()).hexdigest()


def index_rows(seq: int, at: str, kind: str, body: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
    rows: dict[str, tuple[Any, ...]] = {}
    if kind in _INDEXED:
        table, keys = _INDEXED[kind]
        rows[table] = (seq, at, *(body[key] for key in keys))
    if kind == "verdict":
        # A narrow table, so that a search for part of a name reads little.
        rows["names"] = (seq, "\n".join((body["path"], *body["sample_ids"])).casefold())
    return rows
