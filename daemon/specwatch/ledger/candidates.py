"""Models that wait for approval, the approvals given, and the reports of later validations."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from specwatch.ledger.folders import present_names
from specwatch.ledger.models import model_copy, model_history, store_model
from specwatch.ledger.store import Ledger, LedgerError
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.names import storable


@dataclass(frozen=True)
class ModelEvent:
    """A model's becoming a candidate for a folder, or its approval."""

    seq: int
    at: str
    folder: str  # today's name
    name: str
    sha256: str
    who: str  # empty for a file that was found in place of the folder's model
    text: str  # where a candidate came from, or the reason for an approval
    signed_in: bool


@dataclass(frozen=True)
class ValidationRow:
    at: str
    who: str
    detail: str
    report_sha256: str


def add_candidate(ledger: Ledger, folder: str, name: str, data: bytes, who: str, origin: str) -> None:
    """A model is a folder's candidate once."""
    sha256 = store_model(ledger, data)
    if sha256 not in models_of(ledger, folder):
        about = {"folder": folder, "name": storable(name), "sha256": sha256, "who": who, "origin": storable(origin)}
        ledger.append("candidate model", about)


def all_candidates(ledger: Ledger) -> list[ModelEvent]:
    return _events(ledger, "candidates")


def all_approvals(ledger: Ledger) -> list[ModelEvent]:
    return _events(ledger, "approvals")


def models_of(ledger: Ledger, folder: str) -> dict[str, str]:
    """The name of each model that a folder has used or been offered, by its hash."""
    offered = {one.sha256: one.name for one in all_candidates(ledger) if one.folder == folder}
    return offered | {one.sha256: one.name for one in model_history(ledger) if one.folder == folder}


def named_copy(ledger: Ledger, sha256: str, name: str) -> Path:
    """A file for the configuration to name. Verdicts call a model by its file's name, and the kept copy has none."""
    try:
        data = model_copy(ledger, sha256).read_bytes()
    except OSError:
        data = b""
    if hashlib.sha256(data).hexdigest() != sha256:
        raise LedgerError(f"The ledger's copy of {name} is missing or altered.")
    return _keep_beside(ledger, sha256, re.sub(r"[^\w .()+-]", "_", name).strip(" .")[-60:] or "model", data)


def add_validation(ledger: Ledger, sha256: str, report: bytes, who: str, detail: str) -> None:
    digest = hashlib.sha256(report).hexdigest()
    _keep_beside(ledger, sha256, f"{digest}.html", report)
    body = {"who": who, "action": "validated a model", "detail": storable(detail), "model": sha256, "report": digest}
    ledger.append("action", body)


def validations_of(ledger: Ledger, sha256: str) -> list[ValidationRow]:
    query = (
        "SELECT actions.at, who, detail, json_extract(body, '$.report') FROM actions CROSS JOIN records USING (seq) "
        "WHERE json_extract(body, '$.model') = ? ORDER BY seq"
    )
    return [ValidationRow(*row) for row in ledger.rows(query, (sha256,))]


def validation_report(ledger: Ledger, sha256: str, validation: ValidationRow) -> bytes:
    path = _beside(ledger, sha256) / f"{validation.report_sha256}.html"
    if path.is_file() and hashlib.sha256(report := path.read_bytes()).hexdigest() == validation.report_sha256:
        return report
    raise LedgerError("The stored report is missing or altered.")


def _beside(ledger: Ledger, sha256: str) -> Path:
    return model_copy(ledger, sha256).with_name(sha256[:12])


def _keep_beside(ledger: Ledger, sha256: str, name: str, data: bytes) -> Path:
    _beside(ledger, sha256).mkdir(exist_ok=True)
    write_atomically(path := _beside(ledger, sha256) / name, data)
    return path


def _events(ledger: Ledger, table: str) -> list[ModelEvent]:
    """Oldest first."""
    present = present_names(ledger)
    rows = ledger.rows(
        f"SELECT {table}.*, account IS NOT NULL FROM {table} LEFT JOIN signatures USING (seq) ORDER BY 1"
    )
    return [ModelEvent(seq, at, present(folder, seq), *rest) for seq, at, folder, *rest in rows]
