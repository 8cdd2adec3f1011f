"""The page asks the daemon to write for it, so that a slow or stuck page never holds the ledger's lock."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from flask import g

from specwatch.ledger.accounts import add_account, remove_account, set_password, set_role
from specwatch.ledger.actions import add_action
from specwatch.ledger.alerts import acknowledge
from specwatch.ledger.official_results import add_official_result
from specwatch.ledger.store import Ledger, LedgerError
from specwatch_drivers.errors import SpecwatchError

_ENTRIES: dict[str, Callable[..., object]] = {
    "acknowledgement": acknowledge,
    "finding": add_official_result,
    "action": add_action,
    "new account": add_account,
    "password": set_password,
    "role": set_role,
    "removed account": remove_account,
}


class LedgerClient:
    """The page's end. `exchange` takes a line to the daemon, and gives its answer."""

    def __init__(self, exchange: Callable[[str], str]) -> None:
        self._exchange = exchange
        self._turn = threading.Lock()

    def record(self, kind: str, **fields: Any) -> None:
        """Within a request. The account of whoever is signed in goes over any `who` that was typed."""
        self.ask_as(g.account.name if g.account else None, kind, **fields)

    def ask(self, kind: str, **fields: Any) -> Any:
        return self.ask_as(None, kind, **fields)

    def ask_as(self, account: str | None, kind: str, /, **fields: Any) -> Any:
        with self._turn:
            answer = json.loads(self._exchange(json.dumps([kind, fields, account])))
        if "failure" in answer:
            raise LedgerError(answer["failure"])
        if "refusal" in answer:
            raise SpecwatchError(answer["refusal"])
        return answer["answer"]


def answer_to(request: str, ledger: Ledger, management: Mapping[str, Callable[..., object]]) -> str:
    """The daemon's end."""
    kind, fields, account = json.loads(request)
    fields |= {"who": account} if account else {}
    try:
        with ledger.signed_by(account) if account else nullcontext():
            if kind in management:
                return json.dumps({"answer": management[kind](**fields)})
            _ENTRIES[kind](ledger, **fields)
    except SpecwatchError as error:
        return json.dumps({"failure" if isinstance(error, LedgerError) else "refusal": str(error)})
    except OSError as error:
        return json.dumps({"failure": f"{error.filename or 'A file'} cannot be used: {error.strerror}."})
    return json.dumps({"answer": None})
