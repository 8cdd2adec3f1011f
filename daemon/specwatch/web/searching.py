"""A search of the ledger, as the history's form and the API both ask for it."""

from datetime import date

from flask import abort, request

from specwatch.ledger.search import OFFICIAL_CHOICES, Search
from specwatch.verdicts.outcomes import OUTCOMES

SEARCH_KEYS = ("sample", "from", "to", "folder", "outcome", "current")
SAMPLE_KEYS = (*SEARCH_KEYS, "official")


def asked_search() -> Search:
    asked = request.args
    outcomes = tuple(dict.fromkeys(name for given in asked.getlist("outcome") for name in given.split(",") if name))
    if not set(outcomes) <= set(OUTCOMES):
        abort(400, f"An outcome is one of {', '.join(OUTCOMES)}.")
    first, last = _day("from"), _day("to")
    if first and last and first > last:
        abort(400, "The first day lies after the last.")
    if (official := asked.get("official") or None) not in (None, *OFFICIAL_CHOICES):
        abort(400, f"`official` is one of {', '.join(OFFICIAL_CHOICES)}.")
    return Search(
        official=official,
        text=asked.get("sample", ""),
        first_day=first,
        last_day=last,
        folder=asked.get("folder") or None,
        outcomes=outcomes,
        current_only=asked.get("current", "").lower() in ("yes", "true", "1"),
    )


def asked_number(key: str, default: int, maximum: int = 10**18) -> int:
    given = request.args.get(key) or str(default)
    if not (given.isdecimal() and len(given) < 20 and int(given) <= maximum):
        abort(400, f"`{key}` must be a whole number from 0 to {maximum:,}.")
    return int(given)


def _day(key: str) -> date | None:
    given = request.args.get(key, "").strip()
    try:
        return date.fromisoformat(given) if given else None
    except ValueError:
        abort(400, f"Write the date `{key}` as year-month-day, such as 2026-03-31.")
