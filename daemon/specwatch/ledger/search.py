"""A search of the ledger, and its conditions on samples and on verdicts."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from specwatch.ledger.store import timestamp
from specwatch.verdicts.outcomes import OfficialOutcome
from specwatch_drivers.names import storable

REPLACEMENT = "SELECT later.id FROM verdicts later WHERE later.replaces = verdicts.id"
NO_CLEAR_RESULT = f"coalesce(official, '') IN ('', '{OfficialOutcome.UNDECIDED}')"
OFFICIAL_CHOICES = ("awaited", "any", *OfficialOutcome)
_FOLDER = "(SELECT id FROM folders WHERE name = ?)"

Conditions = tuple[str, list[Any]]


@dataclass(frozen=True)
class Search:
    text: str = ""  # part of a sample's id or a file's path, in any letter case
    first_day: date | None = None  # local days, both included: of measuring a sample, or of recording a verdict
    last_day: date | None = None
    folder: str | None = None
    outcomes: tuple[str, ...] = ()
    official: str | None = None  # one of OFFICIAL_CHOICES; for samples alone
    current_only: bool = False


def sample_conditions(search: Search) -> Conditions:
    conditions = _shared(search, "samples.outcome", "samples.measured_at")
    if text := _folded(search.text):
        conditions["instr(words, ?)"] = (text,)
    if search.folder:
        conditions[f"samples.folder = {_FOLDER}"] = (search.folder,)
    if search.official:
        general = {"awaited": NO_CLEAR_RESULT, "any": "official IS NOT NULL"}.get(search.official)
        conditions[general or "official = ?"] = () if general else (search.official,)
    if search.current_only:
        conditions[f"(SELECT NOT EXISTS ({REPLACEMENT}) FROM verdicts WHERE seq = verdict_seq)"] = ()
    return _joined(conditions)


def verdict_conditions(search: Search) -> Conditions:
    conditions = _shared(search, "outcome", "at")
    if text := _folded(search.text):
        conditions["seq IN (SELECT seq FROM names WHERE instr(words, ?))"] = (text,)
    if search.folder:
        renamed = f"EXISTS (SELECT 1 FROM sample_verdicts WHERE verdict_seq = verdicts.seq AND folder = {_FOLDER})"
        conditions[f"(folder = ? OR {renamed})"] = (search.folder, search.folder)
    if search.current_only:
        conditions[f"NOT EXISTS ({REPLACEMENT})"] = ()
    return _joined(conditions)


def _shared(search: Search, outcome: str, at: str) -> dict[str, tuple[Any, ...]]:
    conditions: dict[str, tuple[Any, ...]] = {"1": ()}
    if search.first_day:
        conditions[f"{at} >= ?"] = (_start_of(search.first_day, 0),)
    if search.last_day:
        conditions[f"{at} < ?"] = (_start_of(search.last_day, 1),)
    if search.outcomes:
        conditions[f"{outcome} IN ({','.join('?' * len(search.outcomes))})"] = search.outcomes
    return conditions


def _joined(conditions: dict[str, tuple[Any, ...]]) -> Conditions:
    return " AND ".join(conditions), [value for values in conditions.values() for value in values]


def _folded(text: str) -> str:
    return storable(text).strip().casefold()


def _start_of(day: date, days_later: int) -> str:
    # Far years overflow when the zone is applied.
    day = min(max(day, date(1971, 1, 1)), date(2999, 1, 1))
    return timestamp(datetime.combine(day + timedelta(days=days_later), time()).astimezone())
