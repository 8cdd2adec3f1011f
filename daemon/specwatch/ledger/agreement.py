"""How the screening's outcomes compare with what the official method found."""

import json
import math
import secrets
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from specwatch.ledger.alerts import Alert, Topic, one_line
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.samples import SampleRow
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import stored_json
from specwatch.verdicts.outcomes import UNSETTLED, OfficialOutcome
from specwatch_models.library.class_names import class_key, find_class

# A sample counts once for each model that has judged it, with that model's last verdict on it.
_PAIRS = """
    SELECT folder, model_sha256, model, simulated, outcome, exempt, label, result, found,
        count(*), count(error), total(error), total(error * error)
    FROM (
        SELECT max(entry.verdict_seq), folders.name folder, model_sha256, model, simulated, entry.outcome, exempt,
            entry.label, result, findings.label found, entry.value - findings.value error
        FROM samples CROSS JOIN findings ON findings.seq = official_seq
        CROSS JOIN folders ON folders.id = samples.folder
        CROSS JOIN sample_verdicts entry ON sample = number CROSS JOIN verdicts ON verdicts.seq = entry.verdict_seq
        WHERE official_seq IS NOT NULL AND result != 'undecided' AND samples.control IS NULL
        GROUP BY number, model_sha256
    ) GROUP BY 1, 2, 5, 6, 7, 8, 9
"""


@dataclass
class Agreement:
    """Counts of one folder's samples that one model judged, and that have a clear official result."""

    folder: str
    model: str
    model_sha256: str
    simulated: bool = False
    samples: int = 0
    confirmed: int = 0  # detected, and banned material was found
    false_alarms: int = 0
    missed: int = 0  # cleared, and banned material was found
    rightly_cleared: int = 0
    unsettled: int = 0
    unsettled_banned: int = 0  # those of them in which banned material was found
    same_identity: int = 0
    other_identity: int = 0
    values: int = 0
    bias: float | None = None  # the model's value less the reference
    rmsep: float | None = None


def agreements(ledger: Ledger) -> list[Agreement]:
    found: dict[tuple[str, str], Agreement] = {}
    sums: dict[tuple[str, str], tuple[float, float]] = defaultdict(lambda: (0, 0))
    for folder, sha256, model, simulated, outcome, exempt, label, result, material, *figures in ledger.rows(_PAIRS):
        count, values, errors, squares = figures
        one = found.setdefault((folder, sha256), Agreement(folder, model, sha256))
        one.simulated |= bool(simulated)
        one.samples += count
        banned = _is_banned(ledger, sha256, result, material, exempt)
        if outcome in UNSETTLED:
            one.unsettled += count
            one.unsettled_banned += count * banned
        elif outcome == "detected":
            one.confirmed += count * banned
            one.false_alarms += count * (not banned)
        elif result in (OfficialOutcome.BANNED, OfficialOutcome.CLEAN) or outcome == "not_detected":
            one.missed += count * banned
            one.rightly_cleared += count * (not banned)
        elif result == OfficialOutcome.IDENTITY:
            is_same = class_key(label or "") == class_key(material or "")
            one.same_identity += count * is_same
            one.other_identity += count * (not is_same)
        elif values:
            one.values += values
            errors, squares = sums[folder, sha256] = sums[folder, sha256][0] + errors, sums[folder, sha256][1] + squares
            one.bias, one.rmsep = errors / one.values, math.sqrt(squares / one.values)
    return sorted(found.values(), key=lambda one: (one.folder, one.model))


def holds_banned(ledger: Ledger, sample: SampleRow) -> bool:
    """By its official result."""
    return _is_banned(ledger, sample.model_sha256, sample.result, sample.label, sample.entry.exempt)


def contradiction_by_result(ledger: Ledger, sample: SampleRow, who: str) -> Alert | None:
    """An alarm, if the official method has found what the screening raised none for."""
    if sample.outcome == "detected":
        return None
    if holds_banned(ledger, sample):
        found = f"found {sample.label or 'banned material'} in {sample.name}"
    elif (
        sample.outcome == "identified"
        and sample.label
        and class_key(sample.label) != class_key(sample.entry.label or "")
    ):
        found = f"found {sample.name} to be {sample.label}, not {sample.entry.label}"
    elif sample.outcome == "measured" and sample.value is not None and _is_beyond_limits(ledger, sample):
        found = f"gave {sample.value:g} for {sample.name}, which is outside the limits"
    else:
        return None
    lines = (
        f"The official method {found}. The screening's outcome was {sample.outcome}; trace and hold the batch.",
        "",
        f"File: {sample.path}",
        f"Folder: {sample.folder}",
        f"Recorded by: {who}",
    )
    title = one_line(f"MISSED: the official method {found}")[:200] + " (simulated)" * sample.simulated
    text = "\n".join(map(one_line, lines))
    return Alert(secrets.token_hex(6), Topic.CONTRADICTION, title, text, sample.verdict_id, True, (sample.number,))


def _is_beyond_limits(ledger: Ledger, sample: SampleRow) -> bool:
    settings: dict[str, Any] = json.loads(stored_json(ledger, sample.verdict_seq)).get("settings") or {}
    lower, upper = settings.get("lower_limit"), settings.get("upper_limit")
    return bool((lower is not None and sample.value < lower) or (upper is not None and sample.value > upper))


def _is_banned(ledger: Ledger, model_sha256: str, result: str | None, material: str | None, exempt: str) -> bool:
    if material and find_class(material, exempt.splitlines()):
        return False
    if result != OfficialOutcome.IDENTITY:
        return result == OfficialOutcome.BANNED
    try:
        return find_class(material or "", model_facts(ledger, model_sha256).banned) is not None
    except LedgerError:
        return False
