"""A copy of every model that has judged, so that each verdict can be repeated."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from specwatch.ledger.store import Ledger
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.names import storable


@dataclass(frozen=True)
class ModelRow:
    seq: int
    at: str  # when the folder began to use it
    folder: str
    name: str
    sha256: str
    source: str  # the path in the configuration


@dataclass(frozen=True)
class Approval:
    sha256: str
    who: str
    comment: str


def model_copy(ledger: Ledger, sha256: str) -> Path:
    return ledger.state / "models" / f"{sha256}.model"


def keep_model(ledger: Ledger, folder: str, name: str, source: Path, data: bytes) -> None:
    sha256 = hashlib.sha256(data).hexdigest()
    copy = model_copy(ledger, sha256)
    if not copy.is_file() or copy.read_bytes() != data:
        copy.parent.mkdir(exist_ok=True)
        write_atomically(copy, data)
    body = {"folder": folder, "name": storable(name), "sha256": sha256, "source": storable(str(source))}
    last = current_models(ledger).get(folder)
    if last is None or (last.sha256, last.source) != (sha256, body["source"]):
        with ledger.writing():
            ledger.append("model", body)
            if (approval := approval_for(ledger, folder)) and approval.sha256 == sha256:
                ledger.set_note(f"approval for {folder}", "")


def approve_model(ledger: Ledger, folder: str, name: str, approval: Approval) -> None:
    """It holds until the folder takes that model into use, so going back to it later needs another."""
    with ledger.writing():
        ledger.append("model approval", {"folder": folder, "name": storable(name), **asdict(approval)})
        ledger.set_note(f"approval for {folder}", json.dumps(asdict(approval)))


def approval_for(ledger: Ledger, folder: str) -> Approval | None:
    note = ledger.note(f"approval for {folder}")
    return Approval(**json.loads(note)) if note else None


def model_history(ledger: Ledger) -> list[ModelRow]:
    """Each time that a folder took a model into use, oldest first."""
    return [ModelRow(*row) for row in ledger.rows("SELECT * FROM models ORDER BY seq")]


def current_models(ledger: Ledger) -> dict[str, ModelRow]:
    """By folder."""
    return {row.folder: row for row in model_history(ledger)}
