"""The ledger's verdicts as CSV or JSON Lines, for a LIMS."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from specwatch.ledger.alerts import alert_of_verdict
from specwatch.ledger.official_results import official_results_of
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import VerdictRow, stored_json
from specwatch_drivers.cells import as_text

COLUMNS = (
    *("record", "recorded_at", "folder", "path", "sample_id", "outcome", "spectra", "banned_spectra"),
    *("banned_materials", "label", "value", "unit", "summary", "warnings", "control", "simulated", "model"),
    *("model_sha256", "file_sha256", "verdict_id", "replaces", "replaced_by", "alert_id", "acknowledged_at"),
    *("acknowledged_by", "comment", "official_result", "official_label", "official_value"),
)
_OFFICIAL = ("result", "label", "value")


def json_lines(ledger: Ledger, rows: Iterable[VerdictRow]) -> Iterator[str]:
    """One verdict a line, as beside the export, with what the ledger adds under `ledger`."""
    for row in rows:
        yield json.dumps({**json.loads(stored_json(ledger, row.seq)), "ledger": _additions(ledger, row)}) + "\n"


def csv_lines(ledger: Ledger, rows: Iterable[VerdictRow]) -> Iterator[str]:
    """A header, and one line for each sample of each verdict."""
    yield _line(COLUMNS)
    for row in rows:
        verdict = json.loads(stored_json(ledger, row.seq))
        of_file = {
            **_additions(ledger, row),
            "warnings": " ".join(verdict["warnings"]),
            "simulated": "yes" if row.simulated else "no",
            "model": row.model,
            "model_sha256": row.model_sha256,
            "file_sha256": row.sha256,
            "verdict_id": row.id,
            "replaces": row.replaces,
        }
        for sample in verdict["samples"]:
            materials = ", ".join(f"{name}: {count}" for name, count in sample["banned_materials"].items())
            cells = {**sample, **of_file, "banned_materials": materials, "unit": (sample["quantity"] or {}).get("unit")}
            official = of_file["official"].get(sample["sample_id"], {})
            cells |= {f"official_{key}": official.get(key) for key in _OFFICIAL}
            yield _line(cells[column] for column in COLUMNS)


def _additions(ledger: Ledger, row: VerdictRow) -> dict[str, Any]:
    alert, officials = alert_of_verdict(ledger, row.id), official_results_of(ledger, row.id)
    return {
        "record": row.seq,
        "recorded_at": _local(row.at),
        "folder": row.folder,
        "path": row.path,
        "control": row.control,
        "replaced_by": row.replaced_by,
        "alert_id": alert and alert.id,
        "acknowledged_at": alert and alert.acknowledged_at and _local(alert.acknowledged_at),
        "acknowledged_by": alert and alert.acknowledged_by,
        "comment": alert and alert.comment,
        "official": {found.sample_id: {key: getattr(found, key) for key in _OFFICIAL} for found in officials},
    }


def _local(at: str) -> str:
    return datetime.fromisoformat(at).astimezone().isoformat(timespec="seconds")


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(as_text, cells))
    return line.getvalue()
