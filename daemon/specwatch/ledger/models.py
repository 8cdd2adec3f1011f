"""A copy of every model that has judged, so that each verdict can be repeated."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

from specwatch.ledger.folders import present_names
from specwatch.ledger.store import Ledger
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.names import storable


@dataclass(frozen=True)
class ModelRow:
    seq: int
    at: str  # when the folder began to use it
    folder: str  # today's name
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
    body = {
        "folder": folder,
        "name": storable(name),
        "sha256": store_model(ledger, data),
        "source": storable(str(source)),
    }
    last = current_models(ledger).get(folder)
    if last is None or (last.sha256, last.source) != (body["sha256"], body["source"]):
        ledger.append("model", body)


def store_model(ledger: Ledger, data: bytes) -> str:
    """Keep a copy, and give its hash."""
    sha256 = hashlib.sha256(data).hexdigest()
    copy = model_copy(ledger, sha256)
    if not copy.is_file() or copy.read_bytes() != data:
        copy.parent.mkdir(exist_ok=True)
        write_atomically(copy, data)
    return sha256


def approve_model(ledger: Ledger, folder: str, name: str, approval: Approval) -> None:
    """It holds until the folder takes that model into use, so going back to it later needs another."""
    ledger.append("model approval", {"folder": folder, "name": storable(name), **asdict(approval)})


def approval_for(ledger: Ledger, folder: str) -> Approval | None:
    """The latest, unless it has been used, or was for the model that was then in use."""
    present = present_names(ledger)
    for seq, name, *given in ledger.rows("SELECT seq, folder, sha256, who, comment FROM approvals ORDER BY seq DESC"):
        if present(name, seq) == folder:
            approval = Approval(*given)
            uses = [use for use in model_history(ledger) if use.folder == folder]
            since = [use for use in uses if use.seq < seq][-1:] + [use for use in uses if use.seq > seq]
            return None if any(use.sha256 == approval.sha256 for use in since) else approval
    return None


def model_history(ledger: Ledger) -> list[ModelRow]:
    """Each time that a folder took a model into use, oldest first."""
    present, rows = present_names(ledger), ledger.rows("SELECT * FROM models ORDER BY seq")
    return [ModelRow(seq, at, present(folder, seq), *rest) for seq, at, folder, *rest in rows]


def current_models(ledger: Ledger) -> dict[str, ModelRow]:
    """By folder."""
    return {row.folder: row for row in model_history(ledger)}
