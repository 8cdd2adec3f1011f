"""What every request may use."""

from dataclasses import dataclass

from flask import abort, current_app

from specwatch.config.access import Access
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import VerdictRow, find_verdict
from specwatch.web.ledger_client import LedgerClient


@dataclass(frozen=True)
class Site:
    ledger: Ledger  # for reading only
    access: Access
    ledger_client: LedgerClient


def site() -> Site:
    current: Site = current_app.extensions["specwatch"]
    return current


def verdict_row(verdict_id: str) -> VerdictRow:
    return find_verdict(site().ledger, verdict_id) or abort(404, "There is no such verdict.")
