"""Recording what the official method found, from the page's form or from the API."""

import math
import re
from collections.abc import Mapping

from specwatch.judging.model_kinds import KIND_RULES
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.samples import samples_of_verdict
from specwatch.ledger.verdicts import VerdictRow
from specwatch.verdicts.outcomes import OfficialOutcome
from specwatch.web.site import Site
from specwatch_drivers.errors import SpecwatchError

_WORDS = {
    OfficialOutcome.BANNED: "Banned material is in the sample",
    OfficialOutcome.CLEAN: "No banned material is in the sample",
    OfficialOutcome.IDENTITY: "The whole sample is one known material",
    OfficialOutcome.VALUE: "A reference value was measured",
    OfficialOutcome.UNDECIDED: "No clear result",
}
# By kind of model: each result that can be recorded, in the form's words.
CHOICES = {
    kind: {result: _WORDS[result] for result in (*rules.official_outcomes, OfficialOutcome.UNDECIDED)}
    for kind, rules in KIND_RULES.items()
}
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def record_official_result(site: Site, row: VerdictRow, given: Mapping[str, str]) -> None:
    facts = model_facts(site.ledger, row.model_sha256)
    names = [sample.name for sample in samples_of_verdict(site.ledger, row.seq)]
    sample_id = given.get("sample_id") or (names[0] if len(names) == 1 else None)
    if sample_id not in names:
        raise SpecwatchError("Name one of this verdict’s samples.")
    result, choices = given.get("result"), CHOICES[facts.kind]
    if result not in choices:
        raise SpecwatchError(f"Choose what was found: {', '.join(choices)}.")
    label, value = facts.spelling_of(given.get("label", "")), given.get("value", "").strip()
    if (result in (OfficialOutcome.BANNED, OfficialOutcome.IDENTITY)) != bool(label):
        raise SpecwatchError("This result takes no material." if label else "Name the material that was found.")
    if (result == OfficialOutcome.VALUE) != bool(value):
        raise SpecwatchError("This result takes no value." if value else "Give the reference value.")
    if result == OfficialOutcome.BANNED and label in facts.classes and label not in facts.banned:
        raise SpecwatchError(f"The model does not ban {label}. It bans {', '.join(facts.banned)}.")
    site.ledger_client.record(
        "finding",
        verdict_id=row.id,
        sample_id=sample_id,
        who=given.get("who", ""),
        result=result,
        label=label or None,
        value=typed_number(value) if value else None,
        comment=given.get("comment", ""),
    )


def typed_number(typed: str) -> float:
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
