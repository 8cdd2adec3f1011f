"""Recording what the official method found, from the page's form or from the API."""

import math
import re
from collections.abc import Mapping

from specwatch.ledger.verdicts import VerdictRow, record_body
from specwatch.web.model_facts import model_facts
from specwatch.web.site import Site
from specwatch_drivers.errors import SpecwatchError

# By kind of model: each result that can be recorded, in the form's words.
CHOICES = {
    "screening": {
        "banned": "Banned material is in the sample",
        "clean": "No banned material is in the sample",
        "identity": "The whole sample is one known material",
        "undecided": "No clear result",
    },
    "identification": {"identity": "The sample’s identity is established", "undecided": "No clear result"},
    "quantitative": {"value": "A reference value was measured", "undecided": "No clear result"},
}
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def record_finding(site: Site, row: VerdictRow, given: Mapping[str, str]) -> None:
    facts = model_facts(site.ledger, row.model_sha256)
    names = record_body(site.ledger, row.seq)["sample_ids"]
    sample_id = given.get("sample_id") or (names[0] if len(names) == 1 else None)
    if sample_id not in names:
        raise SpecwatchError("Name one of this verdict’s samples.")
    result, choices = given.get("result"), CHOICES[facts.kind]
    if result not in choices:
        raise SpecwatchError(f"Choose what was found: {', '.join(choices)}.")
    label, value = facts.spelling_of(given.get("label", "")), given.get("value", "").strip()
    if (result in ("banned", "identity")) != bool(label):
        raise SpecwatchError("This result takes no material." if label else "Name the material that was found.")
    if (result == "value") != bool(value):
        raise SpecwatchError("This result takes no value." if value else "Give the reference value.")
    if result == "banned" and label in facts.classes and label not in facts.banned:
        raise SpecwatchError(f"The model does not ban {label}. It bans {', '.join(facts.banned)}.")
    site.clerk.record(
        "finding",
        verdict_id=row.id,
        sample_id=sample_id,
        who=given.get("who", ""),
        result=result,
        label=label or None,
        value=_number(value) if value else None,
        comment=given.get("comment", ""),
    )


def _number(typed: str) -> float:
    if _THOUSANDS_OR_DECIMALS.fullmatch(typed):
        either = f"{typed.replace(',', '')} or {typed.replace(',', '.')}"
        raise SpecwatchError(f"{typed} could be {either}. Write it as one of these.")
    try:
        value = float(typed.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SpecwatchError("The value must be a number without its unit, such as 12.5.")
    return value
