"""What the official method found in a sample. A later finding corrects an earlier one; both stay on record."""

import math
from dataclasses import dataclass

from specwatch.ledger.alerts import LONGEST_NAME, signed
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import find_verdict
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.names import storable

# Banned material (`label`) is in it; none is; all of it is one material (`label`); its reference `value`; no answer.
RESULTS = ("banned", "clean", "identity", "value", "undecided")


@dataclass(frozen=True)
class Finding:
    seq: int
    at: str
    verdict_id: str
    sample_id: str
    who: str
    result: str
    label: str | None  # the material or identity that was found
    value: float | None  # the reference value
    comment: str


def add_finding(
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
    if result not in RESULTS:
        raise SpecwatchError(f"The result must be one of {', '.join(RESULTS)}.")
    if value is not None and not math.isfinite(value):
        raise SpecwatchError("The value must be a number.")
    if find_verdict(ledger, verdict_id) is None:
        raise SpecwatchError(f"There is no verdict {verdict_id}.")
    found = {"result": result, "label": label, "value": value, "comment": comment}
    ledger.append("finding", {"verdict_id": verdict_id, "sample_id": sample_id, "who": who, **found})


def findings_of(ledger: Ledger, verdict_id: str) -> list[Finding]:
    """Oldest first."""
    query = "SELECT * FROM findings WHERE verdict_id = ? ORDER BY seq"
    return [Finding(*row) for row in ledger.rows(query, (verdict_id,))]
