"""What the official method found in a sample. A later result corrects an earlier one; both stay on record."""

import math
from dataclasses import dataclass

from specwatch.ledger.alerts import LONGEST_NAME, signed
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import find_verdict
from specwatch.verdicts.outcomes import OfficialOutcome
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.names import storable

# A later result corrects an earlier one: on the same verdict, or on another verdict about the same bytes.
_STANDING = """
    SELECT * FROM findings WHERE seq IN (
        SELECT max(findings.seq) FROM findings CROSS JOIN verdicts ON verdicts.id = verdict_id WHERE folder = ?
        GROUP BY coalesce(sha256, id), CASE WHEN samples > 1 THEN findings.sample_id END
    ) ORDER BY seq DESC
"""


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
    if find_verdict(ledger, verdict_id) is None:
        raise SpecwatchError(f"There is no verdict {verdict_id}.")
    found = {"result": result, "label": label, "value": value, "comment": comment}
    ledger.append("finding", {"verdict_id": verdict_id, "sample_id": sample_id, "who": who, **found})


def official_results_of(ledger: Ledger, verdict_id: str) -> list[OfficialResult]:
    """Oldest first."""
    query = "SELECT * FROM findings WHERE verdict_id = ? ORDER BY seq"
    return [OfficialResult(*row) for row in ledger.rows(query, (verdict_id,))]


def standing_results(ledger: Ledger, folder: str) -> list[OfficialResult]:
    """Newest first."""
    return [OfficialResult(*row) for row in ledger.rows(_STANDING, (folder,))]
