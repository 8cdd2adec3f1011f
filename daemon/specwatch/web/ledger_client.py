"""The page asks the daemon to write for it, so that a slow or stuck page never holds the ledger's lock."""

import json
import threading
from collections.abc import Callable
from typing import Any

from specwatch.ledger.alerts import acknowledge
from specwatch.ledger.official_results import add_official_result
from specwatch.ledger.store import Ledger, LedgerError
from specwatch_drivers.errors import SpecwatchError

_ENTRIES: dict[str, Callable[..., object]] = {"acknowledgement": acknowledge, "finding": add_official_result}


class LedgerClient:
    """The page's end. `exchange` takes a line to the daemon, and gives its answer."""

    def __init__(self, exchange: Callable[[str], str]) -> None:
        self._exchange = exchange
        self._turn = threading.Lock()

    def record(self, kind: str, **fields: Any) -> None:
        with self._turn:
            answer = json.loads(self._exchange(json.dumps([kind, fields])))
        if "failure" in answer:
            raise LedgerError(answer["failure"])
        if "refusal" in answer:
            raise SpecwatchError(answer["refusal"])


def answer_to(request: str, ledger: Ledger) -> str:
    """The daemon's end."""
    kind, fields = json.loads(request)
    try:
        _ENTRIES[kind](ledger, **fields)
    except SpecwatchError as error:
        return json.dumps({"failure" if isinstance(error, LedgerError) else "refusal": str(error)})
    return "{}"
