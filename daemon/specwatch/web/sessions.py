"""Signing in. Sessions live in this process's memory, so a copied cookie is worth nothing once one has ended."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from flask_login import UserMixin
from werkzeug.exceptions import TooManyRequests

from specwatch.ledger.accounts import MAX_NAME_LENGTH, Account, account_key, find_account, hash_password, is_password
from specwatch.ledger.store import Ledger

IDLE_SECONDS, LONGEST_SECONDS = 3600, 12 * 3600
FREE_TRIES, _LONGEST_WAIT_SECONDS, _MAX_UNKNOWN_NAMES = 3, 300, 1000


@dataclass
class Session(UserMixin):  # type: ignore[misc]
    id: str
    account: Account
    began: float
    last_seen: float


class Sessions:
    def __init__(self, ledger: Ledger, clock: Callable[[], float] = time.time) -> None:
        self._ledger, self._clock = ledger, clock
        self._open: dict[str, Session] = {}
        # By name: the wrong passwords in a row, and when the next may be tried.
        self._failures: dict[str, tuple[int, float]] = {}
        self._strangers_failures: dict[str, tuple[int, float]] = {}
        # Guesses cannot outrun their count, and only one hash takes its 32 MB at a time.
        self._checking = threading.Lock()

    def check(self, name: str, password: str) -> Account | None:
        """A name without an account takes as long and is slowed alike, so that guessing tells no names."""
        with self._checking:
            account, key = find_account(self._ledger, name), account_key(name)[: MAX_NAME_LENGTH + 1]
            failures = self._failures if account else self._strangers_failures
            count, allowed_at = failures.get(key, (0, 0.0))
            if (wait := math.ceil(allowed_at - time.monotonic())) > 0:
                raise TooManyRequests(f"Too many wrong passwords for this name. Wait {wait} s.", retry_after=wait)
            if is_password(account.password_hash if account else _nobodys_hash(), password) and account:
                failures.pop(key, None)
                return account
            pause = min(5 << min(count + 1 - FREE_TRIES, 10), _LONGEST_WAIT_SECONDS) if count + 1 >= FREE_TRIES else 0
            failures[key] = count + 1, time.monotonic() + pause
            if len(self._strangers_failures) > _MAX_UNKNOWN_NAMES:
                del self._strangers_failures[next(iter(self._strangers_failures))]
            return None

    def begin(self, account: Account) -> Session:
        for session in list(self._open.values()):
            if self._has_lapsed(session):
                self.end(session.id)
        session = Session(secrets.token_urlsafe(32), account, self._clock(), self._clock())
        self._open[session.id] = session
        return session

    def resume(self, session_id: str) -> Session | None:
        """The account is read anew each time, as the command line can change it too."""
        if (session := self._open.get(session_id)) is None:
            return None
        account = find_account(self._ledger, session.account.name)
        if account is None or account.password_hash != session.account.password_hash or self._has_lapsed(session):
            self.end(session_id)
            return None
        session.account, session.last_seen = account, self._clock()
        return session

    def end(self, session_id: str) -> None:
        self._open.pop(session_id, None)

    def _has_lapsed(self, session: Session) -> bool:
        now = self._clock()
        return now - session.last_seen > IDLE_SECONDS or now - session.began > LONGEST_SECONDS


@cache
def _nobodys_hash() -> str:
    return hash_password(secrets.token_urlsafe(32))
