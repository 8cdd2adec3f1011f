"""The settings that the daemon has worked under, each time that they changed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from specwatch.ledger.store import Ledger


@dataclass(frozen=True)
class SettingsRow:
    seq: int
    at: str
    settings: dict[str, Any]  # by dotted key, without secrets
    who: str | None


def add_settings(ledger: Ledger, settings: Mapping[str, Any], who: str | None = None) -> None:
    ledger.append("settings", {"settings": json.dumps(settings), "who": who})


def settings_history(ledger: Ledger, limit: int = -1) -> list[SettingsRow]:
    """Newest first."""
    rows = ledger.rows("SELECT * FROM settings ORDER BY seq DESC LIMIT ?", (limit,))
    return [SettingsRow(seq, at, json.loads(settings), who) for seq, at, settings, who in rows]
