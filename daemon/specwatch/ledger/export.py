"""The ledger's verdicts as CSV or JSON Lines, for a LIMS."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any

from specwatch.ledger.alerts import find_alert
from specwatch.ledger.samples import SampleRow, samples_of_verdict
from specwatch.ledger.search import Search
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import VerdictRow, all_verdicts, find_verdict, stored_json
from specwatch.verdicts.outcomes import OUTCOMES
from specwatch_drivers.cells import as_text

COLUMNS = (
    *("record", "recorded_at", "folder", "path", "sample_id", "outcome", "spectra", "banned_spectra"),
    *("banned_materials", "label", "value", "unit", "summary", "warnings", "control", "simulated", "model"),
    *("model_sha256", "file_sha256", "verdict_id", "replaces", "replaced_by", "alert_id", "acknowledged_at"),
    *("acknowledged_by", "comment", "official_result", "official_label", "official_value"),
    *("sample", "measured_at", "detection_limit", "exempt_spectra"),
)
_OFFICIAL = ("result", "label", "value")


def json_lines(ledger: Ledger, rows: Iterable[VerdictRow]) -> Iterator[str]:
    """One verdict a line, as beside the export, with what the ledger adds under `ledger`."""
    for row in rows:
        samples = samples_of_verdict(ledger, row.seq)
        gravest = min(samples, key=lambda sample: OUTCOMES.index(sample.outcome), default=None)
        additions = {
            **_of_verdict(row),
            **_of_alert(ledger, gravest),
            "official": {one.name: {key: getattr(one, key) for key in _OFFICIAL} for one in samples if one.result},
            "samples": {one.name: _of_sample(ledger, one) for one in samples},
        }
        yield json.dumps({**json.loads(stored_json(ledger, row.seq)), "ledger": additions}) + "\n"


def csv_lines(ledger: Ledger, samples: Iterable[SampleRow]) -> Iterator[str]:
    yield _line(COLUMNS)
    for cells in flat_samples(ledger, samples):
        yield _line(cells.values())


def samples_of_verdicts(ledger: Ledger, search: Search, after_seq: int = 0) -> Iterator[SampleRow]:
    """Each sample of each verdict, in the order of recording. The outcomes asked for are those of the samples."""
    # A verdict is at least as grave as any of its samples.
    possible = OUTCOMES[: max((rank + 1 for rank, one in enumerate(OUTCOMES) if one in search.outcomes), default=0)]
    for row in all_verdicts(ledger, replace(search, outcomes=possible), after_seq):
        for sample in samples_of_verdict(ledger, row.seq):
            if sample.outcome in (search.outcomes or OUTCOMES) and (sample.is_latest or not search.current_only):
                yield sample


def flat_samples(ledger: Ledger, samples: Iterable[SampleRow]) -> Iterator[dict[str, Any]]:
    """Each with the COLUMNS as keys."""
    for verdict_id, of_verdict in groupby(samples, key=lambda sample: sample.verdict_id):
        row = find_verdict(ledger, verdict_id)
        assert row is not None
        verdict = json.loads(stored_json(ledger, row.seq))
        of_file = {
            **_of_verdict(row),
            "warnings": " ".join(verdict["warnings"]),
            "simulated": "yes" if row.simulated else "no",
            "model": row.model,
            "model_sha256": row.model_sha256,
            "file_sha256": row.sha256,
            "verdict_id": row.id,
            "replaces": row.replaces,
        }
        for sample in of_verdict:
            judged = verdict["samples"][sample.entry.position]
            cells = {
                **judged,
                **of_file,
                **_of_sample(ledger, sample),
                **{f"official_{key}": getattr(sample, key) for key in _OFFICIAL},
                **{key: _counts(judged.get(key, {})) for key in ("banned_materials", "exempt_spectra")},
                "unit": (judged["quantity"] or {}).get("unit"),
            }
            yield {column: cells.get(column) for column in COLUMNS}


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


def _of_verdict(row: VerdictRow) -> dict[str, Any]:
    return {
        "record": row.seq,
        "recorded_at": _local(row.at),
        "folder": row.folder,
        "path": row.path,
        "control": row.control,
        "replaced_by": row.replaced_by,
    }


def _of_sample(ledger: Ledger, sample: SampleRow) -> dict[str, Any]:
    return {"sample": sample.number, "measured_at": _local(sample.entry.measured_at), **_of_alert(ledger, sample)}


def _of_alert(ledger: Ledger, sample: SampleRow | None) -> dict[str, Any]:
    alert = find_alert(ledger, sample.entry.alert_id) if sample and sample.entry.alert_id else None
    return {
        "alert_id": alert and alert.id,
        "acknowledged_at": alert and alert.acknowledged_at and _local(alert.acknowledged_at),
        "acknowledged_by": alert and alert.acknowledged_by,
        "comment": alert and alert.comment,
    }


def _local(at: str) -> str:
    return datetime.fromisoformat(at).astimezone().isoformat(timespec="seconds")


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(as_text, cells))
    return line.getvalue()
