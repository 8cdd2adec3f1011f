"""What the official method found in a sample. A later result corrects an earlier one; both stay on record."""

import json
import math
from dataclasses import dataclass

from specwatch.ledger.agreement import contradiction_by_result
from specwatch.ledger.alerts import LONGEST_NAME, signed
from specwatch.ledger.outbox import UNADDRESSED, add_alert
from specwatch.ledger.samples import find_sample, samples_of_verdict, take_official_results
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import find_verdict
from specwatch.verdicts.outcomes import OfficialOutcome
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.names import storable


@dataclass(frozen=True)
class OfficialResult:
    seq: int
    at: str
    verdict_id: str
    sample_id: str
    who: str
    result: OfficialOutcome
    label: str | None  # the material or identity that was found
    value: float | None  # the reference value
    comment: str


def add_official_result(
    ledger: Ledger,
    verdict_id: str,
    sample_id: str,
    who: str,
    result: str,
    label: str | None = None,
    value: float | None = None,
    comment: str = "",
) -> None:
    who, comment = signed(who, comment)
    label = storable(label or "").strip()[:LONGEST_NAME] or None
    if result not in list(OfficialOutcome):
        raise SpecwatchError(f"The result must be one of {', '.join(OfficialOutcome)}.")
    if value is not None and not math.isfinite(value):
        raise SpecwatchError("The value must be a number.")
    with ledger.writing():
        verdict = find_verdict(ledger, verdict_id)
        named = [one for one in samples_of_verdict(ledger, verdict.seq) if one.name == sample_id] if verdict else []
        if not named:
            raise SpecwatchError(f"There is no verdict {verdict_id} on the sample {sample_id}.")
        found = {"result": result, "label": label, "value": value, "comment": comment}
        seq = ledger.append("finding", {"verdict_id": verdict_id, "sample_id": sample_id, "who": who, **found})
        take_official_results(ledger, seq)
        sample = find_sample(ledger, named[0].number)
        is_news = (named[0].result, named[0].label, named[0].value) != (result, label, value)
        if sample and is_news and (alert := contradiction_by_result(ledger, sample, who)):
            add_alert(ledger, alert, [UNADDRESSED])


def official_results_of(ledger: Ledger, *numbers: int) -> list[OfficialResult]:
    """Those of these samples, oldest first. Each sample's last one stands."""
    query = (
        "SELECT DISTINCT findings.* FROM sample_verdicts CROSS JOIN verdicts ON verdicts.seq = verdict_seq CROSS JOIN "
        "findings ON verdict_id = id AND findings.sample_id = name WHERE sample IN (SELECT value FROM json_each(?))"
    )
    return [OfficialResult(*row) for row in ledger.rows(f"{query} ORDER BY findings.seq", (json.dumps(numbers),))]


def find_official_result(ledger: Ledger, seq: int) -> OfficialResult:
    return OfficialResult(*ledger.rows("SELECT * FROM findings WHERE seq = ?", (seq,))[0])
