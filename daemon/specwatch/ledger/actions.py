"""Who did what to settings, models and accounts."""

import json
from dataclasses import dataclass
from pathlib import Path

from specwatch.ledger.folders import folder_paths
from specwatch.ledger.store import Ledger
from specwatch_drivers.names import storable

_PLANNED = "folders without a model"
_ACTIONS = """
    SELECT seq, at, who, action, detail, account IS NOT NULL FROM (
        SELECT seq, at, who, action, detail FROM actions UNION ALL
        SELECT seq, at, who, iif(change IN ('added', 'removed'), change || ' an account', 'set a ' || change),
            name || ifnull(', ' || role, '') FROM accounts UNION ALL
        SELECT seq, at, who, 'made a candidate', name || ' for ' || folder FROM candidates WHERE who != '' UNION ALL
        SELECT seq, at, who, 'approved a model', name || ' for ' || folder || ': ' || comment FROM approvals
    ) LEFT JOIN signatures USING (seq) WHERE seq < ? ORDER BY seq DESC LIMIT ?
"""


@dataclass(frozen=True)
class ActionRow:
    seq: int
    at: str
    who: str
    action: str
    detail: str
    signed_in: bool


def add_action(ledger: Ledger, who: str, action: str, detail: str) -> None:
    ledger.append("action", {"who": who, "action": action, "detail": storable(detail)})


def latest_actions(ledger: Ledger, limit: int, before: int = 1 << 62) -> list[ActionRow]:
    return [ActionRow(*row) for row in ledger.rows(_ACTIONS, (before, limit))]


def is_signed(ledger: Ledger, who: str, at: str) -> bool:
    """Whether a record of that time was made under that account, and not merely under its name."""
    return bool(
        ledger.value("SELECT 1 FROM signatures JOIN records USING (seq) WHERE account = ? AND at = ?", (who, at))
    )


def planned_folders(ledger: Ledger) -> dict[str, Path]:
    """Those that have been chosen on the page. Each enters the configuration with its first approved model."""
    watched = folder_paths(ledger, watched_only=True)
    planned = json.loads(ledger.note(_PLANNED) or "{}")
    return {name: Path(path) for name, path in planned.items() if name not in watched}


def plan_folder(ledger: Ledger, name: str, path: Path | None) -> None:
    """Without a path, it is planned no longer."""
    planned = planned_folders(ledger) | {name: path}
    ledger.set_note(_PLANNED, json.dumps({name: str(path) for name, path in planned.items() if path}))
