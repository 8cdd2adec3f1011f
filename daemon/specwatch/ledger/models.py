"""A copy of every model that has judged, so that each verdict can be repeated."""

import hashlib
from dataclasses import dataclass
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
        ledger.append("model", body)


def model_history(ledger: Ledger) -> list[ModelRow]:
    """Each time that a folder took a model into use, oldest first."""
    return [ModelRow(*row) for row in ledger.rows("SELECT * FROM models ORDER BY seq")]


def current_models(ledger: Ledger) -> dict[str, ModelRow]:
    """By folder."""
    return {row.folder: row for row in model_history(ledger)}
